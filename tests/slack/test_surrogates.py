"""Half an emoji is replaced where text enters, from Slack or from Databricks."""

from bot import surrogates
from bot.slack.text import mend_payload


def test_a_payload_is_mended_at_any_depth_and_otherwise_unchanged():
    payload = {
        "event": {"text": "Cut \ud83d", "blocks": [{"text": "😀 \\ud83d \ude00"}], "n": 1.5, "x": None}
    }
    assert mend_payload(payload) == {
        "event": {"text": "Cut \ufffd", "blocks": [{"text": "😀 \\ud83d \ufffd"}], "n": 1.5, "x": None}
    }


def test_an_escape_is_found_in_either_case():
    assert surrogates.loads(r'["\uD83D", "\uD83D\uDE00"]') == ["\ufffd", "😀"]


async def test_slacks_replies_are_mended(client, analyst, sales):
    await analyst.say(sales, "売上 \ud83d")
    reply = await client.call("conversations.history", channel=sales.id)
    assert reply["messages"][0]["text"] == "売上 \ufffd"
