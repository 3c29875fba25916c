"""The Slack messages that a question, or a message in its thread, links to."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bot.access.rules import Access
from bot.model import Run
from bot.slack import message_text
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.slack.message_text import Link

MAX_LINKS = 5


@dataclass(frozen=True)
class Links:
    access: Access
    directory: Directory
    slack: Slack

    async def of_question(self, run: Run) -> Sequence[Link]:
        request = run.request
        links = message_text.read({"text": f"{request.text}\n{request.about}"}).links
        if request.message_ts and (links or request.has_links):
            with suppress(SlackError):  # Slack adds its previews after it has sent us the message.
                if own := await self.directory.message(
                    request.channel, request.message_ts, request.thread_ts
                ):
                    return message_text.read(own).links
        return links

    async def follow(self, run: Run, links: Sequence[Link]) -> list[Link]:
        """Give, with words and files, those that can be read and that all who get the answer may see."""
        found = await asyncio.gather(*(self._follow(run, link) for link in links[:MAX_LINKS]))
        return [link for link in found if link and (link.preview or link.files)]

    async def _follow(self, run: Run, link: Link) -> Link | None:
        with suppress(SlackError):
            if not await self._may_be_seen(run, link.channel):
                return None
            if link.preview or link.files:
                return link
            if message := await self.directory.message(link.channel, link.ts, link.thread_ts):
                said = message_text.read(message)
                return replace(link, preview=said.whole, author=" ".join(said.authors), files=said.files)
        return None

    async def _may_be_seen(self, run: Run, channel_id: str) -> bool:
        """A report can repeat what was quoted, and Sources shows it to every reader."""
        if channel_id == run.request.channel:
            return True
        if (await self.directory.channel(channel_id)).is_private:
            return run.private and await self.access.is_in(run.user, channel_id)
        # On Enterprise Grid a public channel is open only to the people of its own workspace.
        is_theirs = (
            not self.slack.me.is_org_wide and (await self.directory.person(run.user)).is_of_this_workspace
        )
        return is_theirs or await self.access.is_in(run.user, channel_id)
