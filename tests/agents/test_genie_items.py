"""Reports from items shaped like those that Genie really sends."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.agents.genie.items import GenieItem, StepTracker, report
from bot.agents.genie.tables import output_table
from bot.model import Chart, Citation, Column, Prose, StepState, Table

OUTPUT = "**Stock by depot**\n\n| depot | units |\n| --- | --- |\n| North | 1.25E7 |\n| South | 40 |"
SQL = "SELECT depot,\n  SUM(units) AS units FROM stock"
COLUMNS = [{"name": "depot", "type": "STRING"}, {"name": "units", "type": "DECIMAL(27,2)"}]


def call(call_id, name="execute_sql", **arguments):
    arguments = json.dumps(arguments or {"title": "Stock by depot", "sql": f"\n{SQL}\n"})
    return {"type": "function_call", "id": call_id, "call_id": call_id, "name": name, "arguments": arguments}


def output(call_id, text=OUTPUT, status="completed", **fields):
    item = {"type": "function_call_output", "id": f"pub_{call_id.upper()}_output", "call_id": call_id}
    return item | {"output": text, "status": status} | fields


def answer(*chunks):
    content = [{"text": chunk} if isinstance(chunk, str) else chunk for chunk in chunks]
    return {"type": "message", "role": "assistant", "status": "completed", "content": content}


def table(text=OUTPUT, **metadata):
    return {"text": text, "metadata": {"columns": COLUMNS, "sql": " ".join(SQL.split())} | metadata}


def read(*items):
    return report([GenieItem.model_validate(item) for item in items], lambda query_id: f"link/{query_id}")


def test_a_report_without_a_table_chunk_still_has_its_rows():
    result = read(call("q1"), output("q1"), answer("Up.", "### Trends"))
    assert result.parts == (Prose("Up."), Prose("### Trends"))
    [query] = result.queries
    assert (query.id, query.title, query.sql, query.url) == ("q1", "Stock by depot", SQL, "link/q1")
    assert query.preview.rows == [["North", "1.25E7"], ["South", "40"]]
    assert query.preview.is_whole


def test_charts_take_their_titles_from_their_calls_in_the_reports_order():
    items = [call("q1"), output("q1")]
    for name in ("First", "Second"):
        items.append(call(name, "generate_visualization", title=name, query_attachment_id="q1"))
        items.append(output(name, name, id=name, metadata={"viz": {"attachment_id": name}}))
    chunks = [{"text": "", "metadata": {"viz": {"attachment_id": name}}} for name in ("Second", "First")]
    assert read(*items, answer(*chunks)).parts == (
        Chart("Second", "Second", "q1"),
        Chart("First", "First", "q1"),
    )


def test_a_table_belongs_to_the_run_of_its_sql_that_succeeded():
    chunk = table(preview_rows=[["North", None], ["", 4]], total_row_count=9)
    result = read(
        call("lost"), call("good"), call("bad"), output("good"), output("bad", "Error: no"), answer(chunk)
    )
    columns = (Column("depot", "STRING"), Column("units", "DECIMAL(27,2)"))
    expected = Table(columns, [["North", None], ["", "4"]], 9, title="Stock by depot", query_id="good")
    assert result.parts == (expected,)
    assert [(q.succeeded, q.preview) for q in result.queries] == [
        (False, None),
        (True, expected),
        (False, None),
    ]


def test_a_short_preview_does_not_displace_the_tool_outputs_rows():
    result = read(
        call("q1"), output("q1"), answer(table(preview_rows=[["North", "1.25E7"]], total_row_count=2))
    )
    preview = result.queries[0].preview
    assert (len(result.parts[0].rows), len(preview.rows), preview.is_whole) == (1, 2, True)
    assert preview.columns == result.parts[0].columns


def test_a_table_of_other_sql_is_given_no_source():
    [part] = read(call("q1"), output("q1"), answer(table(preview_rows=[["a", "1"]], sql="SELECT 1"))).parts
    assert part.query_id is None
    assert not part.is_whole  # Nothing says how many rows there are.


def test_a_preview_that_failed_falls_back_on_the_tool_output_then_on_the_text():
    chunk = table(status="fetch_failed")
    [from_output] = read(call("q1"), output("q1"), answer(chunk)).parts
    [from_text] = read(answer(chunk)).parts
    [nothing] = read(answer(table("**Stock**", status="fetch_failed"))).parts
    assert [(len(t.rows), t.is_whole) for t in (from_output, from_text, nothing)] == [
        (2, True),
        (2, False),
        (0, False),
    ]


def test_no_rows_is_a_whole_result():
    [part] = read(answer(table(preview_rows=[], total_row_count=0))).parts
    assert part.rows == [] and part.is_whole


def test_words_around_a_table_are_kept():
    text = OUTPUT.replace("\n\n", "\n\nAs of today.\n\n") + "\n\n### Next"
    before, _, after = read(answer(table(text, preview_rows=[["a", "1"]]))).parts
    assert (before, after) == (Prose("As of today."), Prose("### Next"))


def test_annotations_become_citations():
    chunk = {"text": "See.", "annotations": [{"url": "https://example.com/a", "title": "A"}] * 2}
    assert read(answer(chunk)).citations == (Citation("1", "https://example.com/a", "A"),)


def test_unknown_and_odd_items_pass():
    odd = [7, {"type": "new", "content": "text", "output": []}, call("q1") | {"arguments": "{"}]
    assert read(*odd, answer({"text": None, "metadata": 1}, "Fine.")).parts == (Prose("Fine."),)


def test_steps_pair_by_call_id_and_never_go_back():
    tracker = StepTracker()
    items = [call("a"), call("b"), call("c", "search_context_files", x=1), output("b"), call("b")]
    steps = tracker.steps(*map(GenieItem.model_validate, [*items, output("a", "Error rates", "in_progress")]))
    assert [(step.kind, step.state, step.row_count) for step in steps] == [
        ("query", StepState.RUNNING, None),
        ("query", StepState.DONE, 2),
        ("tool", StepState.RUNNING, None),
    ]
    assert [step.id for step in tracker.abandoned()] == ["a", "c"]


@pytest.mark.parametrize(("count", "total"), [(0, 0), (99, 99), (100, None)])
def test_a_tool_output_of_100_rows_may_be_cut(count, total):
    result = output_table("**T**\n\n| n |\n| --- |" + "\n| 1 |" * count)
    assert (len(result.rows), result.total_rows, result.cut) == (count, total, total is None)


@pytest.mark.parametrize("row", ["| a | b | 1 |", "| a \\| b | 1 |", "| two\nlines | 1 |", "\n(5 more rows)"])
def test_an_ambiguous_row_cuts_the_table(row):
    result = output_table(f"{OUTPUT}\n{row}\n| West | 2 |")
    assert (len(result.rows), result.is_whole) == (2, False)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.lists(st.text("a |\\-\u2028売", max_size=5), min_size=2, max_size=2), max_size=4))
def test_rows_are_right_or_left_out(rows):
    result = output_table("| x | y |\n| --- | --- |" + "".join(f"\n| {a} | {b} |" for a, b in rows))
    assert result.rows == rows[: len(result.rows)]
    assert result.is_whole == (result.rows == rows)
