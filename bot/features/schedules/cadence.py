"""When a scheduled question comes due, by the clock on its owner's wall. No I/O."""

import calendar
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from bot.zones import local


@dataclass(frozen=True, slots=True)
class Days:
    every: Literal["day", "weekday", "week", "month"]
    on: int = 0  # Of the week, from 0 for Monday; or of the month, from 1.

    def include(self, day: date) -> bool:
        match self.every:
            case "day":
                return True
            case "weekday":
                return day.weekday() < calendar.SATURDAY
            case "week":
                return day.weekday() == self.on
            case "month":
                return day.day == min(self.on, calendar.monthrange(day.year, day.month)[1])


@dataclass(frozen=True, slots=True)
class Cadence:
    days: Days
    at: time
    zone: str

    def next_after(self, moment: float) -> float:
        """Find the next time that it is due.

        A time that the clocks repeat counts the first time only. One that they skip comes as much later.
        """
        day = local(moment, self.zone).date() - timedelta(days=1)  # A skipped 23:30 falls on the next day.
        while True:
            due = datetime.combine(day, self.at, ZoneInfo(self.zone)).timestamp()
            if due > moment and self.days.include(day):
                return due
            day += timedelta(days=1)
