"""Every way that Genie can fail ends in an answer, or in one clear reason."""

import json
import math
import re

import pytest

from bot.sandbox.databricks import Answer, Drop, Event, Fail, Pause, Query, Refuse, Silence, Thought
from tests.agents.support import JARGON
from tests.helpers.questions import Talk, regions
from tests.helpers.waiting import eventually
from tests.helpers.world import showing

NO_ACCESS = "I do not have the access in Databricks that this question needs. Please tell an admin"


def always(*refusal):
    return Refuse(*refusal, times=math.inf)


async def reason(talk, question):
    return await talk.until(
        lambda: next((m for m in question.answers if re.search(r"Run \d+", m.text)), None)
    )


@pytest.mark.parametrize(
    ("step", "said", "retry"),
    [
        (Fail("internal_error"), "Genie ran into a problem", True),
        (Fail("sql_execution_error"), "query did not work", True),
        (Fail("upstream_unavailable"), "is down", True),
        (Fail("timeout"), "ran out of time", True),
        (Fail("model_unavailable"), "Genie is unavailable", True),
        (Fail("context_length_exceeded"), "Ask a shorter", False),
        (Fail("content_filtered"), "content filter", False),
        (Fail("budget_exceeded"), "spending limit", False),
        (Fail("warehouse_access_denied"), NO_ACCESS, False),
        (Fail("no_tables_available"), NO_ACCESS, False),
        (Fail("invalid_request"), "Reword it", False),
        (Fail("permission_denied"), NO_ACCESS, False),
        (Fail("warehouse_not_found"), "not set up to run queries", False),
        (Fail("not_found"), NO_ACCESS, False),
        (Fail("volume_index_not_ready", "Still indexing <!channel>"), "Still indexing <!channel>", True),
        (Thought("And nothing more."), "gave no answer", True),
        (always(400, "INVALID_PARAMETER_VALUE", "Bad input."), "Bad input.", False),
        (always(401), "cannot connect to Databricks", False),
        (always(403, "PERMISSION_DENIED"), NO_ACCESS, True),
        (always(403, None, "Provided OAuth token does not have required scopes: genie"), NO_ACCESS, False),
        (always(404, "NOT_FOUND", "Space does not exist."), "cannot find this agent", False),
        (always(500), "a problem on its side", True),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_each_error_has_its_own_words_and_retry_where_it_can_help(talk, world, step, said, retry):
    question = await talk.ask(step)
    failure = await reason(talk, question)
    assert said in failure.text
    assert failure.buttons == (["Retry"] if retry else [])
    assert not JARGON.search(failure.text)
    assert not failure.mentions
    assert len(world.databricks.asked(question.text.split()[-1])) <= 1


async def test_retry_asks_again_once_and_only_for_the_asker(talk, world):
    question = await talk.ask(lambda asked: [Answer("Second time.")] if asked.attempt else [Fail("timeout")])
    failure = await reason(talk, question)
    await talk.colleague.click(failure, "Retry")
    await world.sees(talk.colleague, question, "Only the person who asked")
    await talk.analyst.click(failure, "Retry")
    await talk.sees(question, "Second time.")
    await talk.analyst.click(failure, "Retry")
    await talk.sees(question, "already been asked again")
    assert len(showing(talk.analyst, question, "Second time.")) == 1


async def test_a_typed_retry_repeats_the_question_and_is_not_one(talk):
    question = await talk.ask(lambda asked: [Answer("Second time.")] if asked.attempt else [Fail("timeout")])
    await reason(talk, question)
    await talk.analyst.reply(question, "retry")
    await talk.sees(question, "Second time.")


@pytest.mark.parametrize("status", [429, 409, 503])
async def test_a_busy_databricks_is_waited_for(talk, status):
    question, report = await talk.answered(Refuse(status, times=2), Answer("At last."))
    assert "At last." in report.text
    assert talk.asked(question).attempt == 0


async def test_the_wait_is_shown_and_has_a_bound(new_world):
    await new_world.start_bot(timers={"databricks_busy_limit": 2})
    talk = Talk(new_world)
    limited, busy = await talk.ask(always(429)), await talk.ask(always(409))
    assert "too busy" in (await reason(talk, limited)).text
    assert "still working on an earlier question" in (await reason(talk, busy)).text
    assert any("Waiting" in version.text for version in limited.children[0].versions)


@pytest.mark.parametrize(("trouble", "said"), [("gone", "no longer available"), ("long", "grew too long")])
async def test_a_lost_conversation_continues_in_a_new_one_and_says_so(talk, world, trouble, said):
    question, _ = await talk.answered()
    if trouble == "gone":
        world.databricks.delete_conversation(talk.asked(question).conversation)
    steps = [Fail("context_length_exceeded")], [Answer("Afresh.")]
    follow_up, report = await talk.answered(lambda asked: steps[not asked.history], where=question)
    assert "Afresh." in report.text
    assert said in report.text
    assert (await talk.flush(question)).history == [follow_up.text.split()[-1]]


@pytest.mark.parametrize("cut", [Drop(), Drop(clean=True)], ids=repr)
async def test_a_dropped_stream_is_recovered_from_this_turns_items(talk, cut):
    question, _ = await talk.answered(regions(), Answer("The first turn."))
    pages = [Query(f"Query {number}") for number in range(60)]
    follow_up, report = await talk.answered(
        Thought("Hm."), cut, *pages, Answer("The second."), where=question
    )
    assert "The second." in report.text
    assert "The first turn." not in report.text
    [(outcome,)] = await eventually(
        lambda: talk.world.sql("SELECT outcome FROM gb_runs WHERE report_ts = :ts", ts=report.ts)
    )
    assert len(json.loads(outcome)["queries"]) == 60
    assert talk.asked(follow_up).attempt == 0


async def test_a_stream_that_falls_silent_is_recovered(new_world):
    await new_world.start_bot(timers={"stream_silence": 1})
    _, report = await Talk(new_world).answered(Thought("Hm."), Silence(), Answer("Found."))
    assert "Found." in report.text


async def test_a_run_that_fails_after_its_stream_dropped_gives_the_reason(talk):
    question = await talk.ask(Thought("Hm."), Drop(), pause := Pause(), Fail())
    await pause.reached()
    pause.release()
    assert "Genie ran into a problem" in (await reason(talk, question)).text


@pytest.mark.slow
async def test_an_event_over_32_mib_is_refused(talk):
    question = await talk.ask(Event(b"data:" + b"x" * (33 * 2**20) + b"\n\n"), Answer("Unseen."))
    assert "too large for me to fetch" in (await reason(talk, question)).text
