"""Finding lessons in the stored runs, so that retention and `geniebot forget` cover them."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import sqlalchemy as sa

from bot.features.routing.lessons import MAX_CHARS, Lesson
from bot.inbox.feature import Feature
from bot.model import Report, Run, is_dm
from bot.runs import find
from bot.runs.kinds import QUESTION
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.slack.text import decode
from bot.store.database import Database
from bot.store.runs import c

SENT_ON = ":agent:"  # In the source of a run that sends an earlier run's question to an agent.
MAX_RUNS, MAX_SEARCHED = 2_000, 20_000
MAX_CHANNELS = 50  # How many channels are looked up. Lessons from the rest count as private.
BATCH = 20  # How many reports are read into memory at once.

_IS_SENT_ON = c.source.contains(SENT_ON)
_NAMES_AGENT = sa.cast(c.request, sa.Text).contains('"agent":"')
_CHOSEN = (
    sa.select(c.id, c.source, c.agent, c.user, c.origin, c.private, c.report_ts)
    .where(c.kind == QUESTION, c.user != "", _IS_SENT_ON | ((c.source == c.root) & _NAMES_AGENT))
    .where(c.id > sa.select(sa.func.max(c.id) - MAX_SEARCHED).correlate(None).scalar_subquery())
    .order_by(c.id.desc())
    .limit(MAX_RUNS)
)


@dataclass(frozen=True)
class History:
    database: Database
    directory: Directory
    features: Sequence[Feature]
    _texts: dict[int, str] = field(default_factory=dict)  # By run, so that each report is read once.

    async def lessons(self) -> dict[str, list[Lesson]]:
        """Give each agent's, from the latest questions whose agent a person chose."""
        rows = await self.database.read(self._standing_choices)
        ids = {row.id for row in rows}
        for gone in self._texts.keys() - ids:
            del self._texts[gone]
        new = sorted(ids - self._texts.keys())
        for at in range(0, len(new), BATCH):
            self._texts.update(await self.database.read(_texts_of, new[at : at + BATCH]))
        public = await self._public([row.origin for row in rows if not (row.private or is_dm(row.origin))])
        found = defaultdict(list)
        for row in rows:
            if text := self._texts.get(row.id):
                found[row.agent].append(Lesson(row.user, text, row.origin in public and not row.private))
        return found

    def _standing_choices(
        self, connection: sa.Connection
    ) -> list[sa.Row[int, str, str, str, str, bool, str]]:
        """Leave out a question that was then sent on to another agent, or whose report was disputed."""
        rows = connection.execute(_CHOSEN).all()
        sent_on = {row.source.partition(SENT_ON)[0] for row in rows if SENT_ON in row.source}
        rows = [row for row in rows if row.report_ts and str(row.id) not in sent_on]
        ids = [row.id for row in rows]
        disputed = {id for each in self.features if each.disputed for id in each.disputed(connection, ids)}
        return [row for row in rows if row.id not in disputed]

    async def _public(self, channels: list[str]) -> set[str]:
        public = set()
        for id in list(dict.fromkeys(channels))[:MAX_CHANNELS]:
            with suppress(SlackError):
                channel = await self.directory.channel(id)
                public |= set() if channel.is_private or channel.is_mpim else {id}
        return public


def _texts_of(connection: sa.Connection, ids: list[int]) -> dict[int, str]:
    runs = find.where(connection, c.id.in_(ids))
    # The two differ if the asker named `auto`, and so chose nothing.
    return {run.id: _text_of(run) if run.request.agent == run.agent else "" for run in runs}


def _text_of(run: Run) -> str:
    """Give a question with its queries' titles and columns, or nothing if no query succeeded."""
    queries = (
        [each for each in run.outcome.queries if each.succeeded] if isinstance(run.outcome, Report) else []
    )
    columns = [column.name for query in queries if query.preview for column in query.preview.columns]
    parts = [decode(run.request.text)[: MAX_CHARS // 2], *(query.title for query in queries), *columns]
    return "\n".join(parts)[:MAX_CHARS] if queries else ""
