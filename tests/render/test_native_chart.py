import pytest

from bot.model import Chart, Report
from bot.render.native_chart import native_chart
from tests.render.reading import nodes, post, table

TWO = [["West", "1"], ["East", "-2.5"]]
WIDE = [["West", "1", "2"], ["East", "3", "4"]]


def drawn(rows, title="Sales"):
    [block] = nodes(post(Report((Chart("c", title),)), charts={"c": rows}), "data_visualization")
    return block


def test_labels_and_figures_become_a_bar_chart():
    assert drawn(table(TWO, "region STRING", "sales DOUBLE")) == {
        "type": "data_visualization",
        "title": "Sales",
        "chart": {
            "type": "bar",
            "axis_config": {"categories": ["West", "East"], "x_label": "region", "y_label": "sales"},
            "series": [
                {"name": "sales", "data": [{"label": "West", "value": 1}, {"label": "East", "value": -2.5}]}
            ],
        },
    }


def test_the_largest_chart_is_within_slacks_limits():
    rows = [[f"{row} {'long ' * 9}", *["1"] * 12] for row in range(20)]
    block = drawn(table(rows, "n" * 60, *(f"sales_{2000 + n}_{'x' * 20}" for n in range(12))), "Title " * 20)
    assert [len(series["data"]) for series in block["chart"]["series"]] == [20] * 12


@pytest.mark.parametrize(
    ("days", "kind"),
    [
        (["2024-01-01", "2024-02-01", "2024-03-01"], "line"),
        (["2024-01-01T00:00:00.000Z", "2024-01-02T00:00:00.000Z"], "line"),
        (["2024-01-01", "2024-02-01", "2024-04-01"], "bar"),
        (["2024-03-01", "2024-02-01", "2024-01-01"], "bar"),
        (["2024-01-01", "2024-13-45"], "bar"),
    ],
)
def test_only_evenly_spaced_days_make_a_line(days, kind):
    assert native_chart("", table([[day, "1"] for day in days], "day", "sales")).kind == kind


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        (table([["5", "2023"], ["6", "2024"]], "sales INT", "year INT"), ("2023", "2024")),
        (table([["1", "5"], ["2", "6"]], "month INT", "sales INT"), ("1", "2")),
        (table([["R&D", "5"], ["<18", "6"]], "group", "sales"), ("R&D", "<18")),
        (table(WIDE, "region", "sales_2023", "sales_last_year"), ("West", "East")),
        (table(WIDE, "region", "cost_usd", "revenue_usd"), ("West", "East")),
    ],
)
def test_rows_with_one_reading(rows, labels):
    assert native_chart("", rows).labels == labels


NO_CHART = {
    "part of the result": table(TWO, "region", "sales", total_rows=3),
    "perhaps part of it": table(TWO, "region", "sales", cut=True),
    "one row": table(TWO[:1], "region", "sales"),
    "21 rows": table([[f"r{n}", "1"] for n in range(21)], "region", "sales"),
    "13 series": table([[r, *["1"] * 13] for r in "ab"], "region", *(f"sales_{n}" for n in range(13))),
    "no labels": table([["1", "2"], ["3", "4"]], "sales_2023", "sales_2024"),
    "no figures": table([["a"], ["b"]], "region"),
    "two label columns": table(WIDE, "region", "storeid", "sales"),
    "two units": table(WIDE, "region", "bookings", "cancellation_rate"),
    "two units in one year": table(WIDE, "region", "sales_2024", "orders_2024"),
    "two rates": table(WIDE, "region", "sales_per_day", "sales_per_month"),
    "two units in Japanese": table(WIDE, "region", "売上", "件数"),
    "a unit for each row": table(TWO, "metric", "value"),
    "a currency for each row": table(TWO, "currency_code", "amount"),
    "a total": table([*TWO, ["Total", "3"]], "region", "sales"),
    "a NULL": table([*TWO, ["North", None]], "region", "sales INT"),
    "a NaN": table([*TWO, ["North", "NaN"]], "region", "sales DOUBLE"),
    "an inexact figure": table([*TWO, ["North", "9007199254740993"]], "region", "sales"),
    "a NULL label": table([*TWO, [None, "3"]], "region", "sales"),
    "a blank label": table([*TWO, [" ", "3"]], "region", "sales"),
    "a repeated label": table([*TWO, ["West", "3"]], "region", "sales"),
    "labels equal once cut": table([["x" * 20 + end, "1"] for end in "ab"], "region", "sales"),
    "names equal once cut": table(WIDE, "region", "x" * 20 + "_2023", "x" * 20 + "_2024"),
    "a mention": table([*TWO, ["<!channel>", "3"]], "region", "sales"),
    "an address": table([*TWO, ["https://a.example", "3"]], "region", "sales"),
}


@pytest.mark.parametrize("case", NO_CHART)
def test_in_doubt_there_is_no_chart(case):
    assert native_chart("Sales", NO_CHART[case]) is None
