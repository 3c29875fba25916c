"""A strict stand-in for Slack, on loopback. It shares no limits or parsing with the bot.

    async with FakeSlack() as slack:                    # or FakeSlack(manifest), to hold the app to it
        analyst = slack.add_person("Analyst")           # or ("Guest", "guest"), ("Partner", "external")
        sales = slack.add_channel("sales", [analyst])   # kind="private", sharing="external", with_bot=False
        ...                                             # start the app with slack.env()
        await slack.connected()

        slack.faults.lose_reply("chat.postMessage")
        question = await analyst.mention(sales, "Revenue by region?")
        report = await slack.until(lambda: next((m for m in question.answers if m.tables), None))
        assert "EMEA" in report.text and not report.unfurled

        await analyst.click(report, "Show SQL")
        dialog = await slack.until(lambda: analyst.dialog)
        await analyst.submit({"Comment": "Looks right"})
        assert "salary" not in slack.ever_shown(sales)

`person` has what people do, `model` and `content` what can be read, `faults` what can go wrong,
and `server` the running of the workspace.
"""

from bot.sandbox.slack.forms import CannotDo
from bot.sandbox.slack.model import Channel, Delivery, Message, Timing, View
from bot.sandbox.slack.person import Person
from bot.sandbox.slack.server import FakeSlack

__all__ = ["CannotDo", "Channel", "Delivery", "FakeSlack", "Message", "Person", "Timing", "View"]
