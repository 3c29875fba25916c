"""Questions that are edited or deleted after they were asked."""

from dataclasses import replace

from sqlalchemy import Connection

from bot.inbox import options
from bot.inbox.payloads import Json, Refused
from bot.model import MAX_QUESTION_CHARS
from bot.runs import stop
from bot.runs.engine import JOBS
from bot.runs.services import Bot
from bot.runs.submit import source_of
from bot.slack.text import decode, without_mention
from bot.store import runs
from bot.store.runs import Request, Run, State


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
        if not await stop.stop(bot, run.id, run.user):
            await bot.database.write(runs.update_if, run.id, runs.c.cause == "sign_in", cause="stopped")
        return
    try:
        chosen = options.parse(
            without_mention(message.get("text") or "", bot.slack.me.user_id), bot.settings.agents
        )
    except Refused:
        return
    request = replace(run.request, text=chosen.text, private=run.request.private or chosen.private)
    is_reworded = decode(chosen.text) != decode(run.edited_text or run.request.text)
    if chosen.text and (is_reworded or request.private != run.request.private):
        await bot.database.write(_record_edit, bot, run, request, event.get("ts", ""))
        bot.engine.wake(JOBS)


def _record_edit(connection: Connection, bot: Bot, run: Run, edited: Request, edit_ts: str) -> None:
    typed = decode(edited.text)
    if len(typed) <= MAX_QUESTION_CHARS and runs.update_if(
        connection, run.id, runs.c.state == State.QUEUED, request=edited, question=None
    ):
        return  # It has not been asked yet, so the new wording is.
    runs.update(connection, run.id, edited_text=None if typed == decode(run.request.text) else edited.text)
    bot.engine.add_job(connection, "mark_edited", f"{run.id}:{edit_ts}", run.id)
