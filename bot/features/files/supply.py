"""Adding a question's files to it, or ending its run before anything is asked."""

from dataclasses import dataclass

import sqlalchemy as sa

from bot.features.files import offers, relevance, views, wording
from bot.features.files.fetch import NO_SCOPE, Fetched, Fetcher
from bot.features.files.offers import FileOffer
from bot.features.files.reading.contents import FileContents
from bot.features.files.wait import FileWait
from bot.model import AttachedFile, Failure, Request, Run
from bot.runs import erasure, state
from bot.runs.kinds import Material, PendingQuestion
from bot.slack.client import Json
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.store.database import Database
from bot.store.threads import askers, threads

MAX_FILES = 10  # As many as one Slack message takes.
TOO_MANY = FileContents(problem=f"I read at most {MAX_FILES} files for one question")
LEFT_WAITING_SECONDS = 600
SLACK_AWAY = Failure(
    "file_unreachable",
    "I could not get the file from Slack just now, so I have not asked your question. Try again.",
    retry=True,
)
ADD_SCOPE = "Attached files cannot be read. Add the scope files:read to the Slack app, and reinstall it."


@dataclass(frozen=True)
class FileSupplier:
    database: Database
    directory: Directory
    fetcher: Fetcher

    async def supply(self, run: Run, pending: PendingQuestion) -> Material | Failure | None:
        try:
            if (discussion := await self._discussion(run, pending)) is None:
                return SLACK_AWAY
            if not (selection := relevance.select(run, pending.turn, discussion, pending.linked_files)).files:
                return Material(covers_files=True) if discussion or pending.linked_files else None
            fetched = [await self.fetcher.fetch(run, file) for file in selection.to_send[:MAX_FILES]]
        except SlackError:
            return SLACK_AWAY
        fetched += [Fetched(file, TOO_MANY) for file in selection.to_send[MAX_FILES:]]
        named = {each.file.id: each.file for each in fetched}
        files = tuple(named.get(file.id, file) for file in selection.files)
        others = {each.uploader for each in fetched} - {run.user, ""}

        if unread := [each for each in fetched if each.contents.problem]:
            offer, reason = FileOffer(tuple(each.file.id for each in unread)), views.cannot_read(unread)
        elif not offers.fits(fetched, pending.room):
            offer = offers.for_too_much(fetched, pending.room)
            reason = views.too_much(fetched, offer)
        else:
            if others or files != run.request.files:
                await self.database.write(_record, run, files, others, None)
            return Material(wording.for_agent(fetched), wording.notes(fetched, files), covers_files=True)
        await self.database.write(_record, run, files, others, offer)
        advice = ADD_SCOPE if any(each.contents.problem == NO_SCOPE for each in unread) else ""
        return Failure(FileWait.name, reason, for_operator=advice, asks_asker=True)

    async def _discussion(self, run: Run, pending: PendingQuestion) -> list[Json] | None:
        """Give the messages whose files the question may mean, or None if it needs some that are unread."""
        request = run.request
        if request.files or not relevance.points_at_a_file(run.question or ""):
            return list(pending.discussion or ())
        is_new_thread = request.message_ts and request.message_ts == request.thread_ts
        if is_new_thread and (ts := await self.database.read(_left_waiting, request)):
            message = await self.directory.message(request.channel, ts)
            return [message] if message else []
        return None if pending.discussion is None else list(pending.discussion)


def _left_waiting(connection: sa.Connection, request: Request) -> str | None:
    """Find what the asker has just sent with no question. Many then ask below it, and not in its thread."""
    since = f"{float(request.message_ts or 0) - LEFT_WAITING_SECONDS:.6f}"
    query = (
        sa.select(threads.c.ts, threads.c.discussed_ts, threads.c.last_answer)
        .join(askers, askers.c.root == threads.c.root)
        .where(threads.c.channel == request.channel, askers.c.user == request.user)
        .where(threads.c.ts > since, threads.c.ts < request.message_ts)
    )
    last = connection.execute(query.order_by(threads.c.ts.desc()).limit(1)).first()
    return last.ts if last and last.discussed_ts == last.ts and last.last_answer is None else None


def _record(
    connection: sa.Connection,
    run: Run,
    files: tuple[AttachedFile, ...],
    uploaders: set[str],
    offer: FileOffer | None,
) -> None:
    state.note_files(connection, run, files)
    erasure.note_quoted(connection, run.id, uploaders)
    if offer:
        offers.save(connection, run.id, offer)
