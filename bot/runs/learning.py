"""Learning who can read the channels in use, before an answer has to wait for that."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa

from bot.model import is_dm
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.store.database import Database
from bot.store.lifetimes import DAY
from bot.store.runs import c
from bot.timers import Timers
from bot.urgency import Urgency, no_sooner_than

IN_USE_DAYS = 8  # Long enough for a weekly report.
MAX_RUNS = 20_000
MAX_CHANNELS = 100


@dataclass
class Learner:
    database: Database
    directory: Directory
    timers: Timers
    _began_at: float = -math.inf

    async def learn_if_due(self) -> None:
        """Go through the channels after a start or a gap in events, and before what is known expires."""
        interval, now = self.timers.directory_expiry / 3, time.monotonic()
        is_due = self.directory.heard_since() > self._began_at or now > self._began_at + interval
        if not (is_due and self.directory.is_current):
            return
        self._began_at = now
        with no_sooner_than(Urgency.LATER):
            for channel in await self.database.read(_channels_in_use):
                with suppress(SlackError):  # The check before a post will try again, and fail closed.
                    await self.directory.has_outsider(channel, max_age=interval)


def _channels_in_use(connection: sa.Connection) -> list[str]:
    """List the channels that have lately had a report, the latest first."""
    latest = (
        sa.select(c.id, c.origin, c.private, c.report_ts)
        .where(c.created_at > time.time() - IN_USE_DAYS * DAY)
        .order_by(c.created_at.desc())
        .limit(MAX_RUNS)
        .subquery()
    ).c
    query = sa.select(latest.origin).where(~latest.private, latest.report_ts.is_not(None))
    query = query.group_by(latest.origin).order_by(sa.func.max(latest.id).desc()).limit(MAX_CHANNELS)
    return [channel for channel in connection.scalars(query) if not is_dm(channel)]
