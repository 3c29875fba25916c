"""Ranking the live agents for a run, off the event loop."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from bot.access.rules import Access
from bot.agents.catalog import Agents
from bot.features.routing.descriptions import Descriptions
from bot.features.routing.history import History
from bot.features.routing.lessons import learn
from bot.features.routing.ranking import About, Ranking, language_of, rank
from bot.model import Run, is_dm
from bot.runs import find
from bot.slack.text import decode
from bot.store.database import Database
from bot.tasks import Tasks
from bot.timers import Timers

RECENT_REPORTS = 10

T = TypeVar("T")


@dataclass
class Ranker:
    database: Database
    access: Access
    agents: Agents
    descriptions: Descriptions
    history: History
    tasks: Tasks
    timers: Timers
    # One thread, since tantivy's analyzers are not to be shared between several.
    _thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1, "ranking"))
    _learned: dict[str, dict[str, int]] = field(default_factory=dict)
    _is_learning: bool = False

    def keep_learning(self) -> None:
        """Begin to learn from people's choices. A bot where nobody uses `auto` never does."""
        if not self._is_learning:
            self._is_learning = True
            self.tasks.repeat(self._relearn, self.timers.relearn)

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

    async def _relearn(self) -> None:
        """Work in small pieces, so that a question hardly waits for the thread. It also readies the index."""
        lessons, learned = await self.history.lessons(), {}
        language = await self._in_thread(partial(language_of, self._about().values()))
        for name, own in lessons.items():
            learned[name] = await self._in_thread(partial(learn, own, language))
        self._learned = learned

    async def _rank(self, text: str, names: Iterable[str]) -> Ranking:
        about = self._about()
        among = [about[name] for name in names if name in about]
        return await self._in_thread(
            partial(rank, text, among, out_of=[*about.values()], learned=self._learned)
        )

    def _about(self) -> dict[str, About]:
        return {
            name: About(name, self.descriptions.of(config), config.sample_questions)
            for name, config in self.agents.items()
        }

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)
