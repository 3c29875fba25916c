import pytest

from bot.inbox import words
from bot.inbox.options import Options, parse
from bot.inbox.payloads import Refused

AGENTS = ("sales", "support")


@pytest.mark.parametrize(
    "typed",
    [
        "--agent sales Revenue?",
        "--agent=sales Revenue?",
        "--Agent SALES Revenue?",
        "—agent Sales Revenue?",
        "–agent Sales, Revenue?",
        "—agent “Sales” Revenue?",
        "--agent `sales` Revenue?",
        "--agent: sales\nRevenue?",
        "--agent\u00a0sales\u00a0Revenue?",
        "Revenue? --agent sales",
        "Revenue? —agent sales.",
    ],
)
def test_agent_as_people_type_it(typed):
    assert parse(typed, AGENTS) == Options("Revenue?", "sales")


@pytest.mark.parametrize(
    "typed",
    [
        "--private Revenue by region?",
        "—private Revenue by region?",
        "—Private: Revenue by region?",
        "— private Revenue by region?",
        "-- private Revenue by region?",
        "-private Revenue by region?",
        "`--private` Revenue by region?",
        "*--private* Revenue by region?",
        "Revenue by region? —private",
        "Revenue --private by region?",
    ],
)
def test_private_as_people_type_it(typed):
    assert parse(typed, AGENTS) == Options("Revenue by region?", private=True)


def test_both_options_in_either_order():
    assert parse("—agent sales —private Revenue?", AGENTS) == Options("Revenue?", "sales", True)
    assert parse("Revenue? —private —agent sales", AGENTS) == Options("Revenue?", "sales", True)


@pytest.mark.parametrize(
    "typed",
    [
        "Sales by sector —private versus public",
        "Sales by sector — private",
        "Calls per day —agent count too",
        "Explain `SELECT 1 --private note`",
        "Explain ```SELECT 1 --agent id\nFROM t```",
        "Non-private sales, by sub-agent",
        "Tickets closed — agents only",
        "- agent performance by month",
        "- agents by region",
    ],
)
def test_words_that_only_look_like_options_stay(typed):
    assert parse(typed, AGENTS) == Options(typed)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("--agent marketing Revenue?", "no agent called “marketing”"),
        ("Revenue? --agent", "needs a name"),
        ("--privat Revenue?", "Did you mean --private"),
        ("- private label sales", "cannot tell"),
        ("--privately Revenue?", "Did you mean --private"),
        ("—agnet sales Revenue?", "Did you mean --agent"),
        ("--agent sales --agent support Revenue?", "two agents"),
    ],
)
def test_mistakes_name_their_cause(typed, cause):
    with pytest.raises(Refused, match=cause):
        parse(typed, AGENTS)


@pytest.mark.parametrize(
    "typed", ["help", "Help!", " AGENTS ", "use Sales", "log in", "channel open", "Stop"]
)
def test_commands(typed):
    assert words.find(typed)


@pytest.mark.parametrize(
    "typed", ["help me find churn", "use of coupons by region?", "agents by team", "open tickets"]
)
def test_questions_that_begin_like_commands(typed):
    assert words.find(typed) is None
