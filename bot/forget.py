"""`geniebot forget`: erase a person. It is safe beside a running bot, and safe to run again."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AsyncExitStack
from itertools import islice

from sqlalchemy import Connection, Engine, select

from bot import app
from bot.access.identity import Identities
from bot.access.signin import SignIns
from bot.agents import kinds
from bot.agents.genie.agent import Genie
from bot.databricks.client import Databricks
from bot.databricks.errors import DatabricksError
from bot.errors import StartupError
from bot.offline import lacks_file, location, user_id, with_engine
from bot.runs import find, state
from bot.runs.stop import mark_stopped
from bot.settings import Settings
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.store import audit, backups, conversations, lifetimes
from bot.store.connections import empty_journal
from bot.store.conversations import Participation
from bot.store.database import Database
from bot.store.migrate import schema_state
from bot.store.runs import c
from bot.store.schema import PREFIX

Say = Callable[[str], None]

BATCH = 100  # Small enough that a running bot never waits long for the database.
OUT_OF_REACH = (
    "Not reached: messages and files in Slack, Databricks' own logs and query history, the bot's logs, "
    "and backups that the bot did not make. The audit record keeps their id, with what they did and when."
)


async def forget(settings: Settings, typed: str, say: Say, *, dry_run: bool) -> bool:
    """Say what was erased, and return False if something is left that another try could erase."""
    user, loop = user_id(typed, "forget"), asyncio.get_running_loop()
    app.load_features()
    if lacks_file(settings):
        raise StartupError(f"There is nothing in {location(settings)}. Run this in the bot's folder.")

    def work(engine: Engine) -> bool:
        if schema_state(engine) != "current":
            raise StartupError(
                f"{location(settings)} is not this release's. Start the bot once, and try again."
            )
        if not dry_run:
            _stop_their_runs(engine, user, settings.timers.forget_patience)
        # Databricks comes first, since that needs the ids and the sign-in that are about to be erased.
        deleting = _delete_conversations(settings, Database(engine), user, say, dry_run=dry_run)
        is_whole = asyncio.run_coroutine_threadsafe(deleting, loop).result()
        return _erase_everywhere(engine, user, say, dry_run=dry_run) and is_whole

    is_whole = await with_engine(settings, work)
    say(OUT_OF_REACH)
    say("This was a dry run: nothing was changed." if dry_run else f"{user} is forgotten.")
    return is_whole


def _stop_their_runs(engine: Engine, user: str, seconds: float) -> None:
    """Give a running bot time to cancel them, and to leave nothing spinning in Slack."""
    give_up_at = time.monotonic() + seconds
    while time.monotonic() < give_up_at:
        with engine.begin() as connection:
            if not (unfinished := _run_ids(connection, user, only_unfinished=True)):
                return
            for run_id in unfinished:
                mark_stopped(connection, run_id, user)
        time.sleep(seconds / 100)


async def _delete_conversations(
    settings: Settings, database: Database, user: str, say: Say, *, dry_run: bool
) -> bool:
    theirs, timers = await database.read(conversations.of_user, user), settings.timers
    async with AsyncExitStack() as clients:
        databricks = Databricks(
            settings.databricks_host, timers, workspace_id=settings.databricks_workspace_id
        )
        slack = Slack(settings.slack_bot_token.get_secret_value(), settings.slack_api_url, timers)
        clients.push_async_callback(databricks.close)
        clients.push_async_callback(slack.close)
        sign_ins = (
            SignIns(settings, database, databricks, Directory(slack, timers)) if settings.personal else None
        )
        identity = await Identities(settings, databricks, sign_ins).of(user)

        async def reason_to_keep(talk: Participation) -> str | None:
            config = talk.address or settings.agents.get(talk.agent)
            if talk.has_others:
                return "other people asked in it too"
            if config is None or identity is None:
                return "its agent is no longer set up" if identity else "they are not signed in"
            agent = kinds.build(config, timers, _no_wait)
            if not isinstance(agent, Genie):
                return "its agent has no way to delete one"
            if not dry_run:
                await agent.delete_conversation(talk.handle, identity.caller)
            return None

        deleted, is_whole = 0, True
        for talk in (talk for talk in theirs if talk.handle.conversation):
            try:
                reason = await reason_to_keep(talk)
            except DatabricksError as error:
                reason, is_whole = f"Databricks did not delete it ({error})", False
            if reason:
                which = f"conversation {talk.handle.conversation} of {talk.agent}"
                say(f"Kept in Databricks: {which}, because {reason}.")
            deleted += reason is None
    say(f"Genie conversations {'to delete' if dry_run else 'deleted'}: {deleted:,}")
    return is_whole


def _erase_everywhere(engine: Engine, user: str, say: Say, *, dry_run: bool) -> bool:
    with engine.connect() as connection:
        counts = _erase(connection, user, connection.rollback if dry_run else connection.commit, is_live=True)
        if not dry_run:
            audit.record(connection, "forget", user)
            connection.commit()
    rows = ", ".join(
        f"{name.removeprefix(PREFIX)} {count:,}" for name, count in sorted(counts.items()) if count
    )
    say(f"Rows {'to erase' if dry_run else 'erased'}: {rows or 'none'}")
    if engine.dialect.name != "sqlite" or dry_run:
        return True
    with engine.begin() as connection:
        empty_journal(connection)
    copies = backups.change_each(engine, lambda copy: _erase(copy, user, lambda: None, is_live=False))
    for path, worked in copies.items():
        say(
            f"Erased from the backup {path.name}."
            if worked
            else f"Could not change the backup {path}: delete it."
        )
    return all(copies.values())


def _erase(
    connection: Connection, user: str, end_batch: Callable[[], None], *, is_live: bool
) -> Counter[str]:
    counts: Counter[str] = Counter()
    unfinished = set(_run_ids(connection, user, only_unfinished=True) if is_live else ())
    run_ids = iter(_run_ids(connection, user))
    while batch := list(islice(run_ids, BATCH)):
        counts.update(lifetimes.delete_runs(connection, batch))
        for run_id in unfinished.intersection(batch):
            state.leave_marker(connection, run_id)
        end_batch()
    counts.update(lifetimes.erase(connection, user))
    end_batch()
    return counts


def _run_ids(connection: Connection, user: str, *, only_unfinished: bool = False) -> list[int]:
    query = select(c.id).where(c.user == user)
    return list(connection.scalars(query.where(find.UNFINISHED) if only_unfinished else query))


async def _no_wait() -> None:
    pass
