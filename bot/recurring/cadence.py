"""When something comes due, by the clock on its owner's wall, and the words for that. No I/O."""

import calendar
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from bot.zones import local

HOUR = 3_600


@dataclass(frozen=True, slots=True)
class Days:
    every: Literal["hour", "day", "weekday", "week", "month"]
    on: int = 0  # Of the week, from 0 for Monday; or of the month, from 1.

    def include(self, day: date) -> bool:
        match self.every:
            case "hour" | "day":
                return True
            case "weekday":
                return day.weekday() < calendar.SATURDAY
            case "week":
                return day.weekday() == self.on
            case "month":
                return day.day == min(self.on, calendar.monthrange(day.year, day.month)[1])

    @property
    def longest_gap(self) -> float:
        """Give the most days from one turn to the next."""
        return {"hour": 1 / 24, "day": 1, "weekday": 3, "week": 7, "month": 31}[self.every]

    @property
    def label(self) -> str:
        match self.every:
            case "hour" | "day" | "weekday":
                return f"Every {self.every}"
            case "week":
                return f"Every {calendar.day_name[self.on]}"
            case "month" if self.on == 31:
                return "Monthly on the last day"
            case "month":
                suffix = "th" if 11 <= self.on <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(self.on % 10, "th")
                return f"Monthly on the {self.on}{suffix}{' (or the last day)' if self.on > 28 else ''}"


HOURLY = Days("hour")


@dataclass(frozen=True, slots=True)
class Cadence:
    days: Days
    at: time  # An hourly cadence uses only the minutes.
    zone: str

    def next_after(self, moment: float) -> float:
        """Find the next time that it is due.

        A time of day that the clocks repeat counts the first time only. One that they skip comes as much
        later. An hourly cadence comes in every hour that really passes.
        """
        there = local(moment, self.zone)
        if self.days == HOURLY:
            due = moment // 60 * 60 + (self.at.minute - there.minute) * 60
            return due if due > moment else due + HOUR
        day = there.date() - timedelta(days=1)  # A skipped 23:30 falls on the next day.
        while True:
            due = datetime.combine(day, self.at, ZoneInfo(self.zone)).timestamp()
            if due > moment and self.days.include(day):
                return due
            day += timedelta(days=1)

    @property
    def label(self) -> str:
        if self.days == HOURLY:
            return f"Every hour, at {self.at.minute} past" if self.at.minute else "Every hour, on the hour"
        return f"{self.days.label} at {self.at:%H:%M} ({zone_label(self.zone)})"


def zone_label(name: str) -> str:
    return name.replace("_", " ")
