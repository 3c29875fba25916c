import json
from dataclasses import replace

import pytest

from bot.model import Decision
from bot.sandbox.databricks import Answer, Approval, Tool
from tests.agents.support import stored

DURABLE = [
    ("durable", "langgraph"),
    ("durable", "openai"),
    ("durable", "openai", {"version": "0.5.1"}),
    ("durable", "openai", {"version": "0.3.0"}),
]
OTHERS = [("responses", "plain"), ("responses", "long_running"), ("serving", "supervisor")]
ARGUMENTS = {"order": 7, "note": "売" * 5000}


def decide(turn, approved, text=""):
    return turn.then(
        text, decision=Decision(replace(turn.outcome, state=stored(turn.outcome.state)), approved)
    )


@pytest.mark.parametrize("variant", DURABLE + OTHERS, ids=str)
@pytest.mark.parametrize("approved", [True, False])
async def test_a_pause_shows_whole_calls_and_survives_a_restart(fake, deploy, variant, approved):
    driver = await deploy(*variant)
    fake.script("Q", Answer("Let me."), Approval("refund", ARGUMENTS, also=[Tool("notify")]))
    paused = await driver.ask("Q")
    calls = [(call.name, json.loads(call.arguments)) for call in paused.outcome.calls]
    assert (paused.outcome.text, calls) == ("Let me.", [("refund", ARGUMENTS), ("notify", {})])
    driver.restart()
    turn = await driver.ask(decide(paused, approved))
    assert turn.text.startswith("Approved" if approved else "Rejected")
    assert fake.questions[-1].decisions == [approved, approved]


@pytest.mark.parametrize("variant", DURABLE + OTHERS, ids=str)
async def test_one_pause_after_another(fake, deploy, variant):
    driver = await deploy(*variant)
    fake.script("Q", Approval("first", approved=[Approval("second", approved=[Answer("Both.")])]))
    second = await driver.ask(decide(await driver.ask("Q"), True))
    assert [call.name for call in second.outcome.calls] == ["second"]
    assert (await driver.ask(decide(second, True))).text == "Both."


@pytest.mark.parametrize("template", ["langgraph", "openai"])
async def test_a_stale_decision_cannot_approve_a_newer_call(fake, deploy, template):
    driver = await deploy("durable", template)
    fake.script("Q", Approval("first", approved=[Approval("second")]))
    first = await driver.ask("Q")
    await driver.ask(decide(first, True))
    assert (await driver.ask(decide(first, True))).outcome.cause == "stale_approval"
    assert [asked.decisions for asked in fake.questions] == [[], [True], []]


@pytest.mark.parametrize("variant", DURABLE, ids=str)
async def test_a_new_message_first_rejects_every_pause_and_only_once(fake, deploy, variant):
    driver = await deploy(*variant)
    fake.script("Q", Approval("first", rejected=[Approval("second")]))
    fake.script("new", Answer("New."))
    turn = await driver.ask(decide(await driver.ask("Q"), False, "new"))
    assert turn.text == "New."
    turn.updates = turn.handles[:1]  # As if the process had died before it stored the second handle.
    assert (await driver.attach(turn)).text == "New."
    assert [asked.decisions for asked in fake.questions] == [[], [False], [False], []]


@pytest.mark.parametrize("variant", OTHERS, ids=str)
async def test_a_new_message_follows_its_rejection_in_one_request(fake, deploy, variant):
    driver = await deploy(*variant)
    fake.script("Q", Approval("refund"))
    fake.script("new", Answer("New."))
    assert (await driver.ask(decide(await driver.ask("Q"), False, "new"))).text == "New."
    request, response, message = fake.questions[-1].body["input"][-3:]
    assert (response["approval_request_id"], response["approve"]) == (request["id"], False)
    assert message == {"role": "user", "content": "new"}
