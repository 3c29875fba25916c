"""An attempt is stored before a resumed run does anything, and many runs share a commit."""

import asyncio
from types import SimpleNamespace

from bot.runs.trials import Trials
from bot.tasks import Tasks
from bot.timers import Timers


class RecordingDatabase:
    def __init__(self) -> None:
        self.commits = []

    async def write(self, _change, counts):
        await asyncio.sleep(0)
        self.commits.append(dict(counts))


async def test_runs_that_resume_together_are_counted_in_one_commit_before_any_starts():
    database = RecordingDatabase()
    trials = Trials(database, Tasks(), Timers())

    async def resume(number: int) -> None:
        async with trials.of(SimpleNamespace(id=number, workflow="answer-a", attempts=0)):
            assert database.commits[-1][number, "answer-a"] == 1

    await asyncio.gather(*map(resume, range(100)))
    await resume(100)
    assert [len(commit) for commit in database.commits] == [100, 1]
