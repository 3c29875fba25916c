"""Faults that could lose an answer, a file, a click or an audit entry without a word."""

import asyncio
import math
import resource
import shutil

import psutil
import pytest

from bot.sandbox.databricks import Answer, Approval, Fail, Pause, Query, Rows
from tests.helpers.database import locked
from tests.helpers.questions import Question, Secret, Talk, regions, under_way
from tests.helpers.waiting import eventually
from tests.helpers.world import QUICK, files_in, holding, rows_in, showing

MAX_RESTARTS = 8


async def readiness(bot, status):
    async def has_status():
        return (await bot.get("/readyz"))[0] == status

    await eventually(has_status)


@pytest.mark.parametrize("mended_by", ["a restart with a new token", "the token working again"])
async def test_work_waits_while_slacks_token_is_revoked(new_world, mended_by):
    world, slack = new_world, new_world.slack
    world.errors_expected = True  # The operator is told.
    bot, query = await world.start_bot(timers={"slack_patience": 1}), regions()
    asking = await under_way(world)
    behind = await Question(world, person=asking.person).ask(asking.message)
    await behind.shows("Waiting for the previous")
    with_file = await Question(world, pause := Pause(), query, chunks=[query]).ask()
    await with_file.shows("Stop")
    posting = Question(world, parts=3)
    part = slack.faults.hold("chat.postMessage", after_effect=True, when=holding(f"{posting.word}part0"))
    await posting.ask()
    await part.reached()

    slack.faults.fail("*", "token_revoked", times=None)
    for held in (asking.pause, pause, part):
        held.release()
    new = await Question(world).ask()
    await readiness(bot, 503)
    await asyncio.sleep(3)  # The fault outlasts the bot's patience with any one call.
    if mended_by == "a restart with a new token":
        await bot.stop()
        slack.install.bot_token = "xoxb-the-new-token"
        slack.faults.clear()
        await bot.restart(SLACK_BOT_TOKEN=slack.install.bot_token)
    else:
        slack.faults.clear()
        await readiness(bot, 200)

    for question in (asking, behind, with_file, posting, new):
        await question.answered()
        assert len(question.asked) == 1
    assert len(await slack.until(lambda: files_in(with_file.message))) == 1


class Trap(Pause):
    """Kills the bot whenever it gets here, as running out of memory would."""

    def __init__(self, bot):
        super().__init__()
        self._bot = bot

    def kill(self):
        if self._bot.process.returncode is None:
            self._bot.process.kill()
        return True

    async def hold(self):
        self.kill()

    def set_in_slack(self, slack, method, text):
        slack.faults.server_error(method, times=None, when=lambda call: holding(text)(call) and self.kill())


@pytest.mark.timeout(300)
@pytest.mark.parametrize("point", ["asking", "posting", "files"])
async def test_a_run_that_kills_the_process_is_ended_and_its_neighbours_are_answered(new_world, point):
    world = new_world
    world.errors_expected = True  # The operator is told.
    bot = await world.start_bot(timers={"crash_trial": 2})
    trap, query = Trap(bot), regions("Deadly")
    earlier = await under_way(world)
    deadly = await Question(world, query, pause := Pause(), chunks=[query]).ask()
    await deadly.shows("Deadly")
    later = await under_way(world)
    behind = await Question(world, person=deadly.person).ask(deadly.message)
    await behind.shows("Waiting for the previous")

    if point == "asking":  # After a restart, the bot finds the turn again by reading its items.
        world.databricks.faults.hold(deadly.asked[0].conversation, "/items", pause=trap, times=math.inf)
        await bot.stop()
    elif point == "posting":
        trap.set_in_slack(world.slack, "chat.postMessage", f"{deadly.word}part0")
        pause.release()
    else:
        trap.set_in_slack(world.slack, "files.getUploadURLExternal", "Deadly")
        pause.release()

    def notices():
        return showing(deadly.person, deadly.message, "too much for me")

    restarts = 0
    while await eventually(lambda: bot.process.returncode or notices(), 60) and not notices():
        assert (restarts := restarts + 1) <= MAX_RESTARTS, "The run is still being tried."
        await bot.spawn()

    for held in (pause, earlier.pause, later.pause):
        held.release()
    for question in (earlier, later, behind):
        await question.answered()
        assert len(question.asked) == 1
    await bot.restart()
    await (await Question(world).ask()).answered()
    assert bot.process.returncode is None
    [notice] = notices()
    assert ("Retry" in notice.buttons) == (point != "files")
    assert (deadly.parts_shown, len(deadly.asked)) == ([0] if point == "files" else [], 1)
    assert not showing(earlier.person, earlier.message, "too much for me")
    assert not showing(later.person, later.message, "too much for me")


@pytest.mark.timeout(300)
async def test_a_run_that_outlasts_its_trial_before_it_kills_the_process_is_ended_too(new_world):
    world = new_world
    world.errors_expected = True
    bot = await world.start_bot(timers={"crash_trial": 0.5})

    class SlowTrap(Trap):
        async def hold(self):
            await asyncio.sleep(1.5)
            self.kill()

    world.databricks.faults.hold("query-result", pause=SlowTrap(bot), times=math.inf)
    innocent, query = await under_way(world), regions("Deadly")
    deadly = await Question(world, query, chunks=[query]).ask()

    def notices():
        return showing(deadly.person, deadly.message, "too much for me")

    restarts = 0
    while await eventually(lambda: bot.process.returncode or notices(), 60) and not notices():
        assert (restarts := restarts + 1) <= MAX_RESTARTS, "The run is still being tried."
        await bot.spawn()
    innocent.pause.release()
    await innocent.answered()


@pytest.mark.parametrize("entry", ["--private", "a command in the DM"])
async def test_a_private_run_whose_dm_closes_is_given_up(new_world, entry):
    world = new_world
    world.errors_expected = True
    await world.start_bot()
    person, secret = world.person(), Secret(world, pause := Pause())
    if entry == "--private":
        await person.mention(world.channel(person), f"--private {secret.word}")
    else:
        await person.command(person.dm_channel, f"/genie {secret.word}")
    await world.sees(person, person.dm_channel, "Stop")
    to_the_dm = holding(person.dm_channel.id)
    world.slack.faults.fail("chat.postMessage", "messages_tab_disabled", times=None, when=to_the_dm)
    pause.release()
    await eventually(lambda: world.sql("SELECT state FROM gb_runs") == [("done",)])


async def test_a_report_does_not_wait_for_another_runs_progress_message(world):
    first = await under_way(world)
    hold = world.slack.faults.hold("chat.postMessage", when=holding("Waiting for the previous"))
    await Question(world, person=first.person).ask(first.message)
    await hold.reached()
    third = await Question(world, person=first.person).ask(first.message)
    first.pause.release()
    await third.shows(f"{third.word}part0")
    hold.release()


async def kill_the_worker(bot):
    """Kill the process that builds files, as soon as the bot has started it."""
    [worker] = await eventually(psutil.Process(bot.process.pid).children)
    worker.kill()


async def test_a_reports_file_comes_though_the_worker_is_killed(new_world):
    new_world.errors_expected = True
    bot, talk = await new_world.start_bot(), Talk(new_world)
    # Only a large result is given to the worker.
    query = Query("Many", {"n": "BIGINT"}, Rows(60_000, lambda n: [n * 7_919 % 100_003]), chunk_rows=20_000)
    question = await talk.ask(query, Answer("Text."))
    await kill_the_worker(bot)
    assert not files_in(question)
    [file] = await talk.until(lambda: files_in(question), 40)
    assert len(rows_in(file)) == 60_001


async def test_an_export_comes_though_the_worker_is_killed(new_world):
    new_world.errors_expected = True
    bot, talk = await new_world.start_bot(), Talk(new_world)
    query = Query("Many", {"n": "BIGINT"}, Rows(20_000, lambda n: [n]))
    question, report = await talk.answered(query, Answer("Text."))
    await talk.files(question)
    await talk.colleague.click(report, "Export")
    await kill_the_worker(bot)
    assert not talk.colleague.dm_channel.messages
    [message] = await talk.until(lambda: talk.colleague.dm_channel.messages)
    assert [file.name.rpartition(".")[2] for file in message.files] == ["xlsx"]


async def test_an_export_to_closed_direct_messages_is_owned_up_to_in_the_thread(world, talk):
    question, report = await talk.answered(regions(), Answer("Text."))
    to_the_clicker = holding(talk.colleague.dm_channel.id)
    for method in ("chat.postMessage", "files.completeUploadExternal"):
        world.slack.faults.fail(method, "messages_tab_disabled", times=None, when=to_the_clicker)
    await talk.colleague.click(report, "Export")
    await world.sees(talk.colleague, question, "could not send")
    assert not talk.colleague.dm_channel.messages


@pytest.mark.parametrize("button", ["Retry", "Approve"])
async def test_a_click_that_cannot_be_stored_is_not_acknowledged_or_is_owned_up_to(new_world, button):
    world, talk = new_world, Talk(new_world)
    await world.databricks.add_durable_app("support")
    bot = await world.start_bot("m2m", config='[agents.support]\nkind = "durable"\napp = "support"')
    if button == "Retry":
        question = await talk.ask(lambda asked: [Answer("All done.") if asked.attempt else Fail("timeout")])
    else:
        question = await talk.ask(Approval("refund", approved=[Answer("All done.")]))
    message = await talk.sees(question, button)
    await world.settled(question)

    with locked(bot.database_url):
        if (await talk.analyst.click(message, button)).acked:
            await world.told(talk.analyst, "could not store")
        await bot.stop()
    await bot.start()
    await talk.analyst.click(message, button)
    await talk.sees(question, "All done.")
    await talk.flush(question)
    assert len(showing(talk.analyst, question, "All done.")) == 1


@pytest.mark.parametrize("ending", ["failed", "stopped", "gone at the restart"])
async def test_the_audit_record_has_the_sql_of_a_run_with_no_report_across_a_restart(new_world, ending):
    world, talk = new_world, Talk(new_world)
    bot = await world.start_bot()
    question = await talk.ask(Query("Under way", sql="SELECT 'shown'"), pause := Pause(), Fail())
    progress = await talk.sees(question, "Under way")
    await asyncio.sleep(10 * QUICK["tick"])  # Steps are promised to be stored only after a tick.

    if ending == "gone at the restart":
        await bot.stop()
        world.databricks.delete_conversation(talk.asked(question).conversation)
    else:
        if ending == "failed":
            last_edit = world.slack.faults.hold("chat.delete")
            pause.release()
        else:
            last_edit = world.slack.faults.hold("chat.update", when=holding("Stopped after"))
            await talk.analyst.click(progress, "Stop")
        await last_edit.reached()
        await bot.stop()
        last_edit.drop()
    await bot.start()
    await world.settled(question)

    async def answers():
        return [entry["details"] for entry in await bot.audit() if entry["action"] == "answer"]

    assert [details["sql"] for details in await eventually(answers)] == [["SELECT 'shown'"]]


async def test_with_a_full_disk_it_is_not_ready_until_there_is_room(new_world):
    new_world.errors_expected = True
    bot = await new_world.start_bot()
    # No file can grow or be written to, as on a disk with no room.
    usual = resource.prlimit(bot.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(bot.process.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
    await readiness(bot, 503)
    assert await bot.get("/healthz") == (200, "ok\n")
    resource.prlimit(bot.process.pid, resource.RLIMIT_FSIZE, usual)
    await readiness(bot, 200)
    await (await Question(new_world).ask()).answered()


async def test_with_its_data_folder_deleted_it_is_not_ready(new_world):
    new_world.errors_expected = True
    bot = await new_world.start_bot()
    await (await Question(new_world).ask()).answered()
    shutil.rmtree(new_world.folder / "data")
    await readiness(bot, 503)
    assert await bot.get("/healthz") == (200, "ok\n")


async def test_a_run_whose_agent_is_renamed_gives_the_reason_and_is_cancelled(new_world):
    world = new_world
    config = f'[agents.sales]\nkind = "genie"\nid = "{world.databricks.agent.id}"'
    bot = await world.start_bot(config=config)
    question = await under_way(world)
    (world.folder / "agents.toml").write_text(config.replace("sales", "revenue"))
    await bot.restart()
    # With the agent's allow list gone too, the reason may come by direct message.
    await world.slack.until(lambda: "no longer set up" in world.slack.ever_shown(question.person))
    await world.settled(question.message)
    await world.slack.until(lambda: world.databricks.cancels)
    assert world.databricks.cancels == question.asked
    assert "something went wrong" not in world.slack.ever_shown(question.person)


async def test_a_vote_down_whose_dialog_cannot_open_is_said_to_be_counted(world, talk):
    question, report = await talk.answered()
    # A click's trigger ends in the id of the person who clicked.
    world.slack.faults.server_error("views.open", times=None, when=holding(talk.analyst.id))
    await talk.analyst.click(report, "Bad answer")
    await world.told(talk.analyst, "Your vote is counted")
    assert "could not check" not in world.slack.ever_shown(talk.analyst)
    await talk.until(lambda: any(each.asked is talk.asked(question) for each in world.databricks.feedback))
