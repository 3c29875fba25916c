"""What one clause of a reply does, judged by its form."""

import itertools
import re
from enum import StrEnum, auto

from bot.slack.meaning import tokens
from bot.slack.meaning import vocabulary as v


class Act(StrEnum):
    STOP = auto()
    RETRY = auto()
    EXPORT = auto()
    REQUEST = auto()  # "show it by month", "why is that"
    DATA = auto()  # "net revenue in March"
    NAME = auto()  # "sick leave": a few words that the vocabulary does not know.
    WORD = auto()  # "Rotterdam": one such word, which could as well be slang.
    STATEMENT = auto()  # "that looks low"
    ASIDE = auto()  # "I'll tell finance", "hmm"
    YES = auto()
    NO = auto()
    OK = auto()
    COURTESY = auto()


_OPENERS = v.COURTEOUS | v.EXCLAMATIONS | v.YES | v.NO | {"but", "so", "then"}
_DATA = v.OPERATORS | v.PERIODS | v.MEASURES
_CHATTY = v.SENTENCE_WORDS | v.OPINIONS | v.OFFICE_LIFE | v.COURTEOUS | v.EXCLAMATIONS | v.PLANS
_UNSPACED = re.compile("[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")


def act_of(clause: str) -> Act:
    if _UNSPACED.search(clause):
        return _unspaced(clause)
    words = tokens.words(clause)
    if command := _command(set(words)):
        return command
    if clause.endswith("?"):
        return Act.REQUEST
    if response := _response(words):
        return response
    # "Great, but now by month" is judged by what follows its opening words.
    rest = words[next((at for at, word in enumerate(words) if word not in _OPENERS), len(words)) :]
    if not rest or rest[0] in v.PLANS:
        return Act.ASIDE
    if _asks_for_a_file(rest):
        return Act.EXPORT
    if not v.DECLINING.isdisjoint(words) and v.CONTINUATIONS.isdisjoint(set(rest) - {"for", "in", "with"}):
        return Act.STATEMENT  # "No need for the chart."
    if _is_request(rest):
        return Act.REQUEST
    if _is_compliment(words):
        return Act.COURTESY
    if _is_sentence(words, rest):
        return Act.STATEMENT
    if has_data(rest):
        return Act.DATA
    return Act.NAME if len(rest) > 1 else Act.WORD


def has_data(words: list[str]) -> bool:
    return words[-1:] == ["too"] or any(word in _DATA or re.search(r"\d", word) for word in words)


def _command(words: set[str]) -> Act | None:
    around = v.AROUND_COMMANDS | v.PLEASE | v.EXCLAMATIONS | v.THANKS | v.OK | v.YES | v.NO
    stop = v.STOP | v.STOP_WITH_OBJECT if words & v.THE_RUN else v.STOP
    if words & stop and words <= stop | around:
        return Act.STOP
    if words & v.EXPORT and words <= v.EXPORT | around | v.AROUND_EXPORT:
        return Act.EXPORT
    is_thanks_again = words & (v.THANKS | {"hi", "hello"}) and not words & v.AROUND_RETRY and "again" in words
    if words & v.RETRY and words <= v.RETRY | around | v.AROUND_RETRY and not is_thanks_again:
        return Act.RETRY
    return None


def _response(words: list[str]) -> Act | None:
    """Recognise a clause that only responds to the last answer, and adds no wish."""
    said = set(words)
    if said <= v.YES | v.OK | v.PLEASE and said - v.OK:
        return Act.YES
    if not said <= v.COURTEOUS | v.AROUND_COURTESY | v.EXCLAMATIONS | v.YES | v.NO:
        return None
    if said & v.YES:
        return Act.YES
    if said & v.NO and not said & (v.THANKS | v.DECLINING):
        return Act.NO if said <= v.NO | v.EXCLAMATIONS else Act.STATEMENT  # "No good" is not praise.
    if said & v.OK and not said & (v.THANKS | v.DECLINING):
        return Act.OK
    return Act.COURTESY if said & v.COURTEOUS else None


def _is_request(words: list[str]) -> bool:
    first, second = words[0], words[1] if len(words) > 1 else ""
    if not (v.WISHES | v.PLEASE).isdisjoint(words):
        return True
    if first in v.QUESTION_WORDS:
        return second not in ("a", "an") and not {"i", "ever"} <= set(words)  # "What a month" exclaims.
    if first in v.AUXILIARIES:
        return bool(second) and second not in ("be", "a", "to", "have", "been", "fun")
    if first in v.CONTINUATIONS:
        return (v.SENTENCE_WORDS.isdisjoint(words[:3]) and _CHATTY.isdisjoint(words[-1:])) or _narrows(words)
    return first in v.INSTRUCTIONS and bool(second) and v.OFFICE_LIFE.isdisjoint(words)


def _narrows(words: list[str]) -> bool:
    """Tell "perfect order rate by site" from a sentence that merely has such a word in it."""
    return not v.OPERATORS.isdisjoint(words) and (v.SENTENCE_WORDS | v.OFFICE_LIFE).isdisjoint(words)


def _asks_for_a_file(words: list[str]) -> bool:
    pairs = itertools.pairwise(word for word in words if word not in ("a", "an"))
    is_as_file = any(first in ("in", "as", "into") and second in v.EXPORT for first, second in pairs)
    return is_as_file and words[0] not in v.QUESTION_WORDS and "this" in words and not has_data(words)


def _is_compliment(words: list[str]) -> bool:
    """Recognise thanks or praise in a sentence of the writer's own, with no reservation in it."""
    if has_data(words) or not (v.RESERVATIONS | v.QUESTION_WORDS).isdisjoint(words):
        return False
    if words[0] in v.THANKS:
        return not {"for", "you", "the", "your"}.isdisjoint(words[1:4])
    return not (v.THANKS | v.PRAISE).isdisjoint(words) and words[0] in v.SENTENCE_WORDS


def _is_sentence(words: list[str], rest: list[str]) -> bool:
    """Tell a statement from the mere name of some data."""
    if rest[0] in ("this", "that", "not"):
        return True
    if _narrows(rest):
        return False
    # In "deals that slipped" and "net not gross", these words only join names.
    return not _CHATTY.isdisjoint(set(words) - {"that", "not"}) or ("not" in rest and len(rest) > 3)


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
