"""What a replica does by the clock: heartbeats, the sweep for stranded runs, and retention."""

import asyncio
import time
from functools import partial

import sqlalchemy as sa

from bot import metrics
from bot.features.feedback import store as votes
from bot.runs import finish as settle
from bot.runs import progress, stop
from bot.runs.services import Bot
from bot.runs.workflows import JOBS
from bot.store import audit, backups, controls, evidence, posts, receipts, replicas, runs, stats
from bot.store.connections import BUSY_TIMEOUT
from bot.store.runs import State

DAY = 86_400
BATCH = 200  # Small enough that a new question never waits long for the database.


def start(bot: Bot) -> None:
    timers = bot.settings.timers
    metrics.RUNNING.set_function(lambda: len(bot.live))
    bot.tasks.repeat(partial(stop.notice_requests, bot), timers.tick)
    bot.tasks.repeat(partial(sweep, bot), timers.sweep)
    bot.tasks.repeat(partial(clean_up, bot), timers.clean_up)
    if not bot.database.is_sqlite:
        bot.tasks.repeat(partial(heartbeat, bot, asyncio.Lock()), timers.heartbeat)
        bot.tasks.repeat(bot.controls.refresh, timers.tick)


async def heartbeat(bot: Bot, moving: asyncio.Lock) -> None:
    async def take_over(dead: list[str]) -> None:
        async with moving:
            await bot.engine.take_over(dead)
            await bot.database.write(replicas.forget_long_dead, dead)

    dead = await bot.replica.beat()
    bot.outbox.replicas = len(bot.replica.alive)
    # In the background, since a thousand runs take longer to move than a lease lasts.
    if dead and not moving.locked():
        bot.tasks.spawn(take_over(dead))


async def sweep(bot: Bot) -> None:
    """Find the runs that nothing is looking after."""
    timers, now = bot.settings.timers, time.time()
    rows = await bot.database.read(runs.open_ones)
    metrics.QUEUE_DEPTH.set(sum(row.state == State.QUEUED for row in rows))
    elsewhere = []
    for row in rows:
        if row.id in bot.live or row.id in bot.settling:
            continue
        if row.state == State.SETTLING:
            if row.settler == bot.replica.id or row.settler not in bot.replica.alive:
                await settle.adopt(bot, row.id, _is_abandoned(bot, row.settler))
        elif now - row.created_at > timers.sweep:
            elsewhere.append(row.id)
            if row.opener is None:
                await bot.database.write(_announce, bot, row.id)
                bot.engine.wake(JOBS)
    for run_id in await bot.engine.ended(elsewhere) if elsewhere else ():
        await settle.adopt(bot, run_id, runs.c.state.in_(runs.UNFINISHED))
    for live in bot.live.values():
        if time.monotonic() - live.status_at > timers.status_renewal:
            bot.tasks.spawn(progress.show_status(bot, live), run=live.run.id)


async def clean_up(bot: Bot) -> None:
    """Delete what has outlived its retention."""
    now, settings = time.time(), bot.settings
    before = now - settings.retention_days * DAY
    while await bot.database.write(_forget_runs, before) + await bot.engine.forget_before(before, BATCH):
        await asyncio.sleep(settings.timers.row_poll)
    audit_before = now - settings.audit_retention_days * DAY
    await bot.database.write(audit.forget_before, audit_before)
    await bot.database.write(controls.forget_before, min(before, now - 2 * DAY))
    await bot.database.write(stats.forget_old, now)
    if bot.database.is_sqlite:
        await asyncio.to_thread(backups.remove_before, bot.database.engine, max(before, audit_before))
        await bot.database.write(_empty_journal)
    else:
        await bot.database.write(receipts.forget_before, now - DAY)


def _is_abandoned(bot: Bot, settler: str) -> sa.ColumnElement[bool]:
    # Asked of the database, because a replica that has just joined is not yet in our own list.
    is_gone = sa.true() if settler == bot.replica.id else ~replicas.is_alive(settler)
    return sa.and_(runs.c.state == State.SETTLING, runs.c.settler == settler, is_gone)


def _announce(connection: sa.Connection, bot: Bot, run_id: int) -> None:
    is_silent = sa.and_(runs.c.opener.is_(None), runs.c.cause.is_(None))
    if runs.update_if(connection, run_id, is_silent, opener="job"):
        bot.engine.add_job(connection, "announce", run_id, run_id)


def _forget_runs(connection: sa.Connection, before: float) -> int:
    if run_ids := runs.expired(connection, before, BATCH):
        if connection.dialect.name == "sqlite":
            backups.forget(connection.engine, run_ids)
        for store in (evidence, posts, votes, runs):
            store.forget(connection, run_ids)
    return len(run_ids)


def _empty_journal(connection: sa.Connection) -> None:
    """Deleted rows linger in SQLite's write-ahead log until it is written over."""
    connection.exec_driver_sql("PRAGMA busy_timeout=200")  # A long export must not hold up the writers.
    try:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout={BUSY_TIMEOUT * 1_000}")
