"""Which statements may run, and one execution by each route."""

import asyncio
import math
from dataclasses import replace

import pytest

from bot.agents.failures import Failed
from bot.agents.genie.space import Space
from bot.agents.stored_sql.execution import Execution, Warehouses
from bot.agents.stored_sql.reading import read
from bot.databricks.tokens import ServicePrincipal, StaticToken
from bot.sandbox.databricks import Answer, Pause, Query, Refuse, Rows


@pytest.mark.parametrize(
    "sql",
    [
        "select 1;",
        "SELECT 1; -- The end.",
        "(SELECT 1) UNION ALL (SELECT 2)",
        "WITH a AS (SELECT 'drop table t; delete' AS `update`) SELECT * FROM a",
        "SELECT MEASURE(`Total Revenue`) FROM `main`.`sales`.`metrics` GROUP BY ALL",
        "SELECT /*+ BROADCAST(u) */ read_count, secret FROM t JOIN u USING (a)",
        "SELECT * FROM ai_forecast(TABLE(t), horizon => current_date() + 7)",
        "SELECT a:b::int, try_divide(a, b) FROM t QUALIFY ROW_NUMBER() OVER (ORDER BY a) = 1",
    ],
)
def test_a_single_query_may_run(sql):
    assert not read(sql).refusal


@pytest.mark.parametrize(
    "sql",
    [
        "",
        "-- Nothing.",
        "SELECT 1; SELECT 2",
        "SELECT 1 -- a\r; DROP TABLE t",
        r"SELECT r'\'; DROP TABLE t --'",
        "DELETE FROM t",
        "WITH a AS (DELETE FROM t RETURNING *) SELECT * FROM a",
        "WITH a AS (UPDATE t SET b = 1) SELECT * FROM a",
        "WITH a AS (SELECT 1) INSERT INTO t SELECT * FROM a",
        "FROM t INSERT INTO u SELECT *",
        "SELECT * INTO u FROM t",
        "CREATE TABLE u AS SELECT 1",
        "EXECUTE IMMEDIATE 'DROP TABLE t'",
        "CALL tidy_up()",
        "SELECT HTTP_REQUEST(conn => 'c', method => 'POST', path => '/')",
        "WITH a AS (SELECT 1) --\\\n SELECT '\nINSERT INTO t SELECT * FROM a --'",
        "SELECT 1 /* /*+ */ , http_request(1) -- */",
        "SELECT * FROM IDENTIFIER('remote_query')('c')",
        "SELECT ai_query('an-endpoint', salary) FROM t",
        "SELECT AI_CLASSIFY(note, array('good', 'bad')) FROM t",
        "SELECT * FROM read_kafka(bootstrapServers => 'elsewhere')",
        "SELECT secret('scope', 'key')",
        "SELECT FROM WHERE (",
        "SELECT 'unclosed",
        pytest.param("SELECT " + "(" * 5_000 + "1" + ")" * 5_000, id="deep"),
        pytest.param("SELECT 1" + " " * 100_000, id="long"),
    ],
)
def test_anything_else_is_refused(sql):
    assert read(sql).refusal


@pytest.mark.parametrize(
    ("condition", "fixed"),
    [
        ("year = 2025", "always covers 2025"),
        ("YEAR(day) IN (2024, 2025)", "always covers 2024 and 2025"),
        ("quarter = '2025-Q1'", "always covers 2025-Q1"),
        (
            "day >= DATE '2025-01-01' AND day < '2026-01-01 00:00'",
            "has fixed dates (2025-01-01 and 2026-01-01)",
        ),
        ("day >= '2020-01-01'", "has a fixed date (2020-01-01)"),
        ("NOT year = 2020", "has a fixed date (2020)"),
        ("date_key < 20250131", "has a fixed date (20250131)"),
        ("day > make_date(2025, 1, 1)", "has a fixed date (2025)"),
        ("quarter = 'Q3 2025'", "always covers Q3 2025"),
        ("month_name = 'March 2025'", "always covers March 2025"),
        ("day > to_date('01/02/2025', 'dd/MM/yyyy')", "has a fixed date (01/02/2025)"),
        ("id IN (SELECT id FROM signups WHERE year = 2020)", "has a fixed date (2020)"),
        ("year = 2025 UNION ALL SELECT * FROM returns", "has a fixed date (2025)"),
        ("id IN (SELECT id FROM returns VERSION AS OF 3)", "reads a fixed version of a table"),
        ("day > :start", "always runs with its first parameters"),
        ("day > current_date() - INTERVAL 7 DAYS", ""),
        ("amount > 2000 AND sku = '2025-1234' LIMIT 2000", ""),
    ],
)
def test_fixed_dates_are_found(condition, fixed):
    assert read(f"SELECT * FROM orders WHERE {condition}").fixed == fixed


@pytest.fixture
async def stored(fake, deploy):
    """Genie has answered 7, and the data has since moved to 8."""
    genie = await deploy("genie", "agent")
    fake.script("total", query := Query(), Answer("Seven."))
    turn = await genie.ask("total")
    query.rows = [[8]]
    attachment = Space(fake.agent.id).attachment(turn.handle, turn.outcome.queries[0].id)
    return query, Execution(Warehouses(), genie.config, genie.caller, query.sql, attachment)


async def rows_of(execution):
    return [row async for chunk in replace(execution).rows() for row in chunk.rows]


async def failure_of(execution):
    with pytest.raises(Failed) as raised:
        await rows_of(execution)
    return raised.value.failure


@pytest.mark.parametrize(
    ("behaviour", "routes"),
    [
        ("replacing", ["genie"]),
        ("aside", ["genie", "statements"]),
        ("cached", ["statements"]),
        ("refused", ["statements"]),
        ("missing", ["statements"]),
    ],
)
async def test_the_rows_are_fresh_whatever_genie_does_with_execute_query(fake, stored, behaviour, routes):
    (query, execution), fake.warehouse.genie_executes = stored, behaviour
    assert await rows_of(execution) == [["8"]]
    assert [ran.route for ran in fake.warehouse.executions] == routes
    query.rows = [[9]]
    assert await rows_of(execution) == [["9"]]
    assert all(ran.is_restricted for ran in fake.warehouse.executions if ran.route == "statements")


async def test_genies_route_needs_no_warehouse_grant_and_a_cached_result_is_no_substitute(fake, stored):
    fake.warehouse.barred.add(fake.principal)
    assert await rows_of(stored[1]) == [["8"]]
    fake.warehouse.genie_executes = "cached"
    failure = await failure_of(stored[1])
    assert "CAN USE" in failure.message and fake.principal.user_name in failure.for_operator


async def test_two_runs_of_one_query_at_once_both_get_their_rows_from_genie(fake, stored):
    (query, execution), started = stored, asyncio.Queue()
    fake.warehouse.barred.add(fake.principal)
    query.hold, runs = Pause(), []
    for _ in range(2):
        runs.append(asyncio.create_task(rows_of(replace(execution, on_start=started.put))))
        while not (await started.get()).id:
            pass
    query.hold.release()
    assert await asyncio.gather(*runs) == [[["8"]], [["8"]]]


@pytest.mark.parametrize("has_reached_genie", [False, True])
async def test_a_restart_before_genies_reply_is_stored_runs_it_once(fake, stored, has_reached_genie):
    (query, execution), kept = stored, []

    async def keep_until_killed(started):
        if not started.id:
            kept.append(started)
        if started.id or not has_reached_genie:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        await rows_of(replace(execution, on_start=keep_until_killed))
    assert await rows_of(replace(execution, started=kept[0])) == [["8"]]
    assert len(fake.warehouse.ran(query)) == 1


@pytest.mark.parametrize(
    ("scopes", "may_run"),
    [(["genie"], False), (["genie", "sql:read"], False), (["genie", "sql:read:restricted-query"], True)],
)
async def test_a_token_without_the_scope_is_told_which_it_needs(fake, stored, scopes, may_run):
    caller = replace(stored[1].caller, tokens=StaticToken(fake.add_token(fake.owner, scopes)))
    execution = replace(stored[1], caller=caller)  # Genie refuses it, as the conversation is another's.
    if may_run:
        assert await rows_of(execution) == [["8"]]
    else:
        failure = await failure_of(execution)
        assert "sql:restricted-query" in failure.message and not failure.sign_in


async def test_a_write_never_reaches_databricks(fake, stored):
    before = len(fake.calls)
    assert (await failure_of(replace(stored[1], sql="DROP TABLE t"))).cause == "sql_refused"
    assert len(fake.calls) == before


@pytest.mark.parametrize(("count", "width"), [(100_001, 1), (2_000, 20_000)])
async def test_a_result_past_the_limit_in_rows_or_bytes_says_that_it_is_cut(stored, count, width):
    query, execution = stored
    query.rows, query.chunk_rows = Rows(count, lambda n: ["7" * width]), 50_000 // width + 1
    chunks = [chunk async for chunk in replace(execution, attachment=None).rows()]
    assert chunks[-1].cut and sum(len(chunk.rows) for chunk in chunks) < count


async def test_a_query_past_the_limit_in_time_is_cancelled(fake, stored, monkeypatch):
    query, execution = stored
    databricks, query.hold = execution.caller.databricks, Pause()
    monkeypatch.setattr(databricks, "timers", databricks.timers.model_copy(update={"sql_limit": 1}))
    assert "I cancelled it" in (await failure_of(execution)).message
    assert [ran.statement.cancelled for ran in fake.warehouse.executions] == [True]


async def test_faults_on_the_way_are_waited_out(fake, stored):
    fake.faults.refuse("/execute-query", error=Refuse(429, times=math.inf))
    fake.faults.lose("/sql/statements")
    fake.faults.refuse("/sql/statements/", error=Refuse(503, times=2))
    assert await rows_of(stored[1]) == [["8"]]


@pytest.mark.parametrize(
    ("secret", "chosen", "may_run"),
    [
        (["genie", "sql"], None, True),
        (["genie", "sql:read:restricted-query"], None, True),
        (["all-apis"], "genie sql", True),
        (["all-apis"], "genie sql:read", False),
    ],
)
async def test_a_service_principal_runs_restricted_and_never_past_the_chosen_scopes(
    fake, stored, secret, chosen, may_run
):
    caller, fake.principal.secret_scopes = stored[1].caller, secret
    tokens = ServicePrincipal(caller.databricks, fake.principal.user_name, fake.principal.secret, chosen)
    execution = replace(stored[1], caller=replace(caller, tokens=tokens), attachment=None)
    await (rows_of if may_run else failure_of)(execution)
    assert [ran.is_restricted for ran in fake.warehouse.executions] == [True] * may_run


async def test_once_one_execution_has_given_up_on_an_outage_the_next_do_not_wait(fake, stored, monkeypatch):
    databricks = stored[1].caller.databricks
    monkeypatch.setattr(databricks, "timers", databricks.timers.model_copy(update={"sql_outage_limit": 1}))
    fake.begin_outage()
    await failure_of(stored[1])
    monkeypatch.setattr(databricks, "timers", databricks.timers.model_copy(update={"sql_outage_limit": 60}))
    before = len(fake.calls)
    assert (await failure_of(stored[1])).retry
    assert len(fake.calls) - before == 2  # One for each route.
    fake.end_outage()
    assert await rows_of(stored[1]) == [["8"]]
