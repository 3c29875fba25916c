import pytest

from bot.features.routing.phrases import AgentWish, Sureness, read

AGENTS = ["sales", "sales-eu", "support", "product", "people"]


@pytest.mark.parametrize(
    "text",
    [
        "Ask the support agent instead",
        "ask support instead",
        "Can you ask the Support agent?",
        "no, ask the `support` agent pls :pray:",
        "try the support agent",
        "wrong agent, ask support instead",
        "ask the suport agent",
        "aks support insted",
        "Ask support instead of sales",
        "not sales - ask the support agent",
        "ask support, not sales",
        "send this to the support bot",
        "switch to the support agent please!",
        "that’s a question for the support agent",
        "I meant the support agent",
        "this should go to the support agent",
        "what about the support agent?",
        "ask the support agent the same question, thanks",
        "support agent instead",
        "Frag stattdessen den Support-Agenten",
        "demande plutôt à l'agent support",
    ],
)
def test_a_sure_request(text):
    assert read(text, AGENTS) == AgentWish(Sureness.SURE, "support")


@pytest.mark.parametrize(
    "text",
    [
        "by support agent",
        "which support agent closed the most?",
        "the sales agent is wrong",
        "don't ask the support agent",
        "I'll ask support",
        "we should ask support",
        "let me ask support instead",
        "I asked the support agent",
        "ask people who bought twice",
        "by product instead",
        "show sales instead",
        "what about the other agent?",
        "and the top agent?",
        "",
    ],
)
def test_talk_about_data_or_colleagues_is_no_request(text):
    assert read(text, AGENTS) is None


@pytest.mark.parametrize(
    ("text", "wish"),
    [
        ("ask the sales EU agent", AgentWish(Sureness.SURE, "sales-eu")),
        ("ask support", AgentWish(Sureness.LIKELY, "support")),
        ("use sales instead", AgentWish(Sureness.POSSIBLE, "sales")),
        ("Product.", AgentWish(Sureness.NAME_ONLY, "product")),
        ("try a different agent", AgentWish(Sureness.SURE)),
        ("ask the legal agent instead", AgentWish(Sureness.SURE, is_unknown=True)),
        ("ask support instead, only for EMEA", AgentWish(Sureness.SURE, "support", says_more=True)),
        (
            "ask the people agent who left?",
            AgentWish(Sureness.SURE, "people", says_more=True, is_new_question=True),
        ),
    ],
)
def test_other_requests(text, wish):
    assert read(text, AGENTS) == wish
