"""What the caller may rely on, from every kind of agent."""

import asyncio
import math

import pytest

from bot.agents.base import Profile
from bot.agents.kinds import KINDS
from bot.model import Exchange, Failure, Handle
from bot.sandbox.databricks import Answer, Drop, Fail, Pause, Refuse, Thought, Tool
from tests.agents.support import JARGON, question

# Each variant, and whether a run outlives its connection.
VARIANTS = {
    ("genie", "agent"): True,
    ("genie", "chat"): True,
    ("genie", "flash"): True,
    ("genie-one", "beta"): True,
    ("durable", "langgraph"): True,
    ("durable", "openai"): True,
    ("responses", "long_running"): True,
    ("responses", "long_running_without_database"): False,
    ("responses", "plain"): False,
    ("serving", "responses"): False,
    ("serving", "chat_agent"): False,
    ("serving", "chat_model"): False,
    ("serving", "knowledge_assistant"): False,
    ("serving", "supervisor"): False,
}
TEXT = "**Seven** orders\u2028売上 😀"


@pytest.fixture(params=VARIANTS, ids="-".join)
def variant(request):
    return request.param


@pytest.fixture
async def driver(deploy, variant):
    return await deploy(*variant)


def assert_answered_or_told(fake, turn, variant):
    if VARIANTS[variant]:
        assert turn.text == TEXT
    else:
        assert (turn.outcome.cause, turn.outcome.retry) == ("interrupted", True)
    assert len(fake.questions) == 1


async def abandon_mid_run(fake, driver, variant):
    pause = Pause()
    fake.script("Q", Tool("look_up"), pause, Answer(TEXT))
    turn = await driver.abandon(
        "Q", lambda turn: pause.arrivals and (turn.handle.turn or not VARIANTS[variant])
    )
    return turn, pause


def test_every_kind_is_covered():
    assert {kind for kind, _ in VARIANTS} == set(KINDS)


async def test_answer(fake, driver):
    fake.script("Q", Thought("Looking."), Tool("look_up"), Answer(TEXT))
    turn = await driver.ask("Q")
    assert turn.text == TEXT
    assert len(turn.handles) <= 2
    assert (len(fake.questions), driver.paced) == (1, 1)


async def test_nothing_is_asked_before_the_first_handle_is_stored(fake, driver):
    updates = driver.agent.start(question("Q"), driver.caller)
    assert isinstance(await anext(updates), Handle)
    await asyncio.sleep(0.05)
    await updates.aclose()
    assert not fake.questions


async def test_follow_up(fake, driver):
    fake.script("Q", lambda asked: [Answer(f"About {asked.text}.")])
    first = await driver.ask("Q1")
    history = () if driver.agent.keeps_history else (Exchange("Q1", first.text),)
    driver.restart()
    assert (await driver.ask(first.then("Q2", history=history))).text == "About Q2."
    assert fake.questions[-1].history == ["Q1"]


async def test_failure(fake, driver):
    fake.script("Q", Tool("look_up"), Fail())
    failure = (await driver.ask("Q")).outcome
    assert isinstance(failure, Failure) and failure.retry
    assert len(fake.questions) == 1


async def test_no_answer(fake, driver):
    fake.script("Q")
    assert (await driver.ask("Q")).outcome.cause == "no_answer"


async def test_rate_limit(fake, driver):
    fake.script("Q", Refuse(429, times=2), Answer(TEXT))
    turn = await driver.ask("Q")
    assert (turn.text, turn.steps[0].kind, driver.paced) == (TEXT, "wait", 3)


async def test_drop(fake, driver, variant):
    fake.script("Q", Thought("Looking."), Tool("look_up"), Drop(), Answer(TEXT))
    assert_answered_or_told(fake, await driver.ask("Q"), variant)


async def test_attach_after_a_restart(fake, driver, variant):
    turn, pause = await abandon_mid_run(fake, driver, variant)
    fake.faults.refuse("/", error=Refuse(503, times=3))
    pause.release()
    assert_answered_or_told(fake, await driver.attach(turn), variant)


async def test_cancel(fake, driver, variant):
    turn, _ = await abandon_mid_run(fake, driver, variant)
    agreed = await driver.agent.cancel(turn.handle, driver.caller)
    assert agreed == bool(fake.cancels) == (variant in [("genie", "agent"), ("genie", "flash")])
    await fake.until(lambda: fake.open_streams == 0)


async def test_expired_token(fake, driver):
    fake.script("Q", Answer(TEXT))
    await driver.caller.me()
    fake.expire_tokens()
    assert (await driver.ask("Q")).text == TEXT


async def test_no_access(fake, driver):
    fake.principal.agents = []
    for failure in ((await driver.ask("Q")).outcome, await driver.agent.describe(driver.caller)):
        assert fake.principal.user_name in failure.for_operator and "grant CAN" in failure.for_operator
        assert "tell an admin" in failure.message and not JARGON.search(failure.message)


async def test_describe_asks_nothing(fake, driver):
    assert isinstance(await driver.agent.describe(driver.caller), Profile)
    assert not fake.questions
    fake.faults.refuse("/", error=Refuse(503, times=math.inf))
    assert (await driver.agent.describe(driver.caller)).cause == "unavailable"
