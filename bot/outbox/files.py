"""Uploading files, and sharing them once."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

import structlog
from cachetools import TTLCache

from bot import metrics
from bot.locks import Locks
from bot.model import File, Place
from bot.render.blocks import escape, shorten
from bot.slack.client import Json, Slack
from bot.slack.errors import PlaceGone, SlackError, Unreachable
from bot.store import posts
from bot.store.database import Database
from bot.store.posts import Upload
from bot.timers import Timers

Check = Callable[[], Awaitable[None]]  # Awaited before each attempt to send. It may raise to prevent it.
# Writes the text above the files, given how many Slack refused. Slack fetches any address in it, so it must
# hold nobody else's words.
Comment = Callable[[int], str]

MAX_TITLE_CHARS = 250
UPLOAD_TRIES = 6  # Bytes go to a second host, which a firewall may block for good while the API answers.
SHARE_POLLS = 10  # Sharing is asynchronous, and Slack gives no bound.
# Refusals that hold for every file, and whether images are among those refused.
WORKSPACE_REFUSALS = {
    "file_uploads_disabled": True,
    "storage_limit_reached": True,
    "missing_scope": True,
    "file_uploads_except_images_disabled": False,
}

log = structlog.get_logger()


class Uploads:
    def __init__(self, slack: Slack, database: Database, timers: Timers) -> None:
        self._slack = slack
        self._database = database
        self._timers = timers
        self._lock = Locks()
        self._refusals: TTLCache[str, bool] = TTLCache(len(WORKSPACE_REFUSALS), timers.refusal_memory)

    async def attach(
        self,
        run_id: int,
        name: str,
        place: Place,
        files: Sequence[File],
        before_share: Check,
        comment: Comment | None = None,
    ) -> bool:
        """Share files once. A file's id is stored first, so after a crash Slack can say if it was shared."""
        name = f"{name}@{posts.place_name(place)}"

        async def attempt() -> bool:
            upload = await self._database.read(posts.find_upload, run_id, name)
            if upload and upload.shared:
                return upload.complete
            if not (upload and await self._was_shared(upload.file_id)):
                ids = await asyncio.gather(*(self._upload(file) for file in files))
                taken = [_entry(id, file) for id, file in zip(ids, files, strict=True) if id]
                if not taken:
                    return not files
                text = comment(len(files) - len(taken)) if comment else ""
                upload = Upload(taken[0]["id"], complete=all(ids) or bool(text))
                await self._database.write(posts.save_upload, run_id, name, upload)
                if not await self._complete_upload(taken, place, before_share, text):
                    return False
            await self._database.write(posts.save_upload, run_id, name, replace(upload, shared=True))
            return upload.complete

        async with self._lock(run_id, name):
            return await self._slack.retry(attempt)

    async def host_image(self, image: File) -> str | None:
        """Upload an image for use in a block, and give its id once it is usable, or None if it is refused.

        It is shared nowhere, so uploading it twice does no harm.
        """

        async def attempt() -> str | None:
            id = await self._upload(image)
            return id if id and await self._complete_upload([_entry(id, image)], None, None) else None

        if file_id := await self._slack.retry(attempt):
            await wait_until_usable(self._slack, file_id, self._timers)
        return file_id

    async def _upload(self, file: File) -> str | None:
        is_image = file.name.endswith(".png")
        if any(images_too or not is_image for images_too in self._refusals.values()):
            return None
        try:
            for tries in range(1, UPLOAD_TRIES + 1):
                slot = await self._slack.call_with_retries(
                    "files.getUploadURLExternal",
                    filename=file.name,
                    length=len(file.content),
                )
                try:
                    await self._slack.upload(slot["upload_url"], file.content)
                    return str(slot["file_id"])
                except Unreachable:
                    if tries == UPLOAD_TRIES:
                        raise
                await asyncio.sleep(self._timers.slack_retry * tries)
        except SlackError as error:
            self._note_refusal(error)
        return None

    async def _complete_upload(
        self, entries: list[Json], place: Place | None, check: Check | None, text: str = ""
    ) -> bool:
        async def arguments() -> Json:
            if check:
                await check()
            where = {"channel_id": place.channel, "thread_ts": place.thread_ts} if place else {}
            return {"files": entries, **where} | ({"initial_comment": escape(text)} if text else {})

        if place:
            await self._slack.wait_to_share(place.channel)
        try:
            await self._slack.send("files.completeUploadExternal", arguments)
        except SlackError as error:
            if isinstance(error, Unreachable | PlaceGone):
                raise
            self._note_refusal(error)
            return False
        return True

    async def _was_shared(self, file_id: str) -> bool:
        for poll in range(SHARE_POLLS):
            await asyncio.sleep(self._timers.read_back)
            try:
                reply = await self._slack.call_with_retries("files.info", file=file_id)
            except SlackError as error:
                if error.code == "file_deleted":  # Only someone who saw it could have deleted it.
                    return True
                if poll or error.code != "file_not_found":
                    return False
            else:
                if any((reply["file"].get("shares") or {}).values()):
                    return True
        return False

    def _note_refusal(self, error: SlackError) -> None:
        log.warning("upload_refused", error=error.code)
        metrics.FALLBACKS.labels("upload").inc()
        if error.code in WORKSPACE_REFUSALS:
            self._refusals[error.code] = WORKSPACE_REFUSALS[error.code]


async def wait_until_usable(slack: Slack, file_id: str, timers: Timers) -> None:
    """Wait until an uploaded image may go in a block. That can take over 10 s, so the caller sets a limit."""
    while True:
        await asyncio.sleep(timers.image_retry)
        if (await slack.call_with_retries("files.info", file=file_id))["file"].get("mimetype"):
            return


def _entry(file_id: str, file: File) -> Json:
    return {"id": file_id, "title": shorten(file.title or file.name, MAX_TITLE_CHARS)}
