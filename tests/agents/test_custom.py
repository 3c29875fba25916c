"""The particulars of durable, responses and serving agents."""

from dataclasses import replace

import pytest
from aiohttp import web

from bot.agents.frames import CUT_SHORT, UNMARKED_END
from bot.agents.transcript import MAX_HISTORY_CHARS, messages
from bot.databricks.tokens import StaticToken
from bot.model import AgentConfig, Citation, Exchange, StepState
from bot.sandbox.databricks import Answer, Continue, Drop, Event, Fail, Item, Pause, Refuse, Thought, Tool
from tests.agents.support import Driver, question
from tests.databricks.support import canned, sse

APPS = [("durable", "langgraph"), ("responses", "plain")]
SENT_ONCE = [("responses", "plain"), ("serving", "responses")]
RESUMABLE = [("durable", "langgraph"), ("durable", "openai"), ("responses", "long_running")]


@pytest.fixture
def ask_canned(connect):
    """Ask an agent whose server gives exactly these replies."""

    async def ask(kind, *replies):
        async with canned(*replies) as server:
            config = AgentConfig("helper", kind, url=server.url, endpoint="helper")
            turn = await Driver(config, connect(server.url).caller(StaticToken("dapi-token"))).ask("Q")
            turn.seen = server.seen
            return turn

    return ask


def delta(text, **fields):
    return {"type": "response.output_text.delta", "item_id": "m1", "delta": text} | fields


def message(text, item_id="m1"):
    return {
        "type": "message",
        "id": item_id,
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
    }


def done(item):
    return {"type": "response.output_item.done", "item": item}


def chunk(text, **fields):
    return {"choices": [{"index": 0, "delta": {"content": text}} | fields]}


def after_step(title, action):
    def on(update):
        if getattr(update, "title", "") == title and not done:
            done.append(action())

    done = []
    return on


@pytest.mark.parametrize("variant", APPS, ids=str)
async def test_a_personal_access_token_is_told_that_apps_need_oauth(fake, deploy, variant):
    driver = await deploy(*variant)
    driver.caller = driver.caller.databricks.caller(StaticToken(fake.token))
    assert "need OAuth" in (await driver.ask("Q")).outcome.for_operator
    assert (await driver.agent.describe(driver.caller)).cause == "oauth_needed"


@pytest.mark.parametrize("variant", APPS, ids=str)
@pytest.mark.parametrize("state", ["DEPLOYING", "CRASHED", "UNAVAILABLE"])
async def test_an_app_that_is_not_running_is_named(fake, deploy, variant, state):
    driver = await deploy(*variant)
    fake.apps["helper"].state = state
    assert (await driver.ask("Q")).outcome.cause == "app_not_running"


@pytest.mark.parametrize(("variant", "kind"), [(APPS[0], "responses"), (APPS[1], "durable")])
async def test_the_wrong_kind_is_named(deploy, variant, kind):
    deployed = await deploy(*variant)
    driver = Driver(replace(deployed.config, kind=kind), deployed.caller)
    assert (await driver.ask("Q")).outcome.cause == "wrong_kind"
    assert (await driver.agent.describe(driver.caller)).cause == "wrong_kind"


@pytest.mark.parametrize("variant", APPS, ids=str)
async def test_an_app_that_stops_after_an_answer_is_not_taken_for_an_outage(fake, deploy, variant):
    driver = await deploy(*variant)
    await driver.ask("Q")
    fake.apps["helper"].state = "UNAVAILABLE"
    assert (await driver.ask("Q")).outcome.cause == "app_not_running"


@pytest.mark.parametrize("variant", [*RESUMABLE, ("serving", "chat_agent")], ids=str)
async def test_tool_calls_are_steps(fake, deploy, variant):
    fake.script("Q", Tool("look_up"), Tool("add"), Answer("Done."))
    turn = await (await deploy(*variant)).ask("Q")
    assert [(step.kind, step.title) for step in turn.steps] == [("tool", "look_up"), ("tool", "add")]


@pytest.mark.parametrize("variant", RESUMABLE, ids=str)
async def test_a_run_that_the_server_restarts_does_not_double_its_text(fake, deploy, variant):
    driver, pause = await deploy(*variant), Pause()
    fake.script("Q", Answer("One."), Tool("mark"), pause, Answer("Two."))
    turn = await driver.ask(
        "Q", on=after_step("mark", lambda: (fake.apps["helper"].restart(), pause.release()))
    )
    assert turn.text == "One.\n\nTwo."
    await driver.ask(turn.then("next"))
    assert fake.questions[-1].conversation.endswith("::attempt-2") == (variant[0] == "responses")


@pytest.mark.parametrize("variant", RESUMABLE, ids=str)
async def test_a_run_that_the_server_forgot_is_not_run_again(fake, deploy, variant):
    driver = await deploy(*variant)
    fake.script("Q", Tool("mark"), Pause())
    turn = await driver.ask("Q", on=after_step("mark", lambda: fake.apps["helper"].restart(forget=True)))
    assert (turn.outcome.cause, len(fake.questions)) == ("lost", 1)


@pytest.mark.parametrize(
    ("variant", "cursor"), [(RESUMABLE[0], "?after="), (RESUMABLE[2], "starting_after=")]
)
async def test_a_stream_resumes_where_it_broke_off(fake, deploy, variant, cursor):
    driver, pause = await deploy(*variant), Pause()
    fake.script("Q", Tool("before"), Drop(), Tool("mark"), pause, Answer("Done."))
    assert (await driver.ask("Q", on=after_step("mark", pause.release))).text == "Done."
    assert any(cursor in call.path and not call.path.endswith("=0") for call in fake.calls)


async def test_a_durable_request(fake, deploy):
    driver = await deploy("durable", "langgraph", model="big")
    turn = await driver.ask(question("actor: U2", actor="U1:dm"))
    [asked] = fake.questions
    assert asked.id == turn.question.key
    assert asked.body["session_id"] == asked.headers["x-routing-key"] == turn.question.session
    text = [{"role": "user", "content": "actor: U2"}]
    assert asked.body["input"] == {"messages": text, "actor": "U1:dm", "model": "big"}


async def test_a_durable_resend_runs_once_even_if_its_history_has_changed(fake, deploy):
    driver = await deploy("durable", "langgraph", history=True)
    fake.script("Q", Answer("Once."))
    fake.faults.lose("/api/invocations")
    turn = await driver.ask("Q")
    turn.updates, turn.question = turn.handles[:1], replace(turn.question, history=(Exchange("a", "b"),))
    assert ((await driver.attach(turn)).text, len(fake.questions)) == ("Once.", 1)


async def test_content_blocks_written_as_json_are_read(fake, deploy):
    fake.script("Q", Thought("Private."), Answer("The answer."))
    assert (
        await (await deploy("durable", "langgraph", {"content_blocks": True})).ask("Q")
    ).text == "The answer."


async def test_an_agent_that_needs_the_askers_token_says_so(deploy):
    driver = await deploy("durable", "langgraph", {"user_auth": "missing"})
    assert (await driver.ask("Q")).outcome.cause == "user_auth_needed"


async def test_an_applications_own_pause_is_not_guessed_at(fake, deploy):
    fake.script("Q", Item({"type": "interrupt", "id": "1", "value": "Which year?"}))
    assert (await (await deploy("durable", "langgraph")).ask("Q")).outcome.cause == "unsupported_pause"


@pytest.mark.parametrize(
    ("output", "streamed", "text"),
    [
        ("Plain.", [], "Plain."),
        ('[{"type": "invoice"}]', [], '[{"type": "invoice"}]'),
        ({"answer": "Keyed."}, [], "Keyed."),
        ({"messages": [message("Old."), {"role": "user", "content": "Q"}, message("New.")]}, [], "New."),
        ({"total": 7}, [], '```json\n{\n  "total": 7\n}\n```'),
        (None, ["run.started", "Str", "run.started", "Str", "eamed."], "Streamed."),
    ],
)
async def test_what_a_hand_written_handler_returns(ask_canned, output, streamed, text):
    events = sse(*({"type": e} if e == "run.started" else {"type": "delta", "content": e} for e in streamed))
    assert (await ask_canned("durable", {}, events, {"status": "completed", "output": output})).text == text


@pytest.mark.parametrize("variant", SENT_ONCE, ids=str)
@pytest.mark.parametrize("fault", [Refuse(500), Refuse(503), Drop(early=True)], ids=str)
async def test_an_agent_without_an_idempotency_key_is_not_asked_again(fake, deploy, variant, fault):
    fake.script("Q", fault, Answer("Twice."))
    failure = (await (await deploy(*variant)).ask("Q")).outcome
    assert failure.retry and len(fake.questions) + len(fake.refused) == 1


@pytest.mark.parametrize("variant", SENT_ONCE, ids=str)
async def test_an_agents_exception_is_not_shown_but_a_login_address_is(fake, deploy, variant):
    driver = await deploy(*variant)
    fake.script("Q", Answer("Half"), Fail(message="KeyError: 'password=1'"))
    assert "password" not in (await driver.ask("Q")).outcome.message
    fake.script("Q", Fail(message="Please login first to the connection 'crm' at https://example.com/crm."))
    assert "at https://example.com/crm and" in (await driver.ask("Q")).outcome.message


@pytest.mark.parametrize("variant", SENT_ONCE, ids=str)
async def test_settings_are_sent_and_the_trace_is_recorded(fake, deploy, variant):
    options = {"custom_inputs": {"a": 1}, "databricks_options": {"return_trace": True}, "history": False}
    driver = await deploy(*variant, **options)
    turn = await driver.ask(question("Q", history=(Exchange("a", "b"),)))
    [asked] = fake.questions
    assert (asked.body["custom_inputs"], asked.history, driver.agent.keeps_history) == ({"a": 1}, [], True)
    assert asked.body["context"] == {"conversation_id": turn.question.session, "user_id": "U1"}
    assert turn.outcome.trace_id.startswith("tr-")


async def test_a_stream_timeout_is_not_the_runs_end(fake, deploy):
    fake.script("Q", Event({"error": {"code": "stream_timeout", "message": "Timed out"}}), Answer("Done."))
    assert (await (await deploy("responses", "long_running")).ask("Q")).text == "Done."


async def test_a_repeated_frame_counts_once_but_a_models_own_numbers_do_not_count(ask_canned):
    ours = [delta(text, sequence_number=n, response_id="r") for n, text in [(0, "a"), (0, "a"), (1, "b")]]
    assert (await ask_canned("responses", sse(*ours, "[DONE]"))).text == "ab"
    models = [delta(text, sequence_number=0) for text in "aab"]
    assert (await ask_canned("responses", sse(*models, "[DONE]"))).text == "aab"


async def test_an_unstreamed_background_run_is_polled(ask_canned):
    running = {"id": "resp_1", "status": "in_progress", "output": []}
    finished = {"status": "completed", "output": [message("Polled.")], "metadata": {"trace_id": "tr-1"}}
    refusal = web.json_response({"detail": "No stream function registered"}, status=500)
    turn = await ask_canned("responses", refusal, running, sse(), running, sse(), finished)
    assert (turn.text, turn.outcome.trace_id, turn.handle.turn) == ("Polled.", "tr-1", "resp_1")


async def test_a_responses_stream_without_its_end_is_no_answer(ask_canned):
    assert (await ask_canned("responses", sse(done(message("Half."))))).outcome.cause == "interrupted"


@pytest.mark.parametrize(
    ("frames", "notes"),
    [
        ([delta("Hi"), done(message("Hi."))], ()),
        ([chunk("Hi"), chunk(".", finish_reason="stop")], ()),
        ([chunk("Hi.")], (UNMARKED_END,)),
        ([chunk("Hi.", finish_reason="length"), "[DONE]"], (CUT_SHORT,)),
        ([delta("Hi")], None),
        ([done(message("Looking.")), done({"type": "function_call", "call_id": "c", "name": "f"})], None),
    ],
)
async def test_a_served_answer_that_may_be_partial_never_passes_as_whole(ask_canned, frames, notes):
    turn = await ask_canned("serving", {}, sse(*frames))
    if notes is None:
        assert turn.outcome.cause == "interrupted"
    else:
        assert (turn.text, turn.outcome.notes) == ("Hi.", notes)


async def test_knowledge_assistants_footnotes_replace_its_streamed_text(fake, deploy):
    url = "https://example.com/leave.pdf#:~:text=days"
    fake.script("Q", Answer("Thirty days.", sources={"leave.pdf": url}))
    turn = await (await deploy("serving", "knowledge_assistant")).ask("Q")
    assert turn.text.count("Thirty") == 1 and turn.text.startswith("Thirty days.[^")
    assert turn.outcome.citations == (Citation("1", url, "leave.pdf"),)


async def test_a_supervisors_speakers_are_steps_and_its_last_word_is_the_answer(fake, deploy):
    fake.script("Q", Thought("Plan."), Tool("sales", output="Raw rows."), Answer("Final."))
    turn = await (await deploy("serving", "supervisor")).ask("Q")
    assert turn.text == "Final."
    assert ("Hearing from sales", StepState.DONE) in [(step.title, step.state) for step in turn.steps]


async def test_a_request_to_continue_gets_a_clear_message(fake, deploy):
    fake.script("Q", Answer("So far."), Continue())
    driver = await deploy("serving", "supervisor", databricks_options={"long_task": True})
    assert (await driver.ask("Q")).outcome.cause == "long_task"


@pytest.mark.parametrize("interface", ["responses", "chat_agent", "chat_model"])
@pytest.mark.parametrize("lookup", ["no task", "forbidden"])
async def test_an_unknown_interface_is_found_from_the_schema_check(fake, deploy, interface, lookup):
    driver = await deploy("serving", interface)
    fake.serving.endpoints["helper"].task = None
    if lookup == "forbidden":
        fake.faults.refuse("/api/2.0/serving-endpoints", error=Refuse(403))
    fake.script("Q", Answer("Found."))
    assert ((await driver.ask("Q")).text, len(fake.questions)) == ("Found.", 1)


async def test_an_endpoint_that_is_not_ready_is_named(fake, deploy):
    driver = await deploy("serving", "responses")
    fake.serving.endpoints["helper"].ready = False
    assert (await driver.ask("Q")).outcome.cause == "endpoint_not_ready"


@pytest.mark.parametrize(("size", "turns"), [(10, 10), (25_000, 2), (500_000, 1)])
def test_history_is_bounded_and_keeps_the_latest(size, turns):
    history = tuple(Exchange(f"Q{n}", "a" * size) for n in range(30))
    written = messages(question("Now", history=history), with_history=True)
    asked = [each["content"] for each in written if each["role"] == "user"]
    assert asked == [*(f"Q{n}" for n in range(30 - turns, 30)), "Now"]
    assert sum(len(each["content"]) for each in written) < MAX_HISTORY_CHARS + 100


async def test_a_question_echoed_in_an_error_is_not_taken_for_the_servers_words(fake, deploy):
    text = "Q: which model does not support streaming?"
    fake.script("Q", Refuse(500, message=f"ValueError: {text}"), Answer("Twice."))
    assert (await (await deploy("responses", "plain")).ask(text)).outcome.cause == "agent_failed"
