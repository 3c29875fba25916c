"""Which texts are commands, and which only begin like one."""

import pytest

from bot.sandbox.databricks import Answer


@pytest.mark.parametrize(
    ("typed", "reply"),
    [
        ("help", "I answer questions"),
        ("Help!", "I answer questions"),
        (" AGENTS ", "used here"),
        ("use Genie", "now go to genie"),
        ("log in", "nothing to sign in to"),
        ("channel open", "works only in a channel"),
        ("Stop", "Reply “stop” in its thread"),
        ("please export that", "Reply “export” in its thread"),
        ("status", "not one of my commands"),
    ],
)
async def test_commands(world, typed, reply):
    person = world.person()
    await person.dm(typed)
    await world.told(person, reply)


@pytest.mark.parametrize(
    "typed", ["help me find churn", "use of coupons by region?", "agents by team", "open tickets"]
)
async def test_questions_that_begin_like_commands(world, typed):
    person = world.person()
    world.databricks.script(typed, Answer("Asked as a question."))
    await world.sees(person, await person.dm(typed), "Asked as a question.")
