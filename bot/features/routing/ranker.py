"""Ranking the live agents for a run, off the event loop."""

import asyncio
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from bot.access.rules import Access
from bot.agents.catalog import Agents
from bot.features.routing.descriptions import Descriptions
from bot.features.routing.ranking import About, Ranking, rank
from bot.model import Run, is_dm
from bot.runs import find
from bot.slack.text import decode
from bot.store.database import Database

RECENT_REPORTS = 10


@dataclass(frozen=True)
class Ranker:
    database: Database
    access: Access
    agents: Agents
    descriptions: Descriptions
    # One thread, since tantivy's analyzers are not to be shared between several.
    _thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1, "ranking"))

    async def prepare(self, *, with_descriptions: bool) -> None:
        """Do at the start what the first question would otherwise wait for, or go without."""
        await self._rank("", self.agents)
        if with_descriptions:
            await self.descriptions.refresh("", self.agents)

    async def rank(self, run: Run, names: Iterable[str]) -> Ranking:
        """Rank by the question. If that settles nothing, add the message that it is about."""
        question, names = decode(run.edited_text or run.request.text), list(names)
        ranking = await self._rank(question, names)
        if ranking.clear_choice or not run.request.about:
            return ranking
        return await self._rank(f"{question}\n{decode(run.request.about)}", names)

    async def rank_for_buttons(self, run: Run) -> Ranking:
        """Rank the agents that a run's asker may use. Among equals, those that they used last come first."""
        names = await self.access.agents_for(run.user, run.origin)
        reports = await self.database.read(find.reports_of, run.user, since=0, limit=RECENT_REPORTS)
        # The order may be seen by a channel, which must not learn what they asked elsewhere.
        is_private = run.private or is_dm(run.request.channel)
        recent = [
            each.agent for each in reports if is_private or (each.origin == run.origin and not each.private)
        ]
        return await self.rank(run, dict.fromkeys(name for name in (*recent, *names) if name in names))

    async def _rank(self, text: str, names: Iterable[str]) -> Ranking:
        about = {
            name: About(name, self.descriptions.of(config), config.sample_questions)
            for name, config in self.agents.items()
        }
        work = partial(rank, text, [about[name] for name in names if name in about], out_of=[*about.values()])
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)
