"""Making a watch, its alerts, and Home."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.sandbox.databricks import Answer, Query, Rows
from tests.helpers.questions import answered
from tests.helpers.steps import home, press, set_mode
from tests.helpers.watches import BELOW_500, REGIONS, Watcher, orders
from tests.helpers.world import holding, more, showing
from tests.helpers.world import press as press_under


def chart_of(alert):
    [chart] = [b["chart"] for m in alert.replies for b in m.blocks if b["type"] == "data_visualization"]
    return [point["value"] for point in chart["series"][0]["data"]]


async def test_a_watch_is_silent_then_posts_once_at_the_start_and_once_at_the_stop(world):
    it = Watcher(world)
    await it.ask()
    it.query.rows = orders(1_100)
    await it.open()
    assert "orders for West is 1,100" in (await it.choose("Row", "West")).text
    assert "The rule holds now" in (await it.choose("Threshold", "$1.2k")).text
    assert "does not hold now: orders for West is below 500" in (await it.choose("Threshold", "500")).text
    await it.owner.submit({"Threshold": "five-ish"})
    assert "Type one number" in it.owner.dialog.errors["threshold"]
    assert "Every hour" in (await it.save({"Threshold": "500", "Repeat": "Every hour"})).text

    await it.look(orders(500))
    assert not it.alerts()
    await it.look([["East", 1], ["West", 480]])
    await it.look(orders(470))
    [alert] = it.alerts()
    assert it.owner.id in alert.content.mentions and "orders for West is 480" in alert.text
    assert chart_of(alert) == [1_100, 500, 480]
    details = await world.sees(it.colleague, alert, "Ask why")
    assert "The rule holds: orders for West is below 500." in details.text
    assert it.query.sql in (await world.opens(it.colleague, details, "Sources")).text

    world.databricks.script("Why did this change", Answer("A warehouse closed."))
    await it.colleague.click(details, "Ask why")
    await world.sees(it.colleague, alert, "A warehouse closed.")
    [asked] = world.databricks.asked(it.query.sql)
    assert "West is 480" in asked.text and showing(it.owner, alert, f"@{it.colleague.id} asked")
    await it.colleague.click(details, "Ask why")
    await world.told(it.colleague, "already asked")

    assert "West is 470. The rule holds." in (await home(world, it.owner, "470")).text
    await it.look(orders(900))
    await it.look(orders(950))
    assert ["no longer holds" in each.text for each in it.alerts()] == [False, True]
    assert "I will post again when orders for West is below 500." in it.alerts()[1].text
    changes = world.sql(
        """SELECT details FROM gb_audit WHERE action = 'watch' AND "user" = :u""", u=it.owner.id
    )
    assert all(f'"change":"{each}"' in str(changes) for each in ("create", "look_now", "start", "stop"))


async def test_an_alert_cannot_be_scheduled_and_its_copy_has_its_chart_and_sql(world):
    it = await Watcher(world).watch({**BELOW_500, "Send to": "dm"})
    await it.look(orders(480))
    details = await world.sees(it.owner, it.alerts(it.owner.dm_channel)[0], "Ask why")
    assert "Refresh" in more(details) and "Schedule" not in more(details)
    await it.owner.reply(details, "send me this every Monday at 9")
    await it.owner.click(await world.sees(it.owner, details.root, "on a schedule"), "Schedule")
    await world.sees(it.owner, details.root, "no question to schedule")

    await world.opens(it.owner, details, "Share")
    await it.owner.submit({"Channel": it.channel, "Sources": "yes"})
    await it.owner.submit()
    copy = await world.sees(it.colleague, it.channel, "Shared by")
    assert chart_of(copy.root) == [1_200, 480]
    assert it.query.sql in (await world.opens(it.colleague, copy, "Sources")).text


async def test_a_value_that_hovers_does_not_flood_the_channel(world):
    it = await Watcher(world).watch()
    for value in (499, 501, 499, 501, 498, 502, 503):
        await it.look(orders(value))
    assert ["has fired" in each.text for each in it.alerts()] == [True, False, True]
    assert "clear for 3 looks in a row" in it.alerts()[-1].replies[0].text
    await it.look(orders(504))
    assert "West is 504" in it.alerts()[3].text


async def test_each_problem_is_told_to_the_owner_once_and_so_is_its_end(world):
    it = await Watcher(world).watch()
    for rows in ([["East", 1]], [["East", 2]], orders(None), [["West", 1], ["West", 2]]):
        await it.look(rows)
    it.query.columns = {"region": "STRING", "total": "BIGINT"}
    await it.look(orders(1))
    it.query.columns, it.query.error = REGIONS, "[TABLE_OR_VIEW_NOT_FOUND] It is gone."
    await it.look()
    assert "It did not work" in (await home(world, it.owner, "no longer runs")).text
    it.query.error = None
    await it.look(orders())
    await it.look()
    for text in (
        "no row “West”",
        "is NULL",
        "More than one row",
        "column “orders”",
        "no longer runs",
        "working again",
    ):
        await world.told(it.owner, text)
        assert len(it.told(text)) == 1
    assert not it.alerts()


async def test_a_row_that_is_always_null_hides_no_failure_and_no_recovery(world):
    it = await Watcher(world, Query("Orders", REGIONS, orders(None))).watch({"Threshold": "500"})
    for count in (1, 2):
        await it.look([])
        await it.look(orders(None))
        await world.slack.until(lambda count=count: len(it.told("except for some rows")) == count)
        assert len(it.told("returned no rows")) == count


async def test_a_row_that_vanishes_from_a_watch_on_any_rows_fall_is_told_once(world):
    it = Watcher(world)
    await it.open()
    await it.choose("Rule", "Falls by a percentage since the last look")
    await it.save({"Threshold": "10%"})
    for _ in range(3):
        await it.look([["East", 700]])
    await world.told(it.owner, "“West” had a value at the last look, but no row now")
    assert len(it.owner.sees(it.owner.dm_channel)) == 1 and not it.alerts()


async def test_a_result_too_long_to_read_still_fires_a_watch_for_any_row(world):
    it = Watcher(world, Query("Failed payments", REGIONS, [], row_cap=1))
    await it.open()
    await it.choose("Rule", "Any row is returned")
    await it.save({})
    await it.look(orders())
    assert "The query returned at least 1 row." in it.alerts()[0].text


async def test_a_watch_made_from_a_refresh_runs_at_genie_as_the_refresh_did(world):
    it = Watcher(world)
    await press_under(it.owner, report := await it.ask(), "Refresh")
    it.report = await world.sees(it.owner, report.root, "Nothing changed")
    await it.watch()
    await it.look()
    assert [ran.route for ran in world.databricks.warehouse.ran(it.query)] == ["genie"] * 3


async def test_a_cached_or_a_cut_result_is_no_look(world):
    it = await Watcher(world).watch()
    it.query.row_cap = 1
    await it.look(orders(1))
    await world.told(it.owner, "I do not judge a part")
    assert not it.alerts()
    it.query.row_cap = None
    await it.look(orders())
    world.databricks.warehouse.genie_executes_for[it.query.sql] = "cached"
    await it.look(orders(3))
    assert "West is 3." in it.alerts()[0].text


async def test_a_changed_audience_sends_the_alert_to_the_owner_alone(world):
    it = await Watcher(world).watch()
    await world.slack.join(it.channel, world.person("Guest", "guest"))
    await it.look(orders(123))
    [alert] = it.alerts(it.owner.dm_channel)
    assert "has a guest" in alert.text and chart_of(alert) == [1_200, 123]
    assert "is 123" not in world.slack.ever_shown(it.channel)
    assert "because that channel has a guest" in (await home(world, it.owner, "123")).text


async def test_an_alert_that_could_not_be_delivered_is_told_at_the_next_look(world):
    it = await Watcher(world).watch({**BELOW_500, "Repeat": "Monthly on the 1st"})
    world.slack.faults.fail("chat.postMessage", "is_archived", times=2, when=holding("West is 321"))
    await it.look(orders(321))
    assert not it.alerts() and not it.alerts(it.owner.dm_channel)
    await home(world, it.owner, "An alert is undelivered")
    [(next_at,)] = world.sql('SELECT next_at FROM gb_watches WHERE "user" = :u', u=it.owner.id)
    assert next_at <= datetime.now(UTC).timestamp() + 3_600
    await it.look(orders(900))
    await it.look()
    [alert] = it.alerts()
    assert "when the rule held: orders for West is 321" in alert.replies[0].text


async def test_only_its_owner_edits_pauses_and_deletes_a_watch(world):
    it = await Watcher(world).watch()
    tab = await home(world, it.owner, "orders for West is below 500")
    watch_id = next(control.value for control in tab.controls if control.label == "Edit")
    theirs = await home(world, it.colleague, "Your watches", without="West")
    for action in ("watch_delete", "watch_edit", "watch_look", "watch_pause"):
        it.colleague.dialogs.clear()
        await it.colleague.forge_click(theirs, action, watch_id)
        await world.told(it.colleague, "cannot find that watch")

    await it.owner.click(tab, "Edit")
    await it.shows("does not hold now: orders for West is below 500")
    await it.save({"Threshold": "1.500,5", "Send to": "My direct messages"})
    await it.look()
    assert not it.alerts() and "below 1,500.5" in it.alerts(it.owner.dm_channel)[0].text
    await press(world, it.owner, "Pause")
    await it.owner.click(await home(world, it.owner, "Paused"), "Resume")
    await it.owner.click(await home(world, it.owner, "Next:"), "Delete")
    await home(world, it.owner, "Your watches", without="Look now")
    assert not world.sql("SELECT run_id FROM gb_watch_looks WHERE watch = :id", id=int(watch_id))


async def test_a_sentence_fills_the_dialog_in_and_a_question_is_asked(world):
    it = Watcher(world)
    report = await it.ask(Query("Staff", {"heads": "BIGINT"}))
    await it.owner.reply(report, "tell me when West orders fall below 1,000, check hourly pls")
    offer = await world.told(it.owner, "I can watch that")
    assert offer.buttons == ["Watch", "Ask this"]
    world.databricks.script("tell me when revenue fell", Answer("It fell in May."))
    await it.owner.click(offer, "Watch")
    await it.shows("does not hold now: orders for West is below 1,000")
    assert not world.sql('SELECT id FROM gb_watches WHERE "user" = :u', u=it.owner.id)
    await it.owner.choose(it.owner.dialog, "watch_query", "1. Staff")
    await it.shows("The rule holds now: heads is below 1,000")
    assert "Every hour" in (await it.save({})).text
    await it.owner.reply(report, "tell me when revenue fell below 500")
    await world.sees(it.owner, report, "It fell in May.")


async def test_a_sentence_with_no_report_asks_first_and_an_unfinished_week_is_left_out(world):
    today = datetime.now(UTC).date()
    week = [today - timedelta(weeks=back, days=1) for back in range(5)]  # The first began yesterday.
    rows = [[week[2], 200], [week[0], 3], [week[3], 100], [week[1], 190]]
    it = Watcher(world, Query("Bookings", {"week": "DATE", "bookings": "BIGINT"}, rows))
    world.databricks.script("Show weekly bookings", it.query, Answer("Steady."))
    asked = await it.owner.mention(it.channel, "tell me only when weekly bookings drop more than 10%")
    await it.owner.click(await world.told(it.owner, "I will first ask"), "Watch")
    report = await world.sees(it.owner, asked, "Steady.")
    await it.owner.click(report, "Watch")
    dialog = await it.shows("does not hold now: bookings falls by more than 10% against the previous week")
    assert "is 190, down 5% from 200" in dialog.text
    await it.save({})
    await it.look([*rows[:3], [week[1], 150]])
    [alert] = it.alerts()
    assert "is 150, down 25% from 200" in alert.text and chart_of(alert) == [200, 150]


async def test_a_change_since_the_last_look_in_any_row_and_labels_stay_text(world):
    label = "<!channel> *North* [x](https://example.com)"
    it = Watcher(world, Query("Orders", REGIONS, [[label, 0], ["East", 100]]))
    await it.watch({"Rule": "Changes by a percentage since the last look", "Threshold": "10"})
    await it.look([["East", 105], [label, 0]])
    assert not it.alerts()
    await it.look([["East", 50], [label, 4]])
    [alert] = it.alerts()
    assert f"{label} is 4, up from 0" in alert.text and "2 of 2 rows" in alert.text
    details = alert.replies[0]
    assert "East is 50, down 52.4% from 105" in details.text and label in details.text
    assert list(alert.content.mentions) == [it.owner.id] and not details.content.mentions


async def test_fixed_dates_are_said_first_and_an_empty_result_can_be_watched(world):
    sql = "SELECT region, orders FROM late WHERE year = 2025"
    it = Watcher(world, Query("Late orders", REGIONS, [], sql))
    assert "always covers 2025" in (await it.open()).text
    await it.owner.submit({"Threshold": "5"})
    assert "no rows" in str(it.owner.dialog.errors)
    assert "Threshold" not in (await it.choose("Rule", "Any row is returned")).text
    await it.save({})
    await it.look(orders())
    [alert] = it.alerts()
    assert "returned 2 rows" in alert.text and "always covers 2025" in alert.replies[0].text


@pytest.mark.slow
async def test_a_row_is_found_among_100_000_with_long_labels(world):
    rows = Rows(100_000, lambda n: [f"{'A very long name ' * 5}{n:06}", n])
    it = Watcher(world, Query("Customers", REGIONS, orders(), row_cap=100_000))
    await it.ask()
    it.query.rows = rows
    await it.open()
    dialog = await it.choose("Find a row", "099998")
    [row] = [control for control in dialog.controls if control.label == "Row"]
    [_, option] = [each["text"]["text"] for each in row.element["options"]]
    assert "099998 is 99,998" in (await it.choose("Row", option)).text
    assert "099998 is below 5" in (await it.save({"Threshold": "5"})).text


async def test_there_is_no_watch_without_sql_or_where_the_bot_is_off(world):
    it = Watcher(world)
    assert "Watch" not in more(await answered(world, it.owner, it.channel))
    await it.watch()
    await set_mode(world, it.channel, "off")
    await it.owner.click(await home(world, it.owner, "Look now"), "Look now")
    await world.told(it.owner, "turned me off")
    assert not it.runs()
