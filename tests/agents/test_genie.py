import math
from contextlib import nullcontext
from dataclasses import replace

import pytest

from bot import model
from bot.agents.genie import results
from bot.agents.genie.agent_mode import MAX_LIST_READS
from bot.databricks.errors import ScopeMissing, SignInNeeded, Unavailable
from bot.databricks.retry import BRIEF_ATTEMPTS
from bot.databricks.tokens import ServicePrincipal, StaticToken
from bot.model import AgentConfig, Failure, Handle, StepState, Stopped
from bot.sandbox.databricks import (
    Answer,
    Chart,
    Drop,
    Event,
    Fail,
    Item,
    Parallel,
    Pause,
    Query,
    Refuse,
    Rows,
    Silence,
    Thought,
    cite,
)
from tests.agents.support import Driver, Turn, on_wait, question
from tests.databricks.support import canned, sse, timers

both_modes = pytest.mark.parametrize("mode", ["agent", "chat"])


@pytest.fixture
def mode():
    return "agent"


@pytest.fixture
def drive(fake, connect, mode):
    def drive(tokens=None, **waits):
        caller = connect(fake.url, timers(**waits)).caller(tokens or StaticToken(fake.token))
        return Driver(AgentConfig("sales", "genie", id=fake.agent.id, mode=mode), caller)

    fake.script("Q", lambda asked: [Answer(f"Answer {asked.attempt + 1}.")])
    return drive


@pytest.fixture
def genie(drive):
    return drive()


def asking_path(mode):
    return "/responses" if mode == "agent" else "/messages"


async def test_a_full_report(fake, genie):
    sales, lost = (
        Query("Sales", {"region": "STRING", "n": "INT"}, [["West", 7]]),
        Query("Lost", answered=False),
    )
    chart = Chart("By region", sales)
    fake.script(
        "full", Thought("Hm."), Parallel(sales, lost), chart, Answer(f"7 {cite(sales)}", sales, chart)
    )
    turn = await genie.ask("full")
    prose, table, image = turn.outcome.parts
    query = turn.outcome.queries[0]
    assert table.query_id == image.query_id == query.id
    assert query.url.partition("?")[0] in prose.markdown and query.url.endswith(f"gra_focus={query.id}")
    assert [(step.title, step.state, step.row_count) for step in turn.steps] == [
        ("Hm.", StepState.DONE, None),
        ("Sales", StepState.DONE, 1),
        ("Lost", StepState.FAILED, None),
        ("By region", StepState.DONE, None),
    ]
    assert len(turn.handles) == 2 and len(fake.calls) == 1
    assert (await genie.agent.chart(turn.handle, image.id, genie.caller)).startswith(b"\x89PNG")


STREAM_ERRORS = {
    "internal_error": "table permissions",
    "sql_execution_error": "query did not work",
    "upstream_unavailable": "is down",
    "timeout": "out of time",
    "model_unavailable": "Genie is unavailable",
    "context_length_exceeded": "shorter",
    "content_filtered": "content filter",
    "rate_limit_exceeded": "too many questions",
    "budget_exceeded": "budget",
    "warehouse_access_denied": "CAN USE",
    "no_tables_available": "no tables",
    "invalid_request": "Reword",
    "permission_denied": "withdrawn",
    "conflict": "busy",
    "warehouse_not_found": "no longer exists",
    "not_found": "not shared with",
    "volume_index_not_ready": "Still indexing.",
}


async def test_each_stream_error_has_its_own_message_and_no_retry_loop(fake, genie):
    for code, words in STREAM_ERRORS.items():
        fake.script("fail", Query(error="no"), Fail(code, "Still indexing"))
        failure = (await genie.ask("fail")).outcome
        assert failure.cause == code and words in f"{failure.message} {failure.for_operator}"
    assert failure.retry
    assert len(fake.questions) == len(STREAM_ERRORS)


@pytest.mark.parametrize(
    ("refusal", "cause", "words"),
    [
        (Refuse(400, message="Too odd"), "bad_request", "Too odd."),
        (Refuse(401), "unauthenticated", "Renew DATABRICKS_TOKEN"),
        (Refuse(403), "permission_denied", "CAN VIEW"),
        (Refuse(403, message="Invalid scope, required scopes: genie"), "missing_scope", "(genie)"),
        (
            Refuse(403, message="Source IP is blocked by Databricks IP ACL"),
            "network_blocked",
            "IP access list",
        ),
        (Refuse(404), "not_found", "not found, or not shared with the owner of the bot's access token"),
        (Refuse(302, shape="private_link"), "private_link", "Private Link"),
        (Refuse(409), "conversation_busy", "earlier question"),
        (Refuse(429), "rate_limited", "limiting"),
        (Refuse(429, retry_after=3600), "rate_limited", "limiting"),
        (Refuse(500), "server_error", "internal error"),
    ],
)
async def test_each_http_error_has_its_own_message(fake, drive, refusal, cause, words):
    fake.script("refuse", replace(refusal, times=math.inf))
    failure = (await drive(databricks_busy_limit=0.05).ask("refuse")).outcome
    assert failure.cause == cause and words in f"{failure.message} {failure.for_operator}"
    assert failure.sign_in == (cause in ("unauthenticated", "missing_scope"))


async def test_a_dead_sign_in_asks_for_a_new_one(drive):
    class SignedOut:
        label, is_oauth, is_personal = "you", True, True

        async def token(self, *, rejected=None):
            raise SignInNeeded

    failure = (await drive(SignedOut()).ask("Q")).outcome
    assert failure.sign_in and "Sign in again" in failure.message


async def test_a_failure_read_from_the_list_names_table_permissions(fake, genie):
    fake.script("fail", Drop(), Fail())
    assert "table permissions" in (await genie.ask("fail")).outcome.for_operator


async def test_a_bare_error_event_is_a_failure(fake, genie):
    fake.script("fail", Event({"type": "error", "message": "It broke"}), Pause())
    assert "It broke." in (await genie.ask("fail")).outcome.message


async def test_an_event_over_the_limit_is_refused_while_the_run_goes_on(fake, genie):
    fake.script("big", Event(b'data:{"a":"' + b"x" * 33 * 2**20), Pause())
    assert (await genie.ask("big")).outcome.cause == "too_large"


@pytest.mark.parametrize("fault", [Drop(), Drop(clean=True), Silence(), Event(b'data:{"cut\n\n')])
async def test_a_broken_stream_is_recovered_from_this_turns_items(fake, drive, fault):
    genie, pause = drive(stream_silence=0.5), Pause()
    first = await genie.ask("Q")
    fake.script("long", fault, *(Query(f"Query {n}") for n in range(110)), pause, Answer("All."))
    turn = await genie.ask(
        first.then("long"), on=lambda u: getattr(u, "title", "") == "Query 0" and pause.release()
    )
    assert turn.text == "All."
    assert [query.title for query in turn.outcome.queries] == [f"Query {n}" for n in range(110)]
    assert len(fake.asked("long")) == 1


async def test_polling_reads_the_status_alone_and_outlives_its_token(fake, connect, drive):
    genie = drive(ServicePrincipal(connect(fake.url), fake.principal.user_name, fake.principal.secret))
    pause = Pause()

    async def later():
        await fake.until(lambda: sum(call.path.endswith("limit=1") for call in fake.calls) > 6)
        fake.expire_tokens()
        pause.release()

    fake.script("slow", Drop(), pause, Answer("Done."))
    fake.spawn(later())
    assert (await genie.ask("slow")).text == "Done."
    assert sum("limit=100" in call.path and call.identity is not None for call in fake.calls) == 2


async def test_progress_goes_on_while_the_status_is_polled(fake, drive):
    first, second = Pause(), Pause()
    releases = {"Early": first.release, "Late": second.release}
    fake.script("slow", Drop(), Query("Early"), first, Query("Late"), second, Answer("Done."))
    turn = await drive(turn_reread=0.05).ask(
        "slow", on=lambda u: releases.get(getattr(u, "title", ""), str)()
    )
    assert turn.text == "Done."


async def test_a_running_turn_that_is_not_listed_yet_is_waited_for(fake, drive):
    genie, pause = drive(turn_reread=0.001), Pause()
    first = await genie.ask("Q")

    async def later():
        await fake.until(lambda: sum("limit=100" in call.path for call in fake.calls) > 2 * MAX_LIST_READS)
        pause.release()

    fake.agent.list_lacks = ["questions"]
    fake.script("slow", Drop(), pause, Answer("Done."))
    fake.spawn(later())
    assert (await genie.ask(first.then("slow"))).text == "Done."


async def test_an_error_at_the_streams_limit_is_not_the_end_of_the_run(fake, drive):
    fake.script("long", Event({"type": "error", "message": "Stream timed out"}), Answer("All."))
    assert (await drive(stream_limit=0).ask("long")).text == "All."
    fake.script("fail", Fail())
    assert "table permissions" in (await drive(stream_limit=0).ask("fail")).outcome.for_operator


@pytest.mark.parametrize("lacks", ["order", "questions", "message_id", "questions message_id"])
async def test_a_plainer_list_never_gives_another_turns_report(fake, genie, lacks):
    fake.agent.list_lacks = lacks.split()
    fake.script("drop", lambda asked: [Drop(), Answer(f"Answer {asked.attempt + 1}.")])
    first = await genie.ask("drop")
    assert first.text == "Answer 1."
    second = await genie.ask(first.then("drop"))
    if lacks == "questions message_id":  # Nothing tells where a turn begins.
        assert second.outcome.cause == "lost"
    else:
        assert second.text == "Answer 2."


@pytest.mark.parametrize("lacks", ["order", "questions", "message_id", "questions message_id"])
async def test_a_plainer_list_never_gets_a_follow_up_asked_twice(fake, genie, lacks):
    fake.agent.list_lacks = lacks.split()
    first = await genie.ask("Q")
    fake.faults.lose("/responses")
    second = await genie.ask(first.then("Q"))
    assert second.outcome.cause == "lost" if "questions" in lacks else second.text == "Answer 2."
    assert len(fake.questions) == 2


async def test_an_earlier_turn_is_read_past_later_ones(fake, genie):
    first = await genie.ask("Q")
    fake.script("fail", Fail())
    await genie.ask(first.then("fail"))
    assert (await genie.attach(first)).text == "Answer 1."


@both_modes
async def test_a_follow_up_whose_reply_is_lost_is_not_asked_twice(fake, genie, mode):
    first = await genie.ask("Q")
    fake.faults.lose(asking_path(mode))
    assert (await genie.ask(first.then("Q"))).text == "Answer 2."
    assert len(fake.questions) == 2


@both_modes
async def test_a_follow_up_that_never_arrived_does_not_take_the_previous_report(fake, genie, mode):
    first = await genie.ask("Q")
    fake.faults.refuse(asking_path(mode), error=Refuse(502))
    assert (await genie.ask(first.then("Q"))).text == "Answer 2."


@both_modes
@pytest.mark.parametrize("arrived", [True, False])
async def test_a_crash_before_the_ids_are_known(fake, genie, arrived):
    first = await genie.ask("Q")
    second = await genie.ask(first.then("Q"))
    crashed = Turn(second.then("Q"), [])
    updates = genie.agent.start(crashed.question, genie.caller)
    crashed.updates.append(await anext(updates))
    if arrived:
        await anext(updates)  # The ids, which were never stored.
    await updates.aclose()
    assert len(fake.questions) == 2 + arrived
    assert (await genie.attach(crashed)).text == "Answer 3."
    assert len(fake.questions) == 3


@both_modes
async def test_a_turn_stopped_before_its_ids_were_known_is_not_taken_for_the_next(fake, genie):
    first, pause = await genie.ask("Q"), Pause(early=True)
    fake.script("same", lambda asked: [Answer("New.")] if asked.attempt else [pause, Answer("Old.")])
    stopped = await genie.abandon(first.then("same"), lambda _: pause.arrivals)
    assert stopped.handle.turn is None
    fake.script("same", Refuse(500), Answer("New."))
    turn = await genie.ask(stopped.then("same"), on=on_wait(pause.release))
    assert turn.text == "New."


async def test_a_turn_can_be_cancelled_before_its_ids_are_known(fake, genie):
    first, pause = await genie.ask("Q"), Pause(early=True)
    unsent = Handle(first.handle.conversation, extra={"mode": "agent", "after": first.handle.turn})
    assert not await genie.agent.cancel(unsent, genie.caller)
    fake.script("slow", pause)
    stopped = await genie.abandon(first.then("slow"), lambda _: pause.arrivals)
    assert await genie.agent.cancel(stopped.handle, genie.caller)
    assert fake.cancels == fake.asked("slow")


async def test_a_follow_up_waits_for_a_cancelled_turn_to_end(fake, genie):
    pause = Pause()
    fake.script("slow", pause, Answer("Late."))
    stopped = await genie.abandon("slow", lambda turn: turn.handle.turn)
    await genie.agent.cancel(stopped.handle, genie.caller)
    turn = await genie.ask(stopped.then("Q"), on=on_wait(pause.release))
    assert (turn.text, turn.handle.conversation) == ("Answer 1.", stopped.handle.conversation)
    assert "previous question" in turn.steps[0].title
    assert (await genie.attach(stopped)).outcome == Stopped()


async def test_a_stream_that_completes_as_cancelled_is_no_report(fake, genie):
    pause = Pause()
    fake.script("slow", Answer("Half."), pause, Answer("Rest."))

    async def cancel(handle):
        await genie.agent.cancel(handle, genie.caller)
        pause.release()

    turn = await genie.ask("slow", on=lambda u: isinstance(u, Handle) and u.turn and fake.spawn(cancel(u)))
    assert turn.outcome == Stopped()


async def test_only_a_first_question_is_asked_again_and_only_so_often(fake, genie):
    fake.faults.lose("/responses")
    assert (await genie.ask("Q")).text == "Answer 2."
    fake.faults.lose("/responses", times=math.inf)
    assert (await genie.ask("other")).outcome.retry
    assert len(fake.asked("other")) == 6


@both_modes
@pytest.mark.parametrize("outage", ["503", "reset"])
async def test_an_outage_uses_up_no_attempts(fake, genie, outage):
    async def later():
        await fake.until(lambda: len(fake.calls) > 12)
        fake.end_outage()

    fake.begin_outage(outage)
    fake.spawn(later())
    assert (await genie.ask("Q")).text == "Answer 1."


async def test_an_outage_is_not_waited_out_for_ever(fake, drive):
    fake.begin_outage()
    assert (await drive(databricks_outage_limit=0.05).ask("Q")).outcome.cause == "unavailable"


@both_modes
@pytest.mark.parametrize("how", ["deleted", "not ours", "too long"])
async def test_a_conversation_that_cannot_go_on_continues_in_a_new_one(fake, genie, how):
    first = await genie.ask("Q")
    if how == "deleted":
        fake.delete_conversation(first.handle.conversation)
    elif how == "not ours":
        fake.genie.conversations[first.handle.conversation].owner = fake.principal
    fake.script(
        "next", lambda asked: [Fail("context_length_exceeded") if asked.history else Answer("Fresh.")]
    )
    turn = await genie.ask(first.then("next"))
    [note] = turn.outcome.notes
    assert turn.text == "Fresh." and ("too long" in note) == (how == "too long")
    assert turn.handle.conversation != first.handle.conversation
    assert (await genie.attach(turn)).outcome.notes == (note,)
    assert (await genie.ask(turn.then("Q"))).outcome.notes == ()


async def test_a_workspace_without_agent_mode_falls_back_and_never_mixes_modes(fake, genie):
    before = await genie.ask("Q")
    fake.agent.agent_mode = False
    first = await genie.ask(before.then("Q"))
    assert len(first.outcome.notes) == 2
    fake.agent.agent_mode = True
    second = await genie.ask(first.then("Q"))
    assert [asked.kind for asked in fake.questions] == ["genie", "chat", "chat"]
    assert second.handle.conversation == first.handle.conversation != before.handle.conversation
    assert ["chat mode" in note for note in second.outcome.notes] == [True]


async def test_a_workspace_without_agent_modes_route_falls_back_too(fake, genie):
    fake.faults.refuse("/responses", error=Refuse(404, "ENDPOINT_NOT_FOUND"))
    [note] = (await genie.ask("Q")).outcome.notes
    assert "chat mode" in note


async def test_a_change_of_mode_starts_a_new_conversation(fake, genie):
    first = await genie.ask("Q")
    chat = Driver(replace(genie.config, mode="chat"), genie.caller)
    assert (await chat.ask(first.then("Q"))).outcome.notes
    assert (fake.questions[1].kind, fake.questions[1].history) == ("chat", [])


async def test_a_list_without_the_marker_is_not_guessed_from(fake, genie):
    first = await genie.ask("Q")
    handle = Handle(first.handle.conversation, extra={"mode": "agent", "after": "unlisted"})
    assert (await genie.attach(Turn(question("Q"), [handle]))).outcome.cause == "lost"


async def test_a_final_event_without_items_is_made_up_from_the_list(connect):
    response = {"id": "r1", "conversation_id": "c1", "status": "completed", "output": []}
    asked = {"type": "message", "role": "user", "id": "r1_input"}  # Older items carry no metadata.
    answer = {"type": "message", "role": "assistant", "id": "m", "content": [{"text": "Found."}]}
    stream = sse({"type": "response.completed", "response": response})
    async with canned(stream, {"data": [asked, answer], "status": "completed"}) as server:
        genie = Driver(
            AgentConfig("sales", "genie", id="a"), connect(server.url).caller(StaticToken("dapi-token"))
        )
        assert (await genie.ask("Q")).text == "Found."


@pytest.mark.parametrize("mode", ["chat"])
class TestChatMode:
    async def test_all_text_in_order_and_the_last_query_only(self, fake, genie):
        def say(text):
            return Item({"text": {"content": text}})

        steps = [say("First."), Query("Wrong"), say("Oops."), Query("Right", rows=[[n] for n in range(150)])]
        fake.script("chat", *steps, Answer("Second.", "Third.", suggestions=["And by month?"]))
        turn = await genie.ask("chat")
        [query], table = turn.outcome.queries, turn.outcome.parts[1]
        assert turn.text == "First.\n\nSecond.\n\nThird."
        assert (query.title, table.query_id, len(table.rows), table.total_rows) == (
            "Right",
            query.id,
            100,
            150,
        )
        assert turn.outcome.suggestions == ("And by month?",)

    async def test_a_query_alone_is_an_answer_even_without_its_rows(self, fake, genie):
        fake.script("chat", Query("Total", expired="empty"))
        report = (await genie.ask("chat")).outcome
        assert report.parts == (model.Prose("Total"),) and "rows could not" in report.notes[0]

    async def test_parameters_stand_with_the_sql(self, fake, genie):
        query = {
            "query": "SELECT :day",
            "title": "Day",
            "parameters": [{"keyword": "day", "value": "Mon\nday"}],
        }
        fake.script("chat", Item({"query": query}))
        assert (await genie.ask("chat")).outcome.queries[0].sql == "-- :day = Mon day\nSELECT :day"

    async def test_errors_read_as_in_agent_mode(self, fake, genie):
        fake.script("chat", Fail("warehouse_not_found"))
        assert (await genie.ask("chat")).outcome.cause == "warehouse_not_found"

    async def test_without_a_list_a_lost_follow_up_is_not_asked_again(self, fake, genie):
        first = await genie.ask("Q")
        fake.faults.lose("/messages")
        fake.faults.refuse("/messages", error=Refuse(404, "ENDPOINT_NOT_FOUND"))
        assert (await genie.ask(first.then("Q"))).outcome.cause == "lost"
        assert len(fake.questions) == 2


async def fetch(fake, genie, query, *, ending=None):
    """Join a result's chunks. `ending` is the error that the fetch must end in."""
    fake.script("rows", query, Answer("Here."))
    turn, chunks = await genie.ask("rows"), []
    with pytest.raises(ending) if ending else nullcontext():
        async for chunk in genie.agent.rows(turn.handle, turn.outcome.queries[0].id, genie.caller):
            chunks.append(chunk)
    return replace(chunks[-1], rows=[row for chunk in chunks for row in chunk.rows]) if chunks else None


def numbered(count, **options):
    return Query("Rows", {"n": "BIGINT", "text": "STRING"}, Rows(count, lambda n: [n, None]), **options)


@pytest.mark.parametrize(
    ("query", "count", "total", "is_whole"),
    [
        (numbered(0), 0, 0, True),
        (numbered(25, chunk_rows=10), 25, 25, True),
        (numbered(25, row_cap=20), 20, None, False),
        (numbered(100_001, chunk_rows=50_000), 100_000, 100_001, False),
    ],
)
async def test_rows_say_truly_how_many_there_are(fake, genie, query, count, total, is_whole):
    fake.faults.refuse("/chunks/", error=Refuse(503))
    table = await fetch(fake, genie, query)
    assert table.rows == [[str(n), None] for n in range(count)]
    assert (table.total_rows, table.is_whole, table.columns[0].type) == (total, is_whole, "BIGINT")


async def test_rows_stop_at_the_limit_in_bytes(fake, genie, monkeypatch):
    monkeypatch.setattr(results, "MAX_BYTES", 1000)
    table = await fetch(fake, genie, Query("Wide", {"text": "STRING"}, [["売" * 100]] * 10))
    assert (len(table.rows), table.total_rows, table.cut) == (3, 10, True)


async def test_cells_are_exact_whatever_they_hold(fake, genie):
    rows = [['"data_array": [["x"]]'], ["], ["], ["😀\n\\"], [""]]
    assert (await fetch(fake, genie, Query("Odd", {'"data_array":[': "STRING"}, rows))).rows == rows


async def test_without_the_sql_scope_the_first_chunk_stands_as_partial(fake, drive):
    genie = drive(StaticToken(fake.add_token(fake.owner, ["genie"])))
    table = await fetch(fake, genie, numbered(25, chunk_rows=10), ending=ScopeMissing)
    assert (len(table.rows), table.total_rows, table.cut) == (10, 25, True)


@pytest.mark.parametrize("how", ["empty", "closed"])
async def test_an_expired_result_is_not_zero_rows(fake, genie, how):
    assert await fetch(fake, genie, numbered(5, expired=how)) is None


async def test_rows_in_another_form_are_not_zero_rows(connect):
    statement = {"manifest": {"schema": {"columns": [{"name": "n"}]}}, "result": {"external_links": [{}]}}
    async with canned({"statement_response": statement}) as server:
        caller = connect(server.url).caller(StaticToken("dapi-token"))
        assert [chunk async for chunk in results.chunks(caller, "/a", "q")] == []


async def test_a_later_page_is_given_up_after_a_few_attempts(fake, genie):
    fake.faults.refuse("/chunks/", error=Refuse(500, times=math.inf))
    table = await fetch(fake, genie, numbered(25, chunk_rows=10), ending=Unavailable)
    assert (len(table.rows), table.total_rows, table.cut) == (10, 25, True)
    assert sum("/chunks/" in call.path for call in fake.calls) == BRIEF_ATTEMPTS


@pytest.mark.parametrize(
    ("options", "arrives"),
    [({"unavailable": 2}, True), ({"unavailable": 99}, False), ({"content": b"<p>"}, False)],
)
async def test_a_chart_is_retried_briefly_and_must_be_a_png(fake, genie, options, arrives):
    query = Query("Sales", {"region": "STRING", "n": "INT"}, [["West", 7]])
    chart = Chart("Chart", query, **options)
    fake.script("chart", query, chart, Answer(chart))
    turn = await genie.ask("chart")
    assert bool(await genie.agent.chart(turn.handle, turn.outcome.parts[0].id, genie.caller)) == arrives


async def test_a_vote_is_passed_on(fake, genie):
    turn = await genie.ask("Q")
    await genie.agent.rate(turn.handle, genie.caller, positive=False, comment="Wrong year")
    assert [(vote.rating, vote.comment) for vote in fake.feedback] == [("NEGATIVE", "Wrong year")]


async def test_an_agent_that_is_not_shared_is_not_said_not_to_exist(fake, genie):
    fake.owner.agents = []
    failure = await genie.agent.describe(genie.caller)
    assert isinstance(failure, Failure) and "not found, or not shared with" in failure.for_operator
