"""Questions that are edited or deleted after they were asked."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection

from bot.agents.catalog import Agents
from bot.features.asking.late_privacy import LatePrivacy
from bot.inbox import options, privacy
from bot.inbox.payloads import Json, Refused
from bot.model import Approval, Place, Privacy, Run
from bot.outbox.outbox import Outbox
from bot.render.footer import edited_reply
from bot.render.home import permalink
from bot.runs import find, state
from bot.runs.audience import Audience, Exposed
from bot.runs.state import Unanswered
from bot.runs.stop import Stopper
from bot.runs.submit import source_of
from bot.runs.workflows import Workflows
from bot.slack.client import Slack
from bot.slack.errors import SlackError
from bot.slack.text import decode, without_mention
from bot.store import threads
from bot.store.database import Database


@dataclass(frozen=True)
class Edits:
    database: Database
    workflows: Workflows
    stopper: Stopper
    late_privacy: LatePrivacy
    audience: Audience
    outbox: Outbox
    slack: Slack
    agents: Agents

    async def on_change(self, event: Json) -> None:
        message, previous = event.get("message") or {}, event.get("previous_message") or {}
        is_deleted = event["subtype"] == "message_deleted" or message.get("subtype") == "tombstone"
        # Slack also sends message_changed for previews, new replies and the like.
        is_edited = event["subtype"] == "message_changed" and message.get("text") != previous.get("text")
        source = source_of(event["channel"], event.get("deleted_ts") or message.get("ts", ""))
        if not (is_deleted or is_edited):
            return
        text = without_mention(message.get("text") or "", self.slack.me.user_id)
        if run := await self.database.read(find.by_source, source):
            if is_deleted:
                await self.database.write(self._call_off, run)
            else:
                await self.database.write(self._record, run.id, text, event.get("ts", ""))
        elif message.get("thread_ts") and privacy.read(text)[1] is Privacy.ASKED:
            # The edit may have overtaken its message, which Slack will send again in its first wording.
            thread = Place(event["channel"], message["thread_ts"])
            await self.database.write(_make_asker_private, thread, message.get("user", ""))

    async def mark_edited(self, run_id: int) -> None:
        """Say that a report answers its question's earlier wording: in the report, or else in a reply."""
        run = await find.wait_for(self.database, run_id, find.is_delivered)
        if not (run.report_ts and run.place) or run.edited_text is None:
            return
        with suppress(Exposed):
            if await self.outbox.mark_edited(run.id, before_edit=partial(self.audience.check, run)):
                return
        reply = edited_reply(run.id, permalink(self.slack.me.url, run.place, run.report_ts))
        with suppress(SlackError):
            await self.outbox.post(run.id, "edited", run.place, reply)

    def _call_off(self, connection: Connection, run: Run) -> None:
        """End a run and those that came of it, such as its decisions. Their sources begin with its id."""
        family = {run.id}
        for other in reversed(find.of_root(connection, run.root)):
            family |= {other.id} if other.source.partition(":")[0] in map(str, family) else set()
        self.stopper.call_off(connection, run.root, run.user, only=family)

    def _record(self, connection: Connection, run_id: int, text: str, edit_ts: str) -> None:
        run = state.lock(connection, run_id)
        if privacy.read(text)[1] is not Privacy.NOT_ASKED:
            self.late_privacy.make_private(connection, run)
        try:
            text = options.parse(text, self.agents).text
        except Refused:
            return
        if text and decode(text) != decode(run.edited_text or run.request.text):
            state.note_edit(connection, run, None if decode(text) == decode(run.request.text) else text)
            if isinstance(run.outcome, Approval):  # It is a request to act on the earlier wording.
                self.stopper.call_off(connection, run.root, run.user, only=[run.id])
            elif not isinstance(run, Unanswered):  # Otherwise the run sees the edit for itself.
                self.workflows.add_job(connection, "mark_edited", f"{run.id}:{edit_ts}", run.id)


def _make_asker_private(connection: Connection, place: Place, user: str) -> None:
    if (thread := threads.get(connection, place)) and threads.asker(connection, thread.root, user):
        threads.make_private(connection, thread.root, user)
