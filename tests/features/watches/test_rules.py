"""Reading thresholds, sentences and periods, and judging rows."""

import random
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from bot.features.watches import amounts, sentences
from bot.features.watches.choices import Choices, draft_of
from bot.features.watches.judging import Result
from bot.features.watches.shape import shape_of
from bot.features.watches.standing import Standing
from bot.features.watches.words import Words
from bot.model import Column, Table
from bot.render.numerals import ENGLISH, Numerals

GERMAN = Numerals(",", ".")


@pytest.mark.parametrize(
    ("typed", "english", "german"),
    [
        ("1,000", "1000", "1"),
        ("1.000", "1", "1000"),
        ("1.000,5", "1000.5", "1000.5"),
        ("1,000.5", "1000.5", "1000.5"),
        ("1,5", "1.5", "1.5"),
        ("0,125", "0.125", "0.125"),
        ("1.000.000", "1e6", "1e6"),
        ("12,34,567", "1234567", "1234567"),
        ("1\u202f000 €", "1000", "1000"),
        ("1'000", "1000", "1000"),
        (" $1.2M ", "1.2e6", "1.2e6"),
        ("-$5k", "-5000", "-5000"),
        ("−5", "-5", "-5"),
        (".5", "0.5", "0.5"),
        ("2 million", "2e6", "2e6"),
        ("５００", "500", "500"),
    ],
)
def test_thresholds_as_people_type_them(typed, english, german):
    assert [amounts.read(typed, each).value for each in (ENGLISH, GERMAN)] == [
        Decimal(english),
        Decimal(german),
    ]


@pytest.mark.parametrize(
    "typed", ["", "NaN", "1,2,3", "1.2.3", "5-10", "5 10", "--5", "1,00.5", "5k%", "9" * 50]
)
def test_what_is_not_one_number_is_refused(typed):
    assert amounts.read(typed, ENGLISH) is None


def test_a_threshold_is_the_same_after_an_edit_that_leaves_it_alone():
    dice = random.Random(1)
    for _ in range(500):
        value, numerals = (
            Decimal(dice.randint(-(10**7), 10**7)).scaleb(dice.randint(-7, 3)),
            dice.choice([ENGLISH, GERMAN]),
        )
        assert amounts.read(amounts.write(value, numerals), numerals).value == value


@pytest.mark.parametrize(
    ("text", "direction", "amount"),
    [
        ("tell me when this falls below 500", "below", "500"),
        ("Can you please let me know if it goes over $1.2M?", "above", "$1.2M"),
        ("alert me if total < 5", "below", "5"),
        ("tell me when this reaches 1,000", "above", "1,000"),
        ("let me know if this changes", "changes", "0%"),
        ("watch", "", ""),
        ("alert me if churn is > 5%", "above", "5%"),
        ("Ping me when it drops under -5. Thanks!", "below", "-5"),
        ("tell me when this exceeds 1,000 every day at 9", "above", "1,000"),
        ("tell me only when weekly bookings drop more than 10%", "falls", "10%"),
        ("Tell me when this falls below 500 and send it every monday", "below", "500"),
        ("tell me when this falls below 500, check it hourly", "below", "500"),
        ("tell me when this falls more than 10%", "falls", "10%"),
        ("notify me if this changes by 5 percent week over week", "changes", "5 percent"),
        ("tell me when this rises above 10%", "above", "10%"),
        ("tell me when this returns any rows", "any_row", ""),
    ],
)
def test_a_wish_to_be_told(text, direction, amount):
    wish = sentences.read(text)
    assert (wish.direction, wish.amount) == (direction, amount)


@pytest.mark.parametrize(
    "text",
    [
        "tell me when revenue fell below 500",
        "tell me when revenue dropped more than 10%",
        "tell me when did revenue fall below 500",
        "tell me when revenue will fall below 500",
        "tell me when revenue is expected to fall below 500",
        "tell me when traffic usually drops below 500",
        "tell me when revenue falls below 500 in 2025",
        "tell me when revenue falls below 500 and why",
        "tell me if revenue is below 500",
        "tell me if any order exceeds 500",
        "tell me when revenue is above 500",
        "when does this fall below 500?",
        "watch sales by region",
    ],
)
def test_a_question_is_left_alone(text):
    assert sentences.read(text) is None


def drafted(rows, columns=("period", "sales"), now="2026-03-18T12:00", zone="UTC", **chosen):
    head = Table(tuple(map(Column, columns)), rows)
    result = Result(head, [rows], datetime.fromisoformat(now).replace(tzinfo=UTC).timestamp(), zone)
    draft = draft_of(Choices(**{"threshold": "10"} | chosen), result, shape_of(result), ENGLISH)
    return draft, draft.look and Words(draft.rule, ENGLISH).finding(draft.look)


@pytest.mark.parametrize(
    "names",
    [
        ("2026-03-18", "2026-03-17", "2026-03-16"),
        ("2026-03-16T00:00:00.000Z", "2026-03-09T00:00:00.000Z", "2026-03-02T00:00:00.000Z"),
        ("2026-W12", "2026-W11", "2026-W10"),
        ("2026-03", "2026-02", "2026-01"),
        ("202603", "202602", "202601"),
        ("2026-03-31", "2026-02-28", "2026-01-31"),
        ("2026-Q1", "2025-Q4", "2025-Q3"),
        ("2026", "2025", "2024"),
        ("2026-03-18T12:00:00Z", "2026-03-18T11:00:00Z", "2026-03-18T10:00:00Z"),
    ],
)
def test_an_unfinished_period_is_left_out_in_any_order(names):
    current, latest, before = names
    draft, said = drafted([[latest, "95"], [current, "1"], [before, "100"]], comparison="falls:period")
    assert draft.look.holds is False and "is 95, down 5% from 100" in said


def test_a_day_is_not_over_while_it_goes_on_for_the_owner():
    rows = [["2026-03-17", "1"], ["2026-03-16", "95"], ["2026-03-15", "100"]]
    assert (
        "is 95" in drafted(rows, now="2026-03-18T02:00", zone="America/Denver", comparison="falls:period")[1]
    )


def test_periods_that_have_stopped_coming_are_a_problem():
    draft, said = drafted([["2025-11", "9"], ["2025-12", "9"]], comparison="falls:period")
    assert draft.look.holds is None and "no row for any finished month after Dec 2025" in said


@pytest.mark.parametrize(
    ("before", "after", "comparison", "holds", "words"),
    [
        ("0", "0", "changes", False, "unchanged"),
        ("0", "5", "rises", True, "up from 0"),
        ("0", "5", "falls", False, "up from 0"),
        ("-100", "-50", "rises", True, "up 50%"),
        ("100", "90", "falls", False, "down 10%"),
        ("100", "89.99", "falls", True, "down 10.01%"),
        (None, "5", "falls", None, "no value for Jan 2026"),
    ],
)
def test_changes_from_zero_from_a_loss_and_at_the_line(before, after, comparison, holds, words):
    draft, said = drafted([["2026-01", before], ["2026-02", after]], comparison=f"{comparison}:period")
    assert draft.look.holds is holds and words in said


def test_a_percentage_is_read_in_the_columns_own_scale():
    for column, value, threshold in (
        ("rate", "0.12", "0.1"),
        ("rate", "12", "10"),
        ("rate_pct", "0.5", "10"),
    ):
        draft, _ = drafted([[value]], (column,), threshold="10%")
        assert draft.rule.threshold == Decimal(threshold) and f"as {threshold}," in draft.remark


def test_labels_that_look_alike_are_told_apart_and_equal_ones_are_refused():
    long = [[f"{'a' * 50}{n}{'z' * 50}", "1"] for n in range(2)]
    draft, said = drafted([*long, ["West", "1"], ["West", "2"]], ("name", "sales"), row="2")
    assert len(set(draft.rows.values())) == 4 and max(map(len, draft.rows.values())) <= 75
    assert "More than one row" in said


def test_a_null_in_one_row_is_a_problem_and_the_others_are_judged():
    draft, _ = drafted([["West", None], ["East", "2"]], ("name", "sales"))
    assert draft.look.holds and "West" in draft.look.problem.message


def test_a_group_with_no_row_in_the_latest_period_is_a_problem_unless_only_rises_are_watched():
    rows = [["2026-01", "West", "90"], ["2026-01", "East", "7"], ["2026-02", "East", "7"]]
    falls, rises = (
        drafted(rows, ("month", "region", "sales"), comparison=f"{way}:period")[0].look
        for way in ("falls", "rises")
    )
    assert "“West” had a value for Jan 2026, but no row for Feb 2026" in falls.problem.message
    assert (falls.holds, rises.problem) == (False, None)


def test_a_week_of_hourly_coin_tosses_makes_few_alerts_and_a_weekly_watch_holds_none_back():
    for gap, most in ((3_600, 8), (7 * 86_400, 168)):
        dice, standing, alerts = random.Random(3), Standing(), 0
        for look in range(168):
            before, standing = standing, standing.after(holds := dice.random() < 0.5, look * gap)
            alerts += before.holds != standing.holds
            assert standing.holds == holds or (standing.holds and gap == 3_600)
        assert 0 < alerts <= most
