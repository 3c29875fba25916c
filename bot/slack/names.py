"""The names of people, groups and channels, where they are nice to have and not worth a long wait."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from bot.slack import text
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.timers import Timers

MAX_NAMES = 20
GROUP = "!subteam^"


@dataclass(frozen=True)
class Names:
    directory: Directory
    timers: Timers

    async def of(self, user: str, otherwise: str) -> str:
        with suppress(SlackError):
            return (await self.directory.person(user)).name
        return otherwise

    async def typed(self, encoded: str) -> str:
        """Give a text as it was typed, with mentions as names where Slack tells them promptly."""
        names: dict[str, str] = {}

        async def look_up(target: str) -> None:
            with suppress(SlackError):
                if target.startswith(GROUP):
                    names[target] = await self.directory.group_name(target.removeprefix(GROUP))
                else:
                    find = self.directory.person if target[0] == "@" else self.directory.channel
                    names[target] = (await find(target[1:])).name

        mentioned = dict.fromkeys(text.mentions(encoded))
        if targets := [target for target in mentioned if target.startswith(("@", "#", GROUP))]:
            with suppress(TimeoutError):
                async with asyncio.timeout(self.timers.optional_look_up):
                    await asyncio.gather(*map(look_up, targets[:MAX_NAMES]))
        return text.decode(encoded, names)
