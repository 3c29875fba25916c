"""Errors of Genie's that a code alone does not explain."""

import math

import pytest

from bot.sandbox.databricks import Fail, Refuse
from tests.helpers.questions import Talk


@pytest.mark.parametrize(
    ("step", "words", "can_retry"),
    [
        (Fail("", "Slow down", "too_many_requests"), "too many questions at once", True),
        (Fail("a_new_code", "Slow down", "too_many_requests"), "too many questions at once", True),
        (Fail("", "The budget is spent", "too_many_requests"), "spending limit", False),
        (Fail("", "Nothing there", "not_found"), "do not have the access", False),
        (Fail("", "No such column", "invalid_request"), "No such column", True),
        (Fail("odd", "Service principal 42 has no SELECT on it"), "Genie could not answer. Try again.", True),
        (
            Fail("budget_exceeded"),
            "spending limit in Databricks has been reached. Please tell an admin",
            False,
        ),
        (Refuse(429, "budget_exceeded", times=math.inf), "spending limit", False),
        (Fail("volume_index_not_ready", "Still indexing"), "about five minutes", True),
        (Fail("volume_content_search_failed", "Search failed"), "about five minutes", True),
    ],
)
async def test_an_error_gets_the_advice_that_fits(world, step, words, can_retry):
    talk = Talk(world)
    failure = await talk.sees(await talk.ask(step), words)
    assert ("Retry" in failure.buttons) == can_retry
