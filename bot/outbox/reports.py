"""A report's parts: posted in order and once each.

The layout is stored before the first post and whenever it changes, and each ts after its post.
So after a crash only one part is in doubt: the first without a ts.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from bot import metrics
from bot.locks import Locks
from bot.model import Chart, Frame, Place, Prose, Report, Table
from bot.outbox.block_fallback import Descent, Ladder, is_about_payload
from bot.outbox.draft import Draft
from bot.outbox.files import Check, Files
from bot.outbox.post_once import Compose, Courier, Posted
from bot.render import report as render
from bot.render.blocks import Message
from bot.render.charts import Sources
from bot.render.document import Picture
from bot.slack.errors import SlackError, TooLarge
from bot.store import posts
from bot.store.database import Database
from bot.store.posts import Intent, Layout

T = TypeVar("T")

NO_MESSAGE = "-"  # Stands for the ts of a part that only a file could carry.
QUICK_SIZE = 12_000  # Characters. A usual report is less, and is spared the wait for a thread.


class _Overtaken(Exception):
    """Another replica changed the stored layout, so the work starts again from there."""


@dataclass(slots=True)
class _Job:
    run_id: int
    intent: Intent
    draft: Draft
    stored: str
    posted: list[str]
    check: Check
    in_doubt: bool


class Reports:
    def __init__(self, courier: Courier, files: Files, ladder: Ladder, database: Database) -> None:
        self._courier = courier
        self._files = files
        self._ladder = ladder
        self._database = database
        self._lock = Locks()

    async def post(
        self, run_id: int, place: Place, report: Report, frame: Frame, charts: Sources, check: Check
    ) -> Posted:
        async with self._lock(run_id):
            while True:
                try:
                    job = await self._post(run_id, place, report, frame, charts, check)
                except _Overtaken:
                    continue
                ts = next((ts for ts in job.posted if ts != NO_MESSAGE), place.thread_ts or "")
                return Posted(place.channel, ts)

    async def late_charts(self, run_id: int) -> list[Chart]:
        layout = await self._database.read(posts.latest_layout, run_id)
        return (await _load(layout)).late_charts(len(layout.posted)) if layout else []

    async def mark_edited(self, run_id: int, check: Check) -> bool:
        """Edit into a report's ending that its question was edited, and tell whether it now says so."""
        async with self._lock(run_id):
            if not (layout := await self._database.read(posts.latest_layout, run_id)):
                return False
            job = await _resume(run_id, layout, check)
            if job.draft.frame.question_edited:
                return True
            index, part = next((index, part) for index, part in enumerate(job.draft.parts) if part.ending)
            # An edit would hide an image. A Chart may be an image too, in a layout from an earlier release.
            if any(isinstance(item, Picture | Chart) for item in part.items):
                return False
            job.draft.frame = replace(job.draft.frame, question_edited=True)
            descent = self._ladder.descent()
            posted = Posted(job.intent.place.channel, job.posted[index])
            await self._courier.edit(posted, _composer(job, index, descent, descent.refused))
            with suppress(_Overtaken):
                await self._save(job)
            return True

    async def _post(
        self, run_id: int, place: Place, report: Report, frame: Frame, charts: Sources, check: Check
    ) -> _Job:
        size, refused, intent = _size(report), self._ladder.refused, Intent.new(place)
        draft = await _compute(size, lambda: Draft.of(report, frame, charts, refused))
        layout = await self._database.write(
            posts.begin_layout, run_id, intent, await _compute(size, draft.dump)
        )
        if layout.intent == intent:
            job = _Job(run_id, intent, draft, layout.content, [], check, in_doubt=False)
        else:
            job = await _resume(run_id, layout, check)
        await self._post_rest(job)
        whole = None if job.draft.spilled else await _compute(size, lambda: render.overflow(report))
        if whole and not await self._files.attach(run_id, "report", place, [whole], check):
            await asyncio.to_thread(job.draft.spill, report)
            await self._save(job)
            await self._post_rest(job)
        return job

    async def _post_rest(self, job: _Job) -> None:
        while (index := len(job.posted)) < len(job.draft.parts):
            intent = replace(job.intent, token=f"{job.intent.token}-{index}")
            found = await self._courier.find(intent) if job.in_doubt else None
            job.in_doubt = False
            job.posted.append(found or await self._post_part(job, index, intent))
            await self._database.write(posts.advance_layout, job.run_id, intent.place, job.posted)
        job.in_doubt = False

    async def _post_part(self, job: _Job, index: int, intent: Intent) -> str:
        """Go down the ladder: smaller, plainer, text alone, a file."""
        draft, descent = job.draft, self._ladder.descent()
        while True:
            refused = descent.refused
            fitted = render.fit(draft.parts[index], draft.frame, refused=refused)
            if fitted != (draft.parts[index],):
                await self._replace(job, index, fitted)
            try:
                ts = await self._courier.deliver(intent, _composer(job, index, descent, refused))
            except SlackError as error:
                if isinstance(error, TooLarge) and (halves := render.split(draft.parts[index])):
                    await self._replace(job, index, halves)
                elif not descent.step_down(error) and not await self._file_part(job, index, error):
                    return NO_MESSAGE
            else:
                descent.accepted()
                return ts

    async def _replace(self, job: _Job, index: int, pieces: tuple[render.Part, ...]) -> None:
        if len(pieces) > 1:
            metrics.FALLBACKS.labels("split").inc()
        job.draft.parts[index : index + 1] = pieces
        await self._save(job)

    async def _file_part(self, job: _Job, index: int, error: SlackError) -> bool:
        """Send a refused part as a file, and tell whether there is now a note to post in its place."""
        if not is_about_payload(error):
            raise error
        if index in job.draft.filed:
            return False
        file = render.as_file([job.draft.parts[index]])
        if not await self._files.attach(job.run_id, f"part-{index}", job.intent.place, [file], job.check):
            raise error
        metrics.FALLBACKS.labels("file").inc()
        job.draft.point_to_file(index)
        await self._save(job)
        return True

    async def _save(self, job: _Job) -> None:
        content = await _compute(len(job.stored) // 4, job.draft.dump)
        if not await self._database.write(
            posts.change_layout, job.run_id, job.intent.place, job.stored, content
        ):
            raise _Overtaken
        job.stored = content


def _composer(job: _Job, index: int, descent: Descent, refused: frozenset[str]) -> Compose:
    draft = job.draft

    async def compose() -> Message:
        await job.check()
        return descent.offer(render.draw(draft.parts[index], draft.frame, refused=refused))

    return compose


async def _resume(run_id: int, layout: Layout, check: Check) -> _Job:
    draft = await _load(layout)
    return _Job(run_id, layout.intent, draft, layout.content, layout.posted, check, in_doubt=True)


async def _load(layout: Layout) -> Draft:
    return await _compute(len(layout.content) // 4, lambda: Draft.load(layout.content))


async def _compute(size: int, work: Callable[[], T]) -> T:
    return work() if size < QUICK_SIZE else await asyncio.to_thread(work)


def _size(report: Report) -> int:
    prose = sum(len(part.markdown) for part in report.parts if isinstance(part, Prose))
    cells = sum(len(part.rows) * len(part.columns) for part in report.parts if isinstance(part, Table))
    return prose + 10 * cells
