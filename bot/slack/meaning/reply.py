"""A whole reply, from what its clauses do.

A needless run costs money and a dropped question costs trust, so each needs evidence. The rest is unclear.
"""

import re
from enum import StrEnum, auto

from bot.slack import text
from bot.slack.meaning import tokens, vocabulary
from bot.slack.meaning.clause import Act, act_of, has_data

MAX_CHAT_CHARS = 1_000  # Nobody writes more than this to say thanks.
MAX_ANSWER_WORDS = 5  # A longer sentence after the agent's question may be a remark on the report.
_COMMAND_ACTS = {Act.STOP, Act.RETRY, Act.EXPORT, Act.REFRESH, Act.LIKE_A_COMMAND}
_CLOSING = vocabulary.THANKS | vocabulary.DECLINING | vocabulary.GOODBYE
_THUMBS_UP = re.compile(r"👍|👌|✅|\+1|:thumbsup:|:ok_hand:|:white_check_mark:")


class Meaning(StrEnum):
    QUESTION = auto()
    COURTESY = auto()
    UNCLEAR = auto()
    STOP = auto()
    RETRY = auto()
    EXPORT = auto()
    REFRESH = auto()


COMMANDS = (Meaning.STOP, Meaning.RETRY, Meaning.EXPORT, Meaning.REFRESH)


def read(encoded: str, *, was_asked: bool = False, is_addressed: bool = False) -> Meaning:
    """`was_asked`: the last report ended in a question. `is_addressed`: the text mentions the bot."""
    if len(encoded) > MAX_CHAT_CHARS:
        return Meaning.QUESTION
    clauses = tokens.clauses(text.decode(text.without_people(encoded)).replace("<3", ""))
    if not clauses:
        if "?" in encoded or "？" in encoded or (was_asked and text.mentions(encoded)):
            return Meaning.QUESTION  # A mention can answer "Which account manager?"
        return Meaning.UNCLEAR if was_asked and _THUMBS_UP.search(encoded) else Meaning.COURTESY
    acts = set(map(act_of, clauses))
    if text.opens_with_mention(encoded) and not is_addressed and not acts <= {Act.COURTESY, Act.OK}:
        return Meaning.UNCLEAR  # It is most likely for that person.
    if Act.REQUEST in acts and (names_data(encoded) or acts.isdisjoint(_COMMAND_ACTS)):
        return Meaning.QUESTION
    if acts & _COMMAND_ACTS:
        return _command(acts, is_addressed=is_addressed)
    if was_asked and _answers(acts, encoded):
        return Meaning.QUESTION
    if _is_courtesy(acts, encoded) and "?" not in encoded:
        return Meaning.UNCLEAR if was_asked and acts & {Act.YES, Act.OK} else Meaning.COURTESY
    if is_addressed:
        is_small_talk = (acts == {Act.ASIDE} or Act.COURTESY in acts) and not names_data(encoded)
        return Meaning.UNCLEAR if is_small_talk else Meaning.QUESTION
    if acts & {Act.ASIDE, Act.STATEMENT}:
        return Meaning.UNCLEAR
    # "Yes" alone accepts an offer that had no question mark.
    return Meaning.QUESTION if Act.DATA in acts or acts == {Act.YES} else Meaning.UNCLEAR


def is_about_the_bot(encoded: str) -> bool:
    """Tell whether a text reads like a command to the bot itself, as "status" and "my schedules" do."""
    said = set(_words(encoded))
    return bool(said & vocabulary.THE_BOT) and said <= vocabulary.THE_BOT | vocabulary.AROUND_THE_BOT


def names_data(encoded: str) -> bool:
    """Tell whether a text has a figure, a period, a measure or a way to divide one."""
    return has_data(_words(encoded))


def _words(encoded: str) -> list[str]:
    return [word for clause in tokens.clauses(encoded) for word in tokens.words(clause)]


def _command(acts: set[Act], *, is_addressed: bool) -> Meaning:
    commands = [command for command in COMMANDS if Act(command) in acts]
    if len(commands) == 1 and acts.isdisjoint({Act.DATA, Act.REQUEST}):
        return commands[0]
    return Meaning.QUESTION if is_addressed and not commands else Meaning.UNCLEAR


def _is_courtesy(acts: set[Act], encoded: str) -> bool:
    """Thanks may come with a few words about it, so long as those hold no wish."""
    if acts.isdisjoint({Act.COURTESY, Act.OK}) or acts & {Act.DATA, Act.NAME}:
        return False
    if acts.isdisjoint({Act.STATEMENT, Act.ASIDE}):
        return True
    said = set(_words(encoded))
    if said & vocabulary.QUESTION_WORDS or names_data(encoded):
        return False
    return Act.STATEMENT not in acts or (bool(said & _CLOSING) and not said & vocabulary.RESERVATIONS)


def _answers(acts: set[Act], encoded: str) -> bool:
    """Tell whether a reply answers the agent's question."""
    if Act.DATA in acts or (Act.YES in acts and Act.ASIDE not in acts):
        return True
    if acts & {Act.ASIDE, Act.COURTESY, Act.NO}:
        return False
    if Act.STATEMENT in acts:
        said = _words(encoded)
        return (
            len(said) <= MAX_ANSWER_WORDS
            and has_data(said)
            and (_CLOSING | vocabulary.NO | {"im"}).isdisjoint(said)
        )
    return True
