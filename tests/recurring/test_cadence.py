from datetime import datetime, time, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.recurring.cadence import HOURLY, Cadence, Days
from bot.zones import known_zone, local

DAILY = Days("day")


def following(cadence, start, count):
    moment, found = datetime.fromisoformat(start).timestamp(), []
    for _ in range(count):
        moment = cadence.next_after(moment)
        found.append(local(moment, cadence.zone).isoformat(timespec="minutes"))
    return found


def test_a_time_that_the_clocks_repeat_comes_once():
    cadence = Cadence(DAILY, time(1, 30), "America/New_York")
    assert following(cadence, "2026-10-31T12:00Z", 2) == ["2026-11-01T01:30-04:00", "2026-11-02T01:30-05:00"]
    assert following(cadence, "2026-11-01T01:10-05:00", 1) == ["2026-11-02T01:30-05:00"]


def test_a_time_that_the_clocks_skip_comes_an_hour_later():
    cadence = Cadence(DAILY, time(2, 30), "America/New_York")
    assert following(cadence, "2026-03-07T12:00Z", 2) == ["2026-03-08T03:30-04:00", "2026-03-09T02:30-04:00"]


def test_a_short_month_runs_on_its_last_day():
    days = [day[:10] for day in following(Cadence(Days("month", 31), time(9), "UTC"), "2028-01-01T00:00Z", 4)]
    assert days == ["2028-01-31", "2028-02-29", "2028-03-31", "2028-04-30"]


@pytest.mark.parametrize(
    ("days", "expected"),
    [(Days("weekday"), ["2026-06-08", "2026-06-09"]), (Days("week", 6), ["2026-06-07", "2026-06-14"])],
)
def test_days_are_the_owners_and_not_utcs(days, expected):
    found = following(Cadence(days, time(8), "Pacific/Auckland"), "2026-06-05T08:00+12:00", 2)
    assert [day[:10] for day in found] == expected


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.sampled_from(["Europe/London", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"]),
    st.builds(time, st.integers(0, 3), st.integers(0, 59)),
)
def test_a_daily_schedule_runs_once_on_each_day_of_a_year(zone, at):
    days = [
        datetime.fromisoformat(day[:10]) for day in following(Cadence(DAILY, at, zone), "2026-01-01T00Z", 365)
    ]
    assert days == [days[0] + timedelta(days=number) for number in range(365)]


@pytest.mark.parametrize("name", [None, "", "Mars/Olympus", "../etc", "America"])
def test_an_unknown_zone_is_utc(name):
    assert known_zone(name) == "UTC"


@pytest.mark.parametrize(
    ("day", "words"),
    [(1, "1st"), (12, "12th"), (22, "22nd"), (30, "30th (or the last day)"), (31, "last day")],
)
def test_a_day_of_the_month_in_words(day, words):
    assert Cadence(Days("month", day), time(9), "UTC").label == f"Monthly on the {words} at 09:00 (UTC)"


def test_an_hourly_cadence_comes_in_every_hour_that_passes():
    cadence = Cadence(HOURLY, time(9, 15), "America/New_York")
    assert following(cadence, "2026-11-01T00:15-04:00", 3) == [
        "2026-11-01T01:15-04:00",
        "2026-11-01T01:15-05:00",
        "2026-11-01T02:15-05:00",
    ]
    assert following(cadence, "2026-03-08T01:20-05:00", 1) == ["2026-03-08T03:15-04:00"]
    in_nepal = Cadence(HOURLY, time(0), "Asia/Kathmandu")
    assert following(in_nepal, "2026-03-08T00:00:30Z", 1) == ["2026-03-08T06:00+05:45"]
