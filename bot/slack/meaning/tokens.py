"""A typed text as clauses of the vocabulary's words, with the commonest slips of the finger mended."""

import re
import unicodedata
from collections.abc import Iterator

from bot.slack.meaning import vocabulary

_KNOWN = frozenset[str]().union(*(each for each in vars(vocabulary).values() if isinstance(each, frozenset)))
_LONGEST_PHRASE = max(word.count("_") for word in _KNOWN) + 1
_EMOJI = re.compile(r":[a-z+][\w+'-]*:|:100:|\b10/10\b|(?<!\S)(?:\+1|[:;]-?[dp]|&lt;3)(?!\w)")
_FILE_ENDING = re.compile(r"(?<=\w)\.(?:csv|tsv|xlsx?|pdf)\b")  # Or "accounts.csv" would ask for an export.
_CLAUSE = re.compile(r"(?:[^.,:;!?\n。、…—]|(?<=\d)[.,:](?=\d))+\??")
_WORD = re.compile(r"[^\W_]+|[$€£¥%]")  # "Which currency?" can be answered with a sign.


def _slips(word: str) -> Iterator[str]:
    """Give a word with two letters swapped, with one left out, and with its last one doubled."""
    for at in range(1, len(word) - 1):
        yield word[:at] + word[at + 1] + word[at] + word[at + 2 :]
        if len(word) > 4:
            yield word[:at] + word[at + 1 :]
    yield word + word[-1]


_OFTEN_MISTYPED = (
    *("thanks", "thank", "perfect", "awesome", "great", "brilliant", "excellent", "cheers", "please"),
    *("stop", "cancel", "abort", "retry", "again", "export", "excel", "show", "what", "which", "how", "yes"),
)
_MEANT = {slip: word for word in _OFTEN_MISTYPED for slip in _slips(word) if slip not in _KNOWN}


def clauses(text: str) -> list[str]:
    """Divide a text at its punctuation. A clause keeps its question mark."""
    folded = _FILE_ENDING.sub("", unicodedata.normalize("NFKD", text.casefold()))
    bare = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f'’]", "", folded))
    return [each.strip() for each in _CLAUSE.findall(_EMOJI.sub(",", bare)) if _WORD.search(each)]


def words(clause: str) -> list[str]:
    """Give a clause's words, with each phrase of the vocabulary as one."""
    typed = [_mended(word) for word in _WORD.findall(clause)]
    found, at = [], 0
    while at < len(typed):
        phrases = ("_".join(typed[at : at + length]) for length in range(_LONGEST_PHRASE, 1, -1))
        found.append(next((phrase for phrase in phrases if phrase in _KNOWN), typed[at]))
        at += found[-1].count("_") + 1
    return found


def _mended(word: str) -> str:
    held_down = (re.sub(r"([a-z])\1{2,}", kept, word) for kept in (r"\1", r"\1\1"))
    return _MEANT.get(word) or next((each for each in held_down if each in _KNOWN), word)
