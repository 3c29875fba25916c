"""Genie's limit on a question, which is in bytes."""

import pytest

from bot.databricks.tokens import StaticToken
from bot.model import AgentConfig, Report
from tests.agents.support import Driver


@pytest.mark.parametrize("mode", ["agent", "chat"])
async def test_a_question_over_25000_bytes_is_told_its_size_and_never_sent(fake, connect, mode):
    caller = connect(fake.url).caller(StaticToken(fake.token))
    genie = Driver(AgentConfig("sales", "genie", id=fake.agent.id, mode=mode), caller)
    assert isinstance((await genie.ask("売" * 8_333 + "?")).outcome, Report)
    failure = (await genie.ask("売" * 8_334)).outcome
    assert (failure.cause, failure.retry) == ("too_long", False)
    assert "25,002 bytes" in failure.message
    assert (len(fake.questions), fake.refused) == (1, [])
