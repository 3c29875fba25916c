"""A whole reply, from what its clauses do.

A needless run costs money and a dropped question costs trust, so each needs evidence. The rest is unclear.
"""

import re
from enum import StrEnum, auto

from bot.slack import text
from bot.slack.meaning import tokens, vocabulary
from bot.slack.meaning.clause import Act, act_of, has_data

MAX_CHAT_CHARS = 1_000  # Nobody writes more than this to say thanks.
_THUMBS_UP = re.compile(r"👍|👌|✅|\+1|:thumbsup:|:ok_hand:|:white_check_mark:")


class Meaning(StrEnum):
    QUESTION = auto()
    COURTESY = auto()
    UNCLEAR = auto()
    STOP = auto()
    RETRY = auto()
    EXPORT = auto()


COMMANDS = (Meaning.STOP, Meaning.RETRY, Meaning.EXPORT)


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
    if Act.REQUEST in acts:
        return Meaning.QUESTION
    if commands := [command for command in COMMANDS if Act(command) in acts]:
        return commands[0] if len(commands) == 1 and Act.DATA not in acts else Meaning.UNCLEAR
    if was_asked and _answers(acts, encoded):
        return Meaning.QUESTION
    if acts <= {Act.COURTESY, Act.OK, Act.YES, Act.NO, Act.ASIDE} and acts & {Act.COURTESY, Act.OK}:
        return Meaning.UNCLEAR if was_asked and Act.YES in acts else Meaning.COURTESY
    if is_addressed:
        is_small_talk = acts <= {Act.ASIDE, Act.COURTESY} or (Act.COURTESY in acts and Act.DATA not in acts)
        return Meaning.UNCLEAR if is_small_talk else Meaning.QUESTION
    if acts & {Act.ASIDE, Act.STATEMENT}:
        return Meaning.UNCLEAR
    # "Yes" alone accepts an offer that had no question mark.
    is_question = Act.DATA in acts or acts in ({Act.NAME}, {Act.YES})
    return Meaning.QUESTION if is_question else Meaning.UNCLEAR


def is_about_the_bot(encoded: str) -> bool:
    """Tell whether a text reads like a command to the bot itself, as "status" and "my schedules" do."""
    said = set(_words(encoded))
    return bool(said & vocabulary.THE_BOT) and said <= vocabulary.THE_BOT | vocabulary.AROUND_THE_BOT


def names_data(encoded: str) -> bool:
    """Tell whether a text has a figure, a period, a measure or a way to divide one."""
    return has_data(_words(encoded))


def _words(encoded: str) -> list[str]:
    return [word for clause in tokens.clauses(encoded) for word in tokens.words(clause)]


def _answers(acts: set[Act], encoded: str) -> bool:
    """Tell whether a reply answers the agent's question."""
    if Act.DATA in acts or (Act.YES in acts and Act.ASIDE not in acts):
        return True
    if acts & {Act.ASIDE, Act.COURTESY}:
        return False
    if Act.STATEMENT in acts:
        return Act.NO not in acts and names_data(encoded)
    return acts != {Act.NO}
