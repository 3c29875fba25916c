"""Starting and stopping the bot. It is safe to kill at any moment, so stopping only has to be prompt."""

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

from bot import memory, metrics, spool
from bot.errors import StartupError
from bot.inbox.routes import Routes
from bot.runs.learning import Learner
from bot.runs.life_cycle import LifeCycle
from bot.runs.live import LiveRuns
from bot.runs.progress import POST_PROGRESS
from bot.runs.stop import CALLED_OFF
from bot.runs.upkeep import Upkeep
from bot.services import Services
from bot.slack.client import Slack
from bot.slack.errors import SlackError, Unreachable, UntrustedCertificate
from bot.slack.socket import Socket
from bot.slack.text import mend_payload
from bot.urgency import Urgency, no_sooner_than
from bot.web import server
from bot.web.probes import Readiness

log = structlog.get_logger()


class Process:
    def __init__(self, services: Services, life_cycle: LifeCycle, upkeep: Upkeep, live: LiveRuns) -> None:
        self._services = services
        self._life_cycle = life_cycle
        self._upkeep = upkeep
        self._live = live
        self._replica = life_cycle.replica
        self._readiness = Readiness(services.database, services.slack, services.settings.timers)
        self._bolt: AsyncApp | None = None
        self._socket: Socket | None = None

    async def serve(self) -> NoReturn:
        """Run until a signal says to stop."""
        # A database thread needs the interpreter's lock back after each statement, and would wait 5 ms.
        sys.setswitchinterval(0.0005)
        memory.use_one_heap()
        stopping = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        starting = asyncio.create_task(self._start())
        ends = [asyncio.create_task(event.wait()) for event in (stopping, self._replica.evicted)]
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
        await self._stop()
        logging.shutdown()
        if self._replica.evicted.is_set() and not (stopping.is_set() or fault):
            os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
        # A normal exit would wait for threads that may be waiting for the database.
        os._exit(1 if fault else 0)

    async def _start(self) -> None:
        s, settings = self._services, self._services.settings
        web_routes = [route for feature in s.features for route in feature.web_routes]
        if not settings.slack_app_token:
            web_routes.append(web.post("/slack/events", self._on_http_event))
        await server.start(settings, self._readiness, web_routes)
        s.tasks.spawn(s.identities.announce())
        s.directory.hears_events = self._is_listening
        await _connect(s.slack)
        await s.controls.load()
        await s.discovery.start()
        await self._replica.join()
        s.slack.gate = self._replica.hold
        s.outbox.start()
        await self._start_work()
        await self._listen()
        self._readiness.is_listening = self._is_listening
        gc.freeze()  # What start-up made is never garbage, and looking through it would pause an answer.
        log.info(
            "Ready",
            workspace=s.slack.me.url,
            mode="socket" if self._socket else "http",
            agents=list(settings.agents),
        )

    async def _start_work(self) -> None:
        s, timers = self._services, self._services.settings.timers

        async def tick() -> None:
            with no_sooner_than(Urgency.LATER):
                await asyncio.gather(*(feature.on_tick() for feature in s.features if feature.on_tick))

        jobs = {name: job for feature in s.features for name, job in feature.jobs.items()}
        jobs[POST_PROGRESS] = self._life_cycle.progress.post_as_job
        jobs[CALLED_OFF] = self._life_cycle.progress.show_called_off
        await s.workflows.launch(
            self._life_cycle.advance,
            jobs,
            tick,
            max_runs=s.settings.max_runs,
            tick_seconds=timers.schedule_tick,
        )
        if not s.database.is_sqlite:
            s.tasks.repeat(self._upkeep.heartbeat, timers.heartbeat)
            s.tasks.repeat(s.controls.refresh, timers.tick)
        if await s.workflows.cancel_unknown():
            await self._upkeep.requeue_stranded()  # Before any new question can overtake those runs.
        metrics.RUNNING.set_function(lambda: len(self._live))
        s.tasks.repeat(s.stopper.notice_other_replicas, timers.tick)
        s.tasks.repeat(s.question_steps.asker.save_sql, timers.tick)
        s.tasks.repeat(self._life_cycle.progress.renew_spinners, timers.sweep)
        s.tasks.repeat(self._upkeep.open_overdue, timers.sweep)
        s.tasks.repeat(self._upkeep.requeue_stranded, timers.sweep)
        s.tasks.repeat(self._upkeep.clean_up, timers.clean_up)
        s.tasks.repeat(Learner(s.database, s.directory, timers).learn_if_due, timers.sweep)
        s.tasks.repeat(memory.give_back, timers.sweep)
        s.tasks.repeat(partial(asyncio.to_thread, spool.remove_left_folders), timers.clean_up)
        if s.sign_ins:
            s.tasks.spawn(s.sign_ins.rotate_keys())

    async def _listen(self) -> None:
        s, settings = self._services, self._services.settings
        routes = Routes(
            s.features, s.database, s.slack, s.directory, s.controls, s.replies, s.tasks, settings
        )
        self._bolt = routes.build()
        if settings.slack_app_token:
            token, dispatch = (
                settings.slack_app_token.get_secret_value(),
                partial(routes.from_socket, self._bolt),
            )
            self._socket = Socket(s.slack, token, settings.timers, dispatch, s.directory.note_gap)
            await self._socket.connect()
        else:  # Slack's events come over the same network that our requests go by.
            s.slack.on_outage = s.directory.note_gap
            s.directory.note_gap()

    async def _stop(self) -> None:
        timers = self._services.settings.timers
        self._bolt = self._readiness.is_listening = None
        with suppress(TimeoutError):
            async with asyncio.timeout(timers.shut_down):
                if self._socket:
                    await self._socket.close()
                self._replica.stop_acting()
                await self._life_cycle.trials.take_back_attempts()
                # A question that is on its way to an agent would have to be asked again without its ids.
                while any(live.run.handle and not live.run.handle.turn for live in self._live.values()):
                    await asyncio.sleep(timers.row_poll)
        self._replica.stop_acting()
        await asyncio.sleep(timers.row_poll * 4)  # For the replies to calls that are under way.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._replica.leave(), timers.shut_down)

    async def _on_http_event(self, request: web.Request) -> web.Response:
        if self._bolt is None:
            return web.Response(status=503)  # Slack sends it again.
        bolt_request = await to_bolt_request(request)
        bolt_request.body = mend_payload(bolt_request.body)  # The signature is checked against `raw_body`.
        return await to_aiohttp_response(await self._bolt.async_dispatch(bolt_request))

    def _is_listening(self) -> bool:
        return self._bolt is not None and (self._socket is None or self._socket.is_open())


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
