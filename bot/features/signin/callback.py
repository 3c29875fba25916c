"""The page that Databricks sends a person back to after they sign in."""

import asyncio
from dataclasses import dataclass, field
from html import escape

import structlog
from aiohttp import web
from sqlalchemy import Connection

from bot.access.discovery import AgentDiscovery
from bot.access.signin import Confirmed, SignInRefused, SignIns
from bot.databricks.errors import DatabricksError
from bot.features.signin.wait import SignInWait
from bot.inbox.home_tab import HomeTab
from bot.locks import Locks
from bot.model import Failure, Run
from bot.outbox.outbox import Outbox
from bot.render.blocks import notice
from bot.runs import find
from bot.runs.messenger import Messenger
from bot.runs.state import Queued
from bot.slack.errors import SlackError
from bot.store.database import Database
from bot.tasks import Tasks
from bot.timers import Timers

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
DENIED_ADVICE = "Unless the person declined, the app connection lacks a scope in GENIEBOT_OAUTH_SCOPES."

log = structlog.get_logger()


@dataclass(frozen=True)
class Callback:
    database: Database
    sign_ins: SignIns
    discovery: AgentDiscovery
    wait: SignInWait
    messenger: Messenger
    outbox: Outbox
    home_tab: HomeTab
    tasks: Tasks
    timers: Timers
    _using_link: Locks = field(default_factory=Locks)

    async def page(self, request: web.Request) -> web.Response:
        state, code = request.query.get("state", ""), request.query.get("code", "")
        try:
            if not code:
                # The error's own words are not shown: anyone can put words into this address.
                hint = ""
                if request.query.get("error") == "access_denied":
                    hint = " If you did not decline it, please tell an admin."
                    log.warning("sign_in_denied", advice=DENIED_ADVICE)
                raise SignInRefused(f"Databricks did not complete the sign-in.{hint}")
            account, resumed = await asyncio.shield(self._sign_in(state, code))
        except SignInRefused as refusal:
            return _page("Not signed in", f"{refusal} {AGAIN}", 400)
        except (DatabricksError, SlackError) as error:
            log.warning("sign_in_failed", error=type(error).__name__)
            service = "Slack" if isinstance(error, SlackError) else "Databricks"
            return _page("Not signed in", f"{service} did not confirm the sign-in. {AGAIN}", 502)
        fate = await self._fate(resumed[-1]) if resumed else ""
        words = f"I will ask Databricks as {account}. {fate}You can close this tab and go back to Slack."
        return _page("You are signed in", words)

    async def _sign_in(self, state: str, code: str) -> tuple[str, list[Run]]:
        """Give the account's name, and the questions that the sign-in has started."""
        async with self._using_link(state):
            if signin := await self.sign_ins.completed(state):  # The page was reloaded.
                return signin.account_name, []
            new = await self.sign_ins.confirm(state, code)
            async with self.discovery.signing_in(new):
                resumed = await self.database.write(self._save, new)
        self.tasks.spawn(self._tell(new))
        self.tasks.spawn(self.home_tab.publish(new.user))
        return new.account.user_name, resumed

    def _save(self, connection: Connection, new: Confirmed) -> list[Run]:
        self.sign_ins.save(connection, new)
        return self.wait.resume(connection, new.user, new.workspace)

    async def _tell(self, new: Confirmed) -> None:
        words = f"You are signed in to {new.workspace.title} as {new.account.user_name}."
        await self.outbox.say(await self.messenger.dm(new.user), notice(words))

    async def _fate(self, run: Run) -> str:
        seconds = self.timers.optional_look_up
        run = await find.wait_for(
            self.database, run.id, lambda run: not isinstance(run, Queued), seconds=seconds
        )
        if isinstance(run.outcome, Failure):
            return f"Your question was not answered: {run.outcome.message} "
        return (
            "Your question is in the queue. "
            if isinstance(run, Queued)
            else "I am working on your question now. "
        )


def _page(title: str, text: str, status: int = 200) -> web.Response:
    page = PAGE.format(title=escape(title), text=escape(text))
    return web.Response(status=status, text=page, content_type="text/html", headers=HEADERS)
