"""The stand-in's Genie and OAuth server refuse what the real ones refuse, and are as awkward."""

import base64
import hashlib
import json

import httpx
import pytest

from bot.sandbox.databricks import (
    FOLLOW_UPS,
    SAMPLE_QUESTIONS,
    Answer,
    Chart,
    Drop,
    Fail,
    FakeDatabricks,
    Parallel,
    Pause,
    Query,
    Refuse,
    Rows,
    Silence,
    Thought,
    cite,
)


@pytest.fixture
async def databricks():
    async with FakeDatabricks() as databricks:
        yield databricks


@pytest.fixture
async def http(databricks):
    base, headers = f"{databricks.url}/api/2.0/genie", bearer(databricks.token)
    async with httpx.AsyncClient(base_url=base, headers=headers, timeout=30, trust_env=False) as http:
        yield http


@pytest.fixture
def ask(databricks, http):
    async def ask(text, headers=None, timeout=30, **fields):
        message = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
        path, body = f"/agents/{databricks.agent.id}/responses", {"input": [message], **fields}
        return await http.post(path, json=body, headers=headers, timeout=timeout)

    return ask


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def final(reply):
    return json.loads(reply.text.rstrip().rpartition("\ndata:")[2])["response"]


def conversation(asked):
    return f"/agents/{asked.agent}/conversations/{asked.conversation}"


def message(asked):
    return f"/spaces/{asked.agent}/conversations/{asked.conversation}/messages/{asked.id}"


@pytest.mark.parametrize("text", SAMPLE_QUESTIONS + FOLLOW_UPS)
async def test_each_sample_cites_a_query_and_serves_its_charts(databricks, http, ask, text):
    *tools, report = final(await ask(text, enable_viz=True))["output"]
    calls = [item["call_id"] for item in tools if item.get("name") == "execute_sql"]
    assert all(f"gra_focus={call})" in report["content"][0]["text"] for call in calls)
    assert calls
    for item in tools:
        if item.get("name") == "generate_visualization":
            path = f"{message(databricks.questions[0])}/attachments/{item['call_id']}/download-visualization"
            assert (await http.get(path)).content.startswith(b"\x89PNG")


async def test_an_unknown_question_is_told_of_the_script(ask):
    assert "scripted" in final(await ask("Why?"))["output"][0]["content"][0]["text"]


async def test_charts_need_enable_viz(databricks, ask):
    chart = Chart("Chart", query := Query())
    databricks.script("q", query, chart, Answer(cite(query), chart))
    assert "viz" not in (await ask("q")).text


async def test_a_dropped_run_goes_on_and_keeps_its_conversation_busy(databricks, http, ask):
    pause = Pause()
    databricks.script("q", Drop(), Parallel(Query("A", hold=pause), Query("B", answered=False)), Answer("Hi"))
    with pytest.raises(httpx.RemoteProtocolError):
        await ask("q")
    await pause.reached()
    [asked] = databricks.questions
    assert (await ask("next", conversation_id=asked.conversation)).status_code == 409
    before = (await http.get(f"{conversation(asked)}/items", params={"limit": 3})).json()
    assert (before["status"], before["has_more"], before["data"][2]["output"]) == ("in_progress", True, "A")
    pause.release()
    await databricks.until(lambda: asked.finished_at)
    after = (await http.get(f"{conversation(asked)}/items")).json()
    assert (after["status"], after["data"][2]["status"], len(after["data"])) == ("completed", "completed", 5)


async def test_a_cancel_waits_for_the_next_step(databricks, http, ask):
    pause = Pause()
    databricks.script("q", Thought("Hm"), Silence(), pause, Answer("Never"))
    with pytest.raises(httpx.ReadTimeout):
        await ask("q", timeout=httpx.Timeout(30, read=0.2))
    await pause.reached()
    [asked] = databricks.questions
    await http.post(f"{conversation(asked)}/responses/{asked.id}/cancel", json={})
    assert (databricks.cancels, asked.status) == ([asked], "running")
    pause.release()
    await databricks.until(lambda: asked.finished_at)
    assert (await http.get(f"{conversation(asked)}/items")).json()["last_id"] == f"{asked.id}_cancelled"


async def test_identities_grants_and_scopes_are_checked(databricks, http, ask):
    await ask("q")
    [asked] = databricks.questions
    analyst = databricks.add_account("analyst@example.com", can_select=False)
    headers = bearer(databricks.add_token(analyst, lifetime=60))
    assert (await http.get(f"{conversation(asked)}/items", headers=headers)).status_code == 403
    assert (await ask("q", headers, conversation_id=asked.conversation)).status_code == 403
    assert final(await ask("q", headers))["error"]["code"] == "internal_error"
    assert "required scopes: genie" in (await ask("q", bearer(databricks.add_token(analyst, ["sql"])))).text
    analyst.agents = []
    assert (await ask("q", headers)).status_code == 403
    assert (await http.get(f"/spaces/{asked.agent}", headers=headers)).status_code == 404
    databricks.expire_tokens()
    assert (await ask("q", headers)).status_code == 401


async def test_bad_and_refused_questions_start_no_run(databricks, ask):
    databricks.script("q", Refuse(429, times=2, retry_after=3), Fail("budget_exceeded"))
    assert (await ask("q", input="q")).status_code == 400
    assert (await ask("q", conversation_id="0" * 32)).json()["error"]["type"] == "NOT_FOUND"
    assert [(await ask("q")).headers["Retry-After"] for _ in range(2)] == ["3", "3"]
    assert not databricks.questions
    assert final(await ask("q"))["error"]["type"] == "too_many_requests"


async def test_rows_come_in_chunks_and_expire(databricks, http, ask):
    databricks.script("q", Query("Big", {"n": "DOUBLE"}, Rows(100_001, lambda n: [n * 1e3])))
    call = final(await ask("q"))["output"][0]["call_id"]
    [asked] = databricks.questions
    path = f"{message(asked)}/attachments/{call}/query-result"
    first = (await http.get(path)).json()["statement_response"]["result"]
    link = databricks.url + first["next_chunk_internal_link"].removesuffix("1") + "20"
    assert (await http.get(link)).json()["data_array"] == [["1.0E8"]]
    genie_only = bearer(databricks.add_token(databricks.owner, ["genie"]))
    assert (await http.get(link, headers=genie_only)).status_code == 403
    databricks.expire_results(asked)
    assert (await http.get(path)).json() == {"statement_response": {}}


async def test_a_download_link_refuses_the_workspace_token(databricks, http, ask):
    databricks.script("q", Query(rows=[[1], [2]], row_cap=1))
    call = final(await ask("q"))["output"][0]["call_id"]
    path = f"{message(databricks.questions[0])}/attachments/{call}/downloads"
    download = (await http.post(path, json={})).json()
    path += "/" + download.pop("download_id")
    assert (await http.get(path)).status_code == 400
    _, ready = [(await http.get(path, params=download)).json()["statement_response"] for _ in range(2)]
    [link] = ready["result"]["external_links"]
    assert (await http.get(link["external_link"], headers=link["http_headers"])).status_code == 400
    del http.headers["Authorization"]
    assert (await http.get(link["external_link"], headers=link["http_headers"])).text.split() == [
        "total",
        "1",
        "2",
    ]


async def test_a_lost_reply_still_starts_the_run_and_an_outage_does_not(databricks, ask):
    databricks.faults.randomize(1, lose=1)
    with pytest.raises(httpx.TransportError):
        await ask("q")
    databricks.begin_outage()
    assert (await ask("q")).status_code == 503
    assert len(databricks.questions) == 1


async def test_a_conversation_keeps_its_mode(databricks, http, ask):
    databricks.agent.agent_mode = False
    assert (await ask("q")).json()["error"]["type"] == "FEATURE_DISABLED"
    await http.post(f"/spaces/{databricks.agent.id}/start-conversation", json={"content": "top products"})
    [asked] = databricks.questions
    await databricks.until(lambda: asked.finished_at)
    reply = (await http.get(message(asked))).json()
    assert (reply["status"], [list(each)[1] for each in reply["attachments"]]) == (
        "COMPLETED",
        ["query", "text"],
    )
    databricks.agent.agent_mode = True
    assert (await ask("q", conversation_id=asked.conversation)).status_code == 400


async def test_sign_in_checks_redirect_scopes_pkce_and_reuse(databricks, http):
    databricks.env("personal", public_url="http://127.0.0.1:1")
    app, verifier = databricks.oauth.integration, "v" * 43
    client = {"client_id": app.client_id, "redirect_uri": "http://127.0.0.1:1/oauth/callback"}
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
    query = {"response_type": "code", "scope": "genie offline_access", "code_challenge_method": "S256"}
    page = httpx.URL(
        f"{databricks.url}/oidc/v1/authorize", params=client | query | {"code_challenge": challenge}
    )

    async def token(**form):
        return await http.post(
            f"{databricks.url}/oidc/v1/token", data=client | {"client_secret": app.secret} | form
        )

    async def exchange(code_verifier):
        code = httpx.URL(databricks.oauth.consent(str(page), databricks.owner)).params["code"]
        return (await token(grant_type="authorization_code", code=code, code_verifier=code_verifier)).json()

    assert "owner@example.com" in (await http.get(page)).text
    assert (
        await http.get(page.copy_set_param("redirect_uri", client["redirect_uri"] + "/"))
    ).status_code == 400
    assert "access_denied" in (await http.get(page.copy_set_param("scope", "clusters"))).headers["Location"]
    assert (await exchange("w" * 43))["error"] == "invalid_grant"
    first = (await exchange(verifier))["refresh_token"]
    second = (await token(grant_type="refresh_token", refresh_token=first)).json()["refresh_token"]
    assert (await token(grant_type="refresh_token", refresh_token=first)).status_code == 400
    databricks.oauth.revoke(databricks.owner)
    assert (await token(grant_type="refresh_token", refresh_token=second)).status_code == 400
