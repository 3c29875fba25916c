"""The Bolt app: it hands each of Slack's payloads to the feature that listens for it."""

import asyncio
import json
import logging
import os
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

import structlog
from slack_bolt import BoltResponse
from slack_bolt.async_app import AsyncAck, AsyncApp, AsyncBoltRequest
from slack_bolt.authorization import AuthorizeResult

from bot.access.controls import Controls
from bot.inbox.feature import Feature
from bot.inbox.payloads import Click, Json, Submission
from bot.inbox.replies import Replies, Reply, or_reason
from bot.render.blocks import notice
from bot.runs import state
from bot.settings import Settings
from bot.slack.client import Slack
from bot.slack.directory import EVENTS, Directory
from bot.store import posts, threads
from bot.store.database import Database
from bot.tasks import Tasks

ANY = re.compile("")
DROPPED_EVENTS_SECONDS = 60  # Slack sends app_rate_limited once for each minute in which it drops events.
NOT_YET = notice(
    "I could not store that click yet. I am still trying: press again if nothing happens in a minute."
)

log = structlog.get_logger()


@dataclass(frozen=True)
class Routes:
    features: Sequence[Feature]
    database: Database
    slack: Slack
    directory: Directory
    controls: Controls
    replies: Replies
    tasks: Tasks
    settings: Settings

    def build(self) -> AsyncApp:
        me, secret = self.slack.me, self.settings.slack_signing_secret

        async def authorize() -> AuthorizeResult:
            # Bolt's own would call Slack before the first ack, and drop the event if that failed.
            return AuthorizeResult(
                enterprise_id=me.enterprise_id, team_id=me.team_id, bot_id=me.bot_id, bot_user_id=me.user_id
            )

        os.environ.pop("SLACK_CLIENT_ID", None)  # With it, Bolt turns itself into an OAuth installer.
        logger = logging.getLogger("slack_bolt")
        # It warns, at each start, that `authorize` takes the place of the token.
        logger.setLevel(logging.ERROR)
        app = AsyncApp(
            logger=logger,
            name="geniebot",
            client=self.slack.web,
            signing_secret=secret.get_secret_value() if secret else None,
            authorize=authorize,
            process_before_response=True,
            attaching_function_token_enabled=False,
            ignoring_self_events_enabled=False,  # It would hide that the bot has joined or left a channel.
        )
        app.middleware(self._on_dropped_events)
        app.event(ANY)(self._on_event)
        app.command(ANY)(self._on_slash_command)
        app.shortcut(ANY)(self._on_shortcut)
        app.action(ANY)(self._on_click)
        app.view(ANY)(self._on_dialog)
        return app

    async def from_socket(self, app: AsyncApp, payload: Json) -> Json | None:
        """Take a payload from the socket, and give what its ack should carry, or None for no ack."""
        # Slack sends every message of every channel, and Bolt's dispatch would be most of each one's cost.
        if payload.get("type") == "event_callback":
            await self._on_event(payload)
            return {}
        response = await app.async_dispatch(AsyncBoltRequest(mode="socket_mode", body=payload))
        return json.loads(response.body or "{}") if response.status == 200 else None

    async def _on_dropped_events(
        self, body: Json, next: Callable[[], Awaitable[None]]
    ) -> BoltResponse | None:
        if body.get("type") != "app_rate_limited":
            await next()
            return None
        log.warning("Slack is dropping events: the bot's channels send more than 30,000 an hour")
        self.directory.note_gap(DROPPED_EVENTS_SECONDS)
        return BoltResponse(status=200)

    async def _on_event(self, body: Json) -> None:
        if (kind := body["event"]["type"]) in EVENTS:
            await self.controls.notice(body["event"])
        if kind == "channel_id_changed":
            for stored in (state, threads, posts):
                await self.database.write(
                    stored.move_channel, body["event"]["old_channel_id"], body["event"]["new_channel_id"]
                )
        for feature in self.features:
            if kind in feature.events:
                await feature.events[kind](body)

    async def _on_slash_command(self, ack: AsyncAck, body: Json) -> None:
        for feature in self.features:
            if feature.slash_command:
                await feature.slash_command(body)
        await ack()

    async def _on_shortcut(self, ack: AsyncAck, body: Json) -> None:
        for feature in self.features:
            if listener := feature.shortcuts.get(body["callback_id"]):
                await listener(body)
        await ack()

    async def _on_dialog(self, ack: AsyncAck, body: Json) -> None:
        answer = None
        for feature in self.features:
            if listener := feature.dialogs.get(body["view"].get("callback_id")):
                answer = await listener(Submission.read(body))
        await ack(**answer or {})

    async def _on_click(self, ack: AsyncAck, body: Json) -> None:
        """Slack never sends a click again, so by its ack it is either stored or its clicker has been told."""
        click = Click.read(body)
        listening = asyncio.create_task(press(self.features, click))

        async def answer() -> None:
            await self.replies.to_click(click, await listening)

        self.tasks.spawn(answer())
        await asyncio.wait([listening], timeout=self.settings.timers.click_patience)
        if not listening.done():
            await self.replies.to_click(click, NOT_YET)
        await ack()


async def press(features: Sequence[Feature], click: Click) -> Reply:
    for feature in features:
        if listener := feature.clicks.get(click.action):
            return await or_reason(listener(click))
    return None
