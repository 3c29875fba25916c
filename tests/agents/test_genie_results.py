"""Reading Genie's rows a chunk at a time, and telling a refused chart from a late one."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.agents.genie import result_reply
from bot.agents.genie.result_reply import ResultReply
from bot.databricks.errors import Unavailable
from bot.databricks.retry import BRIEF_ATTEMPTS
from bot.sandbox.databricks import Answer, Chart, Query, Refuse, Rows
from bot.spool import Spool

CELLS = st.none() | st.text(st.sampled_from('[]",\\ a\n😀')) | st.just('"data_array":[')


def parsed(text):
    (body := Spool()).append(text.encode())
    return ResultReply.parse(body)


@given(st.lists(st.lists(CELLS, max_size=3)), st.sampled_from([None, 1]), st.integers(1, 60))
def test_a_reply_gives_the_same_rows_and_fields_however_it_is_divided(rows, indent, size):
    text = json.dumps(
        {"name": "data_array", "data_array": rows, "next": 2}, indent=indent, ensure_ascii=False
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(result_reply, "CHUNK_BYTES", size)
        reply = parsed(text)
    assert [row for chunk in reply.chunks for row in reply.rows(chunk)] == rows
    assert reply.fields == {"name": "data_array", "data_array": [], "next": 2}


@pytest.mark.parametrize("rows", ['[["a"],["b', '[["a"],', '[["a"]]', '[["a"],7]}'])
def test_a_reply_that_is_cut_short_or_malformed_gives_no_rows(rows):
    with pytest.raises(Unavailable):
        parsed('{"data_array":' + rows)


async def test_one_large_reply_comes_as_many_chunks_and_only_the_last_says_whole(fake, deploy):
    genie = await deploy("genie", "agent")
    rows = Rows(20_000, lambda n: [f"{n:050}"])
    fake.script("rows", Query("Wide", {"text": "STRING"}, rows, chunk_rows=20_000), Answer("Here."))
    turn = await genie.ask("rows")
    chunks = [each async for each in genie.agent.rows(turn.handle, turn.outcome.queries[0].id, genie.caller)]
    assert [row for chunk in chunks for row in chunk.rows] == rows[:]
    assert max(len(chunk.rows) for chunk in chunks) < 5_000
    assert [chunk.cut for chunk in chunks] == [True] * (len(chunks) - 1) + [False]


@pytest.mark.parametrize(
    ("status", "code", "message", "requests"),
    [
        (400, "BAD_REQUEST", "Visualizations are not supported on Private Link workspaces.", 1),
        (403, "PERMISSION_DENIED", "No.", 1),
        (404, "ENDPOINT_NOT_FOUND", "No API found.", 1),
        (404, "FEATURE_DISABLED", "No.", 1),
        (501, "NOT_IMPLEMENTED", "No.", 1),
        (404, "NOT_FOUND", "The visualization is not available.", BRIEF_ATTEMPTS),
        (503, "TEMPORARILY_UNAVAILABLE", "Later.", BRIEF_ATTEMPTS),
    ],
)
async def test_a_chart_is_not_retried_after_a_final_refusal(fake, deploy, status, code, message, requests):
    genie = await deploy("genie", "agent")
    fake.script("chart", query := Query(), chart := Chart("Chart", query), Answer(chart))
    turn = await genie.ask("chart")
    fake.faults.refuse("/download-visualization", error=Refuse(status, code, message, times=math.inf))
    assert await genie.agent.chart(turn.handle, turn.outcome.parts[0].id, genie.caller) is None
    assert sum("/download-visualization" in call.path for call in fake.calls) == requests


async def test_half_an_emoji_is_replaced_in_prose_in_a_calls_arguments_and_in_rows(fake, deploy):
    genie = await deploy("genie", "agent")
    fake.script("cut", Query("Title \ud83d", {"a": "STRING"}, [["Cell \ud83d"]]), Answer("Text \ud83d"))
    turn = await genie.ask("cut")
    [query] = turn.outcome.queries
    [chunk] = [each async for each in genie.agent.rows(turn.handle, query.id, genie.caller)]
    assert (turn.text, query.title, chunk.rows) == ("Text \ufffd", "Title \ufffd", [["Cell \ufffd"]])
