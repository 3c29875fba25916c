import math
from dataclasses import replace

import pytest

from bot.agents.genie_one.items import OneItem, report
from bot.databricks.errors import FeatureDisabled
from bot.databricks.tokens import StaticToken
from bot.model import AgentConfig
from bot.render.citations import citations_of
from bot.sandbox.databricks import Answer, Drop, Event, Fail, Pause, Refuse, Silence, Thought
from bot.sandbox.databricks.genie_one import INCOMPLETE, ITEMS_A_PAGE
from tests.agents.support import JARGON, Driver, Turn, on_wait
from tests.databricks.support import timers


@pytest.fixture
def drive(fake, connect):
    def drive(**waits):
        caller = connect(fake.url, timers(**waits)).caller(StaticToken(fake.add_token(fake.owner, ["genie"])))
        return Driver(AgentConfig("anything", "genie-one"), caller)

    fake.script("Q", lambda asked: [Answer(f"Answer {asked.attempt + 1}.")])
    return drive


@pytest.fixture
def one(drive):
    return drive()


async def test_commentary_is_progress_and_assets_are_citations(fake, one):
    sources = {"Orders": "main.sales.orders", "Policy": "https://example.com/policy"}
    fake.script("full", Thought("Looking."), Answer("Seven.", sources=sources))
    turn = await one.ask("full")
    assert (turn.text, [step.title for step in turn.steps]) == ("Seven.", ["Looking."])
    assert [(each.label, each.title, each.url) for each in turn.outcome.citations] == [
        ("1", "Orders (main.sales.orders)", None),
        ("2", "Policy", "https://example.com/policy"),
    ]
    assert len(fake.calls) == 1


def test_a_mark_in_the_text_is_not_tied_to_an_asset_by_guess():
    asset = {"type": "asset", "title": "Plan", "asset_type": "NOTEBOOK", "identifier": "123"}
    content = [{"text": "Seven [1].", "annotations": [asset, asset, {}]}]
    answer = report([OneItem.model_validate({"role": "assistant", "content": content})])
    assert [(each.label, each.title) for each in citations_of(answer)] == [("1", ""), ("2", "Plan")]


@pytest.mark.parametrize("fault", [Drop(), Drop(clean=True), Silence(), Event(b'data:{"cut\n\n')])
async def test_a_broken_stream_is_recovered_from_the_stored_response(fake, drive, fault):
    pause = Pause()
    fake.script("long", fault, Thought("Later."), pause, Answer("All."))
    turn = await drive(stream_silence=0.3).ask(
        "long", on=lambda update: getattr(update, "title", "") == "Later." and pause.release()
    )
    assert (turn.text, len(fake.questions)) == ("All.", 1)


@pytest.mark.parametrize("stream", [[], [Drop()]])
@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        (INCOMPLETE, "incomplete"),
        (Fail("budget_exceeded"), "budget_exceeded"),
        (Fail("", "Over budget", "too_many_requests"), "budget_exceeded"),
        (Fail("warehouse_access_denied"), "warehouse_access_denied"),
    ],
)
async def test_half_an_answer_is_never_a_report(fake, one, stream, ending, cause):
    fake.script("half", *stream, Answer("Half."), ending)
    failure = (await one.ask("half")).outcome
    assert failure.cause == cause and not JARGON.search(failure.message)
    assert "agent's owner" not in failure.for_operator


@pytest.mark.parametrize(
    ("refusal", "cause", "words"),
    [
        (Refuse(404, "FEATURE_DISABLED"), "feature_disabled", "Previews"),
        (Refuse(404, "ENDPOINT_NOT_FOUND"), "feature_disabled", "Previews"),
        (Refuse(403), "permission_denied", "Consumer access"),
        (Refuse(400, message="Too odd"), "bad_request", "Too odd."),
        (Refuse(409), "conversation_busy", "earlier question"),
        (Refuse(429), "rate_limited", "too busy"),
        (Refuse(429, "budget_exceeded"), "budget_exceeded", "spending limit"),
    ],
)
async def test_each_refusal_speaks_to_its_reader_and_keeps_the_conversation(
    fake, drive, refusal, cause, words
):
    one = drive(databricks_busy_limit=0.05)
    first = await one.ask("Q")
    fake.script("refuse", replace(refusal, times=math.inf))
    turn = await one.ask(first.then("refuse"))
    assert turn.outcome.cause == cause and words in f"{turn.outcome.message} {turn.outcome.for_operator}"
    assert not JARGON.search(turn.outcome.message)
    await one.ask(turn.then("Q"))
    assert fake.questions[-1].history == ["Q"]


async def test_the_limit_is_in_bytes(fake, one):
    assert (await one.ask("Q" + "売" * 8_333)).text == "Answer 1."
    assert (await one.ask("Q." + "売" * 8_333)).outcome.cause == "too_long"
    assert len(fake.calls) == 1


@pytest.mark.parametrize("quirk", ["", "newest_first", "no_response_id", "no_data"])
@pytest.mark.parametrize("arrived", [True, False])
async def test_a_lost_follow_up_is_neither_asked_twice_nor_given_an_old_answer(fake, one, quirk, arrived):
    fake.genie_one.list_quirks = [quirk]
    turn, earlier = await one.ask("Q"), ITEMS_A_PAGE // 2 + 1
    for _ in range(earlier - 1):
        turn = await one.ask(turn.then("Q"))
    if arrived:
        fake.faults.lose("/responses")
    else:
        fake.faults.refuse("/responses", error=Refuse(502))
    turn = await one.ask(turn.then("Q"))
    if quirk.startswith("no_"):
        assert (turn.outcome.cause, len(fake.questions)) == ("lost", earlier + arrived)
        turn = await one.ask(turn.then("Q"))  # As Retry does.
    else:
        assert len(fake.questions) == earlier + 1
    assert turn.text == f"Answer {len(fake.questions)}."


async def test_a_crash_before_a_follow_ups_ids_are_stored(fake, one):
    crashed = Turn((await one.ask("Q")).then("Q"), [])
    updates = one.agent.start(crashed.question, one.caller)
    crashed.updates.append(await anext(updates))
    await anext(updates)
    await updates.aclose()
    assert ((await one.attach(crashed)).text, len(fake.questions)) == ("Answer 2.", 2)


async def test_a_follow_up_waits_for_a_stopped_turn_to_end(fake, one):
    fake.script("slow", pause := Pause(), Answer("Late."))
    stopped = await one.abandon("slow", lambda turn: turn.handle.turn)
    turn = await one.ask(stopped.then("Q"), on=on_wait(pause.release))
    assert (turn.text, turn.handle.conversation) == ("Answer 1.", stopped.handle.conversation)


async def test_a_deleted_conversation_is_begun_again(fake, one):
    first = await one.ask("Q")
    fake.genie_one.is_on = False
    with pytest.raises(FeatureDisabled):
        await one.agent.delete_conversation(first.handle, one.caller)
    fake.genie_one.is_on = True
    for _ in range(2):
        await one.agent.delete_conversation(first.handle, one.caller)
    assert (await one.attach(first)).outcome.cause == "lost"
    second = await one.ask(first.then("Q"))
    assert "starts a new one" in second.outcome.notes[0]
    assert "starts a new one" not in (await one.ask(second.then("Q"))).outcome.notes[0]


async def test_a_conversation_that_grew_too_long_is_begun_again(fake, one):
    fake.script("more", lambda asked: [Fail("context_length_exceeded") if asked.history else Answer("New.")])
    turn = await one.ask((await one.ask("Q")).then("more"))
    assert turn.text == "New." and "too long" in turn.outcome.notes[0]
