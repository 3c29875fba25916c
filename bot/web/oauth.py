"""The page that Databricks sends a person back to after they sign in."""

import asyncio
import uuid
from html import escape

import structlog
from aiohttp import web
from sqlalchemy import Connection

from bot.access.signin import SignInRefused, SignIns
from bot.databricks.errors import DatabricksError
from bot.render.blocks import notice
from bot.runs import again, placement
from bot.runs.engine import JOBS
from bot.runs.services import Bot
from bot.slack.errors import SlackError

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
        account, waiting = await asyncio.shield(_sign_in(bot, sign_ins, state, code))
    except SignInRefused as refusal:
        return _page("Not signed in", f"{refusal} {AGAIN}", 400)
    except (DatabricksError, SlackError) as error:
        log.warning("sign_in_failed", error=type(error).__name__)
        service = "Slack" if isinstance(error, SlackError) else "Databricks"
        return _page("Not signed in", f"{service} did not confirm the sign-in. {AGAIN}", 502)
    next_step = "Your question is running now. " if waiting else ""
    return _page(
        "You are signed in",
        f"Your questions run as {account}. {next_step}You can close this tab and go back to Slack.",
    )


async def _sign_in(bot: Bot, sign_ins: SignIns, state: str, code: str) -> tuple[str, bool]:
    """Give the account's name, and whether a question was waiting for it."""
    waiting = False

    def resume(connection: Connection, user: str) -> None:
        nonlocal waiting
        waiting = bool(again.awaiting_sign_in(connection, bot, user))
        bot.engine.add_job(connection, "after_sign_in", uuid.uuid4(), user)

    user, account = await sign_ins.complete(state, code, resume)
    bot.engine.wake(JOBS)
    bot.tasks.spawn(placement.send_dm(bot, user, notice(f"You are signed in to Databricks as {account}.")))
    return account, waiting


def _page(title: str, text: str, status: int = 200) -> web.Response:
    page = PAGE.format(title=escape(title), text=escape(text))
    return web.Response(status=status, text=page, content_type="text/html", headers=HEADERS)
