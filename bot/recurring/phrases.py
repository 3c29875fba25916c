"""Finding how often in what a person typed, such as "every weekday 8:30am". No I/O."""

import re
from dataclasses import dataclass
from datetime import time

from bot.recurring.cadence import HOURLY, Days

PLEASANTRIES = (  # A pattern for what may come before a request.
    r"(?:(?:please|pls|plz|kindly|thanks|thank you|thx|hey|hi|ok|okay|great|nice|perfect|cool|also|and|now"
    r"|just|(?:can|could|would|will) (?:you|u))\b[ ,.!]*)*"
)
_DAY_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY = r"(?:mon|tues?|wed(?:nes|s)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
_EVERY = r"(?:every|each|evry)"
_PART = r"(?:morning|afternoon|evening|night)"
_NTH = r"(?:\d\d?(?:st|nd|rd|th)|first|last|start|beginning|end)"
_HOW_OFTEN = re.compile(
    rf"""(?<![\w-]) (?:on\ )? (?:
        (?P<month> (?:(?:at\ )?the\ )?{_NTH}(?:\ day)?\ of\ (?:{_EVERY}|the(?=\ month\ at))\ month
            | {_EVERY}\ {_NTH}(?:\ day)?\ of\ the\ month
            | (?:monthly|(?:{_EVERY}|once\ a)\ month) (?:,?\ on\ the\ {_NTH}(?:\ day)?)? )
      | (?P<weekday> {_EVERY}\ (?:week|work|working|business)\ ?day | weekdays | weekday(?=\ {_PART}s)
            | (?:{_EVERY}\ )?mon(?:day)?\ ?(?:-|–|to|through)\ ?fri(?:day)? )
      | (?P<week> (?:weekly|(?:{_EVERY}|once\ a)\ week) (?:,?\ (?:on\ )?{_DAY}s?)?
            | {_EVERY}\ {_DAY}s? | {_DAY}(?<=day)s | {_DAY}(?=\ {_PART}s) )
      | (?P<day> daily | nightly | everyday | (?:{_EVERY}|once\ a)\ day | {_EVERY}(?=\ {_PART}) )
      | (?P<hour> hourly | (?:{_EVERY}|once\ an)\ hour )
    ) (?:\ (?:in\ the\ )?(?P<part>{_PART})s?)? (?![\w'’-])""",
    re.IGNORECASE | re.VERBOSE,
)
_TIME = rf"""(?:(?P<at>at|@|by|around)\ ?)?
    (?: (?P<named>noon|midday|midnight)
      | (?P<hours>[01]?\d|2[0-3]) (?:[:.h]?(?P<minutes>[0-5]\d))?
        (?:\ ?(?P<half>[ap])\.?m\b\.? | \ o['’]?clock)? (?:\ in\ the\ (?P<part>{_PART}))? )"""
_TIME_AFTER = re.compile(rf",?\ {_TIME}(?![\w%]|[:.,]\d)", re.IGNORECASE | re.VERBOSE)
_TIME_BEFORE = re.compile(rf"(?<!\S){_TIME},?\ $", re.IGNORECASE | re.VERBOSE)
_NAMED_DAYS = re.compile(rf"{_EVERY} (?:{_DAY}|weekday)\b", re.IGNORECASE)
_USUAL_HOURS = {"morning": 9, "afternoon": 14, "evening": 18, "night": 21}


@dataclass(frozen=True, slots=True)
class Phrase:
    days: Days
    at: time | None  # None if they named no time.
    before: str  # The text on each side of it.
    after: str
    is_on_named_days: bool  # As in "every Monday" and "each weekday", which seldom describe a measure.


def find_all(text: str) -> list[Phrase]:
    """Find each phrase that says how often. Whether it asks for anything is for the caller to judge."""
    text = " ".join(text.split())
    return [_phrase(found) for found in _HOW_OFTEN.finditer(text)]


def _phrase(found: re.Match[str]) -> Phrase:
    before, after = found.string[: found.start()], found.string[found.end() :]
    part = (found["part"] or ("night" if found[0].lower() == "nightly" else "")).lower()
    at = time(_USUAL_HOURS[part]) if part else None
    if (clock := _TIME_AFTER.match(after)) and (_is_marked(clock) or not after[clock.end() :].strip(" .!")):
        at, after = _time(clock, part), after[clock.end() :]
    elif (clock := _TIME_BEFORE.search(before)) and _is_marked(clock):
        at, before = _time(clock, part), before[: clock.start()]
    return Phrase(_days(found), at, before.strip(), after.strip(), bool(_NAMED_DAYS.search(found[0])))


def _days(found: re.Match[str]) -> Days:
    words = found[0].lower()
    if found["month"]:
        number = re.search(r"\d+", words)
        last = 31 if "last" in words or "end" in words else 1
        return Days("month", min(max(int(number[0]), 1), 31) if number else last)
    if found["week"]:
        return Days("week", next((day for day, name in enumerate(_DAY_NAMES) if name in words), 0))
    return Days("weekday") if found["weekday"] else Days("day") if found["day"] else HOURLY


def _is_marked(clock: re.Match[str]) -> bool:
    """A bare number may belong to the words around it, as in "daily 7 day average"."""
    return bool(clock["at"] or clock["half"] or clock["named"] or ":" in clock[0])


def _time(clock: re.Match[str], part: str) -> time:
    if clock["named"]:
        return time(0 if clock["named"].lower() == "midnight" else 12)
    hours, part = int(clock["hours"]), (clock["part"] or part).lower()
    if clock["half"]:
        hours = hours % 12 + (12 if clock["half"].lower() == "p" or hours > 12 else 0)
    elif 0 < hours < 12 and part != "morning" and not clock["hours"].startswith("0"):
        hours += 12 if part or hours < 6 else 0  # At work, "at 5" is in the afternoon.
    return time(hours, int(clock["minutes"] or 0))
