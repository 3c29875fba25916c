"""While Slack refuses a token that has worked, everything waits and nothing changes its form."""

import asyncio

import pytest
from structlog.testing import capture_logs

from bot.model import File
from bot.slack.client import MAX_FAILURES_WITHOUT_OUTAGE
from tests.outbox.conftest import FRAME, numbered, numbers

CODES = ["token_revoked", "invalid_auth", "token_expired", "account_inactive", "not_authed"]


@pytest.mark.parametrize("code", CODES)
async def test_a_report_waits_and_keeps_its_blocks(fake, outbox, question, place, code):
    fake.faults.fail("chat.postMessage", code, times=12)
    with capture_logs() as logs:
        await outbox.post_report(1, place, numbered(20), FRAME)
    assert numbers(question.answers) == list(range(20))
    first, *later = (
        [block["type"] for block in call.args["blocks"]] for call in fake.calls_to("chat.postMessage")
    )
    assert "rich_text" in first and later == [first] * 12
    [line] = [line for line in logs if line["log_level"] != "info"]
    assert "SLACK_BOT_TOKEN" in line["event"] and line["error"] == code


async def test_files_and_statuses_wait_too(fake, outbox, question, place):
    token, fake.install.bot_token = fake.install.bot_token, "xoxb-replaced"
    attaching = asyncio.create_task(outbox.attach(1, "files", place, [File("a.csv", "A", b"a")]))
    showing = asyncio.create_task(outbox.status(place, "processing"))
    await fake.until(lambda: len(fake.calls_to("files.getUploadURLExternal")) > MAX_FAILURES_WITHOUT_OUTAGE)
    fake.install.bot_token = token
    assert await attaching
    await showing
    assert question.session.status == "processing"
    await fake.until(
        lambda: [file.name for message in question.answers for file in message.files] == ["a.csv"]
    )
