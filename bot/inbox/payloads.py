"""Clicks and dialogs, read from Slack's payloads, and the checks that each of them starts with."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from bot import metrics
from bot.model import Place, Report
from bot.render.blocks import Block, Message, modal, plain, section, without
from bot.runs.services import Bot
from bot.slack.errors import SlackError
from bot.store import runs
from bot.store.runs import Run

Json = dict[str, Any]

TOO_LATE = ("expired_trigger_id", "trigger_expired")  # Slack's pages spell it both ways.
EXPIRED = (
    "That has expired: I keep questions, reports and their rows for {days:g} days. "
    "Ask again for fresh figures."
)


class Refused(Exception):
    """The person may not do that, or it makes no sense. The message is for them."""


@dataclass(frozen=True, slots=True)
class Click:
    user: str
    action: str
    value: str
    trigger_id: str
    place: Place | None  # None in a dialog or on the Home tab.
    view: Json | None
    response_url: str | None

    @classmethod
    def read(cls, body: Json) -> "Click":
        action, channel = body["actions"][0], (body.get("channel") or {}).get("id")
        thread_ts = (body.get("message") or {}).get("thread_ts") or (body.get("container") or {}).get(
            "thread_ts"
        )
        return cls(
            user=body["user"]["id"],
            action=action.get("action_id", "").partition(":")[0],
            value=action.get("value") or (action.get("selected_option") or {}).get("value") or "",
            trigger_id=body.get("trigger_id", ""),
            place=Place(channel, thread_ts) if channel else None,
            view=body.get("view"),
            response_url=body.get("response_url"),
        )

    @property
    def detail(self) -> str:
        """What follows the id in the value."""
        return self.value.partition(":")[2]


@dataclass(frozen=True, slots=True)
class Submission:
    user: str
    view_id: str
    state: str
    values: dict[str, Any]  # By block id: text, the chosen value, or the list of ticked values.

    @classmethod
    def read(cls, body: Json) -> "Submission":
        view = body["view"]
        values = {
            block: _value(field)
            for block, fields in view["state"]["values"].items()
            for field in fields.values()
        }
        return cls(body["user"]["id"], view["id"], view.get("private_metadata", ""), values)


def _value(field: Json) -> Any:
    if "selected_options" in field:
        return [option["value"] for option in field["selected_options"] or ()]
    chosen = (field.get("selected_option") or {}).get("value")
    return chosen or field.get("value") or field.get("selected_conversation") or field.get("selected_time")


def number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 16):
        raise Refused("That button no longer works.")
    return int(text)


async def find_run(bot: Bot, value: str) -> Run:
    """Load the run that a button's value names. The value gives no rights."""
    await bot.controls.refresh()
    if run := await bot.database.read(runs.get, number(value.partition(":")[0])):
        return run
    raise Refused(EXPIRED.format(days=bot.settings.retention_days))


async def own_run(bot: Bot, user: str, value: str, verb: str) -> Run:
    run = await find_run(bot, value)
    if run.user != user:
        raise Refused(f"Only the person who asked can {verb}.")
    return run


async def readable_report(bot: Bot, user: str, value: str) -> tuple[Run, Report]:
    run = await find_run(bot, value)
    if not isinstance(run.outcome, Report) or not await bot.access.may_read(user, run):
        raise Refused("You do not have access to this report’s data.")
    return run, run.outcome


async def open_dialog(bot: Bot, trigger_id: str, view: Block, method: str = "views.open") -> str:
    """Open a dialog, and give its id."""
    try:
        opened = await _show(partial(bot.slack.call, method, trigger_id=trigger_id), view)
    except SlackError as error:
        if error.code in TOO_LATE:
            raise Refused(
                "Slack allows three seconds to open a dialog, and I took longer. Try again."
            ) from error
        raise
    return str(opened["view"]["id"])


async def update_dialog(bot: Bot, view_id: str, view: Block) -> None:
    try:
        await _show(partial(bot.slack.ask, "views.update", view_id=view_id), view)
    except SlackError as error:
        if error.code != "not_found":  # They have closed it.
            raise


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


def saying(title: str, text: str) -> Block:
    return modal(title, [section(plain(text))])


async def reply(bot: Bot, click: Click, message: Message, title: str = "Genie") -> None:
    """Answer a click, to the clicker alone."""
    if click.place:
        await bot.outbox.whisper(
            click.place, click.user, message, has_replies=click.place.thread_ts is not None
        )
        return
    method = "views.push" if click.view and click.view.get("type") == "modal" else "views.open"
    with suppress(Refused, SlackError):
        await open_dialog(bot, click.trigger_id, modal(title, list(message.blocks)), method)
        return
    # A click's time to open a dialog is soon over, and what it did must still be told.
    await bot.outbox.whisper(Place(await bot.directory.dm(click.user)), click.user, message)
