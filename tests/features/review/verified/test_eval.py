"""`geniebot eval`, an owner's check from Home, and the export."""

import asyncio
import json
import re
import sys
from xml.etree import ElementTree

import pytest

from bot.sandbox.databricks import Answer, Pause
from tests.features.review.conftest import with_owners
from tests.features.review.support import Team
from tests.features.review.verified.keeping import Kept, press_on_home, retire_all
from tests.helpers.steps import home, sign_in
from tests.helpers.waiting import eventually

pytestmark = pytest.mark.slow


async def run_eval(world, *options, **env):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "bot", "eval", *options),
        cwd=world.folder,
        env=world.bot.env | env,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output = (await asyncio.wait_for(process.communicate(), 90))[0].decode()
    return process.returncode, output


async def kept_questions(team, count):
    retire_all(team.world)
    return [await Kept(team).keep() for _ in range(count)]


def changed(kept):
    kept.answers_with(query := kept.another_query([[kept.in_rows, "1450.00"], ["East", "70.25"]]))
    return query


async def test_only_other_values_are_a_change(team):
    world = team.world
    grown, wrong = await kept_questions(team, 2)
    grown.query.rows = [["West", "9000.46"], ["East", "70.25"]]
    columns = {"total": "DOUBLE", "rank": "INT", "area": "STRING"}
    grown.answers_with(grown.another_query([["70.3", 2, "East"], ["9000.5", 1, "West"]], columns))
    assert (await run_eval(world))[0] == 0

    query = changed(wrong)
    status, output = await run_eval(world, "--agent", " Sales", "--junit", "out/junit.xml")
    assert status == 1
    assert re.match(r"Asking sales 2 verified questions, as \S+\.\n\[1/2\]", output)
    assert output.endswith("1 of 2 changed.\n")
    assert wrong.query.sql in output
    assert query.sql in output
    assert grown.query.sql not in output
    junit = (world.folder / "out/junit.xml").read_text()
    cases = ElementTree.fromstring(junit).iter("testcase")
    assert {case.get("name"): [each.tag for each in case] for case in cases} == {
        grown.question: [],
        wrong.question: ["failure"],
    }
    assert wrong.in_rows not in output + junit + world.bot.log
    entries = await world.bot.audit()
    assert [each["details"].get("outcome") for each in entries[-3:]] == [None, "same", "changed"]


async def test_what_cannot_be_told_exits_2_and_data_that_arrives_meanwhile_is_no_change(team):
    arriving, moving, cut, wordy, broken = await kept_questions(team, 5)
    later = [["West", "1.00"], ["East", "2.00"]]
    query = arriving.another_query(later)
    arriving.answers_with(query, first=[lambda _: setattr(arriving.query, "rows", later) or []])
    totals = iter(range(100, 200))
    moving.query.run_again = lambda: moving.another_query([["West", f"{next(totals)}.00"]])
    moving.answers_with(moving.another_query([["West", "50.00"]]))
    cut.answers_with(cut.another_query(cut.query.rows, row_cap=1))
    team.world.databricks.script(wordy.word, Answer("Which revenue do you mean?"))
    broken.query.error = "[UNRESOLVED_COLUMN] It is gone."

    status, output = await run_eval(team.world)
    assert status == 2
    assert output.endswith("0 of 5 changed, and I could not tell for 4.\n")
    assert re.search(rf"^same +sales +{re.escape(arriving.question)}", output, re.M)
    for reason in (
        "kept changing",
        "could not all be fetched",
        "without a query",
        "verified SQL did not run",
    ):
        assert reason in output
    assert len(broken.asked) == 1


async def test_the_command_never_borrows_a_sign_in(personal_team):
    world, [kept] = personal_team.world, await kept_questions(personal_team, 1)
    status, output = await run_eval(world)
    assert (status, len(kept.asked)) == (2, 1)
    assert "never borrows" in output
    assert (await run_eval(world, DATABRICKS_TOKEN=world.databricks.token))[0] == 0
    [ran] = world.databricks.warehouse.ran(kept.query)
    assert ran.identity != personal_team.asker.email


async def test_nothing_to_check_is_no_pass(team):
    (junit := team.world.folder / "earlier.xml").write_text("<testsuites/>")
    status, output = await run_eval(team.world, "--agent", "stock", "--junit", junit.name)
    assert not junit.read_text()
    assert (status, "no verified questions" in output) == (2, True)


async def test_an_owner_checks_from_home_once_at_a_time_with_their_own_access(either_team):
    team, world, owner = either_team, either_team.world, either_team.owner
    same, wrong = await kept_questions(team, 2)
    query = changed(wrong)
    same.answers_with(same.query, first=[pause := Pause()])
    assert "Check for changes" not in (await home(world, team.colleague, same.word)).text
    for action in ("verified_eval", "verified_export"):
        team.colleague.dialogs.clear()
        await team.colleague.forge_click(team.colleague.home, action, "sales")
        assert "Only an owner" in (await world.dialog(team.colleague)).text
    if is_personal := "GENIEBOT_SECRET_KEY" in world.bot.env:
        assert "Sign in" in (await press_on_home(world, owner, "Check for changes")).text
        await sign_in(world, owner)

    assert "2 questions" in (await press_on_home(world, owner, "Check for changes")).text
    assert (
        "under way"
        in (
            await press_on_home(world, team.other_owner if not is_personal else owner, "Check for changes")
        ).text
    )
    pause.release()
    result = await world.sees(owner, owner.dm_channel, "1 of 2 changed")
    await team.quiet()
    assert wrong.question in result.text
    [file] = await team.until(lambda: [file for each in owner.sees(owner.dm_channel) for file in each.files])
    assert query.sql in file.text
    assert wrong.in_rows not in result.text + file.text
    identities = {ran.identity for ran in world.databricks.warehouse.ran(wrong.query)}
    assert (identities == {owner.email}) is is_personal


async def test_a_check_survives_a_restart_and_waits_for_people(new_world, database_url):
    world = await with_owners(new_world, "pat", GENIEBOT_MAX_RUNS=1, GENIEBOT_DATABASE_URL=database_url)
    team = await Team.of(world)
    second, first = await kept_questions(team, 2)
    first.answers_with(first.query, first=[pause := Pause()])
    await press_on_home(world, team.owner, "Check for changes")
    await eventually(
        lambda: "turn" in str(world.sql("SELECT progress FROM gb_evals")) and len(first.asked) == 2
    )
    await world.bot.restart()

    await team.asker.dm(world.script(busy := Pause(), Answer("Done.")))
    await eventually(lambda: world.sql("SELECT 1 FROM gb_runs WHERE state = 'asking'"))
    await team.colleague.dm(world.script(Answer("Done too.")))
    await eventually(lambda: world.sql("SELECT 1 FROM gb_runs WHERE state = 'opened'"))
    pause.release()
    await home(world, team.owner, "1 asked so far")
    await asyncio.sleep(0.5)
    assert len(second.asked) == 1
    busy.release()
    await world.sees(team.owner, team.owner.dm_channel, "0 of 2 changed")
    assert len(first.asked) == len(second.asked) == 2


async def test_the_export_is_in_genies_format_from_both_ways_in(team):
    world, [one] = team.world, await kept_questions(team, 1)
    several = Kept(team)
    several.answers_with(several.query, several.another_query([["North", "1.00"]]))
    await several.keep()
    printed = await world.bot.command("export-verified")
    await press_on_home(world, team.owner, "Export for Genie")
    dm = team.owner.dm_channel
    [file] = await team.until(lambda: [file for message in team.owner.sees(dm) for file in message.files])
    assert file.text == printed
    assert one.in_rows not in printed

    definition = json.loads(printed)
    [example] = definition["instructions"]["example_question_sqls"]
    benchmarks = definition["benchmarks"]["questions"]
    assert (definition["version"], example["question"], example["sql"]) == (
        2,
        [one.question],
        [one.query.sql],
    )
    assert {each["question"][0]: each["answer"] for each in benchmarks} == {
        one.question: [{"format": "SQL", "content": [one.query.sql]}],
        several.question: [{"format": "SQL", "content": []}],
    }
    ids = [each["id"] for each in benchmarks]
    assert ids == sorted(ids)
    assert len({each for each in [*ids, example["id"]] if re.fullmatch("[0-9a-f]{32}", each)}) == 3
