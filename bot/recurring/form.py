"""How often, and where: the fields of a dialog, reading them back, and the checks on what was chosen."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import time
from typing import Any

from bot.access import rules
from bot.access.rules import Access
from bot.inbox.payloads import Refused
from bot.model import is_dm
from bot.recurring.cadence import HOURLY, Cadence, Days, zone_label
from bot.render import forms
from bot.render.blocks import Block, context, plain
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.timers import Timers
from bot.zones import known_zone

_ALL_DAYS = (
    Days("day"),
    Days("weekday"),
    *(Days("week", day) for day in range(7)),
    *(Days("month", day) for day in range(1, 32)),
)


@dataclass(frozen=True)
class RepeatForm:
    access: Access
    directory: Directory
    timers: Timers
    offers_hourly: bool = False

    async def suggest(self, user: str, days: Days | None = None, at: time | None = None) -> Cadence:
        """Give the cadence that a new dialog starts with, in the person's time zone."""
        return Cadence(days or Days("weekday"), at or time(9), await self._zone_of(user))

    async def fields(self, user: str, channel: str, cadence: Cadence, *, private: bool) -> list[Block]:
        """Draw the fields, filled in. `channel` is the one that it may be sent to, or a DM."""
        labels = {value: days.label for value, days in self._choices().items()}
        zone = await self._zone_of(user)
        hint = f"In your time zone, {zone_label(zone)}." if zone == cadence.zone else ""
        hint += " For every hour, only the minutes count." if self.offers_hourly else ""
        blocks = [
            forms.field("days", "Repeat", forms.choice(labels, _value(cadence.days))),
            forms.field("at", "Time", forms.time_picker(f"{cadence.at:%H:%M}"), hint=hint.strip()),
        ]
        if zone != cadence.zone:  # An edit made on a journey must not move the time unasked.
            zones = {name: zone_label(name) for name in (cadence.zone, zone)}
            blocks.append(forms.field("zone", "Time zone", forms.choice(zones, cadence.zone)))
        return [*blocks, await self._where(channel, private)]

    def read(self, values: Mapping[str, Any], zone: str) -> tuple[Cadence | None, dict[str, str]]:
        """Give the chosen cadence, or what is wrong with each field. `zone` is the one it opened with."""
        days, at, errors = self._choices().get(values.get("days") or ""), None, {}
        with suppress(ValueError):
            at = time.fromisoformat(values.get("at") or "")
        if days is None:
            errors["days"] = "Choose how often."
        if at is None:
            errors["at"] = "Choose a time."
        if days is None or at is None:
            return None, errors
        return Cadence(days, at, known_zone(values.get("zone") or zone)), {}

    async def require_access(self, user: str, channel: str, agent: str) -> None:
        """Make the check that each run will. A paused bot is no reason to refuse a plan for later."""
        refusal = await self.access.refusal(user, channel, agent, present=False)
        if refusal and refusal is not rules.PAUSED:
            raise Refused(refusal.message)

    async def why_in_dm(self, channel: str, agent: str) -> str | None:
        """Say why what is meant for a channel would go to the DM today, if Slack tells in time."""
        with suppress(SlackError, TimeoutError):
            async with asyncio.timeout(self.timers.dialog_answer):
                return await self.access.reason_for_privacy(channel, self.access.terms(agent))
        return None

    def _choices(self) -> dict[str, Days]:
        return {_value(days): days for days in ((HOURLY, *_ALL_DAYS) if self.offers_hourly else _ALL_DAYS)}

    async def _zone_of(self, user: str) -> str:
        return known_zone((await self.directory.person(user)).tz)

    async def _where(self, channel_id: str, private: bool) -> Block:
        if is_dm(channel_id):
            return context(plain("Answers come to your direct messages."))
        channel = await self.directory.channel(channel_id)
        has_name = channel.name and not channel.is_mpim
        places = {
            "channel": f"#{channel.name}" if has_name else "The conversation it was asked in",
            "dm": "My direct messages",
        }
        to = forms.choice(places, "dm" if private else "channel", "radio_buttons")
        hint = "If someone in the channel may not see an answer, it goes to your direct messages."
        return forms.field("to", "Send to", to, hint=hint)


def is_private(values: Mapping[str, Any], channel: str) -> bool:
    """Tell whether a submitted dialog sends its answers to the owner's DM."""
    return is_dm(channel) or values.get("to") != "channel"


def _value(days: Days) -> str:
    return f"{days.every}:{days.on}"
