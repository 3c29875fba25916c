"""The page that Databricks sends a person back to after they sign in."""

import asyncio
import uuid
from contextlib import suppress
from html import escape

import structlog
from aiohttp import web
from sqlalchemy import Connection

from bot.access.signin import SignInRefused, SignIns
from bot.databricks.errors import DatabricksError
from bot.features.home import listeners as home
from bot.locks import Locks
from bot.model import Failure
from bot.render.blocks import notice
from bot.runs import again, placement
from bot.runs.services import Bot
from bot.runs.workflows import JOBS
from bot.slack.errors import SlackError
from bot.store import runs
from bot.store.runs import Run

PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>body {{ font: 17px/1.5 system-ui; max-width: 32em; margin: 18vh auto; padding: 0 1em }}</style>
<h1>{title}</h1><p>{text}</p></html>
"""
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
}
AGAIN = "For a new link, send the bot the word “login” in Slack. Your question is kept."

log = structlog.get_logger()
_using_link = Locks()


async def callback(bot: Bot, sign_ins: SignIns, request: web.Request) -> web.Response:
    state, code = request.query.get("state", ""), request.query.get("code", "")
    try:
        if not code:
            # The error's own words are not shown: anyone can put words into this address.
            denied = request.query.get("error") == "access_denied"
            hint = (
                " If you did not decline, the OAuth app may lack a scope: tell whoever runs the bot."
                if denied
                else ""
            )
            raise SignInRefused(f"Databricks did not complete the sign-in.{hint}")
        account, next_step = await asyncio.shield(_sign_in(bot, sign_ins, state, code))
    except SignInRefused as refusal:
        return _page("Not signed in", f"{refusal} {AGAIN}", 400)
    except (DatabricksError, SlackError) as error:
        log.warning("sign_in_failed", error=type(error).__name__)
        service = "Slack" if isinstance(error, SlackError) else "Databricks"
        return _page("Not signed in", f"{service} did not confirm the sign-in. {AGAIN}", 502)
    return _page(
        "You are signed in",
        f"Your questions run as {account}. {next_step}You can close this tab and go back to Slack.",
    )


async def _sign_in(bot: Bot, sign_ins: SignIns, state: str, code: str) -> tuple[str, str]:
    """Give the account's name, and what has become of the question that waited for it."""
    waiting: list[Run] = []

    def resume(connection: Connection, user: str) -> None:
        waiting[:] = again.awaiting_sign_in(connection, bot, user)
        bot.engine.add_job(connection, "after_sign_in", uuid.uuid4(), user)

    async with _using_link(state):
        if signin := await sign_ins.completed(state):  # The page was reloaded.
            return signin.account_name, ""
        user, account = await sign_ins.complete(state, code, resume)
    bot.engine.wake(JOBS)
    bot.tasks.spawn(placement.send_dm(bot, user, notice(f"You are signed in to Databricks as {account}.")))
    bot.tasks.spawn(home.publish(bot, user))
    return account, await _fate(bot, waiting[0]) if waiting else ""


async def _fate(bot: Bot, waited: Run) -> str:
    with suppress(TimeoutError):
        async with asyncio.timeout(bot.settings.timers.optional_look_up):
            while not (run := await bot.database.read(runs.by_source, f"{waited.id}:signed-in")):
                await asyncio.sleep(bot.settings.timers.row_poll)
            run = await bot.admitted(run.id)
            if isinstance(run.outcome, Failure):
                return f"Your question was not answered: {run.outcome.message} "
            if run.place:
                return "Your question is running now. "
    return "Your question is in the queue. "


def _page(title: str, text: str, status: int = 200) -> web.Response:
    page = PAGE.format(title=escape(title), text=escape(text))
    return web.Response(status=status, text=page, content_type="text/html", headers=HEADERS)
