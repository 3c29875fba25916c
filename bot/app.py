"""Wire the bot together, start it and stop it."""

import asyncio
import gc
import logging
import os
import signal
import sys
from contextlib import suppress
from functools import partial
from typing import NoReturn

import structlog
from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.async_app import AsyncApp

from bot.access.controls import Controls
from bot.access.identity import Identities
from bot.access.rules import Access
from bot.access.signin import SignIns
from bot.agents import kinds
from bot.databricks.client import Databricks
from bot.errors import StartupError
from bot.inbox import routes
from bot.outbox.outbox import Outbox
from bot.runs import life_cycle as workflow
from bot.runs import upkeep
from bot.runs.evidence import Evidence
from bot.runs.pace import Pace
from bot.runs.replicas import FencedDatabase, Replica, SharedReplica
from bot.runs.result_files import ResultFiles
from bot.runs.services import Bot
from bot.runs.workflows import Engine
from bot.settings import Settings
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.slack.errors import SlackError, Unreachable, UntrustedCertificate
from bot.slack.socket import Socket
from bot.slack.text import mend_payload
from bot.store.opening import open_database
from bot.web import server
from bot.web.probes import Readiness

log = structlog.get_logger()


class Process:
    """The running bot. It is safe to kill at any moment, so stopping only has to be prompt and polite."""

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._readiness = Readiness(bot)
        self._bolt: AsyncApp | None = None
        self._socket: Socket | None = None

    async def start(self) -> None:
        bot, settings = self._bot, self._bot.settings
        await server.start(bot, self._readiness, None if settings.slack_app_token else self._slack_events)
        bot.tasks.spawn(bot.identities.announce())
        bot.directory.hears_events = self._is_listening
        await _connect(bot.slack)
        await bot.controls.load()
        await bot.replica.join()
        bot.slack.gate = bot.replica.hold
        bot.outbox.start()
        await workflow.launch(bot)
        upkeep.start(bot)
        if bot.sign_ins:
            bot.tasks.spawn(bot.sign_ins.rotate_keys())
        self._bolt = routes.build(bot)
        if settings.slack_app_token:
            token = settings.slack_app_token.get_secret_value()
            dispatch = partial(routes.dispatch, self._bolt, bot.slack.me.user_id)
            self._socket = Socket(bot.slack, token, settings.timers, dispatch, bot.directory.note_gap)
            await self._socket.connect()
        else:  # Slack's events come over the same network that our requests go by.
            bot.slack.on_outage = bot.directory.note_gap
            bot.directory.note_gap()
        self._readiness.is_listening = self._is_listening
        gc.freeze()  # What start-up made is never garbage, and looking through it would pause an answer.
        log.info(
            "Ready",
            workspace=bot.slack.me.url,
            mode="socket" if self._socket else "http",
            agents=list(bot.agents),
        )

    async def stop(self) -> None:
        bot, timers = self._bot, self._bot.settings.timers
        self._bolt = self._readiness.is_listening = None
        with suppress(TimeoutError):
            async with asyncio.timeout(timers.shut_down):
                if self._socket:
                    await self._socket.close()
                bot.replica.stop_acting()
                # A question that is on its way to an agent would have to be asked again without its ids.
                while any(
                    run.handle and not (run.handle.turn or run.outcome)
                    for run in (live.run for live in bot.live.values())
                ):
                    await asyncio.sleep(timers.row_poll)
        bot.replica.stop_acting()
        await asyncio.sleep(timers.row_poll * 4)  # For the replies to calls that are under way.
        with suppress(TimeoutError):
            await asyncio.wait_for(bot.replica.leave(), timers.shut_down)

    async def _slack_events(self, request: web.Request) -> web.Response:
        if self._bolt is None:
            return web.Response(status=503)  # Slack sends it again.
        bolt_request = await to_bolt_request(request)
        bolt_request.body = mend_payload(bolt_request.body)  # The signature is checked against `raw_body`.
        return await to_aiohttp_response(await self._bolt.async_dispatch(bolt_request))

    def _is_listening(self) -> bool:
        return self._bolt is not None and (self._socket is None or self._socket.is_open())


async def serve(settings: Settings) -> NoReturn:
    """Run until a signal says to stop."""
    # A database thread needs the interpreter's lock back after each statement, and would wait 5 ms for it.
    sys.setswitchinterval(0.0005)
    stopping = asyncio.Event()
    bot = await assemble(settings)
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    process = Process(bot)
    starting = asyncio.create_task(process.start())
    ends = [asyncio.create_task(event.wait()) for event in (stopping, bot.replica.evicted)]
    await asyncio.wait([starting, *ends], return_when=asyncio.FIRST_COMPLETED)
    fault = starting.exception() if starting.done() else None
    if isinstance(fault, StartupError):
        sys.stderr.write(f"{fault}\n")
    elif fault:
        log.error("crashed", exc_info=fault)
    else:
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        log.info("Stopping; unfinished runs carry on at the next start, or on another replica")
    starting.cancel()
    await process.stop()
    logging.shutdown()
    if bot.replica.evicted.is_set() and not (stopping.is_set() or fault):
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    os._exit(1 if fault else 0)  # A normal exit would wait for threads that may be waiting for the database.


async def assemble(settings: Settings) -> Bot:
    timers = settings.timers
    databricks = Databricks(settings.databricks_host, timers, workspace_id=settings.databricks_workspace_id)
    password = None
    if settings.lakebase_endpoint:
        from bot.access.lakebase import passwords

        password = await passwords(settings, databricks)
    database = await open_database(settings.database_url, password, retry_after=timers.database_retry)
    replica = Replica()
    if not database.is_sqlite:  # Heartbeats keep the unfenced one, whose threads no burst of work can fill.
        replica = SharedReplica(database, timers)
        database = FencedDatabase(database.engine, replica, retry_after=timers.database_retry)
    slack = Slack(settings.slack_bot_token.get_secret_value(), settings.slack_api_url, timers)
    directory = Directory(slack, timers)
    controls = Controls(database, directory)
    sign_ins = SignIns(settings, database, databricks, directory) if settings.personal else None
    pace = Pace(settings.questions_per_minute, replica)
    identities = Identities(settings, databricks, sign_ins)
    agents = {name: kinds.build(config, timers, pace) for name, config in settings.agents.items()}
    return Bot(
        settings=settings,
        database=database,
        slack=slack,
        directory=directory,
        outbox=Outbox(slack, directory, database, timers),
        controls=controls,
        access=Access(settings, directory, controls),
        sign_ins=sign_ins,
        identities=identities,
        agents=agents,
        evidence=Evidence(database, agents, identities, timers),
        files=ResultFiles(database),
        engine=Engine(database, replica.id),
        replica=replica,
    )


async def _connect(slack: Slack) -> None:
    while True:
        try:
            return await slack.connect()
        except UntrustedCertificate as error:
            raise StartupError(*error.details) from None
        except Unreachable:
            log.warning("Cannot reach Slack; still trying. Check the network, any proxy, and SLACK_API_URL")
        except SlackError as error:
            raise StartupError(
                f"Slack refused SLACK_BOT_TOKEN ({error.code}). Copy the Bot User OAuth Token from "
                "OAuth & Permissions in the app's settings, after installing the app."
            ) from None
