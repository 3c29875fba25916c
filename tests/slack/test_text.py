import pytest

from bot.slack.text import decode, mentions, without_mention

NAMES = {"@U1": "Analyst", "@W2": "R&amp;D <lead>", "#C1": "sales"}


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("count <http://orders.id|orders.id> where total &gt; 5", "count orders.id where total > 5"),
        ("count <http://orders.id|Orders.ID>", "count Orders.ID"),
        ("`<http://main.sales|main.sales>` &lt;&gt; 0", "`main.sales` <> 0"),
        ("P&amp;L, and a literal &amp;lt;", "P&L, and a literal &lt;"),
        ("&lt;@U1&gt; is not a mention", "<@U1> is not a mention"),
        ("<https://a.example/x?y=1&amp;z=2>", "https://a.example/x?y=1&z=2"),
        ("<https://a.example/|a.example>", "a.example"),
        ("see <https://a.example/d|the plan>", "see the plan (https://a.example/d)"),
        ("<mailto:a@b.example|a@b.example> <mailto:c@b.example>", "a@b.example c@b.example"),
        ("order <tel:5550100200|555-010-0200>", "order 555-010-0200"),
        ("deals of <@U1> and <@W2>", "deals of @Analyst and @R&amp;D <lead>"),
        ("<@U9> <@U9|old.name>", "@U9 @old.name"),
        ("in <#C1|> and <#C9|ops>", "in #sales and #ops"),
        ("<!here> <!subteam^S1|@finance>", "@here @finance"),
        ("since <!date^1700000000^{date}|14 Nov>", "since 14 Nov"),
        ("\u00a0売上は？\n- by month\n", "売上は？\n- by month"),
    ],
)
def test_text_is_recovered_as_it_was_typed(sent, typed):
    assert decode(sent, NAMES) == typed


def test_only_people_channels_and_groups_are_mentions():
    text = "<@U1|a> <#C1> <!here> <!date^1^{date}|x> <https://a.example> &lt;@U2&gt;"
    assert mentions(text) == ["@U1", "#C1", "!here"]


@pytest.mark.parametrize(
    ("sent", "left"),
    [
        ("<@UB> revenue?", "revenue?"),
        (" <@UB|genie>:\u00a0revenue?", "revenue?"),
        ("<@UB>,\nrevenue?", "revenue?"),
        ("hey <@UB>, revenue?", "hey, revenue?"),
        ("can <@UB> tell <@UB2>?", "can tell <@UB2>?"),
        ("is this true <@UB>?", "is this true?"),
        ("<@UB> <@UB>", ""),
    ],
)
def test_the_bots_mention_leaves_no_trace(sent, left):
    assert without_mention(sent, "UB") == left
