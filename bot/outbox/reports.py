"""A report's parts: posted in order and once each.

The layout is stored before the first post and whenever it changes, and each ts after its post.
So after a crash only one part is in doubt: the first without a ts.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot import metrics
from bot.locks import Locks
from bot.model import Chart, File, Frame, Place, Remark, Report
from bot.outbox.block_fallback import Fallback, RefusedBlocks, is_about_payload
from bot.outbox.draft import Draft, frame_of
from bot.outbox.files import Check, Uploads
from bot.outbox.post_once import Compose, Posted, Poster
from bot.render import report as render
from bot.render.blocks import Message
from bot.render.charts import Sources
from bot.render.document import Picture
from bot.render.remarks import lines_of
from bot.slack.errors import SlackError, TooLarge
from bot.store import posts
from bot.store.database import Database
from bot.store.posts import Intent, ReportLayout

NO_MESSAGE = "-"  # Stands for the ts of a part that only a file could carry.


class _LayoutChanged(Exception):
    """Another replica changed the stored layout, so posting starts again from that layout."""


@dataclass(slots=True)
class _Posting:
    """A report that is being posted in one place."""

    run_id: int
    intent: Intent
    draft: Draft
    stored: str  # The draft as the database has it.
    posted: list[str]  # The ts of each part so far.
    check: Check
    in_doubt: bool  # The next part may be in Slack already, since an earlier attempt was interrupted.


class Reports:
    def __init__(
        self, poster: Poster, uploads: Uploads, refused_blocks: RefusedBlocks, database: Database
    ) -> None:
        self._poster = poster
        self._uploads = uploads
        self._refused_blocks = refused_blocks
        self._database = database
        self._lock = Locks()

    async def post(
        self, run_id: int, place: Place, report: Report, frame: Frame, charts: Sources, check: Check
    ) -> Posted:
        async with self._lock(run_id):
            while True:
                try:
                    posting = await self._post(run_id, place, report, frame, charts, check)
                except _LayoutChanged:
                    continue
                ts = next((ts for ts in posting.posted if ts != NO_MESSAGE), place.thread_ts or "")
                return Posted(place.channel, ts)

    async def late_charts(self, run_id: int) -> list[Chart]:
        layout = await self._database.read(posts.latest_layout, run_id)
        return (await _load(layout)).late_charts(len(layout.posted)) if layout else []

    async def frame(self, run_id: int) -> Frame | None:
        def read(connection: Connection) -> Frame | None:
            layout = posts.latest_layout(connection, run_id)
            return frame_of(layout.content) if layout else None

        return await self._database.read(read)

    async def mark_edited(self, run_id: int, check: Check) -> bool:
        """Edit a report's last message to say that its question was edited. Tell whether it now says so."""
        async with self._lock(run_id):
            if not (layout := await self._database.read(posts.latest_layout, run_id)):
                return False
            posting = await _resume(run_id, layout, check)
            if posting.draft.frame.question_edited:
                return True
            if (index := _editable_ending(posting.draft)) is None or posting.draft.is_stamped:
                return False
            part = posting.draft.parts[index]
            frame = posting.draft.frame = replace(posting.draft.frame, question_edited=True)
            if index == 0 and frame.question and not frame.shared_by:  # Its earlier wording stands first.
                posting.draft.parts[0] = replace(part, items=part.items[1:])
            await self._edit(posting, index)
            with suppress(_LayoutChanged):
                await self._save(posting)
            return True

    async def stamp(self, run_id: int, stamps: Sequence[Remark], check: Check) -> bool:
        """Edit a report to show these above its footer, in place of earlier ones. Tell whether it does."""
        async with self._lock(run_id):
            if not (layout := await self._database.read(posts.latest_layout, run_id)):
                return False
            posting = await _resume(run_id, layout, check)
            if (index := _editable_ending(posting.draft)) is None:
                return False
            posting.draft.is_stamped = True
            with suppress(_LayoutChanged):
                await self._save(posting)
            part, lines = posting.draft.parts[index], (line for each in stamps for line in lines_of(each))
            first = [line for each in posting.draft.frame.remarks if each.is_stamp for line in lines_of(each)]
            kept = (item for item in part.items if item not in first)
            posting.draft.parts[index] = replace(part, items=(*kept, *lines))
            await self._edit(posting, index)
            return True

    async def _edit(self, posting: _Posting, index: int) -> None:
        fallback = Fallback(self._refused_blocks)
        posted = Posted(posting.intent.place.channel, posting.posted[index])
        await self._poster.edit(posted, _composer(posting, index, fallback, fallback.refused))

    async def _post(
        self, run_id: int, place: Place, report: Report, frame: Frame, charts: Sources, check: Check
    ) -> _Posting:
        refused, intent = self._refused_blocks.types, Intent.new(place)

        def lay_out() -> tuple[Draft, str, File | None]:
            draft = Draft.of(report, frame, charts, refused)
            return draft, draft.dump(), render.overflow(report)

        draft, content, whole = await asyncio.to_thread(lay_out)
        layout = await self._database.write(posts.begin_layout, run_id, intent, content)
        if layout.intent == intent:
            posting = _Posting(run_id, intent, draft, layout.content, [], check, in_doubt=False)
        else:
            posting = await _resume(run_id, layout, check)
        await self._post_rest(posting)
        if (
            whole
            and not posting.draft.spilled
            and not await self._uploads.attach(run_id, "report", place, [whole], check)
        ):
            await asyncio.to_thread(posting.draft.append_whole_report, report)
            await self._save(posting)
            await self._post_rest(posting)
        return posting

    async def _post_rest(self, posting: _Posting) -> None:
        while (index := len(posting.posted)) < len(posting.draft.parts):
            intent = replace(posting.intent, token=f"{posting.intent.token}-{index}")
            found = await self._poster.find(intent) if posting.in_doubt else None
            posting.in_doubt = False
            posting.posted.append(found or await self._post_part(posting, index, intent))
            await self._database.write(posts.advance_layout, posting.run_id, intent.place, posting.posted)
        posting.in_doubt = False

    async def _post_part(self, posting: _Posting, index: int, intent: Intent) -> str:
        """Post one part. If Slack refuses it, try it smaller, then plainer, then as text, then as a file."""
        draft, fallback = posting.draft, Fallback(self._refused_blocks)
        while True:
            refused = fallback.refused
            fitted = render.fit(draft.parts[index], draft.frame, refused=refused)
            if fitted != (draft.parts[index],):
                await self._replace(posting, index, fitted)
            try:
                ts = await self._poster.post(intent, _composer(posting, index, fallback, refused))
            except SlackError as error:
                if isinstance(error, TooLarge) and (halves := render.split(draft.parts[index])):
                    await self._replace(posting, index, halves)
                elif not fallback.step_down(error) and not await self._send_as_file(posting, index, error):
                    return NO_MESSAGE
            else:
                fallback.accepted()
                return ts

    async def _replace(self, posting: _Posting, index: int, pieces: tuple[render.ReportPart, ...]) -> None:
        if len(pieces) > 1:
            metrics.FALLBACKS.labels("split").inc()
        posting.draft.parts[index : index + 1] = pieces
        await self._save(posting)

    async def _send_as_file(self, posting: _Posting, index: int, error: SlackError) -> bool:
        """Send a refused part as a file, and tell whether there is now a note to post in its place."""
        if not is_about_payload(error):
            raise error
        if index in posting.draft.filed:
            return False
        file = render.as_file([posting.draft.parts[index]])
        if not await self._uploads.attach(
            posting.run_id, f"part-{index}", posting.intent.place, [file], posting.check
        ):
            raise error
        metrics.FALLBACKS.labels("file").inc()
        posting.draft.point_to_file(index)
        await self._save(posting)
        return True

    async def _save(self, posting: _Posting) -> None:
        content = await asyncio.to_thread(posting.draft.dump)
        if not await self._database.write(
            posts.change_layout, posting.run_id, posting.intent.place, posting.stored, content
        ):
            raise _LayoutChanged
        posting.stored = content


def _editable_ending(draft: Draft) -> int | None:
    """Find the part with the footer, unless an edit would hide an image in it."""
    index, part = next((index, part) for index, part in enumerate(draft.parts) if part.ending)
    # A Chart may be an image too, in a layout from an earlier release.
    return None if any(isinstance(item, Picture | Chart) for item in part.items) else index


def _composer(posting: _Posting, index: int, fallback: Fallback, refused: frozenset[str]) -> Compose:
    draft = posting.draft

    async def compose() -> Message:
        await posting.check()
        return fallback.note_sent(render.draw(draft.parts[index], draft.frame, refused=refused))

    return compose


async def _resume(run_id: int, layout: ReportLayout, check: Check) -> _Posting:
    draft = await _load(layout)
    return _Posting(run_id, layout.intent, draft, layout.content, layout.posted, check, in_doubt=True)


async def _load(layout: ReportLayout) -> Draft:
    return await asyncio.to_thread(Draft.load, layout.content)
