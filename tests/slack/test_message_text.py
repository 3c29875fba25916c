import pytest

from bot.slack.message_text import Link, read
from bot.slack.text import decode

ADDRESS = "https://acme.slack.com/archives/C123/p1700000000000100"


def plain(text):
    return {"type": "plain_text", "text": text}


def rich(*elements):
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": list(elements)}]}


def typed(text):
    return {"type": "text", "text": text}


def test_an_alert_gives_the_words_of_every_block_and_none_of_its_buttons():
    button = {"type": "button", "text": plain("Silence")}
    blocks = [
        {"type": "header", "text": plain("Refunds <high>")},
        {"type": "section", "text": {"type": "mrkdwn", "text": "Up *40%*"}, "accessory": button},
        {"type": "section", "fields": [plain("Spain"), plain("Today")]},
        {"type": "context", "elements": [{"type": "image", "alt_text": "Graph"}, plain("By monitor")]},
        {"type": "divider"},
        {"type": "actions", "elements": [button]},
        rich(typed("Ask "), {"type": "user", "user_id": "U1"}, {"type": "emoji", "name": "fire"}),
        {
            "type": "a_future_block",
            "title": plain("New"),
            "child_blocks": [{"type": "markdown", "text": "kind"}],
        },
    ]
    said = read({"bot_id": "B1", "text": "Alert fired", "blocks": blocks})
    assert decode(said.whole).splitlines() == [
        *("Alert fired", "Refunds <high>", "Up *40%*", "Spain", "Today", "Graph", "By monitor"),
        *("Ask @U1:fire:", "New", "kind"),
    ]


@pytest.mark.parametrize("app", [{}, {"bot_id": "B1"}])
def test_words_that_are_in_both_the_text_and_the_blocks_come_once(app):
    blocks = [rich(typed("Churn is "), typed("up") | {"style": {"bold": True}}, typed(" > 5%"))]
    assert read({"text": "Churn is *up* &gt; 5%", "blocks": blocks} | app).whole.count("Churn") == 1


def test_an_attachment_gives_its_fields_and_its_fallback_only_if_it_has_nothing_else():
    fields = [{"title": "Country", "value": "Spain"}, {"title": "Count", "value": 0}]
    full = {"pretext": "Firing", "title": "Refunds", "fields": fields, "footer": "Monitor", "fallback": "No"}
    said = read({"bot_id": "B1", "attachments": [full, {"fallback": "Only this"}]})
    assert said.attached == "Firing\nRefunds\nCountry: Spain\nCount: 0\nMonitor\nOnly this"


def test_a_forward_is_attached_with_its_author_and_a_preview_is_only_a_link():
    forward = {
        "is_share": True,
        "author_id": "U2",
        "message_blocks": [{"message": {"blocks": [rich(typed("Hi"))]}}],
    }
    preview = {"is_msg_unfurl": True, "from_url": ADDRESS, "text": "Secret", "author_id": "U3"}
    page = {"from_url": "https://example.com", "text": "A page"}
    said = read({"user": "U1", "text": f"<{ADDRESS}>", "attachments": [forward, preview, page]})
    assert (said.attached, said.authors) == ("Hi", ("U1", "U2"))
    assert said.links == (Link("C123", "1700000000.000100", None, "Secret", "U3"),)


def test_a_link_to_a_reply_names_its_thread():
    [link] = read({"text": f"see <{ADDRESS}?thread_ts=1699999999.000200&amp;cid=C123|this>"}).links
    assert link == Link("C123", "1700000000.000100", "1699999999.000200")
