"""What one clause of a reply does, judged by its form."""

import re
from enum import StrEnum, auto

from bot.slack.meaning import tokens
from bot.slack.meaning import vocabulary as v


class Act(StrEnum):
    STOP = auto()
    RETRY = auto()
    EXPORT = auto()
    REFRESH = auto()
    LIKE_A_COMMAND = auto()  # "stop rounding": it has a command's word, and names no data.
    REQUEST = auto()  # "show it by month", "why is that"
    DATA = auto()  # "net revenue in March"
    NAME = auto()  # "Rotterdam": words that the vocabulary does not know, which could as well be slang.
    STATEMENT = auto()  # "that looks low"
    ASIDE = auto()  # "I'll tell finance", "hmm"
    YES = auto()
    NO = auto()
    OK = auto()
    COURTESY = auto()


_OPENERS = v.COURTEOUS | v.EXCLAMATIONS | v.YES | v.NO | {"but", "so", "then"}
_DATA = v.OPERATORS | v.PERIODS | v.SUBJECTS
_CHATTY = v.SENTENCE_WORDS | v.OPINIONS | v.OFFICE_LIFE | v.COURTEOUS | v.EXCLAMATIONS | v.PLANS
_UNSPACED = re.compile("[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")


def act_of(clause: str) -> Act:
    if _UNSPACED.search(clause):
        return _unspaced(clause)
    words = tokens.words(clause)
    if response := not clause.endswith("?") and _response(words):
        return response
    # "Great, but now by month" is judged by what follows its opening words.
    rest = words[next((at for at, word in enumerate(words) if word not in _OPENERS), len(words)) :]
    if _is_thanks(words) and not clause.endswith("?"):
        return Act.COURTESY
    if command := _command(rest):
        return command
    if clause.endswith("?"):
        return Act.REQUEST
    if not rest or _is_plan(rest):
        return Act.ASIDE
    rest = rest[1:] if rest[0] == "lets" else rest
    if _declines(words, rest) or _comments(words, rest):
        return Act.STATEMENT
    if _is_request(rest):
        return Act.REQUEST
    if _is_sentence(words, rest):
        return Act.COURTESY if _is_praise(words) else Act.STATEMENT
    return Act.DATA if _is_mostly_data(rest) else Act.NAME


def has_data(words: list[str]) -> bool:
    """Tell whether any word is a figure, a period, a subject of business, or a way to divide one."""
    singular = (form for word in words for form in (word, word.removesuffix("s"), re.sub("ies$", "y", word)))
    has_figure = any(re.search(r"\d", word) for word in words if word not in v.PRAISE)
    # In a sentence about people, such as "what would I do without you", a small word proves nothing.
    is_personal = not v.PERSONS.isdisjoint(words)
    if words[-1:] == ["too"] and not is_personal:
        return True
    return has_figure or not (_DATA - v.SMALL_OPERATORS if is_personal else _DATA).isdisjoint(singular)


def _command(words: list[str]) -> Act | None:
    if words[:1] in (["is"], ["was"], ["does"], ["did"]) or words[:2] == ["i", "have"]:
        return None  # "Is this the full file?" orders nothing.
    said, around = set(words), v.AROUND_COMMANDS | v.PLEASE | v.THANKS | v.EXCLAMATIONS
    stop = v.STOP | v.STOP_WITH_OBJECT if said & v.THE_RUN else v.STOP
    for act, verbs, beside in (
        (Act.STOP, stop, v.AROUND_STOP),
        (Act.EXPORT, v.EXPORT, v.AROUND_EXPORT),
        (Act.RETRY, v.RETRY, v.AROUND_RETRY),
        (Act.REFRESH, v.REFRESH, v.AROUND_REFRESH),
    ):
        if said & verbs and said <= verbs | around | beside:
            return act
    if has_data(words) or said & v.QUESTION_WORDS:
        return None
    if said & v.FILES and said & v.INTO and not said & v.RESERVATIONS:  # "pop that into Excel"
        return Act.EXPORT
    return Act.LIKE_A_COMMAND if said & (v.STOP | v.EXPORT | v.RETRY) else None


def _response(words: list[str]) -> Act | None:
    """Recognise a clause that only responds to the last answer, and adds no wish."""
    said = set(words)
    if said <= v.YES | v.OK | v.PLEASE and said - v.OK:
        return Act.YES
    if said == {"again"} or not said <= v.COURTEOUS | v.AROUND_COURTESY | v.EXCLAMATIONS | v.YES | v.NO:
        return None
    if said & v.YES:
        return Act.OK if said & v.COURTEOUS else Act.YES
    if said & v.NO and not said & (v.THANKS | v.DECLINING):
        if said <= v.NO | v.EXCLAMATIONS:
            return Act.NO
        # "No, I'm good" declines, and "no good" complains.
        is_content = words[0] in v.NO and said & v.PRAISE and said & v.SENTENCE_WORDS
        return Act.COURTESY if is_content else Act.STATEMENT
    if said & v.OK and not said & (v.THANKS | v.DECLINING):
        return Act.OK
    return Act.COURTESY if said & v.COURTEOUS else None


def _is_thanks(words: list[str]) -> bool:
    """Recognise thanks in the writer's own words. What follows "thanks for" has been done already."""
    if v.THANKS.isdisjoint(words) or not (v.RESERVATIONS | v.WISHES | v.PLEASE).isdisjoint(words):
        return False
    after = words[next(at for at, word in enumerate(words) if word in v.THANKS) + 1 :]
    if "for" in after[:4]:
        later = after[after.index("for") + 3 :]
        return words[-1] != "too" and (v.QUESTION_WORDS | v.INSTRUCTIONS).isdisjoint(later)
    is_sentence = not v.SENTENCE_WORDS.isdisjoint(words)
    return is_sentence and not has_data(words) and (v.QUESTION_WORDS | v.INSTRUCTIONS).isdisjoint(words)


def _is_praise(words: list[str]) -> bool:
    is_praise = words[0] in v.SENTENCE_WORDS and not v.PRAISE.isdisjoint(words)
    return is_praise and not has_data(words) and (v.RESERVATIONS | v.QUESTION_WORDS).isdisjoint(words)


def _is_plan(words: list[str]) -> bool:
    """Recognise "will ask finance" and "moving this to the agenda"."""
    is_doing_something_with_it = words[0].endswith("ing") and words[1:2] in (["this"], ["that"], ["it"])
    if words[0] == "lets" and _is_request([*words[1:], ""]) and has_data(words):  # "Let's split by region."
        return False
    return words[0] in v.PLANS or is_doing_something_with_it


def _declines(words: list[str], rest: list[str]) -> bool:
    """Recognise "no need for the chart" and "no more detail needed", unless a wish follows."""
    is_negative = not v.DECLINING.isdisjoint(words) or (words[0] in v.NO and words[-1] in v.NEEDED)
    return is_negative and {"just", "only", "but", "and", "now", "instead"}.isdisjoint(rest)


def _comments(words: list[str], rest: list[str]) -> bool:
    """Recognise "love the summary", "sorry for the delay" and "what a month"."""
    is_about_something = len(rest) < len(words) and rest[0] in ("the", "for", "from", "about")
    if is_about_something and words[-len(rest) - 1] in v.PRAISE | v.THANKS | {"sorry"}:
        return True
    is_about_oneself = "i" in rest[1:3] and not has_data(rest)
    return rest[0] in v.QUESTION_WORDS and (is_about_oneself or not v.RHETORICAL.isdisjoint(rest[1:2]))


def _is_request(words: list[str]) -> bool:
    first, second = words[0], words[1] if len(words) > 1 else ""
    if not (v.WISHES | v.PLEASE).isdisjoint(words):
        return has_data(words) or v.OFFICE_LIFE.isdisjoint(words)
    if first in v.QUESTION_WORDS or (not v.ASKING_MIDWAY.isdisjoint(words) and has_data(words)):
        return True
    if first in v.AUXILIARIES:
        return second in v.SUBJECT_OPENERS or has_data(words[1:3])
    if first in v.CONTINUATIONS:
        if not v.PERSONS.isdisjoint(words) and not has_data(words):
            return bool(second) and _is_request(words[1:])
        goes_on = second in v.CONTINUATIONS or (bool(second) and _is_request(words[1:]))
        return goes_on or (bool(second) and _CHATTY.isdisjoint(words)) or _narrows(words)
    is_plain = first not in v.LIGHT_VERBS and len(words) < 5 and (_CHATTY - v.POINTERS).isdisjoint(words)
    is_about_data = has_data(words) or is_plain
    return first in v.INSTRUCTIONS and bool(second) and is_about_data and v.OFFICE_LIFE.isdisjoint(words)


def _is_mostly_data(words: list[str]) -> bool:
    """One such word in a longer phrase with an article may be in a sentence that the vocabulary missed."""
    count = sum(has_data([word]) for word in words)
    return count * 3 >= len(words) or (count > 0 and (v.ARTICLES.isdisjoint(words) or _narrows(words)))


def _narrows(words: list[str]) -> bool:
    """Tell "perfect order rate by site" from a sentence that merely has such a word in it."""
    chat = (v.SENTENCE_WORDS - v.POINTERS - {"not", "than"}) | v.OFFICE_LIFE
    return not v.OPERATORS.isdisjoint(words) and chat.isdisjoint(words)


def _is_sentence(words: list[str], rest: list[str]) -> bool:
    """Tell a statement from the mere name of some data."""
    opens_with_adverb = rest[0].endswith("ly") and not has_data(rest[:1])
    if opens_with_adverb or rest[0] in ("this", "that", "it", "these", "those"):
        return True
    if _narrows(rest):
        return False
    if not v.FEELINGS.isdisjoint(words):
        return True
    # In "deals that slipped", "net not gross" and "margin on these", those words only join names.
    joining = {"that", "these", "those"} | ({"not"} if len(rest) < 6 and rest[0] != "not" else set())
    return not _CHATTY.isdisjoint(set(words) - joining - v.EXCLAMATIONS - v.OK - v.THANKS)


def _unspaced(clause: str) -> Act:
    for name, pattern in v.UNSPACED_COMMANDS.items():
        if re.fullmatch(pattern, clause):
            return Act(name)
    if clause.endswith("?") or (re.search(v.UNSPACED_REQUEST, clause) and clause != "どうも"):
        return Act.REQUEST
    if re.match(v.UNSPACED_COURTESY, clause) and len(clause) < 13:
        return Act.COURTESY
    if clause in ("はい", "いえ", "いいえ"):
        return Act.YES if clause == "はい" else Act.NO
    return Act.STATEMENT if re.search(v.UNSPACED_STATEMENT, clause) else Act.NAME
