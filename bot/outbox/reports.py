"""A report's parts: posted in order and once each, then edited as its charts arrive.

The layout is stored before the first post and whenever it changes, and each ts after its post.
So after a crash only one part is in doubt: the first without a ts.
"""

import asyncio
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

import structlog

from bot import metrics
from bot.model import Chart, File, Frame, Place, Prose, Report, Table
from bot.outbox.courier import Compose, Courier, Posted
from bot.outbox.draft import Draft
from bot.outbox.files import Check, Files
from bot.outbox.ladder import Descent, Ladder, is_about_payload
from bot.outbox.locks import Locks
from bot.render import report as render
from bot.render.blocks import Message, takes_no_blocks
from bot.slack.errors import MessageGone, SlackError, TooLarge
from bot.store import posts
from bot.store.database import Database
from bot.store.posts import Intent, Layout
from bot.timers import Timers

T = TypeVar("T")
Pictures = Mapping[str, bytes | Table | None]

NO_MESSAGE = "-"  # Stands for the ts of a part that only a file could carry.
QUICK_SIZE = 12_000  # Characters. A usual report is less, and is spared the wait for a thread.
IMAGE_RETRIES = 3

log = structlog.get_logger()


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
    edited: list[int] = field(default_factory=list)


class Reports:
    def __init__(
        self, courier: Courier, files: Files, ladder: Ladder, database: Database, timers: Timers
    ) -> None:
        self._courier = courier
        self._files = files
        self._ladder = ladder
        self._database = database
        self._timers = timers
        self._lock = Locks()

    async def post(self, run_id: int, place: Place, report: Report, frame: Frame, check: Check) -> Posted:
        async with self._lock(run_id):
            while True:
                try:
                    job = await self._post(run_id, place, report, frame, check)
                except _Overtaken:
                    continue
                ts = next((ts for ts in job.posted if ts != NO_MESSAGE), place.thread_ts or "")
                return Posted(place.channel, ts)

    async def amend(
        self, run_id: int, frame: Frame, pictures: Pictures, tables: Mapping[str, Table], check: Check
    ) -> None:
        redo: list[int] = []
        async with self._lock(run_id):
            while layout := await self._database.read(posts.latest_layout, run_id):
                job = await _resume(run_id, layout, check)
                job.draft.mark_stale(redo)
                try:
                    await self._amend(job, frame, pictures, tables)
                    return
                except _Overtaken:
                    redo += job.edited  # Our edits may have landed on top of the other replica's.

    async def _post(self, run_id: int, place: Place, report: Report, frame: Frame, check: Check) -> _Job:
        size, refused, intent = _size(report), self._ladder.refused, Intent.new(place)
        draft = await _compute(size, lambda: Draft.of(report, frame, refused))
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
            if len(fitted := render.fit(draft.parts[index], draft.frame, refused=refused)) > 1:
                await self._split(job, index, fitted)
            try:
                ts = await self._courier.deliver(intent, _composer(job, index, descent, refused))
            except SlackError as error:
                if isinstance(error, TooLarge) and (halves := render.split(draft.parts[index])):
                    await self._split(job, index, halves)
                elif not descent.step_down(error) and not await self._file_part(job, index, error):
                    return NO_MESSAGE
            else:
                descent.accepted()
                return ts

    async def _split(self, job: _Job, index: int, pieces: tuple[render.Part, ...]) -> None:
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

    async def _amend(self, job: _Job, frame: Frame, pictures: Pictures, tables: Mapping[str, Table]) -> None:
        draft, count = job.draft, len(job.draft.parts)
        items = (item for part in draft.parts for item in part.items)
        due = {
            item.id: item
            for item in items
            if isinstance(item, Chart) and item.id in pictures and item.id not in draft.charts
        }
        hosted = await asyncio.gather(*(self._host(chart, pictures[id]) for id, chart in due.items()))
        for id, shown in zip(due, hosted, strict=True):
            draft.set_chart(id, shown or tables.get(id))
        reframed = draft.reframe(frame)
        draft.mark_stale(
            index
            for index, part in enumerate(draft.parts[: len(job.posted)])
            if (reframed and part.ending) or due.keys() & part.chart_ids
        )
        await self._save(job)
        while draft.stale:
            await self._redraw(job, draft.stale[0], tables)
            del draft.stale[0]
            await self._save(job)
        # A new frame alone can come from any replica, while another is still posting the parts.
        if pictures or len(draft.parts) > count:
            job.in_doubt = len(job.posted) < count
            await self._post_rest(job)

    async def _host(self, chart: Chart, picture: bytes | Table | None) -> str | Table | None:
        if not isinstance(picture, bytes):
            return picture
        refused = self._ladder.refused
        if "image" in refused or takes_no_blocks(refused):
            return None
        file_id = await self._files.host_image(File("chart.png", chart.title or "Chart", picture))
        if file_id:  # Used at once it would be refused, and edits are scarce.
            await asyncio.sleep(self._timers.image_retry)
        return file_id

    async def _redraw(self, job: _Job, index: int, tables: Mapping[str, Table]) -> None:
        draft, descent, part = job.draft, self._ladder.descent(), job.draft.parts[index]
        if job.posted[index] == NO_MESSAGE:
            return
        posted = Posted(job.intent.place.channel, job.posted[index])
        job.edited.append(index)
        for attempt in itertools.count():
            refused = descent.refused
            if "image" in refused or takes_no_blocks(refused):
                for id in part.chart_ids:
                    if isinstance(draft.charts.get(id), str) and id in tables:
                        draft.set_chart(id, tables[id])
            try:
                await self._courier.edit(posted, _composer(job, index, descent, refused))
                descent.accepted()
                break
            except MessageGone:
                return
            except SlackError as error:
                if not is_about_payload(error):
                    raise
                if attempt < IMAGE_RETRIES and "invalid slack file" in " ".join(error.details):
                    await asyncio.sleep(self._timers.image_retry * 2**attempt)
                elif not (
                    draft.move_tables_out(index) if isinstance(error, TooLarge) else descent.step_down(error)
                ):
                    log.warning("report_edit_refused", run=job.run_id, error=error.code)  # Its words stand.
                    draft.move_tables_out(index)
                    return
        for id, table in render.displaced(part, refused=refused, charts=draft.charts).items():
            draft.add_table(id, table)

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
        return descent.offer(
            render.draw(draft.parts[index], draft.frame, refused=refused, charts=draft.charts)
        )

    return compose


async def _resume(run_id: int, layout: Layout, check: Check) -> _Job:
    draft = await _compute(len(layout.content) // 4, lambda: Draft.load(layout.content))
    return _Job(run_id, layout.intent, draft, layout.content, layout.posted, check, in_doubt=True)


async def _compute(size: int, work: Callable[[], T]) -> T:
    return work() if size < QUICK_SIZE else await asyncio.to_thread(work)


def _size(report: Report) -> int:
    prose = sum(len(part.markdown) for part in report.parts if isinstance(part, Prose))
    cells = sum(len(part.rows) * len(part.columns) for part in report.parts if isinstance(part, Table))
    return prose + 10 * cells
