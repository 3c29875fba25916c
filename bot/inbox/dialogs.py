"""Opening and changing dialogs."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

import structlog

from bot import metrics
from bot.inbox.payloads import Json, Refused
from bot.render.blocks import Block, Message, modal, plain, section, without
from bot.slack.client import Slack
from bot.slack.errors import SlackError

TOO_LATE = ("expired_trigger_id", "trigger_expired")  # Slack's pages spell it both ways.

log = structlog.get_logger()


class NotOpened(Refused):
    pass


@dataclass(frozen=True)
class Dialogs:
    slack: Slack

    async def open(self, trigger_id: str, view: Block, method: str = "views.open") -> str:
        """Open a dialog, and give its id."""
        try:
            opened = await _show(partial(self.slack.call, method, trigger_id=trigger_id), view)
        except SlackError as error:
            if error.code in TOO_LATE:
                raise NotOpened("Sorry, I was too slow to open that window. Try again.") from error
            log.warning("dialog_not_opened", error=error.code)
            raise NotOpened("Slack did not open that window. Try again.") from error
        return str(opened["view"]["id"])

    async def update(self, view_id: str, view: Block) -> None:
        try:
            await _show(partial(self.slack.ask, "views.update", view_id=view_id), view)
        except SlackError as error:
            if error.code != "not_found":  # They have closed it.
                log.warning("dialog_not_updated", error=error.code)
                raise Refused("Slack did not update that window. Try again.") from error


def saying(title: str, text: str) -> Block:
    return modal(title, [section(plain(text))])


def replace_with(title: str, view: Block | Message) -> Json:
    """Answer a submission with the next dialog, or with a notice in its place."""
    shown = modal(title, list(view.blocks)) if isinstance(view, Message) else view
    return {"response_action": "update", "view": shown}


def objections(**by_field: str) -> Json:
    return {"response_action": "errors", "errors": by_field}


async def _show(send: Callable[..., Awaitable[Json]], view: Block) -> Json:
    """Send a view, and once more in classic blocks if Slack refuses its rich text."""
    try:
        return await send(view=view)
    except SlackError as error:
        classic = list(without(Message("", tuple(view["blocks"])), frozenset({"rich_text"})).blocks)
        if error.code not in ("invalid_arguments", "invalid_blocks") or classic == view["blocks"]:
            raise
    metrics.FALLBACKS.labels("rich_text").inc()
    return await send(view=view | {"blocks": classic})
