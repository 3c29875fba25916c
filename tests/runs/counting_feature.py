"""A feature that tests add to a copy of the bot, to start each kind of stored SQL by a web request."""

import uuid
from dataclasses import dataclass, replace

from aiohttp import web

from bot.inbox.feature import Feature
from bot.model import Failure, Query, Report, Request
from bot.runs.kinds import NewRun
from bot.runs.stored_sql import Plan, SilentSqlKind, StoredSqlKind, fixed_notes


class Counting:
    async def plan(self, run):
        return Plan((Query("q", "Orders", run.details["sql"]),))

    async def report(self, run, results):
        return Report((replace(results.heads["q"], title="Counted"),), notes=fixed_notes(results))


@dataclass(frozen=True)
class Count(Counting, StoredSqlKind):
    name = "count"


@dataclass(frozen=True)
class Look(Counting, SilentSqlKind):
    name = "look"

    async def has_news(self, run, found):
        return isinstance(found, Failure) or int(found.heads["q"].rows[0][0]) > 10


def build(s):
    async def start(request):
        wanted = await request.json()

        def add(connection):
            for _ in range(wanted["times"]):
                asked = Request(wanted["user"], "How many orders?", wanted["channel"])
                details, limited = {"sql": wanted["sql"]}, wanted["kind"] == Count.name
                s.submitter.add(
                    connection, NewRun(str(uuid.uuid4()), asked, wanted["kind"], details, limited)
                )

        await s.database.write(add)
        return web.Response()

    kinds = [kind(s.question_steps, s.sql_runner) for kind in (Count, Look)]
    return Feature(kinds=kinds, web_routes=[web.post("/count", start)])
