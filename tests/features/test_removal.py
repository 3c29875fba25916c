"""A feature is one folder and one line."""

import re
import shutil
from pathlib import Path

import pytest

from bot import app
from bot.sandbox.databricks import Pause
from tests.helpers.process import CHECKOUT
from tests.helpers.questions import Secret, answered
from tests.helpers.steps import TICK, home, make_due, schedule
from tests.helpers.world import more


def code_without(feature, folder):
    code = folder / "code"
    for name in ("bot", "migrations"):
        shutil.copytree(CHECKOUT / name, code / name)
    shutil.copy(CHECKOUT / "manifest.yml", code)
    shutil.rmtree(code / "bot" / "features" / feature)
    wiring = code / "bot" / "app.py"
    wiring.write_text(wiring.read_text().replace(f'    "{feature}",\n', ""))
    return str(code)


@pytest.mark.parametrize(
    ("feature", "button"),
    [("schedules", "Schedule"), ("sharing", "Share"), ("refresh", "Refresh"), ("figures", None)],
)
async def test_the_bot_works_without_a_features_folder_and_its_line(new_world, feature, button):
    world = new_world
    await world.start_bot(PYTHONPATH=code_without(feature, world.folder))

    person, first, second = world.person(), Secret(world), Secret(world)
    report = await first.reaches(person, await person.dm(first.word))
    assert {"Sources", "Export", "Share", "Schedule", "Refresh"} - {*report.buttons, *more(report)} == {
        button
    } - {None}
    await second.reaches(person, await person.reply(report, second.word))
    assert first.value in (await world.opens(person, report, "Sources")).text
    assert ("Your schedules" in (await home(world, person, second.word)).text) == (feature != "schedules")
    await person.dm("help")
    assert ("Share" in (await world.told(person, "I answer questions")).text) == (feature != "sharing")
    assert "is forgotten" in await world.bot.command("forget", person.id)


async def test_the_bot_and_its_command_line_work_without_review(new_world):
    world = new_world
    bot = await world.start_bot(PYTHONPATH=code_without("review", world.folder))

    person, secret = world.person(), Secret(world)
    report = await secret.reaches(person, await person.dm(secret.word))
    assert "Refresh" in more(report)
    assert not {"Ask an expert", "Verify", "Correct"} & {*more(report)}
    await home(world, person, secret.word)
    commands = await bot.command("--help")
    assert "forget" in commands
    assert "verified" not in commands
    assert "is forgotten" in await bot.command("forget", person.id)


async def test_a_run_of_a_removed_feature_ends_with_the_reason(new_world):
    world = new_world
    bot, person = await world.start_bot(timers=TICK), world.person()
    await schedule(
        world, person, await answered(world, person, person.dm_channel), world.script(pause := Pause())
    )
    make_due(world, person)
    await pause.reached()
    await bot.restart(PYTHONPATH=code_without("schedules", world.folder))
    await world.sees(person, person.dm_channel, "has been removed")


def test_every_folder_is_in_the_list_of_features():
    folders = Path(CHECKOUT, "bot", "features").glob("*/__init__.py")
    assert sorted(app.FEATURES) == sorted(folder.parent.name for folder in folders)


def test_the_life_cycle_names_no_schedule_and_no_sharing():
    for path in Path(CHECKOUT, "bot", "runs").glob("*.py"):
        if path.name != "workflows.py":  # DBOS calls its timer a schedule.
            assert not re.search(
                r"schedul(e\b|ed|es)(?<!reschedule)|sharing|shared cop", path.read_text(), re.I
            ), path
