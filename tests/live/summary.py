"""The summary to paste into a bug report. It holds only the suite's own sentences, and error codes."""

import re
from importlib.metadata import version

import pytest

from bot.databricks.errors import (
    DatabricksError,
    ScopeMissing,
    SignInNeeded,
    Unavailable,
    UntrustedCertificate,
)
from bot.slack.errors import NeedsOperator, PlaceGone, SlackError, Unreachable

HELD, BROKEN, UNTRIED = "held", "did not hold", "could not be tried"
# These stop a test before it learns anything of its assumption.
OBSTACLES = (Unreachable, NeedsOperator, PlaceGone, Unavailable, SignInNeeded, UntrustedCertificate)
BY_EYE = (
    "In the thread of `geniebot doctor --channel`, another person sees the gradient, not a placeholder.",
    "There, the tables and the bar chart are drawn on a phone too, and the list starts at 7.",
    "There, the link has no preview.",
    "With the bot running, Slack's own Stop button shows during a question, and stops it.",
    "Sources, under a report, opens a dialog with the SQL.",
    "Progress still updates after the workspace's time limit for editing messages.",
    "A question that takes over 30 minutes is still answered.",
    "A guest who mentions the bot is told that it answers only full members.",
    "With personal sign-ins, `/genie login` works, and a question works the next day.",
)


class DidNotHold(Exception):
    """Holds a code for the summary."""


def require(condition, code):
    """Use this in place of `assert`, whose message would quote what Slack or Databricks sent."""
    if not condition:
        raise DidNotHold(code)


def judge(error):
    """Give the verdict and the code for what a test raised."""
    is_refusal = isinstance(error, DidNotHold | SlackError | DatabricksError)
    is_obstacle = isinstance(error, OBSTACLES) and not isinstance(error, ScopeMissing)
    return BROKEN if is_refusal and not is_obstacle else UNTRIED, _code(error)


def _code(error):
    if isinstance(error, DatabricksError):
        code = error.code or (f"http_{error.status}" if error.status else "")
    else:
        code = str(error) if isinstance(error, DidNotHold | SlackError | pytest.skip.Exception) else ""
    # A server could put anything where a code belongs.
    return code if re.fullmatch(r"[A-Za-z_]{1,60}\d{0,3}", code) else type(error).__name__


class Summary:
    def __init__(self, *, is_live):
        self._is_live = is_live
        self._lines = []

    def pytest_runtest_makereport(self, item, call):
        error = call.excinfo and call.excinfo.value
        if error and call.when == "teardown":
            self._lines.append(f"Something could not be deleted afterwards ({_code(error)}).")
        elif error:
            verdict, code = judge(error)
            verdict = verdict if call.when == "call" else UNTRIED
            self._lines.append(f"{verdict:<20}{item.function.__doc__} ({code})")
        elif call.when == "call":
            self._lines.append(f"{HELD:<20}{item.function.__doc__}")

    def pytest_terminal_summary(self, terminalreporter):
        against = "the services in its settings" if self._is_live else "the stand-ins, which settles nothing"
        terminalreporter.section("To paste into a bug report")
        terminalreporter.line(f"geniebot {version('geniebot')}, against {against}.")
        for line in ["", *self._lines, "", "To check by eye:", *(f"[ ] {check}" for check in BY_EYE)]:
            terminalreporter.line(line)
