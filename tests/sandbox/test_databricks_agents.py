"""The stand-in's custom agents refuse what the real servers refuse, and share their traps."""

import json
import uuid

import httpx
import pytest

from bot.sandbox.databricks import (
    APPROVAL_QUESTION,
    Answer,
    Approval,
    Continue,
    Drop,
    Fail,
    FakeDatabricks,
    Pause,
    Thought,
    Tool,
)

QUESTION = [{"role": "user", "content": "q"}]


@pytest.fixture
async def databricks():
    async with FakeDatabricks() as databricks:
        yield databricks


@pytest.fixture
async def http(databricks):
    headers = {"Authorization": f"Bearer {databricks.add_token(databricks.owner, lifetime=600)}"}
    async with httpx.AsyncClient(
        base_url=databricks.url, headers=headers, timeout=30, trust_env=False
    ) as http:
        yield http


@pytest.fixture
def invoke(http):
    async def invoke(app, given=QUESTION, **fields):
        body = {"id": str(uuid.uuid4()), "session_id": "s", "input": given} | fields
        return await http.post(f"{app.url}/api/invocations", json=body)

    return invoke


def events(reply):
    return [json.loads(line[6:]) for line in reply.text.split("\n") if line.startswith("data: {")]


def interrupt(reply):
    return reply.json()["output"]["output"][-1]


async def test_the_ingress_redirects_a_personal_access_token(databricks, http):
    await databricks.add_durable_app("app")
    http.headers["Authorization"] = f"Bearer {databricks.token}"
    url = (await http.get("/api/2.0/apps/app")).json()["url"]
    assert (await http.get(f"{url}/api/invocations/{uuid.uuid4()}")).status_code == 302


async def test_invocations_are_strict_and_idempotent(databricks, invoke):
    app, run_id = await databricks.add_durable_app("app"), str(uuid.uuid4())
    assert (await invoke(app, actor="a")).status_code == 422
    assert (await invoke(app, id="1")).status_code == 422
    assert (await invoke(await databricks.add_durable_app("old", version="0.3.0"))).status_code == 422
    assert (await invoke(app, id=run_id, background=True)).status_code == 202
    assert events(await invoke(app, id=run_id, stream=True))[-1] == {"type": "run.completed"}
    assert (await invoke(app, id=run_id, session_id="other")).status_code == 409
    assert len(databricks.questions) == 1
    assert (await invoke(app, "q")).status_code == 500
    assert (await invoke(app, session_id=None)).status_code == 500


async def test_a_restart_plays_the_run_again_or_forgets_it(databricks, http, invoke):
    app, pause = await databricks.add_durable_app("app"), Pause()
    databricks.script("q", Answer("Hello"), pause)
    url = app.url + (await invoke(app, background=True)).json()["status_url"]
    await pause.reached()
    app.restart()
    pause.release()
    async with httpx.AsyncClient(headers=http.headers, trust_env=False) as fresh:
        assert events(await fresh.get(f"{url}/events")).count({"type": "run.started"}) == 2
        assert (await fresh.get(f"{url}/events?after=9999")).text == ""
    app.restart(forget=True)
    assert (await http.get(url)).json() == {"detail": "invocation not found"}


async def test_langgraph_gives_an_unkeyed_decision_to_the_newer_pause(databricks, invoke):
    app, approve = await databricks.add_durable_app("app"), {"decisions": [{"type": "approve"}]}
    databricks.script("q", Approval("send"))
    old, _ = interrupt(await invoke(app)), await invoke(app)
    assert (await invoke(app, {"resume": {old["id"]: approve}})).json()["error"]["code"] == "INVALID_APPROVAL"
    assert "Approved" in (await invoke(app, {"resume": approve})).text
    assert (await invoke(app, {"resume": approve})).json()["output"]["output"] == []


async def test_openai_needs_the_call_id_and_the_same_actor(databricks, invoke):
    app = await databricks.add_durable_app("app", template="openai")
    databricks.script("q", Approval("send"))
    resume = {"resume": {"decisions": [{"type": "reject", "call_id": interrupt(await invoke(app))["id"]}]}}
    assert (await invoke(app, {"resume": {"decisions": [{"type": "approve"}]}})).status_code == 400
    assert (await invoke(app)).status_code == 500
    assert (await invoke(app, resume | {"actor": "other"})).status_code == 500
    assert "Rejected" in (await invoke(app, resume)).text
    assert (await invoke(app, resume)).status_code == 500


async def test_the_demo_agent_asks_first_and_says_it_is_scripted(databricks, invoke):
    reply = await invoke(await databricks.add_demo_app(), [{"role": "user", "content": APPROVAL_QUESTION}])
    assert "scripted" in interrupt(reply)["value"]["action_requests"][0]["description"]


async def test_agent_server_cancels_a_run_whose_stream_is_gone(databricks, http):
    app = await databricks.add_responses_app("app")
    databricks.script("q", Drop(), Pause())
    assert (await http.post(f"{app.url}/responses", json={"input": "q"})).status_code == 400
    with pytest.raises(httpx.RemoteProtocolError):
        await http.post(f"{app.url}/responses", json={"input": QUESTION, "stream": True, "background": True})
    assert databricks.questions[0].status == "cancelled"


async def test_an_approval_needs_its_request_and_never_its_output(databricks, http):
    url = (await databricks.add_responses_app("app")).url + "/responses"
    databricks.script("q", Approval("send"))
    [request] = (await http.post(url, json={"input": QUESTION})).json()["output"]
    yes = {"type": "mcp_approval_response", "approval_request_id": request["id"], "approve": True}
    assert (await http.post(url, json={"input": [*QUESTION, yes]})).status_code == 400
    output = (await http.post(url, json={"input": [*QUESTION, request, yes]})).json()["output"]
    assert databricks.questions[-1].decisions == [True]
    assert (await http.post(url, json={"input": [request, yes, *output, *QUESTION]})).status_code == 400


async def test_a_background_run_repeats_event_zero_and_fails_without_done(databricks, http):
    url = (await databricks.add_responses_app("app", "long_running")).url + "/responses"
    databricks.script("q", Thought("Hm"), Fail(message="boom"))
    reply = await http.post(url, json={"input": QUESTION, "stream": True, "background": True})
    assert [event["sequence_number"] for event in events(reply)] == [0, 0, 1, 2]
    assert "[DONE]" not in reply.text
    url += "/" + events(reply)[0]["response_id"]
    assert (await http.get(url, params={"starting_after": 1})).status_code == 400
    [last] = events(await http.get(url, params={"starting_after": 1, "stream": True}))
    assert last["error"] == (await http.get(url)).json()["error"]


@pytest.mark.parametrize(
    ("interface", "key", "wrong_key"),
    [
        ("responses", "input", "messages"),
        ("knowledge_assistant", "input", "messages"),
        ("supervisor", "input", "messages"),
        ("chat_agent", "messages", "input"),
        ("chat_model", "messages", "input"),
    ],
)
async def test_each_serving_task_takes_only_its_own_body(databricks, http, interface, key, wrong_key):
    databricks.add_endpoint("e", interface)
    databricks.script(
        "q", Thought("Hm"), Tool("clock"), Answer("Noon"), lambda asked: [Fail()] * asked.attempt
    )
    url = "/serving-endpoints/e/invocations"
    assert (await http.post(url, json={wrong_key: QUESTION})).status_code == 400
    assert "Noon" in (await http.post(url, json={key: QUESTION})).text
    error = events(await http.post(url, json={key: QUESTION, "stream": True}))[-1]["databricks_output"][
        "error"
    ]
    assert error["message"] == "An internal error occurred"


async def test_a_supervisor_continues_only_a_long_task(databricks, http):
    databricks.add_endpoint("e", "supervisor")
    databricks.script("q", Continue(Answer("Done", sources={"Guide": "https://example.com/guide"})))
    url, body = "/serving-endpoints/responses", {"model": "e", "input": QUESTION}
    assert (await http.post(url, json=body)).status_code == 400
    body["databricks_options"] = {"long_task": True}
    [request] = (await http.post(url, json=body)).json()["output"]
    body["input"] = [
        *QUESTION,
        request,
        {"type": "task_continue_response", "continue_request_id": request["id"]},
    ]
    assert "Done[^" in (await http.post(url, json=body)).text


async def test_a_database_token_reaches_the_hook_before_the_caller(databricks, http):
    passwords = []

    async def remember(token):
        passwords.append(token)

    databricks.on_database_token = remember
    url = "/api/2.0/postgres/credentials"
    assert (await http.post(url, json={"endpoint": "other"})).status_code == 404
    assert [
        (await http.post(url, json={"endpoint": databricks.lakebase_endpoint})).json()["token"]
    ] == passwords
