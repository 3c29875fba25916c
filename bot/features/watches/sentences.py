"""Telling "tell me when this falls below 500" from a question about when it fell. No I/O."""

import re
from dataclasses import dataclass
from datetime import time

from bot.features.watches import amounts
from bot.recurring import phrases
from bot.recurring.cadence import Days
from bot.render.numerals import ENGLISH

_REQUEST = re.compile(
    rf"{phrases.PLEASANTRIES}(?:watch (?:this|that|it),? (?:and )?)?(?:only )?"
    r"(?:(?P<tell>tell (?:me|us)|let (?:me|us) know|lmk)|(?:alert|notify|ping|warn|dm|message) (?:me|us))"
    r"(?: only)? (?P<when>whenever|when|if|once|as soon as) (?P<rest>.+?)"
    r"(?:[ ,.!?]+(?:please|pls|thanks|thank you|thx|again))*[ .!?]*",
    re.IGNORECASE,
)
_FALLS = r"(?:fall|drop|dip|sink|decrease|decline|shrink)s?|go(?:es)? down"
_RISES = r"(?:rise|climb|grow|jump|increase|spike)s?|go(?:es)? up"
_LEVEL = re.compile(
    rf"(?P<subject>.+?) (?:(?:(?P<state>is|are)|{_FALLS}|{_RISES}|go|goes|gets?|moves?) (?:back |to )?"
    r"(?:(?P<below>below|bellow|under|beneath|(?:less|lower|fewer) than|<)"
    r"|above|over|past|(?:more|higher|greater) than|>)"
    r"|(?P<exceeds>exceeds?|passes|tops|hits|reach(?:es)?)|(?P<sign>[<>])) ?(?P<amount>.+)",
    re.IGNORECASE,
)
_CHANGE = re.compile(
    rf"(?P<subject>.+?) (?:(?P<falls>{_FALLS})|(?P<rises>{_RISES})|changes?|moves?) (?:by )?"
    r"(?:more than |over |at least |> ?)?(?P<amount>\S+ ?(?:%|percent))(?: or more)?"
    r"(?P<period> (?:day|week|month|quarter|year)[- ](?:on|over)[- ]\w+| wow| mom"
    r"| (?:from|on|against|vs\.?|compared (?:to|with)) (?:the )?(?:last|previous|prior) "
    r"(?:day|week|month|quarter|year|period))?",
    re.IGNORECASE,
)
_ANY_CHANGE = re.compile(r"(?P<subject>.+?) (?:ever )?(?:changes?|moves?)", re.IGNORECASE)
_ANY_ROW = re.compile(
    r"(?:this|that|it|(?:this|the) query) (?:returns|finds|has) (?:any(?:thing| rows?)|a row|rows)"
    r"|there are any(?: rows)?",
    re.IGNORECASE,
)
# With one of these, it asks about the past, a habit or a forecast.
_ASKS_NOW = re.compile(
    r"\b(?:did|does|do|was|were|has|have|had|will|would|could|might|should|to|usually|typically|normally"
    r"|generally|often|tends?|historically|first|last|why|how|what|which|where|in the|(?:19|20)\d\d)\b",
    re.IGNORECASE,
)
_THIS = re.compile(
    r"(?:this|that|it|these|they|any of (?:these|them))(?: (?:one|number|figure|value))?", re.IGNORECASE
)
_BY_PERIOD = re.compile(r"\b(?:daily|weekly|monthly|quarterly|yearly)\b", re.IGNORECASE)
_CHECKING = re.compile(
    r"[ ,.;]*(?:(?:and )?(?:check|look|run|send|post)(?:ing|ed)?(?: it| this)?)?$", re.IGNORECASE
)
_BARE = re.compile(r"(?:please )?watch(?: this| that| it)?[ .!]*", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Wish:
    subject: str = ""  # Empty if it is about the thread's report.
    direction: str = ""  # As a Comparison has it.
    amount: str = ""  # As it was typed.
    is_by_period: bool = False
    days: Days | None = None
    at: time | None = None


def read(text: str) -> Wish | None:
    text = " ".join(text.split())
    if _BARE.fullmatch(text):
        return Wish()
    if not (request := _REQUEST.fullmatch(text)):
        return None
    rest, days, at = request["rest"], None, None
    for phrase in phrases.find_all(rest):
        if not phrase.after:
            rest, days, at = _CHECKING.sub("", phrase.before, count=1), phrase.days, phrase.at
    # "Tell me if revenue is above 500" wants a yes or a no, where "alert me if" cannot.
    may_ask = bool(request["tell"]) and request["when"].lower() in ("if", "when")
    is_if = may_ask and request["when"].lower() == "if"
    if _ANY_ROW.fullmatch(rest):
        return None if is_if else Wish("", "any_row", days=days, at=at)
    if (moves := _ANY_CHANGE.fullmatch(rest)) and _THIS.fullmatch(moves["subject"]):
        return Wish("", "changes", "0%", days=days, at=at)
    if found := _CHANGE.fullmatch(rest):
        direction = "falls" if found["falls"] else "rises" if found["rises"] else "changes"
        is_by_period = bool(found["period"] or _BY_PERIOD.search(found["subject"]))
    elif found := _LEVEL.fullmatch(rest):
        direction, is_by_period = "below" if found["below"] or found["sign"] == "<" else "above", False
        is_state = found["state"] or found["sign"] or (is_if and found["exceeds"])
        if may_ask and is_state and (is_if or not _THIS.fullmatch(found["subject"])):
            return None
    else:
        return None
    subject = re.sub(r" ever$", "", found["subject"])
    if not amounts.read(found["amount"], ENGLISH) or (may_ask and _ASKS_NOW.search(subject)):
        return None
    return Wish(
        "" if _THIS.fullmatch(subject) else subject, direction, found["amount"], is_by_period, days, at
    )
