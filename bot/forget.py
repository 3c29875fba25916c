"""`geniebot forget`: erase a person. It is safe beside a running bot, and safe to run again."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import AsyncExitStack
from itertools import islice

from sqlalchemy import Connection, Engine, Table, select

from bot import app
from bot.access.identity import Identities
from bot.access.signin import SignIns
from bot.agents import kinds
from bot.agents.catalog import Agents
from bot.agents.genie.agent import Genie
from bot.agents.genie_one.agent import GenieOne
from bot.databricks.errors import DatabricksError, Unavailable
from bot.databricks.workspaces import Workspaces
from bot.errors import StartupError
from bot.model import Handle
from bot.offline import lacks_file, location, user_id, with_engine
from bot.runs import find, state
from bot.runs.stop import mark_stopped
from bot.settings import Settings
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.store import audit, backups, conversations, lifetimes, posts, runs, signins
from bot.store import workspaces as workspace_keys
from bot.store.connections import empty_journal
from bot.store.conversations import Participation
from bot.store.database import Database
from bot.store.migrate import schema_state
from bot.store.runs import c
from bot.store.schema import PREFIX

Say = Callable[[str], None]

BATCH = 100  # Small enough that a running bot never waits long for the database.
FOR_ANOTHER_TRY = (conversations.table, conversations.participants, signins.signins)
DRY_RUN = "This was a dry run: nothing was changed."
TRY_AGAIN = (
    "Run this again once Databricks answers. Until then their conversations' ids and their sign-in are kept."
)
OUT_OF_REACH = (
    "Not reached: messages and files in Slack, Databricks' own logs and query history, the bot's logs, "
    "and backups that the bot did not make. The audit record keeps their id, with what they did and when."
)


async def forget(settings: Settings, typed: str, say: Say, *, dry_run: bool) -> bool:
    """Say what was erased, and return False if Databricks or a backup has kept something it should not."""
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
        errors = asyncio.run_coroutine_threadsafe(deleting, loop).result()
        sparing = FOR_ANOTHER_TRY if any(isinstance(error, Unavailable) for error in errors) else ()
        is_erased = _erase_everywhere(engine, user, say, sparing, dry_run=dry_run)
        say(OUT_OF_REACH)
        say(DRY_RUN if dry_run else TRY_AGAIN if sparing else f"{user} is forgotten.")
        return is_erased and not errors

    return await with_engine(settings, work)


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
) -> list[DatabricksError]:
    theirs, timers = await database.read(_conversations_of, user), settings.timers
    async with AsyncExitStack() as clients:
        workspaces = Workspaces(settings, await database.read(workspace_keys.keys, settings.workspaces))
        slack = Slack(settings.slack_bot_token.get_secret_value(), settings.slack_api_url, timers)
        clients.push_async_callback(workspaces.close)
        clients.push_async_callback(slack.close)
        sign_ins = (
            SignIns(settings, database, workspaces, Directory(slack, timers)) if settings.personal else None
        )
        agents = Agents(settings, workspaces, lambda config: kinds.build(config, timers, _no_wait))
        identities = Identities(settings, agents, sign_ins)

        async def reason_to_keep(talk: Participation, handle: Handle) -> str | None:
            if talk.has_others:
                return "other people asked in it too"
            # One that recorded no address is older than workspaces, so it is in the first.
            if (config := talk.address or settings.agents.get(talk.agent)) is None:
                return "its agent is no longer set up"
            if workspaces.with_key(config.workspace_key) is None:
                return "its workspace is no longer set up"
            if (identity := await identities.of_conversation(user, config)) is None:
                return "they are not signed in"
            agent = agents.client(config)
            if not isinstance(agent, Genie | GenieOne):
                return "its agent has no way to delete one"
            if not dry_run:
                await agent.delete_conversation(handle, identity.caller)
            return None

        deleted, errors = 0, []
        for talk, handle in theirs:
            try:
                reason = await reason_to_keep(talk, handle)
            except DatabricksError as error:
                reason = f"Databricks did not delete it ({error})"
                errors.append(error)
            if reason:
                which = f"conversation {handle.conversation} of {talk.agent}"
                say(f"Kept in Databricks: {which}, because {reason}.")
            deleted += reason is None
    say(f"Genie conversations {'to delete' if dry_run else 'deleted'}: {deleted:,}")
    return errors


def _conversations_of(connection: Connection, user: str) -> list[tuple[Participation, Handle]]:
    under_way = {
        run.conversation: run.handle for run in find.where(connection, c.user == user, find.UNFINISHED)
    }
    talks = conversations.of_user(connection, user)
    found = ((talk, talk.handle or under_way.get(talk.conversation)) for talk in talks)
    return [(talk, handle) for talk, handle in found if handle and handle.conversation]


def _erase_everywhere(
    engine: Engine, user: str, say: Say, sparing: Collection[Table], *, dry_run: bool
) -> bool:
    with engine.connect() as connection:
        end_batch = connection.rollback if dry_run else connection.commit
        if not dry_run:
            _blank_unfinished(connection, user)
            lifetimes.delete_runs(connection, lifetimes.gone_runs(connection))
        counts = _erase(connection, user, end_batch, sparing)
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
    copies = backups.change_each(engine, lambda copy: _erase(copy, user, lambda: None, sparing=()))
    for path, worked in copies.items():
        say(
            f"Erased from the backup {path.name}."
            if worked
            else f"Could not change the backup {path}: delete it."
        )
    return all(copies.values())


def _blank_unfinished(connection: Connection, user: str) -> None:
    """Keep of the runs that no bot has ended what the next one needs to take their Stop buttons away."""
    for run in find.where(connection, c.user == user, find.UNFINISHED):
        if run.conversation and run.handle:
            conversations.update(connection, run.conversation, handle=run.handle)
        lifetimes.delete_runs(connection, [run.id], sparing=(runs.table, posts.posts))
        state.blank(connection, run.id)


def _erase(
    connection: Connection, user: str, end_batch: Callable[[], None], sparing: Collection[Table]
) -> Counter[str]:
    counts: Counter[str] = Counter()
    run_ids = iter(_run_ids(connection, user))
    while batch := list(islice(run_ids, BATCH)):
        counts.update(lifetimes.delete_runs(connection, batch))
        end_batch()
    counts.update(lifetimes.erase(connection, user, sparing=sparing))
    end_batch()
    return counts


def _run_ids(connection: Connection, user: str, *, only_unfinished: bool = False) -> list[int]:
    query = select(c.id).where(c.user == user)
    return list(connection.scalars(query.where(find.UNFINISHED) if only_unfinished else query))


async def _no_wait() -> None:
    pass
