import pytest

from bot.inbox import privacy
from bot.inbox.options import Options, parse
from bot.inbox.payloads import Refused
from bot.model import Privacy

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
        "Revenue?--agent sales",
        "Revenue? -- agent sales",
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
        "-- private Revenue by region?",
        "-private Revenue by region?",
        "`--private` Revenue by region?",
        "*--private* Revenue by region?",
        "Revenue by region? —private",
        "Revenue --private by region?",
        "Revenue by region --private?",
        "Revenue by region?--private",
        "Revenue by region?—private.",
        "Revenue by region? -- private",
        "Revenue by region? - private",
        "Revenue by region? (--private)",
        "Revenue by region? --private=true",
        "Revenue by region? ––PRIVATE",
        "Revenue by region?\n--private",
        "--priv Revenue by region?",
        "--privat Revenue by region?",
        "--pirvate Revenue by region?",
        "--privately Revenue by region?",
        "Revenue by region? --dm",
        "Revenue by region? -p",
    ],
)
def test_private_as_people_type_it(typed):
    assert parse(typed, AGENTS) == Options("Revenue by region?", privacy=Privacy.ASKED)


@pytest.mark.parametrize(
    "typed",
    [
        "Revenue? —private please",
        "Sales by sector —private versus public",
        "Sales by sector — private",
        "— private Revenue by region?",
        "- private label sales",
        "private: revenue by region",
        "Revenue by region? private",
        "Revenue by region (private)",
        "Revenue by region, privately please",
        "Revenue by region? DM me",
        "Revenue by region? Send it to my DMs",
        "Revenue by region? Keep this private",
        "Revenue by region? Don’t post it in the channel",
        "`--private revenue by region`",
        "Revenue? send me a DM",
        "do not post this in the channel: revenue",
        "this is private, revenue by region?",
        "Revenue by region, private please :pray:",
        "Revenue by region, private thx",
        "Revenue? keep the answer private, it is sensitive",
    ],
)
def test_what_may_ask_for_privacy_is_private_and_keeps_its_words(typed):
    assert parse(typed, AGENTS) == Options(typed, privacy=Privacy.PERHAPS)


@pytest.mark.parametrize(
    ("typed", "is_all"),
    [("--private", True), ("oops, private please", True), ("DM me", True), ("private label sales", False)],
)
def test_a_reply_that_only_asks_for_privacy(typed, is_all):
    assert privacy.is_only_privacy(typed) == is_all


def test_both_options_in_either_order():
    assert parse("—agent sales —private Revenue?", AGENTS) == Options("Revenue?", "sales", Privacy.ASKED)
    assert parse("Revenue? —private —agent sales", AGENTS) == Options("Revenue?", "sales", Privacy.ASKED)


@pytest.mark.parametrize(
    "typed",
    [
        "Sales of private label goods",
        "Private label sales by month",
        "Orders after 5 pm this week",
        "Revenue not in channel sales",
        "Split public and private",
        "How many repositories are private?",
        "Revenue from privately held firms",
        "Growth in private equity accounts",
        "Margin by product --price band",
        "Margin by product —pivot by month",
        "Spend by vendor --provider too",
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
        ("—agnet sales Revenue?", "Did you mean --agent"),
        ("--agent sales --agent support Revenue?", "two agents"),
    ],
)
def test_mistakes_name_their_cause(typed, cause):
    with pytest.raises(Refused, match=cause):
        parse(typed, AGENTS)
