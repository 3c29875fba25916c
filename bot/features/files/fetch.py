"""Getting a file from Slack and having it read. Every way in which that fails becomes words for the asker."""

import asyncio
import mimetypes
from dataclasses import dataclass, field, replace

from bot.access.rules import Access
from bot.features.files.process import memory_to_read, read_apart
from bot.features.files.reading.contents import FileContents, ReadOrder, Unreadable
from bot.locks import Locks
from bot.memory import Allowance
from bot.model import MAX_PROMPT_BYTES, AttachedFile, Run
from bot.render.blocks import shorten
from bot.slack.client import Json, Slack
from bot.slack.directory import Directory
from bot.slack.errors import SlackError, TooLarge, Unreachable
from bot.timers import Timers

MAX_FILE_BYTES = 20 * 2**20
MAX_AT_ONCE = 2  # Each holds a file, and a process with its own cap on memory.
MAX_NAME_CHARS = 80
ATTEMPTS = 3

TOO_BIG = f"it is over {MAX_FILE_BYTES // 2**20} MB"
NO_SCOPE = "I have not been allowed to read files in this workspace. An admin can change that"
DELETED = "it has been deleted, or is not shared with me"
LINKED = "it is only a link to another service. Download it, and attach the file itself"
BY_ERROR = {
    "missing_scope": NO_SCOPE,
    "file_not_found": DELETED,
    "file_deleted": DELETED,
    "foreign_file_url": LINKED,
}
MEDIA = {"image": "a picture", "audio": "a recording", "video": "a recording"}


@dataclass(frozen=True, slots=True)
class Fetched:
    file: AttachedFile
    contents: FileContents
    uploader: str = ""

    @property
    def name(self) -> str:
        return label(self.file)


@dataclass(frozen=True)
class Fetcher:
    slack: Slack
    directory: Directory
    access: Access
    allowance: Allowance
    timers: Timers
    _turns: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_AT_ONCE))
    _one_each: Locks = field(default_factory=Locks)  # By person, so that others' files get a turn.

    async def fetch(self, run: Run, file: AttachedFile) -> Fetched:
        """Raise Unreachable if Slack is away, since that says nothing of the file."""
        try:
            # A message may give only the id, as in Slack Connect, and the file may have gone since.
            info = (await self.slack.ask("files.info", file=file.id))["file"]
            file = replace(file, name=info.get("name") or info.get("title") or file.name)
            await self._vet(run, info)
            locale = (await self.directory.person(run.user)).locale
            order = ReadOrder(file.name, MAX_PROMPT_BYTES, list(file.columns), self.timers.file_read, locale)
            async with self._one_each(run.user), self._turns:
                data = await self._download(info["url_private"])
                async with self.allowance.taking(memory_to_read(data)):
                    contents = await read_apart(data, order)
            if not (contents.parts or contents.problem):
                raise Unreadable("it is empty")
            return Fetched(file, contents, info["user"])
        except Unreachable:
            raise
        except TooLarge:
            problem = TOO_BIG
        except SlackError as error:
            problem = BY_ERROR.get(error.code, "Slack does not let me open it")
        except Unreadable as error:
            problem = str(error)
        return Fetched(file, FileContents(problem=problem))

    async def _vet(self, run: Run, info: Json) -> None:
        """Refuse what need not be downloaded to know."""
        uploader = info.get("user")
        if not uploader or not info.get("url_private"):
            raise SlackError("file_withheld")
        is_known = uploader in (run.user, self.slack.me.user_id)
        if not (is_known or await self.access.may_ask(uploader, run.origin, run.agent, present=True)):
            raise Unreadable(
                "it is from an app or someone who may not ask. You can attach a copy of your own"
            )
        if info.get("is_external"):
            raise Unreadable(LINKED)
        mimetype = info.get("mimetype") or ""
        if medium := MEDIA.get(mimetype.partition("/")[0]):
            raise Unreadable(f"it is {medium}")
        if mimetype.startswith("application/vnd.slack"):
            raise Unreadable("it is a canvas or a list. Paste what you need into your question")
        if info.get("size", 0) > MAX_FILE_BYTES:
            raise Unreadable(TOO_BIG)

    async def _download(self, url: str) -> bytearray:
        for attempt in range(1, ATTEMPTS):
            try:
                return await self.slack.download(url, MAX_FILE_BYTES)
            except Unreachable:
                await asyncio.sleep(self.timers.slack_retry * attempt)
        return await self.slack.download(url, MAX_FILE_BYTES)


def label(file: AttachedFile) -> str:
    return shorten(" ".join(file.name.split()), MAX_NAME_CHARS) or "a file"


def is_medium(file: AttachedFile) -> bool:
    """Tell by its name whether it is a picture or a recording."""
    return (mimetypes.guess_type(file.name)[0] or "").partition("/")[0] in MEDIA
