"""The Bolt app: which listener takes which payload.

Slack gets its ack when a listener returns. So a question is stored first, and slow work is left to a task.
"""

import json
import logging
import os
import re
from collections.abc import Awaitable, Callable

import structlog
from slack_bolt import BoltResponse
from slack_bolt.async_app import AsyncAck, AsyncApp, AsyncBoltRequest
from slack_bolt.authorization import AuthorizeResult

from bot.features.asking import buttons, messages
from bot.features.asking import slash_command as command
from bot.features.feedback import listeners as votes
from bot.features.home import listeners as home
from bot.features.schedules import listeners as schedules
from bot.features.schedules.views import DIALOG as SCHEDULE_DIALOG
from bot.features.sharing import dialogs as share
from bot.features.sources import listeners as sources
from bot.inbox.payloads import Click, Json, Submission, reply
from bot.inbox.replies import or_reason
from bot.render.blocks import Action
from bot.render.home import HomeAction
from bot.runs.services import Bot
from bot.slack import directory

ANY = re.compile("")
DROPPED_EVENTS_SECONDS = 60  # Slack sends app_rate_limited once for each minute in which it drops events.

log = structlog.get_logger()


async def _on_workspace_change(bot: Bot, event: Json, envelope: Json) -> None:
    await bot.controls.notice(event)


async def _ignore(bot: Bot, event: Json, envelope: Json) -> None:
    pass


EVENTS: dict[str, Callable[[Bot, Json, Json], Awaitable[None]]] = {
    "message": messages.on_message,
    "app_mention": messages.on_message,
    "agent_session_stopped": buttons.on_session_stopped,
    "app_home_opened": home.on_opened,
    "app_context_changed": _ignore,  # The agent pane is reported not to work unless the app subscribes to it.
    **dict.fromkeys(directory.EVENTS, _on_workspace_change),
}
CLICKS: dict[str, Callable[[Bot, Click], Awaitable[None]]] = {
    Action.STOP: buttons.on_stop,
    Action.RETRY: buttons.on_retry,
    Action.ASK_AGAIN: buttons.on_ask_again,
    Action.AS_FOLLOW_UP: buttons.on_as_follow_up,
    Action.SUGGESTION: buttons.on_suggestion,
    Action.APPROVE: buttons.on_decision,
    Action.REJECT: buttons.on_decision,
    Action.SOURCES: sources.on_sources,
    Action.SOURCES_PAGE: sources.on_sources,
    Action.DOWNLOAD: sources.on_export,
    Action.EXPORT: sources.on_export,
    Action.SHARE: share.on_share,
    Action.VOTE: votes.on_vote,
    votes.ADD_REASON: votes.on_add_reason,
    messages.ASK_THIS: messages.on_ask_this,
    Action.SCHEDULE: schedules.on_schedule,
    **dict.fromkeys(schedules.CHANGES, schedules.on_change),
    HomeAction.RUN: schedules.on_run_now,
    HomeAction.ASK: home.on_ask,
    HomeAction.PAGE: home.on_page,
    HomeAction.SIGN_IN: home.on_sign_in,
    HomeAction.SIGN_OUT: home.on_sign_out,
    HomeAction.READ: home.on_read,
}
DIALOGS: dict[str, Callable[[Bot, Submission], Awaitable[Json | None]]] = {
    command.DIALOG: command.on_dialog,
    votes.DIALOG: votes.on_reason,
    SCHEDULE_DIALOG: schedules.on_dialog,
    share.CHOOSE: share.on_choice,
    share.CONFIRM: share.on_confirmation,
}


def build(bot: Bot) -> AsyncApp:
    me, secret = bot.slack.me, bot.settings.slack_signing_secret

    async def authorize() -> AuthorizeResult:
        # Bolt's own would call Slack before the first ack, and drop the event if that failed.
        return AuthorizeResult(
            enterprise_id=me.enterprise_id, team_id=me.team_id, bot_id=me.bot_id, bot_user_id=me.user_id
        )

    os.environ.pop("SLACK_CLIENT_ID", None)  # With it, Bolt turns itself into an OAuth installer.
    logger = logging.getLogger("slack_bolt")
    logger.setLevel(logging.ERROR)  # It warns, at each start, that `authorize` takes the place of the token.
    app = AsyncApp(
        logger=logger,
        name="geniebot",
        client=bot.slack.web,
        signing_secret=secret.get_secret_value() if secret else None,
        authorize=authorize,
        process_before_response=True,
        attaching_function_token_enabled=False,
        ignoring_self_events_enabled=False,  # It would hide that the bot itself has joined or left a channel.
    )

    @app.middleware
    async def rate_limited(body: Json, next: Callable[[], Awaitable[None]]) -> BoltResponse | None:
        if body.get("type") != "app_rate_limited":
            await next()
            return None
        log.warning("Slack is dropping events: the bot's channels send more than 30,000 an hour")
        bot.directory.note_gap(DROPPED_EVENTS_SECONDS)
        return BoltResponse(status=200)

    @app.event(ANY)
    async def event(body: Json) -> None:
        if listener := EVENTS.get(body["event"]["type"]):
            await listener(bot, body["event"], body)

    @app.command(ANY)
    async def slash_command(ack: AsyncAck, body: Json) -> None:
        await command.on_command(bot, body)
        await ack()

    @app.shortcut(command.SHORTCUT)
    async def shortcut(ack: AsyncAck, body: Json) -> None:
        await command.on_shortcut(bot, body)
        await ack()

    @app.action(ANY)
    async def click(ack: AsyncAck, body: Json) -> None:
        bot.tasks.spawn(_answer_click(bot, Click.read(body)))
        await ack()

    @app.view(ANY)
    async def dialog(ack: AsyncAck, body: Json) -> None:
        listener = DIALOGS.get(body["view"].get("callback_id"))
        await ack(**(listener and await listener(bot, Submission.read(body))) or {})

    return app


async def dispatch(app: AsyncApp, bot_user: str, payload: Json) -> Json | None:
    """Take a payload from the socket, and give what its ack should carry, or None for no ack."""
    event = payload.get("event") or {}
    # Slack sends every message of every channel, and Bolt's dispatch is most of what each one costs.
    if event.get("type") == "message" and messages.is_noise(event, bot_user):
        return {}
    response = await app.async_dispatch(AsyncBoltRequest(mode="socket_mode", body=payload))
    return json.loads(response.body or "{}") if response.status == 200 else None


async def _answer_click(bot: Bot, click: Click) -> None:
    if (listener := CLICKS.get(click.action)) and (refusal := await or_reason(listener(bot, click))):
        await reply(bot, click, refusal)
