"""Genie's limit on a question, which is in bytes."""

import pytest

from bot.databricks.tokens import StaticToken
from bot.model import AgentConfig, Report
from tests.agents.support import Driver


@pytest.mark.parametrize("mode", ["agent", "chat"])
async def test_a_question_over_25000_bytes_is_told_how_much_to_cut_and_is_never_sent(fake, connect, mode):
    caller = connect(fake.url).caller(StaticToken(fake.token))
    genie = Driver(AgentConfig("sales", "genie", id=fake.agent.id, mode=mode), caller)
    assert isinstance((await genie.ask("売" * 8_333 + "?")).outcome, Report)
    failure = (await genie.ask("売" * 8_334)).outcome
    assert (failure.cause, failure.retry) == ("too_long", False)
    assert "by about 1%" in failure.message
    assert "by about 50%" in (await genie.ask("a" * 50_000)).outcome.message
    assert (len(fake.questions), fake.refused) == (1, [])
