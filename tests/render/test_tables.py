import pytest

from bot.model import Chart, Prose, Report
from bot.render.tables import grid
from tests.render.reading import LADDER, PLAIN, nodes, post, prose, seen, table

IDS = ("userid", "USERID", "jobid", "o_orderkey", "n_nationkey", "l_linenumber", "ss_item_sk", "postalcode")
COUNTS = ("bookings", "unpaid", "turkey", "id_count", "count(user_id)", "orders_last_year", "month_orders")


@pytest.mark.parametrize(
    ("column", "values", "shown"),
    [
        ("a DOUBLE", ["1.2327204148644447E7", "76703.68000000001"], ["12,327,204.15", "76,703.68"]),
        ("a DOUBLE", ["3.336E8"], ["333,600,000"]),
        ("a DOUBLE", ["0.21493", "0.21311"], ["0.2149", "0.2131"]),
        ("a DOUBLE", ["4.0E-5", "12"], ["0.00004", "12.00000"]),
        ("a DOUBLE", ["1234.565", "5.5E-17", "-0.0"], ["1,234.57", "5.500E-17", "0.00"]),
        ("a DOUBLE", ["NaN", "-Infinity", "1E999", "1.5"], ["NaN", "-Infinity", "1.000E+999", "1.5"]),
        ("a DECIMAL(27,2)", ["1234567890123456789012345.10"], ["1,234,567,890,123,456,789,012,345.10"]),
        ("a DECIMAL(38,14)", ["100.00000000000000"], ["100"]),
        ("a BIGINT", ["9007199254740993", "-5"], ["9,007,199,254,740,993", "-5"]),
        ("cohort INT", ["2024"], ["2024"]),
        ("year_month INT", ["202401"], ["202401"]),
        ("customerId BIGINT", ["1234567"], ["1234567"]),
        ("revenue_last_year BIGINT", ["1234567"], ["1,234,567"]),
        ("paid BIGINT", ["1234567"], ["1,234,567"]),
        *((f"{name} BIGINT", ["1234567"], ["1234567"]) for name in IDS),
        *((f"{name} BIGINT", ["2030", "1971"], ["2,030", "1,971"]) for name in COUNTS),
        *(
            (f"{name} INT", ["2030", "1971"], ["2030", "1971"])
            for name in ("Year", "fiscalyear", "last_year")
        ),
        ("y INT", ["2024", "2022", "2023", "2024"], ["2024", "2022", "2023", "2024"]),
        ("a STRING", ["12345", None, ""], ["12345", "NULL", ""]),
        ("untyped", ["3.336E8"], ["333,600,000"]),
        ("untyped", ["01234", "56789"], ["01234", "56789"]),
        ("a TIMESTAMP", ["2023-10-01T14:30:45"], ["2023-10-01 14:30:45"]),
        ("a TIMESTAMP", ["2024-01-01T00:00:00.000Z", None], ["2024-01-01", "NULL"]),
    ],
)
def test_cells_are_formatted_by_column(column, values, shown):
    assert [row[0].text for row in grid(table([[value] for value in values], column)).rows] == shown


def test_a_time_of_day_out_of_sight_keeps_the_others_from_reading_as_dates():
    rows = [["2024-01-01T00:00:00.000Z"]] * 200 + [["2024-01-01T00:00:00.001Z"]]
    assert grid(table(rows, "a TIMESTAMP")).rows[0][0].text == "2024-01-01 00:00:00 UTC"


def test_figures_sort_as_numbers():
    messages = post(Report((table([["9007199254740993"], ["900"]], "a BIGINT"),)))
    assert nodes(messages, "data_table")
    assert [cell["value"] for cell in nodes(messages, "raw_number")] == [9007199254740993, 900]


@pytest.mark.parametrize(("total", "caption"), [(2, "2 rows"), (381, "Part of the result")])
def test_a_caption_counts_rows_only_if_they_are_all_there(total, caption):
    [drawn] = nodes(post(Report((table([["1"], ["2"]], "a INT", total_rows=total),))), "data_table")
    assert drawn["caption"] == caption


@pytest.mark.parametrize("gap", [None, "NaN", "Infinity"])
def test_a_gap_among_figures_gets_no_made_up_value_and_no_sorting_as_text(gap):
    report = Report((table([["1200"], [gap], ["900"]], "a DOUBLE"),))
    [drawn] = nodes(post(report), "table")
    assert [row[0]["text"] for row in drawn["rows"]] == ["a", "1,200", gap or "NULL", "900"]
    assert drawn["column_settings"] == [{"align": "right"}]
    assert not nodes(post(report), "raw_number")
    assert [cell["value"] for cell in nodes(post(report, frozenset({"table"})), "raw_number")] == [1200, 900]


def test_a_gap_among_words_leaves_a_table_sortable():
    assert nodes(post(Report((table([["1", None], ["2", "b"]], "a INT", "b STRING"),))), "data_table")


@pytest.mark.parametrize("refused", LADDER)
@pytest.mark.parametrize(
    ("result", "said"),
    [
        (table([], "a"), "No rows."),
        (table([], "a", cut=True), "The rows could not be fetched."),
        (table([], cut=True, total_rows=9), "0 of 9 rows"),
        (table([[None, ""]], "same", "same"), "NULL"),
        (table([["1"]] * 5_000, "a"), "Showing 99 of 5,000 rows."),
        (table([["1"]] * 3, "a", total_rows=40), "Showing 3 of 40 rows."),
        (table([["1"]] * 3, "a", cut=True), "first 3 rows; there may be more"),
        (table([["長" * 200] * 60] * 3, *["名" * 200] * 60), "Showing 20 of 60 columns."),
        (table([["x" * 50_000]], "a"), "1 long cell is cut."),
    ],
)
def test_a_table_says_what_it_lacks(result, said, refused):
    assert said in seen(post(Report((result,)), refused))


@pytest.mark.parametrize("refused", LADDER)
@pytest.mark.parametrize(("width", "height", "filler"), [(2, 500, 0), (60, 3, 0), (1, 2, 20_000)])
def test_a_markdown_table_loses_nothing(width, height, filler, refused):
    cells = [[f"r{row}c{column}. {'x ' * filler}" for column in range(width)] for row in range(height)]
    lines = ["|" + "|".join(row) + "|" for row in (["h"] * width, ["-"] * width, *cells)]
    words = [word for word in seen(post(prose("\n".join(lines)), refused)).split() if word[0] in "rx"]
    assert [word for word in words if word != "rows"] == " ".join(map(" ".join, cells)).split()


CHARTS = Report((Prose("Before"), Chart("a", "First"), Chart("b", "Second"), Prose("After")))
ROWS = table([["north"], ["south"]], "region")


def test_a_chart_is_its_image_or_a_word_on_what_became_of_it():
    [message] = post(CHARTS, charts={"a": "F1", "b": None})
    assert [image["slack_file"] for image in nodes(message, "image")] == [{"id": "F1"}]
    assert "Could not show the chart “Second”." in seen(message)
    assert seen(post(CHARTS)).startswith("Before\nThe chart “First” follows below.")


@pytest.mark.parametrize("refused", [frozenset({"image"}), PLAIN])
def test_an_image_that_would_be_refused_is_said_to_follow(refused):
    assert "The chart “First” follows below." in seen(post(CHARTS, refused, charts={"a": "F1"}))


@pytest.mark.parametrize("refused", LADDER)
def test_each_chart_without_an_image_has_its_rows_in_its_place(refused):
    words = seen(post(CHARTS, refused, charts={"a": ROWS, "b": ROWS})).split()
    expected = ["Before", "First", "north", "Second", "north", "After"]
    assert [word.strip("*") for word in words if word.strip("*") in expected] == expected


def test_a_report_that_goes_as_a_file_still_shows_its_charts():
    report = Report((Chart("a", "First"), Prose("word " * 30_000), Chart("b", "Second")))
    images = nodes(post(report, charts={"a": "F1", "b": "F2"}), "image")
    assert [image["slack_file"]["id"] for image in images] == ["F1", "F2"]


@pytest.mark.parametrize("column", [("$1.2M", "$900K"), ("**1,200**", "**900**"), ("12%", "(4%)")])
def test_written_figures_that_would_sort_as_text_are_aligned_and_not_sorted(column):
    markdown = "| Sales |\n|---|\n" + "".join(f"| {cell} |\n" for cell in column)
    [drawn] = nodes(post(prose(markdown)), "table")
    assert drawn["column_settings"] == [{"align": "right"}]
