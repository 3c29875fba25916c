"""Watches by the clock: through restarts, on replicas, and as rights and retention change."""

import asyncio
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from bot.sandbox.databricks import Pause
from tests.features.schedules.support import after_a_long_month
from tests.helpers.database import holders
from tests.helpers.steps import TICK, command, home, sign_in
from tests.helpers.waiting import eventually
from tests.helpers.watches import BELOW_500, Watcher, orders
from tests.helpers.world import World, holding, press, showing

pytestmark = pytest.mark.slow


async def test_an_alert_is_posted_once_through_crashes_and_outlives_its_report(new_world):
    world = new_world
    bot = await world.start_bot(timers=TICK | {"clean_up": 1})
    it = await Watcher(world, tz="Europe/Berlin").watch({**BELOW_500, "Repeat": "Every hour"})

    # Killed while the query runs, and again when Slack has the alert and the bot does not know it.
    it.query.rows, it.query.hold = orders(432), Pause()
    it.make_due()
    await it.query.hold.reached()
    await bot.restart()
    lost = world.slack.faults.hold("chat.postMessage", after_effect=True, when=holding("has fired"))
    it.query.hold.release()
    await lost.reached(40)
    await bot.restart()
    lost.drop()
    await it.looked(1)
    [alert] = it.alerts()
    assert len(showing(it.owner, alert, "Ask why")) == 1

    # The night when 02:00 comes twice in Berlin has two looks. However long ago, each makes one late look.
    for hour in (0, 1):
        await it.tick(at=datetime(2024, 10, 27, hour, tzinfo=UTC).timestamp())
    [(next_at,)] = world.sql("SELECT next_at FROM gb_watches")
    assert (
        next_at <= time.time() + 3_600
        and datetime.fromtimestamp(next_at, ZoneInfo("Europe/Berlin")).minute == 0
    )
    assert len(it.alerts()) == 1

    world.sql("UPDATE gb_runs SET created_at = created_at - 40 * 86400")
    await eventually(lambda: not world.sql("SELECT run_id FROM gb_watch_looks"))
    assert not holders(world, "is 432")
    await it.tick(orders(876))
    assert "West is 876" in it.alerts()[1].text
    assert "is forgotten" in await bot.command("forget", it.owner.id)
    assert not world.sql("SELECT id FROM gb_watches") and not world.sql("SELECT at FROM gb_watch_looks")
    assert not holders(world, "for West")


async def test_a_watch_keeps_its_time_of_day_and_a_monthly_one_its_last_value(new_world):
    world, zone = new_world, ZoneInfo("America/New_York")
    await world.start_bot(timers=TICK | {"clean_up": 0.2}, GENIEBOT_RETENTION_DAYS=35)
    rule = {"Row": "West", "Rule": "falls:look", "Threshold": "5"}
    it = await Watcher(world, tz=zone.key).watch({**rule, "Repeat": "Monthly on the 1st", "Time": "09:00"})
    # Whatever today is, the clocks have changed since one of these.
    for month in (1, 7):
        await it.tick(at=datetime(2025, month, 1, 9, tzinfo=zone).timestamp())
        [(next_at,)] = world.sql("SELECT next_at FROM gb_watches")
        assert f"{datetime.fromtimestamp(next_at, zone):%d %H:%M}" == "01 09:00"

    await after_a_long_month(world, it.report)
    await it.tick(orders(600))
    assert "down 50% from 1,200" in it.alerts()[0].text


async def test_a_look_runs_as_its_owner_and_stops_with_their_access(new_world):
    world = new_world
    it = Watcher(world)
    await world.start_bot("personal", timers=TICK, GENIEBOT_ALLOW=it.channel.id)
    account, dm = await sign_in(world, it.owner), it.owner.dm_channel
    await sign_in(world, it.colleague)
    await it.ask(answered_in=dm)
    await it.watch({**BELOW_500, "Send to": "channel"})
    await it.tick(orders(432))
    assert len(it.alerts(dm)) == 1 and "is 432" not in world.slack.ever_shown(it.channel)
    assert {each.identity for each in world.databricks.warehouse.ran(it.query)} == {account.user_name}

    account.can_select = False
    await it.tick(orders(433))
    await world.told(it.owner, "SELECT on the query's tables")
    await home(world, it.owner, "It did not work", without="is 432.")
    account.can_select = True
    await it.tick()
    await world.told(it.owner, "working again")

    ran = len(world.databricks.warehouse.ran(it.query))
    await world.slack.leave(it.channel, it.owner)
    await home(world, it.owner, "Its value is hidden", without="is 433")
    await it.tick(orders(900))
    await world.told(it.owner, "not set up to answer you")
    await world.slack.join(it.channel, it.owner)
    await command(world, it.owner, dm, "logout", "signed out")
    await it.tick()
    await it.tick()
    await world.told(it.owner, "Your watches cannot look")
    assert len(it.told("Your watches cannot look")) == 1 and len(it.alerts(dm)) == 1
    assert len(world.databricks.warehouse.ran(it.query)) == ran


@pytest.mark.postgres
async def test_replicas_share_the_dialog_and_make_one_look_and_one_alert(new_world, postgres):
    world, url = new_world, await postgres.database()
    await asyncio.gather(*(world.add_bot(timers=TICK, GENIEBOT_DATABASE_URL=url).start() for _ in range(2)))
    it = Watcher(world)
    await it.open()
    for row in ("East", "West", "East", "West"):
        assert f"orders for {row} is" in (await it.choose("Row", row)).text
    await it.save({"Threshold": "500"})
    for value in (400, 410, 900):
        await it.tick(orders(value))
    assert len(it.alerts()) == 2 and len(world.databricks.warehouse.ran(it.query)) == 4


async def test_limits_are_told_and_a_watch_works_with_default_timers_and_slacks_limits(tmp_path):
    async with World(tmp_path, rate_limits=True) as world:
        limits = {"GENIEBOT_MAX_WATCHES": 1, "GENIEBOT_DAILY_SQL_LIMIT": 2}
        await world.start_bot(GENIEBOT_TIMERS=None, **limits)
        it = Watcher(world)
        await it.open()
        await it.owner.submit({"Rule": "falls:look", "Threshold": "5", "Repeat": "Monthly on the 1st"})
        assert "I keep values for 30 days" in it.owner.dialog.errors["days"]
        await it.save({"Row": "West", "Repeat": "Every day"})
        await press(it.owner, it.report, "Watch")
        await world.told(it.owner, "limit of 1 watches")
        await it.look(orders(600))
        assert "down 50% from 1,200" in it.alerts()[0].text
        await it.owner.click(it.owner.home, "Look now")
        await world.told(it.owner, "your daily limit")
