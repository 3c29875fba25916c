"""The released code really runs and is killed, and the present code starts on its data.

Each case is a generator. Up to its `yield` it deals with the released bot, and after it with the present one.
It may yield a function, which is awaited while no bot runs. All the cases share one upgrade.
They assert only on what people and the agent see, so that they hold whatever a migration does.
"""

import json
import subprocess
import time
from io import BytesIO

import openpyxl
import pytest

from bot.sandbox.databricks import Answer, Approval, Chart, Fail, Pause, Query, Thought, cite
from bot.sandbox.slack.model import BOT_USER_ID
from tests.helpers.database import holders
from tests.helpers.process import CHECKOUT
from tests.helpers.questions import Question, Secret, Talk, answered, numbers, regions, under_way
from tests.helpers.steps import TICK, command, consent, home, press, schedule, set_mode, sign_in, sign_in_link
from tests.helpers.waiting import eventually
from tests.helpers.world import World, files_in, holding, rows_in, showing

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]

RELEASE = "1caaf26"
# The release refuses a timer that it does not know, so it cannot take those of the other tests.
RELEASE_TIMERS = {
    "agent_poll": 0.05,
    "agent_poll_max": 0.3,
    "chat_poll_max": 0.1,
    "progress_interval": 0.05,
    "edit_spacing": 0,
    "image_retry": 0.1,
    "tick": 0.1,
    "schedule_tick": 1,
    # A call that a case holds must still be waiting at the kill.
    "slack_timeout": 600,
    "slack_patience": 600,
    "databricks_timeout": 600,
}
AGENTS = """
default_agent = "sales"
agents.sales = {{ kind = "genie", id = "{id}" }}
agents.chat = {{ kind = "genie", id = "{id}", mode = "chat" }}
agents.support = {{ kind = "durable", app = "support" }}
"""
NO_ACCESS = "do not have access"
CASES = {}


def case(*variants):
    """Add a case, once for each variant if it has any. They are prepared in the order of this file."""

    def add(function):
        for arguments in [(variant,) for variant in variants] or [()]:
            name = ", ".join([function.__name__, *arguments])
            CASES[name] = lambda world, arguments=arguments: function(world, *arguments)
        return function

    return add


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=CHECKOUT, capture_output=True)
    assert archive.returncode == 0, f"These tests need a clone whose history has commit {RELEASE}."
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def server(request):
    return request.getfixturevalue("postgres") if request.param == "postgres" else None


async def start_release(world, release, server, auth, **options):
    """Start the released code, and give the settings that put the present code in its place."""
    url = await server.database() if server else None
    bot = world.add_bot(auth, timers=TICK, GENIEBOT_DATABASE_URL=url, **options)
    present = dict(bot.env)
    await bot.restart(PYTHONPATH=str(release), GENIEBOT_TIMERS=json.dumps(RELEASE_TIMERS))
    assert (release / "bot" / "runs" / "__pycache__").exists(), "Other code than the release's is running."
    return present


@pytest.fixture(scope="module")
async def upgraded(release, server, tmp_path_factory):
    """Take every case up to its `yield`, upgrade, and give the cases."""
    async with World(tmp_path_factory.mktemp("upgrade")) as world:
        await world.databricks.add_durable_app("support")
        config = AGENTS.format(id=world.databricks.agent.id)
        present = await start_release(world, release, server, "m2m", config=config)
        cases = {name: begin(world) for name, begin in CASES.items()}
        while_down = [await anext(each) for each in cases.values()]
        await world.bot.stop()
        world.slack.faults.clear()
        for act in filter(None, while_down):
            await act()
        await world.bot.restart(**present)
        yield cases


async def finished(talk, *steps, options=""):
    """Have a question answered to its last edit, and give it with its report."""
    question = await talk.analyst.mention(talk.channel, f"{options} {talk.word(*steps)}")
    report = await talk.report(question)
    await talk.sees(question, "✓ Answered")
    return question, report


async def scheduled(world, *steps):
    talk = Talk(world)
    _, report = await finished(talk)
    await schedule(world, talk.analyst, report, word := talk.word(*steps))
    return talk, word


async def make_due_in_release(world, owner):
    """Stand in for the passing of time. This knows the release's tables, and no later ones."""
    world.sql('UPDATE gb_schedules SET next_at = :at WHERE "user" = :id', at=time.time() - 60, id=owner.id)


async def answered_privately(talk):
    """Ask in the channel with --private, and give the secret, the question and its report."""
    secret = Secret(talk.world)
    question = await talk.analyst.mention(talk.channel, f"--private {secret.word}")
    report = await secret.reaches(talk.analyst, talk.analyst.dm_channel)
    return secret, question, report


async def open_share_confirmation(talk, report):
    await talk.world.opens(talk.analyst, report, "Share")
    await talk.analyst.submit({"Sources": "yes"})
    await talk.until(lambda: "will see this" in talk.analyst.dialog.text)


async def requested(talk, *approved):
    """Give a question, and its open request for approval."""
    word = talk.word(Approval("refund", approved=[*approved, Answer("Refunded.")]))
    question = await talk.analyst.mention(talk.channel, f"--agent support {word}")
    request = await talk.sees(question, "Approve")
    await talk.world.settled(question)
    return question, request


def decisions(talk, question):
    runs = talk.world.databricks.questions
    conversation = talk.world.databricks.asked(question.text.split()[-1])[0].conversation
    return [each for run in runs if run.conversation == conversation for each in run.decisions]


def files_sent_to(person):
    return [file for message in person.sees(person.dm_channel) for file in message.files]


async def is_answered_once(question):
    """Check a question after a later one in its thread, by when a second answer would have come."""
    await question.answered()
    later = await Question(question.world, person=question.person).ask(question.message)
    await later.answered()
    await question.answered()
    assert len(question.asked) == 1
    assert later.asked[0].conversation == question.asked[0].conversation
    assert not any("Stop" in reply.buttons for reply in question.replies)


# What the release had finished


@case()
async def sources_download_and_export(world):
    talk, query = Talk(world), numbers(400)
    question, report = await finished(talk, query, Answer(f"Four hundred {cite(query)}"))
    await talk.files(question)
    left_open = await world.opens(talk.analyst, report, "Sources")
    world.databricks.expire_results(talk.asked(question))
    yield
    dialog = await world.opens(talk.colleague, report, "Sources")
    await talk.until(lambda: "400 rows" in dialog.text)
    assert query.sql in dialog.text and talk.asked(question).text in dialog.text
    await talk.analyst.click(left_open, "Download")
    [file] = await talk.until(lambda: files_sent_to(talk.analyst))
    assert rows_in(file) == [["n"], *([str(n)] for n in range(400))]
    await talk.colleague.click(report, "Export")
    [file] = await talk.until(lambda: files_sent_to(talk.colleague))
    book = openpyxl.load_workbook(BytesIO(file.data))
    assert dict(book["Report"].values)["Report"] == "Four hundred [1]"
    assert list(book["1 Numbers"].values)[1:] == [(n,) for n in range(400)]
    assert len(files_in(question)) == 1


@case("from the report", "from a dialog left open")
async def share(world, how):
    talk = Talk(world)
    secret, question, report = await answered_privately(talk)
    if how == "from a dialog left open":
        await open_share_confirmation(talk, report)
    yield
    if how == "from the report":
        await open_share_confirmation(talk, report)
    assert not secret.was_shown(talk.channel)
    await talk.analyst.submit()
    assert "Shared by" in (await secret.reaches(talk.colleague, question)).text


@case()
async def a_copy_that_was_shared_keeps_its_sources(world):
    talk = Talk(world)
    secret, question, report = await answered_privately(talk)
    await open_share_confirmation(talk, report)
    await talk.analyst.submit()
    copy = await secret.reaches(talk.colleague, question)
    yield
    assert f"SELECT '{secret.value}'" in (await world.opens(talk.colleague, copy, "Sources")).text
    assert showing(talk.colleague, question, "Shared by") == [copy]


@case()
async def schedule_from_an_old_report(world):
    talk = Talk(world)
    question, report = await finished(talk)
    yield
    assert talk.asked(question).text in str((await world.opens(talk.analyst, report, "Schedule")).blocks)
    await schedule(world, talk.analyst, report, word := talk.word())
    await world.opens(talk.analyst, await home(world, talk.analyst, "Run now"), "Run now")
    await talk.sees(talk.channel, f"Answer to {word}.")


@case()
async def votes_and_their_reasons(world):
    talk, admin = Talk(world), world.person("Admin", "admin")
    question, report = await finished(talk)
    await talk.colleague.click(report, "Good answer")
    thanks = await world.sees(talk.colleague, question, "Thanks")
    await world.opens(talk.analyst, report, "Bad answer")
    await talk.analyst.submit({"Reason": "Wrong year", "Context": "yes"})
    await talk.until(lambda: any(each.comment == "Wrong year" for each in world.databricks.feedback))
    yield
    assert "Your vote up" in (await world.opens(talk.colleague, thanks, "Add a reason")).text
    await talk.colleague.submit({"Reason": "Clear enough"})
    view = await home(world, admin, "Clear enough")
    assert "“Wrong year”" in view.text
    assert talk.asked(question).text in (await world.opens(admin, view, "Read the answer")).text
    await talk.analyst.click(report, "Good answer")
    asked = talk.asked(question)
    await talk.until(
        lambda: any(f.asked is asked and f.rating == "POSITIVE" for f in world.databricks.feedback)
    )


@case("not yet pressed", "already pressed")
async def retry(world, state):
    talk = Talk(world)
    question = await talk.ask(lambda asked: [Answer("Second time.")] if asked.attempt else [Fail("timeout")])
    failure = await talk.sees(question, "ran out of time")
    await world.settled(question)
    if state == "already pressed":
        await talk.analyst.click(failure, "Retry")
        await talk.sees(question, "✓ Answered")
    yield
    if state == "not yet pressed":
        await talk.analyst.click(failure, "Retry")
        await talk.sees(question, "Second time.")
    await talk.analyst.click(failure, "Retry")
    await talk.sees(question, "already been asked again")
    assert len(showing(talk.analyst, question, "Second time.")) == 1


@case()
async def ask_again(world):
    talk = Talk(world)
    question, _ = await finished(talk)
    await talk.analyst.edit(question, f"<@{BOT_USER_ID}> {(word := talk.word())}")
    note = await talk.sees(question, "answers the earlier wording")
    yield
    await talk.analyst.click(note, "Ask again")
    await talk.sees(question, f"Answer to {word}.")


@case()
async def a_suggestion(world):
    talk = Talk(world)
    word = talk.word()
    question, report = await finished(talk, Answer("By year.", suggestions=[word]), options="--agent chat")
    yield
    await talk.analyst.click(report, word)
    await talk.sees(question, f"Answer to {word}.")
    assert (talk.asked(word).kind, talk.asked(word).conversation) == (
        "chat",
        talk.asked(question).conversation,
    )


@case()
async def ask_as_a_follow_up(world):
    talk = Talk(world)
    first = await talk.analyst.dm(talk.word())
    await talk.sees(first, "✓ Answered")
    second = await talk.analyst.dm(word := talk.word())
    await talk.sees(second, "✓ Answered")
    yield
    await talk.analyst.click(second, "Ask as a follow-up instead")
    await talk.sees(first, f"Answer to {word}.")
    assert world.databricks.asked(word)[1].history == [first.text]


@case("sales", "chat", "support")
async def a_thread_keeps_its_agent_and_conversation(world, agent):
    talk = Talk(world)
    question, _ = await finished(talk, options=f"--agent {agent}")
    yield
    await talk.report(follow_up := await talk.analyst.reply(question, talk.word()))
    before, after = talk.asked(question), talk.asked(follow_up)
    assert (after.kind, after.conversation, after.history) == (
        before.kind,
        before.conversation,
        [before.text],
    )


@case("unshared", "shared")
async def a_private_thread_stays_private(world, state):
    talk = Talk(world)
    first, question, report = await answered_privately(talk)
    if state == "shared":
        await open_share_confirmation(talk, report)
        await talk.analyst.submit()
        await first.reaches(talk.colleague, question)
    yield
    for where in (question, report):
        await talk.analyst.reply(where, (later := Secret(world)).word)
        await later.reaches(talk.analyst, report)
        assert later.asked[0].conversation == first.asked[0].conversation
        assert not later.was_shown(talk.channel)
    button = next(control for control in report.controls if control.label == "Sources")
    await talk.colleague.forge_click(question, button.action_id, button.value)
    await world.told(talk.colleague, NO_ACCESS)


@case("off", "private", "open")
async def a_channels_mode_holds(world, mode):
    talk, secret = Talk(world), Secret(world)
    await set_mode(world, talk.channel, mode)
    yield
    said = "I am off" if mode == "off" else f"This channel is {mode}"
    await command(world, talk.analyst, talk.channel, "channel", said)
    await talk.analyst.mention(talk.channel, secret.word)
    if mode == "off":
        await world.told(talk.analyst, "turned me off")
    else:
        await secret.reaches(talk.analyst, talk.channel if mode == "open" else talk.analyst.dm_channel)
    assert secret.was_shown(talk.channel) == (mode == "open")


@case()
async def a_channels_agent_holds(world):
    talk = Talk(world, admin := world.person("Admin", "admin"))
    await command(world, admin, talk.channel, "use chat", "now go to chat")
    yield
    question, _ = await talk.answered()
    assert talk.asked(question).kind == "chat"


@case("Pause", "Resume", "Run now", "Delete")
async def a_schedules_button_on_home(world, button):
    talk, word = await scheduled(world)
    await home(world, talk.analyst, "Run now")
    if button == "Resume":
        await press(world, talk.analyst, "Pause")
    yield
    if button == "Run now":
        await talk.analyst.click(talk.analyst.home, button)
        await talk.sees(talk.channel, f"Answer to {word}.")
    else:
        view = await press(world, talk.analyst, button)
        left = {"Pause": {"Resume", "Delete"}, "Resume": {"Pause", "Delete"}, "Delete": set()}[button]
        assert set(view.buttons) & {"Pause", "Resume", "Delete"} == left


@case()
async def a_schedule_fires(world):
    talk, word = await scheduled(world)
    yield lambda: make_due_in_release(world, talk.analyst)
    report = await talk.sees(talk.channel, f"Answer to {word}.")
    assert "scheduled question" in report.root.text
    assert (await talk.flush(report)).history == [word]
    assert len(world.databricks.asked(word)) == 1


@case()
async def the_audit_record_is_whole(world):
    talk, earlier = Talk(world), []
    question = await talk.ask(Query("Shown", sql="SELECT 'in flight'"), pause := Pause(), Answer("Done."))
    await talk.sees(question, "Shown")

    async def read():
        earlier.extend(await world.bot.audit())

    yield read
    assert {entry["action"] for entry in earlier} >= {"ask", "answer", "share", "setting", "schedule"}
    pause.release()

    async def with_the_answer():
        entries = await world.bot.audit()
        is_there = any((entry["user"], entry["action"]) == (talk.analyst.id, "answer") for entry in entries)
        return is_there and entries

    entries = await eventually(with_the_answer)
    assert entries[: len(earlier)] == earlier
    ask, answer = (entry for entry in entries if entry["user"] == talk.analyst.id)
    assert (ask["action"], answer["run"], answer["details"]["sql"]) == (
        "ask",
        ask["run"],
        ["SELECT 'in flight'"],
    )


# What waited for a person


@case("Approve", "Reject")
async def a_run_waiting_for_an_approval(world, button):
    talk, result = Talk(world), "Refunded." if button == "Approve" else "nothing was done"
    question, request = await requested(talk)
    yield
    await talk.analyst.click(request, button)
    await talk.sees(question, result)
    await talk.until(lambda: not request.buttons)
    await talk.flush(question)
    assert decisions(talk, question) == [button == "Approve"]
    assert len(showing(talk.analyst, question, result)) == 1


@case()
async def an_approval_that_was_decided_stays_so(world):
    talk = Talk(world)
    question, request = await requested(talk)
    reject = next(control for control in request.controls if control.label == "Reject")
    await talk.analyst.click(request, "Approve")
    await talk.sees(question, "Refunded.")
    yield
    await talk.analyst.forge_click(request, reject.action_id, reject.value)
    await world.told(talk.analyst, "no longer open")
    await talk.flush(question)
    assert decisions(talk, question) == [True]
    assert "Approved" in request.text


# What was under way at the kill


@case()
async def a_decision(world):
    talk = Talk(world)
    question, request = await requested(talk, pause := Pause())
    await talk.analyst.click(request, "Approve")
    await pause.reached()
    yield
    pause.release()
    await talk.sees(question, "Refunded.")
    await talk.flush(question)
    await world.settled(question)
    assert decisions(talk, question) == [True]
    assert len(showing(talk.analyst, question, "Refunded.")) == 1
    assert "Approved" in request.text and not request.buttons


@case()
async def a_run_being_admitted(world):
    question = Question(world)
    look_up = world.slack.faults.hold("users.info", when=holding(question.person.id))
    await question.ask()
    await look_up.reached()
    assert not question.asked
    yield
    await is_answered_once(question)


@case()
async def a_run_that_was_asking(world):
    question = await under_way(world)
    [progress] = question.replies
    yield
    question.pause.release()
    await is_answered_once(question)
    assert progress.deleted


@case("shown", "sent but not confirmed", "not sent")
async def a_queued_run_whose_waiting_message_was(world, state):
    first = await under_way(world)
    queued = Question(world, person=first.person)
    if state != "shown":
        post = world.slack.faults.hold(
            "chat.postMessage", after_effect=state != "not sent", when=holding(first.message.channel.id)
        )
    await queued.ask(first.message)
    await (queued.shows("Waiting for the previous") if state == "shown" else post.reached())
    yield
    assert not queued.asked
    first.pause.release()
    await first.answered()
    await is_answered_once(queued)
    assert queued.asked[0].history == [f"{first.word}?"]
    assert len(queued.replies) == 3


@case("before the kill", "after the upgrade")
async def stop_pressed(world, when):
    talk, cancel = Talk(world), Pause()
    question = await talk.ask(Thought("Counting"), pause := Pause(), Answer("Too late."))
    progress = await talk.sees(question, "Counting")
    if when == "before the kill":
        world.databricks.faults.hold(talk.asked(question).conversation, "/cancel", pause=cancel)
        await talk.analyst.click(progress, "Stop")
        await cancel.reached()
    yield
    if when == "after the upgrade":
        await talk.analyst.click(progress, "Stop")
    await talk.until(lambda: progress.text.startswith("Stopped after"))
    assert talk.asked(question) in world.databricks.cancels
    pause.release()
    await talk.flush(question)
    await world.settled(question)
    assert showing(talk.analyst, question, "Stopped after") == [progress]
    assert "Too late." not in world.slack.ever_shown(talk.channel)


@case("sent but not confirmed", "not sent")
async def a_report_whose_second_part_was(world, state):
    question = Question(world, parts=3)
    post = world.slack.faults.hold(
        "chat.postMessage", after_effect=state != "not sent", when=holding(f"{question.word}part1")
    )
    await question.ask()
    await post.reached()
    yield
    await is_answered_once(question)


@case()
async def a_report_whose_last_edit_was_pending(world):
    question = await under_way(world)
    channel = question.message.channel.id
    edit = world.slack.faults.hold(
        "chat.update", when=lambda call: call["channel"] == channel and "Answered" in call["text"]
    )
    question.pause.release()
    await edit.reached()
    yield
    await is_answered_once(question)


@case("not fetched", "not sent", "sent but not confirmed")
async def a_report_whose_file_was(world, state):
    query = numbers(400)
    question = await Question(world, begun := Pause(), query, chunks=[query]).ask()
    await begun.reached()
    if state == "not fetched":
        world.databricks.faults.hold(question.asked[0].conversation, "query-result", pause=(call := Pause()))
    else:
        call = world.slack.faults.hold(
            "files.completeUploadExternal",
            after_effect=state != "not sent",
            when=holding(question.message.channel.id),
        )
    begun.release()
    await call.reached()
    await question.shows(f"{question.word}part0")
    yield
    await world.slack.until(lambda: files_in(question.message))
    await is_answered_once(question)
    assert [len(rows_in(file)) for file in files_in(question.message)] == [401]


@case()
async def a_report_whose_chart_was_pending(world):
    query = regions()
    chart = Chart("Orders", query, hold=(download := Pause()))
    question = await Question(world, query, chart, chunks=[chart]).ask()
    await download.reached()
    await question.shows(f"{question.word}part0")

    async def release_the_chart():
        download.release()

    def images():
        files = [file for file in files_in(question.message) if file.is_image]
        return files + [image for reply in question.replies for image in reply.images]

    yield release_the_chart
    await world.slack.until(images)
    await is_answered_once(question)
    assert len(images()) == 1


@case()
async def a_scheduled_run(world):
    talk, word = await scheduled(world, Thought("Counting"), pause := Pause(), Answer("On time."))
    await make_due_in_release(world, talk.analyst)
    thread = (await talk.sees(talk.channel, "Counting")).root
    yield
    pause.release()
    await talk.sees(thread, "On time.")
    assert (await talk.flush(thread)).history == [word]
    await world.settled(thread)
    assert len(world.databricks.asked(word)) == len(showing(talk.analyst, talk.channel, "On time.")) == 1
    assert showing(talk.analyst, talk.channel, "scheduled question") == [thread]


@case("sent but not confirmed", "not sent")
async def a_shared_copy_that_was(world, state):
    talk = Talk(world)
    secret, question, report = await answered_privately(talk)
    await open_share_confirmation(talk, report)
    post = world.slack.faults.hold(
        "chat.postMessage",
        after_effect=state != "not sent",
        when=lambda call: talk.here(call) and "Shared by" in str(call),
    )
    await talk.analyst.submit()
    await post.reached()
    yield
    copy = await secret.reaches(talk.colleague, question)
    await talk.colleague.mention(question, (later := Secret(world)).word)
    await later.reaches(talk.colleague, question)
    assert showing(talk.colleague, talk.channel, "Shared by") == [copy]
    assert sum(secret.value in file.text for file in files_in(copy)) == len(secret.asked) == 1


@case("sent but not confirmed", "not sent")
async def an_export_that_was(world, state):
    talk = Talk(world)
    question, report = await finished(talk, query := regions(), Answer(f"West leads {cite(query)}"))
    await talk.files(question)
    upload = world.slack.faults.hold(
        "files.completeUploadExternal",
        after_effect=state != "not sent",
        when=holding(talk.colleague.dm_channel.id),
    )
    await talk.colleague.click(report, "Export")
    await upload.reached()
    yield
    await eventually(lambda: exports_of(world, talk.colleague))  # It is recorded once it is over.
    [file] = await talk.until(lambda: files_sent_to(talk.colleague))
    assert "1 Orders by region" in openpyxl.load_workbook(BytesIO(file.data)).sheetnames


async def exports_of(world, person):
    return [entry for entry in await world.bot.audit("--user", person.id) if entry["action"] == "export"]


@pytest.mark.parametrize("name", CASES)
async def test_under_a_shared_identity(upgraded, name):
    with pytest.raises(StopAsyncIteration):  # The case has run to its end.
        await anext(upgraded[name])


async def test_under_personal_sign_ins_and_then_a_shared_identity(new_world, release, server):
    world = new_world
    present = await start_release(world, release, server, "personal")
    asker, colleague, newcomer = world.person(), world.person("Colleague"), world.person("Newcomer")
    account, channel = await sign_in(world, asker), world.channel(asker, colleague)
    first, follow_up, waiting = Secret(world), Secret(world), Secret(world)
    await set_mode(world, channel, "open")
    report = await first.reaches(asker, await asker.mention(channel, first.word))
    await set_mode(world, channel, "default")
    running = await under_way(world, person=asker, where=asker.dm_channel)
    question = await newcomer.dm(waiting.word)
    link = await sign_in_link(world, newcomer)
    await world.settled(question)

    await world.bot.restart(**present)
    world.databricks.expire_tokens(account)  # So that the stored refresh token is needed too.
    running.pause.release()
    await is_answered_once(running)
    await asker.reply(report, follow_up.word)
    await follow_up.reaches(asker, asker.dm_channel)
    assert follow_up.asked[0].identity == asker.email

    status, page = await consent(world, link, world.databricks.add_account(newcomer.email))
    assert (status, "working on your question" in page) == (200, True)
    await waiting.reaches(newcomer, question)
    await answered(world, newcomer, question)
    assert [asked.identity for asked in waiting.asked] == [newcomer.email]
    assert len(showing(newcomer, newcomer.dm_channel, f"The finding is {waiting.value}")) == 1

    await world.bot.stop()
    await world.start_bot(GENIEBOT_DATABASE_URL=present.get("GENIEBOT_DATABASE_URL"))
    for button in ("Sources", "Export"):
        await colleague.click(report, button)
        await world.told(colleague, NO_ACCESS)
    assert not colleague.views and not files_sent_to(colleague)
    assert first.value in (await world.opens(asker, report, "Sources")).text


async def test_the_releases_reports_keep_their_allow_lists_and_its_quotes_can_be_erased(
    new_world, release, server
):
    world, talk = new_world, Talk(new_world)
    open_to_all = f'[agents.payroll]\nkind = "genie"\nid = "{world.databricks.agent.id}"\n'
    listed = f'{open_to_all}allow = ["{talk.analyst.id}"]\n'
    present = await start_release(world, release, server, "pat", config=listed)
    await set_mode(world, talk.channel, "open")
    _, report = await finished(talk)
    remark = await talk.analyst.say(talk.channel, "leaver-remark")
    await talk.answered(where=remark)
    await set_mode(world, talk.channel, "default")
    await world.bot.restart(**present)
    (world.folder / "agents.toml").write_text(open_to_all)
    await world.bot.restart()
    await talk.colleague.click(report, "Sources")
    await world.told(talk.colleague, NO_ACCESS)

    assert holders(world, "leaver-remark")
    await world.bot.command("forget", talk.colleague.id)  # The release did not record whom it quoted.
    assert not holders(world, "leaver-remark")
    assert not [path for path in world.folder.glob("data/*.backup") if b"leaver-remark" in path.read_bytes()]
