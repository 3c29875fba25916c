"""Publishing a person's Home tab from the features' sections."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import structlog
from cachetools import LRUCache

from bot.access import rules
from bot.access.controls import Controls
from bot.access.owners import Owners
from bot.access.rules import Access
from bot.inbox.feature import Feature
from bot.inbox.replies import or_reason
from bot.locks import Locks
from bot.render.blocks import Block, Message, header, mrkdwn, plain, section
from bot.render.home import DIVIDER, Home
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.zones import known_zone

ABOUT = (
    "I put your questions to your company’s Databricks agents, and show the SQL and rows behind each figure."
)
HOW = (
    "• Send me a direct message, or mention me in a channel.\n"
    "• Reply in the thread to follow up. A new thread starts a new conversation.\n"
    "• Send me `help` for everything else."
)
NOT_ALLOWED = "I am not set up to answer you yet. Ask an admin for access."
OPENING = (header("Ask about your company’s data"), section(plain(ABOUT)))

log = structlog.get_logger()


@dataclass(frozen=True)
class HomeTab:
    features: Sequence[Feature]
    slack: Slack
    directory: Directory
    access: Access
    owners: Owners
    controls: Controls
    _publishing: Locks = field(default_factory=Locks)
    _pages: LRUCache[str, Mapping[str, int]] = field(default_factory=lambda: LRUCache(1_000))

    async def publish(self, user: str, pages: Mapping[str, int] | None = None) -> None:
        """Draw the tab. Without `pages`, it stays at the page that the person last turned to."""
        pages = self._pages[user] = self._pages.get(user, {}) if pages is None else pages
        async with self._publishing(user):  # One at a time, so that an older picture never lands last.
            drawn = await or_reason(self._draw(user, pages))
            blocks = [*OPENING, *drawn.blocks] if isinstance(drawn, Message) else drawn
            try:
                await self.slack.ask("views.publish", user_id=user, view={"type": "home", "blocks": blocks})
            except SlackError as error:
                log.warning("home_not_published", error=error.code)

    async def _draw(self, user: str, pages: Mapping[str, int]) -> list[Block]:
        agents, is_admin, is_member = await asyncio.gather(
            self.access.agents_anywhere(user), self.access.is_admin(user), self.access.is_member(user)
        )
        zone = known_zone((await self.directory.person(user)).tz)
        owned, every = await self.owners.agents_of(user), self.owners.agents
        hidden = {name for name in every if every.is_hidden_from(user, name)}
        home = Home(user, zone, self.slack.me.url, agents, is_admin, pages, owned, hidden)
        sections = await asyncio.gather(
            *(each.home_section(home) for each in self.features if each.home_section)
        )
        paused = [section(plain(rules.PAUSED.message)), DIVIDER] if self.controls.paused and is_member else []
        how = mrkdwn(HOW) if agents else plain(NOT_ALLOWED if is_member else rules.NOT_A_MEMBER.message)
        return home.fitted([*paused, *OPENING, section(how), *chain(*sections)])
