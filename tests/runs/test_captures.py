"""Turns of Genie's Agent mode, replayed item by item through the bot.

Set GENIE_CAPTURES to a folder of JSON files to add real ones. A file holds a conversation's items under
`data`, or a stream's events under `events`. A capture has no images, so the stand-in draws them.
"""

import json
import os
import re
from pathlib import Path

import pytest

from bot.sandbox.databricks import Chart, Item, Pause
from tests.helpers.questions import Talk, regions
from tests.helpers.world import showing

CHART = {"attachment_id": "c1", "query_attachment_id": "q1"}
LOOK_ALIKE = [
    {"type": "function_call", "call_id": "q1", "name": "execute_sql", "arguments": '{"sql": "SELECT 7"}'},
    {"type": "function_call_output", "call_id": "q1", "output": "| n |\n| --- |\n| 7 |"},
    {"type": "function_call", "call_id": "c1", "name": "generate_visualization", "arguments": "{}"},
    {"type": "function_call_output", "call_id": "c1", "output": "Orders", "metadata": {"viz": CHART}},
    {
        "type": "message",
        "role": "assistant",
        "content": [{"text": "## Orders\n\nThere were **seven**."}, {"text": "", "metadata": {"viz": CHART}}],
    },
]


def turns_in(capture):
    turns = [event["response"]["output"] for event in capture.get("events", [])[-1:]]
    for item in capture.get("data", []):
        if item.get("role") == "user":
            turns.append([])
        else:
            turns[-1].append(item)
    return turns


def chunks_of(turn):
    return [chunk for item in turn if item.get("role") == "assistant" for chunk in item["content"]]


def captured_reports():
    folder = os.environ.get("GENIE_CAPTURES")
    for path in sorted(Path(folder).glob("*.json")) if folder else ():
        for number, turn in enumerate(turns_in(json.loads(path.read_text())), 1):
            if chunks_of(turn):
                yield pytest.param(turn, id=f"{path.stem}-{number}")


def in_this_turn(item):
    """Leave out the id of the captured turn, so that the stand-in puts in its own."""
    return item | {"metadata": {k: v for k, v in item.get("metadata", {}).items() if k != "message_id"}}


@pytest.mark.parametrize("items", [pytest.param(LOOK_ALIKE, id="look-alike"), *captured_reports()])
async def test_a_report_has_its_words_and_its_charts_when_it_is_first_posted(world, items):
    talk, chunks = Talk(world), chunks_of(items)
    charts = [viz["attachment_id"] for chunk in chunks if (viz := chunk.get("metadata", {}).get("viz"))]
    question = await talk.ask(begun := Pause(), *(Item(in_this_turn(item)) for item in items))
    await begun.reached()
    turn = world.databricks.genie.conversations[talk.asked(question).conversation].latest
    turn.charts |= {id: Chart("Captured", regions()) for id in charts}
    begun.release()
    await talk.report(question)
    await world.settled(question)

    parts = [message for message in question.answers if not message.files]
    assert sum(len(part.versions[0].images) for part in parts) == len(charts)
    assert all(len(part.versions) == 1 for part in parts)
    assert not showing(talk.analyst, question, "follows below")
    prose = re.sub(r"\(http\S+\)|:citation\[\S+\]", "", " ".join(chunk["text"] for chunk in chunks))
    shown = set(re.findall(r"[A-Za-z]+", " ".join(part.text for part in parts)))
    assert set(re.findall(r"[A-Za-z]+", prose)) <= shown
