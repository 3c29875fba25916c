"""Questions that are edited or deleted after they were asked."""

from dataclasses import replace

from sqlalchemy import Connection

from bot.features.asking.late_privacy import make_private
from bot.inbox import options, privacy
from bot.inbox.payloads import Json, Refused
from bot.model import MAX_QUESTION_CHARS, Privacy
from bot.runs import stop
from bot.runs.services import Bot
from bot.runs.submit import source_of
from bot.runs.workflows import JOBS
from bot.slack.text import decode, without_mention
from bot.store import runs
from bot.store.runs import Run, State


async def on_change(bot: Bot, event: Json) -> None:
    message, previous = event.get("message") or {}, event.get("previous_message") or {}
    is_deleted = event["subtype"] == "message_deleted" or message.get("subtype") == "tombstone"
    # Slack also sends message_changed for previews, new replies and the like.
    is_edited = event["subtype"] == "message_changed" and message.get("text") != previous.get("text")
    if not (is_deleted or is_edited):
        return
    source = source_of(event["channel"], event.get("deleted_ts") or message.get("ts", ""))
    if not (run := await bot.database.read(runs.by_source, source)):
        return
    if is_deleted:
        await stop.close(bot, run.root, run.user, only=run.id)
        return
    text = without_mention(message.get("text") or "", bot.slack.me.user_id)
    if not run.private and privacy.read(text)[1] is not Privacy.NOT_ASKED:
        await make_private(bot, run)
    try:
        text = options.parse(text, bot.settings.agents).text
    except Refused:
        return
    if text and decode(text) != decode(run.edited_text or run.request.text):
        await bot.database.write(_record_edit, bot, run, text, event.get("ts", ""))
        bot.engine.wake(JOBS)


def _record_edit(connection: Connection, bot: Bot, run: Run, text: str, edit_ts: str) -> None:
    run = runs.update(connection, run.id, id=run.id)
    typed = decode(text)
    if len(typed) <= MAX_QUESTION_CHARS and run.state == State.QUEUED:
        # It has not been asked yet, so the new wording is.
        runs.update(connection, run.id, request=replace(run.request, text=text), question=None)
        return
    runs.update(connection, run.id, edited_text=None if typed == decode(run.request.text) else text)
    bot.engine.add_job(connection, "mark_edited", f"{run.id}:{edit_ts}", run.id)
