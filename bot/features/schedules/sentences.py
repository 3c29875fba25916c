"""Telling "send me this every Monday at 9" from a question that only mentions Mondays. No I/O."""

import re
from dataclasses import dataclass
from datetime import time

from bot.features.schedules.views import SCHEDULE_TYPED
from bot.inbox.feature import Offer
from bot.recurring import phrases
from bot.recurring.cadence import HOURLY, Days
from bot.recurring.phrases import Phrase

LAST_FEW = 3  # Of a text's sentences, and of its phrases of how often. It bounds the time to read it.
CLOSING_CHARS = 60  # How far from the end a "please" or the like is looked for.

_OPENING = re.compile(f"^{phrases.PLEASANTRIES}", re.IGNORECASE)
_CLOSING = re.compile(
    r"(?:(?:^|[ ,.!?:;]+)(?:please|pls|plz|thanks|thank you|thx|from now on|going forward|again|here"
    r"|(?:to|for) (?:me|us)|(?:to|in) (?:this|the) channel|to #\S+))*[ ,.!?:;]*$",
    re.IGNORECASE,
)
_THIS = re.compile(
    r"(?:(?:this|that|it|these|(?:the )?same|the above)(?: one)?"
    r"|(?:this|that|the|an?)(?: same)? (?:report|question|query|answer|chart|table|update|numbers|figures))?",
    re.IGNORECASE,
)
# Many of these verbs also begin the name of a measure, as in "repeat customers" and "run rate".
_SENDS = re.compile(
    r"(?:(?:re)?send|post|dm|message|e-?mail|schedule|repeat|re-?run|run|ask|deliver|share|refresh)\b"
    r"(?P<to> (?:to )?(?:me|us)\b)? ?",
    re.IGNORECASE,
)
# These also ask for an answer now, as in "show this monthly".
_SHOWS = re.compile(
    r"(?:(?:give|show|tell|get|update) (?:me|us)(?: on| with)?|show|do"
    r"|i(?:['’]?d like| would like| want| need)"
    r"(?: to (?:get|see|receive|have))?|(?:can|could) (?:i|we) (?:get|have))\b ?",
    re.IGNORECASE,
)
# After one of these, how often is part of the question: "sales for each month", "orders we get every day".
_LEADS_ON = re.compile(
    r"\b(?:for|by|of|in|per|on|at|to|from|vs|and|or|the|an?|only|except|excluding|than|is|are|was|were"
    r"|(?:we|they|who|that) \w+|\w{2,}[^e\W]ed|sold|made|spent|paid)$",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.?!;]) |,? and (?=send |post |repeat )|, (?=send |post )", re.IGNORECASE)
_OTHER_CADENCE = re.compile(
    r"(?<!\S)(?:every (?:other|second|two|\d+|quarter|year)|each quarter|quarterly|fortnightly"
    r"|bi-?weekly|twice a|regularly|on a schedule)\b.*",
    re.IGNORECASE,
)
_BARE = re.compile(r"schedule(?: (?:this|that|it)(?: report| question)?)?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Wish:
    question: str  # Empty if it is about the thread's report.
    days: Days | None = None
    at: time | None = None
    is_whole: bool = True  # Nothing that they said of how often was left out.


def offer(text: str, in_thread: bool) -> Offer | None:
    if not (wish := read(text, in_thread=in_thread)):
        return None
    words = "I can ask that on a schedule. Nothing is set up until you confirm it."
    if not wish.is_whole:
        words += " I can repeat it daily, on weekdays, weekly or monthly, in your time zone, so check when."
    return Offer(words, "Schedule", SCHEDULE_TYPED)


def read(text: str, *, in_thread: bool) -> Wish | None:
    """Read a request for a schedule. It may follow its question: "Revenue last week? Send it on Mondays"."""
    text = " ".join(text.split())
    if wish := _read_request(text, in_thread):
        return wish
    for end in list(_SENTENCE_END.finditer(text))[-LAST_FEW:]:
        if (wish := _read_request(text[end.end() :], False)) and not wish.question:
            is_question = len(text[: end.start()].split()) > 3 or "?" in text[: end.start()] or not in_thread
            return Wish(text[: end.start()] if is_question else "", wish.days, wish.at, wish.is_whole)
    return None


def _read_request(text: str, in_thread: bool) -> Wish | None:
    if _BARE.fullmatch(_trimmed(text)):
        return Wish("")
    if other := _OTHER_CADENCE.search(text):
        request = _trimmed(text[: other.start()])
        if (
            (verb := _SENDS.match(request))
            and request[verb.end() :]
            and _THIS.fullmatch(request[verb.end() :])
        ):
            return Wish("", is_whole=False)
    found = (_wish(phrase, in_thread) for phrase in phrases.find_all(text)[-LAST_FEW:])
    return next(filter(None, found), None)


def _wish(phrase: Phrase, in_thread: bool) -> Wish | None:
    before, after = _trimmed(phrase.before), _trimmed(phrase.after.lstrip(",:- "))
    has_time, comes_first = phrase.at is not None, not before
    names_a_moment = has_time or phrase.is_on_named_days
    if comes_first and not after:
        return _made(phrase, "") if in_thread and has_time and "?" not in phrase.after else None
    request, rest = (after, "") if comes_first else (before, after)
    sends = _SENDS.match(request)
    if not (verb := sends or _SHOWS.match(request)):
        return None
    subject = request[verb.end() :]
    is_to_them = bool(sends and sends["to"])
    if is_to_them and not subject and rest and has_time:  # "Send me every Monday at 9 the revenue".
        subject, rest = rest, ""
    if _THIS.fullmatch(subject):
        if not subject and not (is_to_them or has_time):
            return None
        is_meant = (bool(subject) and names_a_moment) if rest else (bool(sends) or names_a_moment)
        return _made(phrase, "", is_whole=not rest) if is_meant else None
    if rest or (not comes_first and not has_time and _LEADS_ON.search(subject)):
        return None
    if sends:
        is_meant = is_to_them or has_time or subject.lower().startswith(("the ", "our ", "my "))
    else:
        is_meant = comes_first and names_a_moment
    return _made(phrase, subject) if is_meant else None


def _made(phrase: Phrase, question: str, *, is_whole: bool = True) -> Wish:
    if phrase.days == HOURLY:
        return Wish(question, is_whole=False)
    return Wish(question, phrase.days, phrase.at, is_whole)


def _trimmed(text: str) -> str:
    text = _OPENING.sub("", text.strip())
    closing = _CLOSING.search(text, max(0, len(text) - CLOSING_CHARS))
    return text[: closing.start() if closing else None].strip()
