"""Telling `verify` and `correct TEXT` from questions that begin with those words. No I/O.

A verdict is shown to many under its owner's name, so words that can be read as a question are one.
"""

import re
from dataclasses import dataclass

MAX_VERIFY_CHARS = 80  # It is a few words. On a long run of marks, its pattern would take seconds.
_OPENING = r"[\s*_`\"“]*(?:(?:please|pls)\s+)?"
_OBJECT = r"(?:\s+(?:it|(?:this|that)(?:\s+(?:one|report|answer))?|the\s+(?:report|answer)))?"
_VERIFY = re.compile(
    rf"{_OPENING}(?:verify|verified|verfiy|verfy|verifiy|varify)[*_`]*{_OBJECT}"
    r"(?:[\s,.!*_`\"”✅👍]|\b(?:please|pls|thanks|thank you)\b|:[\w+-]+:)*",
    re.IGNORECASE,
)
_CORRECT = re.compile(
    rf"{_OPENING}(?:correct(?:ion|ed)(?=[*_`]*\s*[:–—-])|correct|corect|corrct)(?![^\W_]|-\w)"
    rf"(?:[*_`]*{_OBJECT}\s*(?P<colon>:)(?![\w+-]+:))?(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_MARKS = re.compile(r"[*_`]*(?:\s+|$)(?:[-–—]+\s+)?|[–—]")  # What may stand between the word and the text.
_FIRST_SENTENCE = re.compile(r".*?(?:[?？]|[.!](?=\s)|\n|$)")
# After "correct", these go on from agreeing with the agent, or ask it to adjust something.
_GOES_ON = re.compile(
    r"(?:but|and|so|now|also|then|next|yes|ok|okay|thanks|thank|thx|please|for|me|if|what|why|how|which|who"
    r"|when|where|can|could|would|show|give|list|go)\b|:[\w+-]+:\s*$",
    re.IGNORECASE,
)
_NAMES_A_THING = re.compile(r"(?:the|this|that|these|those|it|my|your|our|all)\b", re.IGNORECASE)
_STATES = re.compile(
    r"\b(?:is|are|was|were|be|should|must|not|has|have|had|needs?|\w+n['’]t|(?:in|ex)clude[sd]|wrong"
    r"|counts|counted|uses|used|omits|misses|ignores|leaves|left)\b|=|(?<![\w,.])(?!(?:19|20)\d\d\b)\d",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Typed:
    words: str | None  # None verifies. It is empty if they typed "correct" alone.
    is_plain: bool = True  # It cannot be meant as anything else, wherever it is typed.


def read(text: str) -> Typed | None:
    """Give the verdict in a message's text, or None if it holds none."""
    if len(text) <= MAX_VERIFY_CHARS and _VERIFY.fullmatch(text):
        return Typed(None)
    if not (
        found := _CORRECT.fullmatch(text.strip("`") if text.count("`") == 2 and text[0] == text[-1] else text)
    ):
        return None
    rest = found["rest"]
    if found["colon"]:
        return Typed(rest.lstrip("*_`").strip() if rest[:1] in "*_`" else rest.strip())
    if not (marks := _MARKS.match(rest)):  # "Correct, …" and "Correct!" agree with something.
        return None
    words = rest[marks.end() :].strip()
    if re.fullmatch(_OBJECT, f" {words}".rstrip(), re.IGNORECASE):
        return Typed("", is_plain=False)
    return None if _is_for_the_agent(words) else Typed(words, is_plain=False)


def _is_for_the_agent(words: str) -> bool:
    first = next(_FIRST_SENTENCE.finditer(words))[0]
    if first.endswith(("?", "？")) or _GOES_ON.match(words):
        return True
    return bool(_NAMES_A_THING.match(words)) and not _STATES.search(words)  # "Correct the total for EMEA."
