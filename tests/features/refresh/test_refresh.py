"""Refresh, as people use it."""

import asyncio

import pytest

from bot.sandbox.databricks import Answer, Pause, Query, Rows, cite
from tests.helpers.questions import CLOSING, Talk, regions
from tests.helpers.steps import consent, set_mode, sign_in, sign_in_link
from tests.helpers.waiting import eventually
from tests.helpers.world import files_in, more, press, rows_in, run_id, showing

MADE = "run without AI"


async def reported(talk, *queries, uncited=(), where=None):
    """Ask, and give the report once its rows are stored."""
    cites = " ".join(map(cite, queries))
    question = await talk.ask(*uncited, *queries, Answer(f"Old prose. {cites}"), where=where)
    report = await talk.report(question)
    await done(talk.world, report)
    return report


async def done(world, report):
    is_done = "SELECT id FROM gb_runs WHERE id = :id AND state = 'done'"
    await eventually(lambda: world.sql(is_done, id=int(run_id(report))), 20)


def refreshes(person, where):
    return showing(person, where, MADE)


async def refreshed(talk, report, person=None):
    person = person or talk.analyst
    before = len(refreshes(person, report.root))
    await press(person, report, "Refresh")
    return (await talk.until(lambda: refreshes(person, report.root)[before:]))[0]


def in_dm(person, text=MADE):
    return [reply for m in person.sees(person.dm_channel) for reply in m.replies if text in reply.text]


async def test_a_crash_cannot_come_between_a_typed_refresh_and_the_mark_that_it_was_heard(talk, world):
    report = await reported(talk, regions())
    typed = await talk.analyst.mention(report.root, "refresh")
    refresh = await talk.sees(report.root, MADE)
    [(began,)] = world.sql("SELECT created_at FROM gb_runs WHERE id = :id", id=int(run_id(refresh)))
    [(heard,)] = world.sql("SELECT at FROM gb_marks WHERE name LIKE :name", name=f"heard:%:{typed.ts}:")
    assert heard <= began


async def test_it_posts_what_moved_with_sources_and_files_and_the_thread_goes_on(talk):
    world, query, step = talk.world, regions(), regions("A step on the way")
    report = await reported(talk, query, uncited=[step])
    asked = len(world.databricks.questions)
    query.rows = [["West", 1500], ["North", 44]]
    refresh = await refreshed(talk, report)

    assert "1 row changed, 1 row is new, 1 row is gone" in refresh.text
    assert all(figure in refresh.text for figure in ("1,200", "1,500", "300", "25", "North", "East"))
    assert not any(words in refresh.text for words in ("Old prose", "AI-generated", "Ask again"))
    assert len(world.databricks.questions) == asked and not world.databricks.warehouse.ran(step)
    await done(world, refresh)
    assert "Check these" not in world.slack.ever_shown(talk.channel)
    now = [["region", "orders"], ["West", "1500"], ["North", "44"]]
    await talk.until(lambda: now in map(rows_in, files_in(refresh)))

    sources = (await world.opens(talk.analyst, refresh, "Sources")).text
    assert query.sql in sources and "1,500" in sources and "Not cited" not in sources
    assert "1,500" not in (await world.opens(talk.analyst, report, "Sources")).text
    await press(talk.analyst, refresh, "Export")
    dm = talk.analyst.dm_channel
    await talk.until(lambda: [f for m in talk.analyst.sees(dm) for f in m.files if f.name.endswith(".xlsx")])

    world.databricks.script("And why did West grow?", Answer("A large order."))
    await talk.analyst.reply(report, "And why did West grow?")
    await talk.sees(report.root, "A large order.")
    follow_up = talk.asked("And why did West grow?")
    assert follow_up.history and "1500" in follow_up.text
    [entry] = world.sql(
        "SELECT details FROM gb_audit WHERE action = 'sql' AND run = :id", id=int(run_id(refresh))
    )
    assert query.sql in entry[0]


@pytest.mark.parametrize("words", ["refresh", "Refresh!", "pls refresh this", "can you refresh the numbers?"])
async def test_a_reply_refreshes_and_one_line_says_that_nothing_moved(talk, words):
    report = await reported(talk, regions())
    await talk.analyst.reply(report, words)
    refresh = await talk.sees(report.root, MADE)
    assert (
        "Nothing changed" in refresh.text
        and "West" not in refresh.text
        and "could compare" not in refresh.text
    )


async def test_each_refresh_compares_with_the_report_that_it_was_made_from(talk):
    report = await reported(talk, query := regions())
    query.rows = [["West", 1300], ["East", 7]]
    first = await refreshed(talk, report)
    query.rows = [["West", 1450], ["East", 7]]
    await done(talk.world, first)
    await talk.analyst.reply(report, "refresh")
    second = await talk.sees(report.root, "since the refresh of")
    assert "1,300" in second.text and "1,200" not in second.text
    again = await refreshed(talk, report, talk.colleague)
    assert "since the report of" in again.text and "1,200" in again.text and "1,300" not in again.text
    assert [ran.route for ran in talk.world.databricks.warehouse.ran(query)] == ["genie"] * 3
    [[details]] = talk.world.sql("SELECT details FROM gb_runs WHERE id = :id", id=int(run_id(second)))
    assert f'"original":{run_id(first)},' in details


async def test_a_double_click_runs_once_and_stop_cancels_the_statement(talk):
    warehouse, report = talk.world.databricks.warehouse, await reported(talk, query := regions())
    query.hold = Pause()
    await asyncio.gather(*(press(talk.analyst, report, "Refresh") for _ in range(2)))
    await talk.world.told(talk.analyst, "refreshing that already")
    await query.hold.reached()
    await talk.analyst.click(await talk.sees(report.root, "Stop"), "Stop")
    await talk.sees(report.root, "Stopped")
    assert [ran.statement.cancelled for ran in warehouse.ran(query)] == [True]
    query.hold = None
    assert "Nothing changed" in (await refreshed(talk, report)).text


async def test_fixed_dates_are_said_and_ask_again_puts_the_question_to_genie(talk):
    sql = f"SELECT * FROM orders_{talk.channel.id} WHERE year = 2025"
    report = await reported(talk, regions(sql=sql))
    refresh = await refreshed(talk, report)
    assert "always covers 2025" in refresh.text
    await talk.analyst.click(refresh, "Ask again")
    await talk.until(lambda: len(showing(talk.analyst, report.root, "Old prose")) == 2)
    await talk.analyst.click(refresh, "Ask again")
    await talk.world.told(talk.analyst, "already asked")


async def test_a_statement_that_writes_is_not_run_and_asking_again_is_offered(talk):
    report = await reported(
        talk, query := regions(sql="WITH a AS (DELETE FROM t RETURNING *) SELECT * FROM a")
    )
    await press(talk.analyst, report, "Refresh")
    failure = await talk.sees(report.root, "not a query that only reads")
    assert failure.buttons == ["Ask again"] and not talk.world.databricks.warehouse.ran(query)


async def test_what_failed_was_cut_or_lost_a_column_is_never_called_unchanged(talk):
    same, broken, narrowed = regions("Same *one*"), regions("Broken"), regions("Narrowed")
    cut = Query("Long", {"id": "BIGINT", "n": "BIGINT"}, Rows(30, lambda n: [n, 1]), row_cap=20)
    report = await reported(talk, same, broken, cut, narrowed)
    broken.error = "[UNRESOLVED_COLUMN] A column cannot be resolved."
    narrowed.columns, narrowed.rows = {"region": "STRING"}, [["West"], ["East"]]
    refresh = await refreshed(talk, report)
    assert "in the part that I could compare" in refresh.text
    assert "Broken: not refreshed" in refresh.text and "Ask again" in refresh.buttons
    assert "I could compare only 20 rows" in refresh.text
    assert "Narrowed: 1 column is gone (orders)" in refresh.text

    broken.error = None
    second = await refreshed(talk, refresh)
    assert "Broken: its earlier rows were not kept" in second.text and "1,200" in second.text
    assert "Same *one*: no change" in second.text


async def test_a_report_with_no_query_has_no_refresh(talk):
    _, report = await talk.answered()
    assert "Refresh" not in more(report)


async def share(talk, report, *, with_evidence):
    await talk.world.opens(talk.analyst, report, "Share")
    sources = {"Sources": "Include the SQL and rows that the report cites"} if with_evidence else {}
    await talk.analyst.submit({"Channel": talk.channel, **sources})
    await talk.until(lambda: "will see this" in talk.analyst.dialog.text)
    before = len(talk.colleague.sees(talk.channel))
    await talk.analyst.submit({})
    return await talk.until(
        lambda: next(
            (
                r
                for m in talk.colleague.sees(talk.channel)[before:]
                for r in m.replies
                if MADE in r.text or CLOSING in r.text
            ),
            None,
        )
    )


async def test_a_copy_is_refreshed_only_if_its_evidence_was_shared_and_not_in_the_askers_conversation(talk):
    report = await reported(talk, query := regions(), where=talk.analyst.dm_channel)
    bare = await share(talk, report, with_evidence=False)
    assert "Refresh" not in more(bare)
    copy = await share(talk, report, with_evidence=True)
    query.rows = [["West", 1300], ["East", 7]]
    assert "1,300" in (await refreshed(talk, copy, talk.colleague)).text
    assert [ran.route for ran in talk.world.databricks.warehouse.ran(query)] == ["statements"]

    shared_refresh = await share(talk, await refreshed(talk, report), with_evidence=True)
    assert MADE in shared_refresh.text and "AI-generated" not in shared_refresh.text


async def test_once_a_guest_has_joined_old_and_new_values_go_to_the_dm(talk):
    world, report = talk.world, await reported(talk, query := regions())
    await world.slack.join(talk.channel, guest := world.person("Guest", "guest"))
    query.rows = [["West", 987_654], ["East", 7]]
    await press(guest, report, "Refresh")
    await world.told(guest, "do not have access")
    await press(talk.analyst, report, "Refresh")
    [refresh] = await talk.until(lambda: in_dm(talk.analyst))
    assert "987,654" in refresh.text
    assert "987,654" not in world.slack.ever_shown(talk.channel)
    assert len(world.databricks.warehouse.ran(query)) == 1


async def test_with_personal_sign_ins_it_runs_as_whoever_pressed(new_world):
    world, talk = new_world, Talk(new_world)
    await world.start_bot("personal", GENIEBOT_DAILY_SQL_LIMIT=3)
    warehouse, colleague = world.databricks.warehouse, talk.colleague
    await sign_in(world, talk.analyst)
    await set_mode(world, talk.channel, "open")
    report = await reported(talk, query := regions())
    query.rows = [["West", 1300], ["East", 7]]

    # The colleague must sign in first, and then lacks the warehouse.
    await press(colleague, report, "Refresh")
    account = world.databricks.add_account(colleague.email)
    warehouse.barred.add(account)
    await consent(world, await sign_in_link(world, colleague), account)
    failure = await world.sees(colleague, report.root, "CAN USE on the agent's SQL warehouse")
    assert failure.buttons == ["Retry", "Ask again"] and not warehouse.ran(query)
    warehouse.barred.clear()
    await colleague.click(failure, "Retry")
    refresh = await world.sees(colleague, report.root, MADE)
    assert "1,300" in refresh.text and f"earlier rows were read with {talk.analyst.name}" in refresh.text
    assert [(ran.identity, ran.route) for ran in warehouse.ran(query)] == [(colleague.email, "statements")]
    assert not [
        c for c in world.databricks.calls if c.identity == colleague.email and "conversations" in c.path
    ]

    # The channel stops being open while the query runs, so the colleague loses the analyst's rows.
    query.rows, query.hold = [["West", 555_555]], Pause()
    await press(colleague, report, "Refresh")
    await query.hold.reached()
    await set_mode(world, talk.channel, "default")
    query.hold.release()
    await talk.until(lambda: in_dm(colleague, "no longer have access"))
    await press(colleague, report, "Refresh")
    await world.told(colleague, "do not have access")
    await press(talk.analyst, report, "Refresh")
    assert "555,555" in (await talk.until(lambda: in_dm(talk.analyst)))[0].text
    assert not any("555,555" in world.slack.ever_shown(each) for each in (talk.channel, colleague.dm_channel))

    await set_mode(world, talk.channel, "open")
    await press(colleague, refresh, "Refresh")
    await talk.until(
        lambda: showing(colleague, report.root, "daily limit") or in_dm(colleague, "daily limit")
    )


async def test_a_restart_finds_the_statement_again(new_world, database_url):
    world, talk = new_world, Talk(new_world)
    bot = await world.start_bot(
        "m2m", GENIEBOT_DATABASE_URL=database_url, timers={"replica_expiry": 3, "heartbeat": 0.5}
    )
    # One database is tried with each route.
    world.databricks.warehouse.genie_executes = "replacing" if "sqlite" in database_url else "cached"
    report = await reported(talk, query := regions())
    query.rows, query.hold = [["West", 1300], ["East", 7]], Pause()
    await press(talk.analyst, report, "Refresh")
    is_at_genie = "true" if "sqlite" in database_url else "false"
    stored, route = "SELECT id FROM gb_runs WHERE handle LIKE :route", f'%"is_at_genie":{is_at_genie}%'
    await eventually(lambda: world.databricks.warehouse.ran(query) and world.sql(stored, route=route), 20)
    await bot.restart()
    query.hold.release()
    assert "1,300" in (await world.sees(talk.analyst, report.root, MADE, 40)).text
    await world.settled(report)
    assert len(world.databricks.warehouse.ran(query)) == len(refreshes(talk.analyst, report.root)) == 1
