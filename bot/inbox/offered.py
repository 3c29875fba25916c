"""A typed message that a feature answers with a button, such as "send me this every Monday"."""

from dataclasses import dataclass

from sqlalchemy import Connection

from bot.access.rules import Access
from bot.agents.catalog import Agents
from bot.inbox import options
from bot.inbox.payloads import Click, Refused
from bot.model import Request, Run
from bot.runs import find
from bot.slack import message_text, text
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.store import threads
from bot.store.database import Database

GONE = "I can no longer find that message. Type it again."
HAS_FILE = "I cannot keep an attached file for later. Put its values in the question, or press Ask this."


@dataclass(frozen=True)
class OfferedMessages:
    database: Database
    slack: Slack
    directory: Directory
    access: Access
    agents: Agents

    async def read(self, click: Click) -> tuple[Request, Run | None]:
        """Give what an offer's button was for, and the last report before it that the clicker may read."""
        if click.place is None:
            raise Refused(GONE)
        channel, thread_ts = click.place.channel, click.value.partition(":")[0]
        if not thread_ts:  # A slash command leaves no message, so the button holds its words.
            return options.apply(Request(click.user, click.detail, channel), self.agents), None
        message = await self.directory.message(channel, click.detail, thread_ts)
        if message is None or message.get("user") != click.user:
            raise Refused(GONE)
        if message.get("files"):
            raise Refused(HAS_FILE)
        words = text.without_mention(message_text.read(message).typed, self.slack.me.user_id)
        typed = Request(click.user, words, channel, thread_ts, click.detail)
        request = options.apply(typed, self.agents)
        for run in await self.database.read(_reports_for, request):
            if await self.access.may_read(click.user, run):
                return request, run
        return request, None


def _reports_for(connection: Connection, request: Request) -> list[Run]:
    """List a thread's reports: those above the message, nearest first, and then those that came after it."""
    thread = threads.get(connection, request.place)
    runs = find.of_root(connection, thread.root) if thread else []
    reports = [run for run in runs if run.report_ts and request.place in (run.place, run.request.place)]
    return sorted(reports, key=lambda run: (run.report_ts or "") > (request.message_ts or ""))
