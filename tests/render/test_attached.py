"""Which results get a file, and what is said of those that do not."""

from dataclasses import replace

import pytest

from bot.model import Chart, Prose, Query, Report
from bot.render.attached import select
from tests.render.reading import FRAME, post, prose, seen, table

QUERY = Query("q", "Total", "SELECT 1")


def has_file(result, *parts):
    return bool(select(Report(parts, (QUERY,)), {"q": result}).tables)


def citing(queries):
    return Prose(" ".join(f"[{n}](https://h/?gra_focus={query.id})" for n, query in enumerate(queries, 1)))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        *(
            ("9678", text)
            for text in ("**9,678** bookings", "It was 9678.", "9.678 Buchungen", "9\u202f678", "9.7k")
        ),
        *(
            ("1.2327204148644447E7", text)
            for text in ("$12.3M", "12,3 Mio. €", "$12,327,204.15", "12 million")
        ),
        *(("0.21493", text) for text in ("21.5%", "21 %", "0.215")),
        ("21.493", "21.5%"),
        ("-1250", "It was -$1,250."),
        ("7", "合計は7件"),
        ("0", "0 orders"),
        ("9678", "| a |\n|-|\n| 9,678 |"),
        ("Gold Coast", "**Gold Coast** leads"),
        ("2025-06-01T00:00:00.000Z", "On 2025-06-01."),
    ],
)
def test_a_value_that_the_prose_states_needs_no_file(value, text):
    assert not has_file(table([[value]], "a"), Prose(text))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        *(
            ("9678", text)
            for text in ("9,679", "19,678", "9,678,000", "9.6k", "9,678M", "Many", "```\n9678\n```")
        ),
        *(("1", text) for text in ("Few [1]", "Few [1](https://h/?gra_focus=q)", "https://h/?o=1", "In Q1")),
        *(("30", text) for text in ("2025-07-30", "10:30", "30th", "-30")),
        ("-5.2", "fell 5.2%"),
        ("7.4", "in 7 days"),
        ("12", "Few in the last 12 months"),
        ("2025", "Strong in 2025"),
        ("9.678", "It was 9,678"),
        ("West", "Western Europe"),
        (None, "NULL"),
        ("", "Nothing"),
    ],
)
def test_in_doubt_there_is_a_file(value, text):
    assert has_file(table([[value]], "a"), Prose(text))


def test_every_value_must_be_stated_and_the_row_must_be_the_only_one():
    stated, row = Prose("West had 12."), ["West", "12"]
    assert not has_file(table([row], "a", "b"), stated)
    assert has_file(table([[*row, "5"]], "a", "b", "c"), stated)
    assert has_file(table([row, row], "a", "b"), stated)
    assert has_file(table([row], "a", "b", cut=True), stated)
    assert has_file(table([row], "a", "b", at_least=2), stated)


@pytest.mark.parametrize(
    ("row", "attached"), [(["1", None], False), (["1"] * 21, True), (["x" * 2_000], True)]
)
@pytest.mark.parametrize("query_id", ["q", None])
def test_one_row_in_a_table_needs_a_file_only_if_some_of_it_is_cut(row, attached, query_id):
    result = table([row], *["a"] * len(row), query_id=query_id)
    assert has_file(result, result) == attached


def test_a_written_table_of_one_row_has_no_file():
    assert not select(prose("|a|\n|-|\n|1|"), {}).tables


def test_a_result_without_a_file_leaves_its_place_to_the_next_and_the_rest_are_counted():
    queries = tuple(replace(QUERY, id=str(n)) for n in range(14))
    heads = {str(n): table([["1"], ["2"]], "a") for n in range(2, 14)} | {"0": table([["77"]], "a")}
    selection = select(Report((Prose("It was 77."), citing(queries)), queries), heads)
    assert [result.query_id for result in selection.tables] == [str(n) for n in range(2, 12)]
    assert "2 more results are not attached" in selection.note()
    assert "1 result is not attached, since the rows could not be fetched" in selection.note()


def test_nothing_is_said_twice_of_a_table_that_could_not_be_fetched():
    assert not select(Report((table([], "a", cut=True, query_id="q"),), (QUERY,)), {}).note()


PREVIEW = table([["1"]] * 3, "a", total_rows=40, query_id="q")
SHARED = replace(FRAME, shared_by="Ann")


@pytest.mark.parametrize(
    ("result", "queries", "frame", "note"),
    [
        (PREVIEW, (QUERY,), FRAME, "Showing 3 of 40 rows. See the attached file for more."),
        (PREVIEW, (QUERY,), SHARED, "Showing 3 of 40 rows. See the attached file for more."),
        (
            PREVIEW,
            (QUERY,),
            replace(SHARED, has_sources=False),
            "Showing 3 of 40 rows. The rest was not shared.",
        ),
        (PREVIEW, (), SHARED, "Showing 3 of 40 rows. The rest was not shared."),
        (PREVIEW, (), FRAME, "Showing 3 of 40 rows."),
        (table([["1"]] * 200, "a"), (), FRAME, "Showing 99 of 200 rows. See the attached file for more."),
        (
            table([["1"] * 21], *"a" * 21),
            (),
            FRAME,
            "Showing 20 of 21 columns. See the attached file for more.",
        ),
        (table([], "a", query_id="q"), (QUERY,), FRAME, "No rows."),
    ],
)
def test_a_cut_table_says_truthfully_where_the_rest_is(result, queries, frame, note):
    assert note in seen(post(Report((result,), queries), frame=frame)).splitlines()


def test_a_table_that_gets_no_file_points_to_export():
    queries = tuple(replace(QUERY, id=str(n)) for n in range(11))
    messages = post(Report(tuple(replace(PREVIEW, query_id=query.id) for query in queries), queries))
    assert "See the attached file for more." in seen(messages[9])
    assert "Use Export for more." in seen(messages[10])
    uncited = Report((citing(queries[:1]), Chart("c", query_id="5")), queries)
    assert "Use Export for more." in seen(post(uncited, charts={"c": table([["1"]] * 99, "a", at_least=400)}))
