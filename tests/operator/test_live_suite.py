"""The contract suite in tests/live: each of its tests can fail, and it is safe to run on a real workspace."""

import asyncio
import json
import math
import os
import sys
from pathlib import Path

import pytest

from bot.sandbox.databricks import Answer, Chart, Query, Refuse, genie, genie_agent_mode, genie_one
from bot.sandbox.slack import chat
from bot.settings import load
from tests.live import stand_ins, summary
from tests.live import test_genie as genie_tests
from tests.live import test_slack as slack_tests
from tests.live.genie import QUESTION, TO_BE_CANCELLED, open_genie
from tests.live.thread import open_thread

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
TIMERS = {"post_spacing": 0, "read_back": 0.05, "chart_wait": 1, "agent_poll": 0.02, "databricks_retry": 0.01}


@pytest.fixture
async def stand_in():
    async with stand_ins.start(rate_limits=False) as world:
        world.env["GENIEBOT_TIMERS"] = json.dumps(TIMERS)
        world.databricks.pace = 0.02
        yield world


def refuse_block(kind):
    return lambda slack, patch: slack.faults.refused_blocks.add(kind)


def limit_size(slack, patch):
    slack.faults.size_limit = 5_000


def fail(method, code, when=None):
    return lambda slack, patch: slack.faults.fail(method, code, when=when)


def slow(clock):
    return lambda slack, patch: setattr(slack.timing, clock, 2)


def link_addresses(slack, patch):
    link = {"type": "rich_text_section", "elements": [{"type": "link", "url": "https://example.com/"}]}
    patch(chat, "with_ids", lambda blocks: [block | {"elements": [link]} for block in blocks])


def drop_metadata(slack, patch):
    patch(chat, "_sound_metadata", lambda metadata: False)


def drop_the_end_of_a_burst(slack, patch):
    publish = slack.publish
    patch(slack, "publish", lambda message: message if "burst 3" in message.text else publish(message))


def keep_deleted_threads(slack, patch):
    patch(chat, "thread_of", lambda channel, args: channel.log.get(args.get("thread_ts")))


# For each test: how Slack breaks its assumption, and the code that the summary then gives.
SLACK_BREAKS = {
    "test_header": (refuse_block("header"), "invalid_blocks"),
    "test_rich_text": (refuse_block("rich_text_list"), "invalid_blocks"),
    "test_votes": (refuse_block("feedback_buttons"), "invalid_blocks"),
    "test_data_table": (refuse_block("data_table"), "invalid_blocks"),
    "test_native_chart": (refuse_block("data_visualization"), "invalid_blocks"),
    "test_longest_prose": (limit_size, "msg_blocks_too_long"),
    "test_most_structure": (limit_size, "msg_blocks_too_long"),
    "test_largest_table": (limit_size, "msg_blocks_too_long"),
    "test_longest_plan": (limit_size, "msg_blocks_too_long"),
    "test_edit_to_other_blocks": (fail("chat.update", "block_mismatch"), "block_mismatch"),
    "test_literal_text": (link_addresses, "text_was_parsed"),
    "test_image_is_usable": (refuse_block("image"), "invalid_blocks"),
    "test_image_is_quick": (slow("file_ready"), "seconds_"),
    "test_most_files": (
        fail("files.completeUploadExternal", "too_many_files", lambda args: args["files"].count('"id"') > 9),
        "too_many_files",
    ),
    "test_share_is_listed": (slow("file_share"), "share_not_listed"),
    "test_read_back": (drop_metadata, "altered"),
    "test_burst": (drop_the_end_of_a_burst, "message_dropped"),
    "test_deleted_parent": (keep_deleted_threads, "deleted_thread_named"),
    "test_agent_status": (fail("agents.sessions.setStatus", "feature_disabled"), "feature_disabled"),
}


def refuse_path(fragment, status):
    return lambda databricks, patch: databricks.faults.refuse(fragment, error=Refuse(status, times=math.inf))


def turn_agent_mode_off(databricks, patch):
    databricks.agent.agent_mode = False


def answer_with(*, expired=None, **chart_options):
    query = Query(expired=expired)
    chart = Chart("Total", query, **chart_options)
    return lambda databricks, patch: databricks.script(QUESTION, query, chart, Answer("Seven.", chart))


def delay_charts(databricks, patch):
    databricks.faults.refuse("download-visualization", error=Refuse(503, retry_after=1))


def round_printed_rows(databricks, patch):
    markdown = genie_agent_mode.markdown
    patch(genie_agent_mode, "markdown", lambda query: markdown(query).replace("| 7 |", "| 10 |"))


def withhold_sql_scope(databricks, patch):
    databricks.principal.secret_scopes = ["genie"]


def cancel_on_hang_up(databricks, patch):
    stream = genie_agent_mode.AgentTurn.stream

    async def stream_or_cancel(turn, request):
        try:
            return await stream(turn, request)
        finally:
            turn.kill(None)

    databricks.pace = 0.3
    patch(genie_agent_mode.AgentTurn, "stream", stream_or_cancel)


def list_no_questions(databricks, patch):
    databricks.agent.list_lacks = ["questions"]


def hide_cancels(databricks, patch):
    patch(genie_agent_mode.AgentTurn, "_system", lambda *_: None)


def close_cancelled_conversations(databricks, patch):
    def refuse_follow_up(asked):
        return [Refuse(400)] if asked.history else []

    databricks.script(TO_BE_CANCELLED, refuse_follow_up, Answer("Done."))


def call_unknown_ids_invalid(databricks, patch):
    patch(genie, "_missing", lambda request, what: genie.Refusal(400, "The id is not valid."))


def lower_the_input_limit(databricks, patch):
    patch(genie, "MAX_INPUT_BYTES", 24_999)


def store_no_answers(databricks, patch):
    stored = genie_one.Response.stored
    patch(
        genie_one.Response, "stored", lambda it: stored(it) | ({"output": []} if it.finished.is_set() else {})
    )


def list_no_responses(databricks, patch):
    databricks.genie_one.list_quirks = ["no_response_id"]


GENIE_BREAKS = {
    "test_own_name": (refuse_path("/scim/", 403), "PERMISSION_DENIED"),
    "test_agent_mode": (turn_agent_mode_off, "fell_back_to_chat_mode"),
    "test_chart": (answer_with(content=b"<svg/>"), "no_png"),
    "test_chart_is_quick": (delay_charts, "seconds_"),
    "test_rows": (answer_with(expired="empty"), "no_rows"),
    "test_preview": (round_printed_rows, "rows_differ"),
    "test_later_rows": (withhold_sql_scope, "http_403"),
    "test_feedback": (refuse_path("/feedback", 400), "INVALID_PARAMETER_VALUE"),
    "test_hanging_up": (cancel_on_hang_up, "ended_as_stopped"),
    "test_lost_follow_up": (list_no_questions, "lost"),
    "test_cancel": (hide_cancels, "no_answer"),
    "test_question_after_cancel": (close_cancelled_conversations, "bad_request"),
    "test_unknown_conversation": (call_unknown_ids_invalid, "bad_request"),
    "test_longest_question": (lower_the_input_limit, "bad_request"),
    "test_flash": (close_cancelled_conversations, "bad_request"),
    "test_genie_one": (store_no_answers, "stored_answer_differs"),
    "test_lost_follow_up_to_genie_one": (list_no_responses, "lost"),
}


def names_in(module):
    return [name for name in vars(module) if name.startswith("test_")]


async def assert_broken(test, expected_code):
    with pytest.raises(Exception) as raised:
        await test
    verdict, code = summary.judge(raised.value)
    assert (verdict, code[: len(expected_code)]) == ("did not hold", expected_code)


@pytest.mark.parametrize("name", names_in(slack_tests))
async def test_each_assumption_about_slack_can_fail(stand_in, monkeypatch, name):
    break_it, code = SLACK_BREAKS[name]
    async with open_thread(load(stand_in.env), stand_in.channel.id) as thread:
        break_it(stand_in.slack, monkeypatch.setattr)
        await assert_broken(getattr(slack_tests, name)(thread), code)


@pytest.mark.parametrize("name", names_in(genie_tests))
async def test_each_assumption_about_genie_can_fail(stand_in, monkeypatch, name):
    break_it, code = GENIE_BREAKS[name]
    break_it(stand_in.databricks, monkeypatch.setattr)
    async with open_genie(load(stand_in.env), QUESTION) as agent:
        await assert_broken(getattr(genie_tests, name)(agent), code)


@pytest.fixture
def run_suite(stand_in, tmp_path):
    """Run the suite beside a .env that names this test's stand-ins, as if they were a real workspace."""

    async def run(*arguments, **env):
        (tmp_path / ".env").write_text("".join(f"{name}='{value}'\n" for name, value in stand_in.env.items()))
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "pytest", ROOT / "tests/live", "-p", "no:cacheprovider", *arguments),
            cwd=tmp_path,
            env={"PATH": os.environ["PATH"], **env},
            stdout=asyncio.subprocess.PIPE,
        )
        try:
            out, _ = await asyncio.wait_for(process.communicate(), 100)
        finally:
            if process.returncode is None:
                process.kill()
        return process.returncode, out.decode().partition("To paste")[2].partition("To check by eye")[0]

    return run


async def test_a_dotenv_alone_does_not_turn_the_suite_to_real_settings(run_suite, stand_in):
    code, said = await run_suite("-k", "test_header or test_own_name")
    assert (code, said.count("\nheld"), "against the stand-ins" in said) == (0, 2, True)
    assert not stand_in.slack.calls
    assert not stand_in.databricks.calls


async def test_with_a_channel_it_uses_the_settings_cleans_up_and_tells_no_secret(run_suite, stand_in):
    slack, databricks, channel = stand_in.slack, stand_in.databricks, stand_in.channel
    await slack.join(channel, analyst := slack.add_person("Analyst"))
    earlier = await analyst.say(channel, "Good morning")
    slack.faults.refused_blocks = {"data_visualization"}
    slack.faults.fail("chat.update", f"no edits for {slack.install.bot_token}")
    databricks.faults.refuse("/feedback", error=Refuse(400, "BAD_REQUEST", "Payroll is closed."))
    databricks.script("Payroll", Query("Payroll", {"Payroll": "STRING"}, [["Payroll"]]), Answer("Payroll."))

    code, said = await run_suite(GENIEBOT_LIVE_CHANNEL=channel.id, GENIEBOT_LIVE_QUESTION="Payroll?")

    assert code == 1
    assert "did not hold        Slack takes its own kind of chart in a thread. (invalid_blocks)" in said
    assert "did not hold        An answer in Agent mode takes feedback. (BAD_REQUEST)" in said
    assert "could not be tried  A chart can be downloaded as a PNG. (no_chart_drawn)" in said
    assert said.count("\ndid not hold") == 3
    for secret in [*stand_in.env.values(), "127.0.0.1", "Payroll", channel.id]:
        assert secret not in said
    assert [message for message in channel.log.values() if not message.deleted] == [earlier]
    assert not slack.files
    assert len(databricks.questions) == 12
    assert not databricks.genie.conversations and not databricks.genie_one.conversations
    await databricks.until(lambda: all(asked.finished_at for asked in databricks.questions), timeout=5)


async def test_what_cannot_be_tried_or_deleted_is_said(run_suite, stand_in):
    stand_in.slack.faults.fail("chat.delete", "cant_delete_message")
    stand_in.env["DATABRICKS_CLIENT_SECRET"] = "dose-wrong"
    code, said = await run_suite(
        "-k", "header or own_name or agent_mode", GENIEBOT_LIVE_CHANNEL=stand_in.channel.id
    )
    assert code == 1
    assert "could not be tried  The credential's scopes let it read its own name. (invalid_client)" in said
    assert "could not be tried  Genie answers in Agent mode" in said
    assert "Something could not be deleted afterwards (cant_delete_message)." in said
