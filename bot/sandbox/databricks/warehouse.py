"""The SQL warehouse: the Statement Execution API, and what Genie's execute-query does there.

It knows a statement by its text, from the queries that Genie has run and those given to `add`.

    query.rows = [["West", 8]]                  # The data moves.
    warehouse.genie_executes = "cached"         # Or for one query: genie_executes_for[query.sql]
    warehouse.barred.add(account)               # It lacks CAN USE.
    [ran] = warehouse.ran(query)                # .identity, .route, .is_restricted, .statement.cancelled
"""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from aiohttp import web

from . import dataset
from .accounts import TOKEN, Account, Token
from .results import Statement, cells
from .script import Query
from .wire import Json, Refusal, compact, read_object
from .workspace import Workspace

WAREHOUSE_ID = "0123456789abcdef"
STATEMENTS = "/api/2.0/sql/statements"
MAX_INLINE_BYTES = 25 * 2**20
FIELDS = {
    *("warehouse_id", "statement", "parameters", "catalog", "schema", "row_limit", "byte_limit"),
    *("wait_timeout", "on_wait_timeout", "disposition", "format", "query_tags"),
}
WRITES = re.compile(r"\b(insert|update|delete|merge|create|drop|alter|truncate|grant)\s", re.I)
SECONDS_BETWEEN_ORDERS = 3  # The queries of one report then see the same data.

# What execute-query does while a result is still fresh is unverified, so each possibility can be chosen:
# run and replace the stored result; run and leave it; give the stored one; refuse; or not exist.
GenieExecutes = Literal["replacing", "aside", "cached", "refused", "missing"]


@dataclass(eq=False)
class Ran:
    """One execution with no model."""

    sql: str
    identity: str
    route: Literal["genie", "statements"]
    statement: Statement
    is_restricted: bool = False  # Under `sql:restricted-query`.


class Warehouse:
    def __init__(self, workspace: Workspace, statements: dict[str, Statement]) -> None:
        self.workspace = workspace
        self.executions: list[Ran] = []
        self.barred: set[Account] = set()
        self.genie_executes: GenieExecutes = "replacing"
        self.genie_executes_for: dict[str, GenieExecutes] = {}  # By a query's SQL.
        self.orders_arrive = False  # The sample data grows as it is queried again.
        self._statements = statements
        self._added: dict[str, Query] = {}
        self._next_orders_at = 0.0

    def add(self, query: Query) -> Query:
        self._added[query.sql.strip()] = query
        return query

    def ran(self, query: Query) -> list[Ran]:
        return [each for each in self.executions if each.sql == query.sql.strip()]

    def routes(self) -> Iterator[web.RouteDef]:
        # A scope with `restricted-query` may post here and nowhere else, so these two check it themselves.
        yield web.post(STATEMENTS, self.workspace.guard(self._submit, ""))
        yield web.post(STATEMENTS + "/{statement}/cancel", self.workspace.guard(self._cancel, ""))
        yield web.get(STATEMENTS + "/{statement}", self.workspace.guard(self._get, "sql"))

    def execute_query(self, request: web.Request, results: dict[str, Statement], stored: Statement) -> Json:
        """Genie runs on its author's warehouse grant, and with the caller's rights to the tables."""
        behaviour = self.genie_executes_for.get(stored.query.sql, self.genie_executes)
        if behaviour == "missing":
            raise Refusal(404, f"No API found for 'POST {request.path}'", "ENDPOINT_NOT_FOUND")
        if behaviour == "refused" and not stored.expired:
            raise Refusal(400, "The query result has not expired.")
        if behaviour == "cached" and not stored.expired:
            return stored.response()
        statement = self._execute(stored.script, request[TOKEN].account, {})
        self._record(Ran(stored.query.sql.strip(), statement.owner.user_name, "genie", statement))
        if behaviour != "aside":
            results[request.match_info["attachment"]] = statement
        return self._start(statement)

    async def _submit(self, request: web.Request) -> web.StreamResponse:
        token, body = request[TOKEN], await read_object(request)
        is_restricted, sql = _require_scope(token), body.get("statement")
        if not isinstance(sql, str) or not sql.strip() or body.keys() - FIELDS:
            raise Refusal(400, "statement is required, and no unknown field is allowed.")
        if not re.fullmatch(r"(0|[5-9]|[1-4]\d|50)s", body.get("wait_timeout", "10s")):
            raise Refusal(400, "wait_timeout must be 0s, or from 5s to 50s.")
        if (body.get("disposition", "INLINE"), body.get("format", "JSON_ARRAY")) != ("INLINE", "JSON_ARRAY"):
            raise Refusal(400, "This stand-in gives only INLINE results as JSON_ARRAY.")
        if body.get("warehouse_id") != WAREHOUSE_ID:
            raise Refusal(404, "The warehouse was not found.")
        if token.account in self.barred:
            raise Refusal(403, "You do not have permission to use the SQL Warehouse.")
        query = self._known(sql.strip())
        if is_restricted and WRITES.search(sql):
            query = Query(error="[OP_NOT_SUPPORTED_READ_ONLY] This session is read-only. SQLSTATE: 42KD1")
        statement = self._execute(query, token.account, body)
        self._record(Ran(sql.strip(), token.account.user_name, "statements", statement, is_restricted))
        accepted = self._start(statement)
        return web.json_response(accepted if body.get("wait_timeout") == "0s" else statement.response())

    async def _get(self, request: web.Request) -> web.StreamResponse:
        return web.json_response(self._own(request).response())

    async def _cancel(self, request: web.Request) -> web.StreamResponse:
        _require_scope(request[TOKEN])
        statement = self._own(request)
        statement.cancelled = statement.cancelled or statement.running
        return web.json_response({})

    def _own(self, request: web.Request) -> Statement:
        statement = self._statements.get(request.match_info["statement"])
        if statement is None or statement.owner is not request[TOKEN].account or statement.expired == "empty":
            raise Refusal(404, "The statement was not found.")
        return statement

    def _known(self, sql: str) -> Query:
        if sql not in self._added:
            seen = (each.script for each in self._statements.values() if each.query.sql.strip() == sql)
            if not (query := next(seen, None)):
                return Query(error="[TABLE_OR_VIEW_NOT_FOUND] The table cannot be found. SQLSTATE: 42P01")
            self._added[sql] = query
        return self._added[sql]

    def _execute(self, script: Query, account: Account, limits: Json) -> Statement:
        if self.orders_arrive and time.monotonic() > self._next_orders_at:
            self._next_orders_at = time.monotonic() + SECONDS_BETWEEN_ORDERS
            dataset.add_orders()
        statement = Statement(script.run_again() if script.run_again else script, account, running=True)
        statement.script = script
        if not account.can_select:
            error = "[INSUFFICIENT_PERMISSIONS] User does not have SELECT on the table. SQLSTATE: 42501"
            statement.query = replace(statement.query, error=error)
        elif limits:
            statement.query = _within(statement.query, limits.get("row_limit"), limits.get("byte_limit"))
        self._statements[statement.id] = statement
        return statement

    def _start(self, statement: Statement) -> Json:
        """Give the first reply, which has no rows: the caller has to poll for them."""

        async def finish_when_released() -> None:
            assert statement.query.hold
            await statement.query.hold.hold()
            statement.running = False

        if statement.query.hold:
            self.workspace.spawn(finish_when_released())
        else:
            statement.running = False
        return {"statement_id": statement.id, "status": {"state": "PENDING"}}

    def _record(self, ran: Ran) -> None:
        self.executions.append(ran)
        self.workspace.changed()


def _require_scope(token: Token) -> bool:
    """Refuse a token that may not submit a statement, and tell whether it may only read."""
    sql = [scope.split(":") for scope in token.scopes if scope.partition(":")[0] in ("sql", "all-apis")]
    is_restricted = all(len(parts) > 1 for parts in sql) and any("restricted-query" in parts for parts in sql)
    (replace(token, scopes=["sql"]) if is_restricted else token).require("sql", "POST")
    return is_restricted


def _within(query: Query, row_limit: int | None, byte_limit: int | None) -> Query:
    """Cut a result to the request's limits. Genie's own cap on rows does not apply here."""
    count, size = min(len(query.rows), row_limit or len(query.rows)), 0
    for start in range(0, count, 1_000):
        size += len(compact(cells(query, start, min(start + 1_000, count))))
        if byte_limit and size > byte_limit:
            return replace(query, row_cap=start)
        if size > MAX_INLINE_BYTES:
            return replace(query, error="Inline byte limit exceeded. Use EXTERNAL_LINKS.")
    return replace(query, row_cap=count)
