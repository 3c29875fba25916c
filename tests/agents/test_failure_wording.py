"""A failure has two readers: the asker, in plain words, and an operator, who must learn nothing private."""

import json
from types import SimpleNamespace

import pytest

from bot.agents import failures
from bot.agents.genie.failures import turn_failure
from bot.agents.kinds import build
from bot.databricks.errors import decode
from bot.model import AgentConfig
from bot.timers import Timers
from tests.agents.support import JARGON

PRINCIPAL = "1b2c3d4e-0000-4000-8000-123456789abc"
SHARED = SimpleNamespace(label=f"the bot's service principal ({PRINCIPAL})", is_oauth=True, is_personal=False)
OWN = SimpleNamespace(label="your Databricks account (ann@example.com)", is_oauth=True, is_personal=True)
AGENTS = [
    AgentConfig("sales", "genie", id="1"),
    AgentConfig("sales", "durable", app="sales"),
    AgentConfig("sales", "responses", app="sales"),
    AgentConfig("sales", "serving", endpoint="sales"),
]
# Each quotes a question about payroll, as a server that echoes the request would.
REFUSALS = [
    *((status, "PAYROLL", "Bad payroll") for status in (302, 400, 401, 403, 404, 429, 500, 501, 503)),
    (400, "BAD_REQUEST", f"{PRINCIPAL} lacks CAN USE for payroll"),
    (400, "invalid_scope", "Scopes for payroll are not assigned to the client"),
    (403, "", "Invalid scope, required scopes: payroll"),
    (403, "", "The token has scope(s) [payroll]"),
    (403, "", "This API is disabled for users without the payroll entitlement"),
    (403, "", "payroll is blocked by Databricks IP ACL"),
    (429, "budget_exceeded", "No budget for payroll"),
]
TURN_ERRORS = [
    "internal_error",
    "warehouse_access_denied",
    "no_tables_available",
    "permission_denied",
    "not_found",
]


def explained(config, tokens, status, code="", text=""):
    error = decode(status, {}, json.dumps({"error_code": code, "message": text}))
    return build(config, Timers(), None).explain(error, SimpleNamespace(tokens=tokens))


@pytest.mark.parametrize("tokens", [SHARED, OWN], ids=["shared", "personal"])
@pytest.mark.parametrize("config", AGENTS, ids=lambda config: config.kind)
def test_the_asker_reads_no_jargon_and_the_operator_nothing_private(config, tokens):
    codes = [*TURN_ERRORS, "budget_exceeded", "warehouse_not_found", "a_new_code"]
    found = [explained(config, tokens, *refusal) for refusal in REFUSALS]
    found += [turn_failure(code, f"{PRINCIPAL} has no SELECT on payroll", tokens) for code in codes]
    for failure in found:
        assert not JARGON.search(failure.message), failure
        assert "payroll" not in failure.for_operator.lower() and "ann@" not in failure.for_operator, failure
        assert failure.for_operator or tokens.is_personal, failure
        assert failure.for_operator or failures.TELL_AN_ADMIN not in failure.message, failure


@pytest.mark.parametrize("code", TURN_ERRORS)
def test_a_missing_permission_is_the_askers_to_ask_for_only_if_it_is_their_own(code):
    own, shared = turn_failure(code, "", OWN), turn_failure(code, "", SHARED)
    assert "ann@example.com" in own.message and "the agent's owner" in own.message
    assert not own.for_operator
    assert "tell an admin" in shared.message and PRINCIPAL in shared.for_operator


@pytest.mark.parametrize(
    "text",
    [
        "INVALID_PARAMETER_VALUE: bad field",
        "User has no SELECT on it",
        "java.lang.IllegalStateException at line 3",
        "Upstream gave HTTP 502",
        f"Unknown user {PRINCIPAL}",
        "The service principal is inactive",
        '{"error": 1}',
        " ",
    ],
)
def test_a_reason_written_for_an_engineer_is_left_out(text):
    assert failures.with_reason("No answer", text) == "No answer."


def test_a_plain_reason_is_passed_on():
    assert failures.with_reason("No answer", "No such column") == "No answer: No such column."
