"""Reading a column of dates as periods, and telling when one is over. No I/O."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from bot.zones import local

Grain = Literal["hour", "day", "week", "month", "quarter", "year"]

_LENGTHS = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(weeks=1)}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_YEAR_AND_PART = re.compile(r"((?:19|20)\d\d)(?:[-/ ]?(?:Q([1-4])|(0[1-9]|1[0-2])))?")
_DATE = re.compile(r"(?:19|20)\d\d-?(?:\d\d-?\d\d|W\d\d)")
LOADING_TIME = timedelta(days=4)  # Rows may be this late without being missing, as after a long weekend.


@lru_cache(maxsize=4_096)
def moment_of(text: str | None) -> datetime | None:
    """Read a date, a timestamp, or a form such as 2026, 2026-03, 2026-Q1 or 2026-W05."""
    if found := _YEAR_AND_PART.fullmatch(text or ""):
        month = int(found[2]) * 3 - 2 if found[2] else int(found[3] or 1)
        return datetime(int(found[1]), month, 1, tzinfo=UTC)
    if text and _DATE.match(text):
        with suppress(ValueError):
            read = datetime.fromisoformat(text)
            return read.astimezone(UTC) if read.tzinfo else read.replace(tzinfo=UTC)
    return None


def grain_of(values: Collection[str | None]) -> Grain | None:
    """Tell what periods a column's distinct values name, if they do."""
    read = [moment_of(value) for value in values if value is not None]
    moments = sorted({moment for moment in read if moment})
    if None in read or len(moments) < 2 or any(moment.minute or moment.second for moment in moments):
        return None
    if any(moment.hour for moment in moments):
        return "hour" if any(b - a == _LENGTHS["hour"] for a, b in pairwise(moments)) else None
    for starts in (moments, [moment + _LENGTHS["day"] for moment in moments]):  # Some name their last day.
        if all(start.day == 1 for start in starts):
            months = {start.month for start in starts}
            return "year" if months == {1} else "quarter" if months <= {1, 4, 7, 10} else "month"
    return "week" if len({moment.weekday() for moment in moments}) == 1 else "day"


def end_of(moment: datetime, grain: Grain) -> datetime:
    """Give the end of the period that a row's date names."""
    if grain in _LENGTHS:
        return moment + _LENGTHS[grain]
    months = ((moment.year * 12 + moment.month - 1) // _MONTHS[grain] + 1) * _MONTHS[grain]
    return datetime(months // 12, months % 12 + 1, 1, tzinfo=UTC)


def present(at: float, zone: str, grain: Grain) -> datetime:
    """A date may be in UTC or in the owner's zone, so its period is over only once it is over in both."""
    in_utc = local(at, "UTC")
    return in_utc if grain == "hour" else min(in_utc, local(at, zone).replace(tzinfo=UTC))


def is_stale(latest: datetime, grain: Grain, now: datetime) -> bool:
    """Tell whether the period after the latest one should have had its rows by now."""
    allowance = _LENGTHS["day"] if grain == "hour" else LOADING_TIME
    return end_of(end_of(latest, grain), grain) + allowance < now


def name_of(moment: datetime, grain: Grain) -> str:
    if grain == "quarter":
        return f"{moment.year} Q{(moment.month + 2) // 3}"
    forms = {"hour": "%Y-%m-%d %H:%M UTC", "week": "week of %Y-%m-%d", "month": "%b %Y", "year": "%Y"}
    return moment.strftime(forms.get(grain, "%Y-%m-%d"))
