"""Results in the asker's locale."""

import re
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.model import Chart, Prose, Report
from bot.outbox.draft import Draft
from bot.render.numerals import numerals_of
from bot.render.report import draw, overflow
from bot.render.tables import grid
from tests.render.reading import FRAME, LADDER, nodes, post, prose, seen, table

GERMAN = replace(FRAME, locale="de-DE")
SALES = table([["1234567.89"], ["-900.50"]], "revenue DECIMAL(18,2)")


def shown(values, column, locale):
    return [row[0] for row in grid(table([[value] for value in values], column), numerals_of(locale)).rows]


@pytest.mark.parametrize(
    ("locale", "text"),
    [
        *((locale, "-1.234.567,89") for locale in ("de-DE", "es-ES", "it-IT", "pt-BR")),
        ("fr-FR", "-1\u202f234\u202f567,89"),
        ("hi-IN", "-12,34,567.89"),
        *((locale, "-1,234,567.89") for locale in ("en-US", "en-GB", "ja-JP", "zh-TW", "es-LA")),
        *((locale, "-1,234,567.89") for locale in ("", "xx-YY", "../de", "de-DE-x-1-2")),
    ],
)
def test_each_locale_has_its_separators(locale, text):
    assert shown(["-1234567.89"], "a DECIMAL(18,2)", locale)[0].text == text


@pytest.mark.parametrize(
    ("column", "value", "text"),
    [
        ("a DOUBLE", "1.234", "1,234"),
        ("a DOUBLE", "5.5E-17", "5,500E-17"),
        ("a DOUBLE", "NaN", "NaN"),
        ("a BIGINT", "9007199254740993", "9.007.199.254.740.993"),
        ("year INT", "2024", "2024"),
        ("customer_id BIGINT", "1234567", "1234567"),
        ("zip INT", "10115", "10115"),
        ("version STRING", "1,234.5", "1,234.5"),
        ("a TIMESTAMP", "2024-01-01T10:00:00.250Z", "2024-01-01 10:00:00.250 UTC"),
    ],
)
def test_only_amounts_change(column, value, text):
    assert shown([value], column, "de-DE")[0].text == text


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.one_of(st.floats().map(repr), st.integers().map(str), st.decimals().map(str)), max_size=4),
    st.sampled_from(["de-DE", "fr-FR", "hi-IN", "sv-SE", "ar-EG"]),
)
def test_a_locale_changes_no_digit_and_no_value_to_sort_by(values, locale):
    def essence(cells):
        return [(re.sub(r"[.,\s]", "", cell.text), cell.value) for cell in cells]

    assert essence(shown(values, "a DOUBLE", locale)) == essence(shown(values, "a DOUBLE", "en-US"))


@pytest.mark.parametrize("refused", LADDER)
@pytest.mark.parametrize("parts", [(SALES,), (Chart("c"),), (SALES, Prose("word " * 30_000))], ids="abc")
def test_every_form_of_a_result_follows_the_locale(parts, refused):
    text = seen(post(Report(parts), refused, GERMAN, {"c": SALES}))
    assert "1.234.567,89" in text
    assert "-900,50" in text


def test_a_report_spilled_into_messages_follows_the_locale_and_its_file_does_not():
    report = Report((Prose("word " * 30_000), SALES, Prose(":warning: End.")))
    draft = Draft.load(Draft.of(report, GERMAN, {}, frozenset()).dump())
    draft.append_whole_report(report)
    assert re.search(r"1\.234\.567,89.*⚠️ End", seen([draw(part, GERMAN) for part in draft.parts]), re.DOTALL)
    assert re.search(r"\| 1234567\.89 \|.*:warning: End", overflow(report).content.decode(), re.DOTALL)


def test_a_native_charts_labels_follow_the_locale_and_its_values_stay_numbers():
    rows = table([["0.5", "1200.5"], ["1.5", "7"]], "day DOUBLE", "orders DOUBLE")
    [drawn] = nodes(post(Report((Chart("c"),)), frame=GERMAN, charts={"c": rows}), "data_visualization")
    points = [(point["label"], point["value"]) for point in drawn["chart"]["series"][0]["data"]]
    assert points == [("0,5", 1200.5), ("1,5", 7)]


def test_a_table_that_the_agent_wrote_is_not_altered():
    report = prose("| a |\n|-|\n| 1,234.5 |\n| 1.234 |")
    assert post(report, frame=GERMAN) == post(report)


def test_an_english_report_without_named_emoji_loads_neither_library():
    program = """
import sys
import bot.app
from bot.model import Column, Frame, Prose, Report, Table
from bot.render.report import layout
report = Report((Prose("At 10:30:45."), Table((Column("a"),), [["1200.5"]])))
layout(report, Frame(1, "", "", 0, "", locale="en-US"))
print([name for name in ("babel", "emoji") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60).strip() == "[]"
