"""Everything that the bot posts, edits or uploads goes through here.

Each method may be called again after a crash at any point, and waits out outages until it is cancelled.
It raises PlaceGone if the place takes no more messages, and another SlackError only if no form will do.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import structlog

from bot.model import Chart, File, Frame, Place, Remark, Report, is_dm
from bot.outbox.block_fallback import Fallback, RefusedBlocks
from bot.outbox.files import Check, Comment, Uploads
from bot.outbox.messages import Draw, Messages, send_with_fallback
from bot.outbox.post_once import Compose, Posted, Poster
from bot.outbox.progress import ProgressMessages
from bot.outbox.reports import Reports
from bot.outbox.status import Status, Statuses
from bot.render.blocks import Message, takes_images, without
from bot.render.charts import Sources
from bot.slack.client import NO_UNFURLS, Json, Slack, content
from bot.slack.directory import Directory
from bot.slack.errors import BadBlocks, PlaceGone, SlackError
from bot.store import posts
from bot.store.database import Database
from bot.timers import Timers

__all__ = ["Outbox", "Posted"]

log = structlog.get_logger()


class Outbox:
    def __init__(self, slack: Slack, directory: Directory, database: Database, timers: Timers) -> None:
        self._slack = slack
        self._directory = directory
        self._database = database
        self._timers = timers
        self._replicas = 1
        self._edit_limiter = slack.limiter("chat.update")
        self._refused_blocks = RefusedBlocks(timers)
        self._uploads = Uploads(slack, database, timers)
        self.statuses = Statuses(slack, timers)
        self._poster = poster = Poster(slack, timers)
        self._messages = Messages(poster, database)
        self._reports = Reports(poster, self._uploads, self._refused_blocks, database)
        self.progress = ProgressMessages(self._messages, poster, self._refused_blocks, database, timers)

    def start(self) -> None:
        """Start to space out edits. Slack's limit is for the whole workspace, so replicas share it."""
        self.replicas = self._replicas

    async def close(self) -> None:
        await self.progress.close()
        await self.statuses.close()

    @property
    def replicas(self) -> int:
        return self._replicas

    @replicas.setter
    def replicas(self, count: int) -> None:
        self._replicas = max(count, 1)
        self._edit_limiter.spacing = self._timers.edit_spacing * self._replicas
        for budget in self._slack.budgets.values():
            budget.share_among(self._replicas)

    async def post(self, run_id: int, name: str, place: Place, message: Message) -> Posted:
        """Post a message, once for each name in a run."""
        return await self.post_drawn(run_id, name, place, partial(without, message))

    async def post_drawn(
        self, run_id: int, name: str, place: Place, draw: Draw, *, before_post: Check | None = None
    ) -> Posted:
        """Like `post`, for a message that is drawn anew without each type of block that Slack refuses."""
        with _keeping_check_errors(before_post) as check:
            posted = await self._messages.post(
                run_id, name, place, draw, Fallback(self._refused_blocks), check=check
            )
        assert posted, "Only progress is ever closed."
        return posted

    async def has_begun_post(self, run_id: int, name: str) -> bool:
        return await self._database.read(posts.find_post, run_id, name) is not None

    async def say(self, place: Place, message: Message) -> Posted:
        """Post a message that belongs to no run. Nothing is stored, and a long outage raises Unreachable."""
        send = partial(self._poster.post, posts.Intent.new(place))
        async with self._slack.within():
            return Posted(
                place.channel,
                await send_with_fallback(Fallback(self._refused_blocks), partial(without, message), send),
            )

    async def edit(self, run_id: int, name: str, message: Message) -> bool:
        """Edit an earlier post, ahead of all progress. Return False if it is gone, or closed to edits."""
        return await self.edit_drawn(run_id, name, partial(without, message))

    async def edit_drawn(
        self, run_id: int, name: str, draw: Draw, *, before_edit: Check | None = None
    ) -> bool:
        """Like `edit`, for a message that is drawn anew for each attempt."""
        async with self._messages.lock(run_id, name):
            post = await self._database.read(posts.find_post, run_id, name)
            if not (posted := await self._messages.locate(post)):
                return False
            with _keeping_check_errors(before_edit) as check:
                return await self._messages.edit(posted, draw, Fallback(self._refused_blocks), check)

    async def host_image(self, image: File) -> str | None:
        """Give the id under which an image can go in a report, or None if Slack refuses the upload.

        A SlackError means that it cannot go in a block, but might still be shared as a file.
        """
        if not takes_images(self._refused_blocks.types):
            raise BadBlocks("image_block_refused")
        return await self._uploads.host_image(image)

    async def post_report(
        self,
        run_id: int,
        place: Place,
        report: Report,
        frame: Frame,
        *,
        charts: Sources | None = None,
        before_part: Check | None = None,
    ) -> Posted:
        """Post a whole report, once in each place, and return its first message."""
        with _keeping_check_errors(before_part) as check:
            return await self._reports.post(run_id, place, report, frame, charts or {}, check)

    async def has_begun_report(self, run_id: int, place: Place) -> bool:
        layout = await self._database.read(posts.latest_layout, run_id)
        return layout is not None and layout.intent.place == place

    async def late_charts(self, run_id: int) -> list[Chart]:
        """List the charts that a report says will follow it, where it was last posted."""
        return await self._reports.late_charts(run_id)

    async def report_frame(self, run_id: int) -> Frame | None:
        """Give the frame that a report was last posted with."""
        return await self._reports.frame(run_id)

    async def mark_edited(self, run_id: int, *, before_edit: Check | None = None) -> bool:
        """Try for a while to make a report say that its question was edited. Tell whether it does."""
        with suppress(SlackError), _keeping_check_errors(before_edit) as check:
            async with self._slack.within():
                return await self._reports.mark_edited(run_id, check)
        return False

    async def stamp(self, run_id: int, stamps: Sequence[Remark], *, before_edit: Check | None = None) -> bool:
        """Try for a while to edit stamps into a report, in place of earlier ones. Tell whether they show."""
        with suppress(SlackError), _keeping_check_errors(before_edit) as check:
            async with self._slack.within():
                return await self._reports.stamp(run_id, stamps, check)
        return False

    async def attach(
        self,
        run_id: int,
        name: str,
        place: Place,
        files: Sequence[File],
        *,
        comment: Comment | None = None,
        before_share: Check | None = None,
    ) -> bool:
        """Share files in one message, once in each place.

        Return False if Slack refused any of them, unless the others came with a comment that says so.
        """
        with _keeping_check_errors(before_share) as check:
            return await self._uploads.attach(run_id, name, place, files, check, comment)

    async def status(self, place: Place, status: Status, *, title: str = "", user: str = "") -> None:
        """Set a thread's agent status, where the workspace has one."""
        await self.statuses.set(place, status, title, user)

    async def whisper(self, place: Place, user: str, message: Message, *, has_replies: bool = False) -> None:
        """Tell one person something, where they will see it. Gives up quietly after a while."""
        # In a thread with no replies, an ephemeral message is invisible.
        here = {"channel": place.channel, "user": user, "thread_ts": place.thread_ts if has_replies else None}
        try:
            async with self._slack.within():
                try:
                    if is_dm(place.channel):  # An ephemeral message would be gone on reload.
                        await self.say(
                            Place(place.channel, place.thread_ts if has_replies else None), message
                        )
                    else:
                        await self._post_ephemeral(here, message)
                except PlaceGone:
                    await self.say(Place(await self._directory.dm(user)), message)
        except SlackError as error:
            log.warning("notice_not_sent", error=error.code)

    async def _post_ephemeral(self, where: Json, message: Message) -> None:
        async def send(compose: Compose) -> None:
            arguments = content(await compose()) | NO_UNFURLS | where
            await self._slack.retry(lambda: self._slack.call("chat.postEphemeral", **arguments))

        await send_with_fallback(Fallback(self._refused_blocks), partial(without, message), send)


class _CheckFailed(Exception):
    def __init__(self, reason: SlackError) -> None:
        self.reason = reason


@contextmanager
def _keeping_check_errors(check: Check | None) -> Iterator[Check]:
    """Pass a SlackError from the caller's check back to the caller, so it is not taken for a refused post."""

    async def wrapped() -> None:
        try:
            if check:
                await check()
        except SlackError as error:
            raise _CheckFailed(error) from error

    try:
        yield wrapped
    except _CheckFailed as withheld:
        raise withheld.reason from None
