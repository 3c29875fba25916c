import json
import math
import re
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.sandbox.databricks import Answer, Approval, Fail, Pause, Refuse
from tests.features.schedules.support import digests, ended, prefilled, run_now, scheduled
from tests.helpers.questions import Secret, answered
from tests.helpers.steps import (
    LINK,
    TICK,
    command,
    consent,
    home,
    make_due,
    press,
    runs_of,
    schedule,
    set_mode,
    sign_in,
    sign_in_link,
    ticked,
)
from tests.helpers.world import run_id, showing

DAY = 86_400
NOT_ANSWERED = "Your scheduled question was not answered."


async def test_a_colleague_schedules_a_report_and_each_run_takes_follow_ups(ticking):
    asker, owner = ticking.person(), ticking.person(tz="Asia/Kolkata")
    channel, secret = ticking.channel(asker, owner), Secret(ticking)
    question = f"Orders > 5 & <!channel> {secret.word}"
    report = await answered(ticking, asker, channel)
    done = await schedule(ticking, owner, report, question, Repeat="Every Monday", Time="07:15")
    assert f"Every Monday at 07:15 (Asia/Kolkata), to #{channel.id}" in done.text
    assert re.search(r"first ask it on \*Mon \d+ \w+ at 07:15", done.text)
    [(next_at,)] = ticking.sql('SELECT next_at FROM gb_schedules WHERE "user" = :id', id=owner.id)
    assert time.strftime("%a %H:%M", time.gmtime(next_at)) == "Mon 01:45"

    make_due(ticking, owner)
    thread = (await secret.reaches(owner, channel)).root
    assert thread is not report.root
    assert f"scheduled question:\n{question}" in thread.text
    assert thread.mentions == {owner.id}
    await owner.reply(thread, follow_up := ticking.script(Answer("Mostly West.")))
    await ticking.sees(owner, thread, "Mostly West.")
    [earlier] = ticking.databricks.asked(follow_up)[0].history
    # From 18:30 UTC it is already tomorrow in Kolkata, and the agent is told so before the question.
    assert earlier.rpartition("The question: ")[2] == question


async def test_a_schedule_keeps_its_time_of_day_when_the_clocks_have_changed(ticking):
    owner, zone = ticking.person(tz="America/New_York"), ZoneInfo("America/New_York")
    report = await answered(ticking, owner, channel := ticking.channel(owner))
    await schedule(ticking, owner, report, ticking.script(Answer("In.")), Repeat="Every day", Time="09:00")
    # Whatever today is, the clocks have changed since one of these.
    for number, month in enumerate((1, 7), 1):
        make_due(ticking, owner, at=datetime(2025, month, 15, 9, tzinfo=zone).timestamp())
        await ended(ticking, owner, number)
        assert len(digests(owner, channel)) == number
        assert re.search(r"Next: \w+ \d+ \w+( \d+)? at 09:00", (await home(ticking, owner)).text)


async def test_a_follow_up_is_prefilled_with_earlier_questions_but_no_private_one(ticking):
    asker, other = ticking.person(), ticking.person()
    first = await answered(ticking, asker, ticking.channel(asker, other), "Revenue by region?")
    await other.mention(first, "--private And my salary?")
    private = await ticking.sees(other, other.dm_channel, "Sources")
    report = await answered(ticking, asker, first, "Only West?", "West had 3.")
    for person in (asker, other):
        text = prefilled(await ticking.opens(person, report, "Schedule"))
        assert re.fullmatch(r"Only West\? \w+\n\nFor context.*:\n- Revenue by region\? \w+", text)
    dialog = await ticking.opens(other, private, "Schedule")
    assert re.search(r"my salary.*Revenue by region", prefilled(dialog), re.DOTALL)
    await other.submit()
    assert "to your direct messages" in other.dialog.text
    await asker.forge_click(report, "schedule", run_id(private))
    await ticking.told(asker, "You do not have access")


async def test_only_those_who_may_ask_can_schedule_and_a_blank_question_is_refused(ticking):
    person, guest = ticking.person(), ticking.person("Guest", "guest")
    report = await answered(ticking, person, channel := ticking.channel(person))
    await ticking.slack.join(channel, guest)
    await guest.choose(report, "more", "Schedule")
    await ticking.told(guest, "You do not have access")
    await ticking.opens(person, report, "Schedule")
    await person.submit({"Question": "  ", "Repeat": "hourly", "Time": "25:00"}, forged=True)
    assert person.dialog.errors.keys() == {"question", "days", "at"}
    await ticking.slack.change_user(person, role="guest")
    await person.submit({"Question": "Revenue?", "Repeat": "Every day", "Time": "09:00"})
    assert "You do not have access" in person.dialog.text


@pytest.mark.slow
async def test_the_limit_holds_and_all_of_a_persons_schedules_run_at_the_same_time(ticking):
    owner, word = ticking.person(), ticking.script(pause := Pause(), Answer("Done."))
    report = await answered(ticking, owner, owner.dm_channel)
    for _ in range(5):
        await schedule(ticking, owner, report, word)
    left_open = await ticking.opens(owner, report, "Schedule")
    await schedule(ticking, owner, report, word)
    owner.dialogs.append(left_open)
    await owner.submit()
    assert "limit of 6 schedules" in owner.dialogs.pop().text
    at_the_limit = await ticking.opens(owner, report, "Schedule")
    assert "must join one of them" in str(at_the_limit.blocks)
    assert "A new schedule" not in str(at_the_limit.blocks)
    make_due(ticking, owner)
    await ticking.databricks.until(lambda: len(ticking.databricks.asked(word)) == 6)
    pause.release()


async def test_pause_resume_run_now_and_delete_are_the_owners_and_are_audited(ticking):
    word, stranger = ticking.script(pause := Pause(), Answer("Done.")), ticking.person()
    owner, channel = await scheduled(ticking, word)
    number = next(
        control.value for control in (await home(ticking, owner)).controls if control.label == "Pause"
    )
    for action in ("schedule_pause", "schedule_run", "schedule_stop", "schedule_edit", "schedule_delete"):
        await stranger.forge_click(await home(ticking, stranger), action, number)
        await ticking.told(stranger, "cannot find that schedule")
        stranger.dialogs.clear()
    assert "Paused" in (await press(ticking, owner, "Pause")).text
    assert (await ticking.opens(owner, owner.home, "Run now")).title == "Running now"
    assert "on that one already" in (await ticking.opens(owner, owner.home, "Run now")).text
    pause.release()
    await ticking.sees(owner, channel, "Done.")
    assert "Next: " in (await press(ticking, owner, "Resume")).text
    assert "Run now" not in (await press(ticking, owner, "Delete")).buttons
    assert runs_of(ticking, owner) == 1
    query = """SELECT details FROM gb_audit WHERE action = 'schedule' AND "user" = :id ORDER BY id"""
    changes = [json.loads(details) for (details,) in ticking.sql(query, id=owner.id)]
    assert [entry["change"] for entry in changes] == ["create", "pause", "resume", "delete"]
    assert changes[0]["question"] == word


@pytest.mark.parametrize("change", ["guest_joined", "owner_left"])
async def test_the_audience_is_checked_at_every_run(ticking, change):
    secret = Secret(ticking)
    owner, channel = await scheduled(ticking, secret.word)
    if change == "guest_joined":
        await ticking.slack.join(channel, ticking.person("Guest", "guest"))
    else:
        await ticking.slack.leave(channel, owner)
    await run_now(ticking, owner)
    await secret.reaches(owner, owner.dm_channel)
    assert not secret.was_shown(channel)
    assert secret.word not in ticking.slack.ever_shown(channel)


async def test_an_owner_who_lost_access_is_told_and_nothing_is_asked(ticking):
    owner, channel = await scheduled(ticking, word := ticking.script(Answer("Done.")))
    await ticking.slack.change_user(owner, role="guest")
    make_due(ticking, owner)
    assert "only answer full members" in (await ticking.sees(owner, owner.dm_channel, NOT_ANSWERED)).text
    assert not ticking.databricks.asked(word)
    assert word not in ticking.slack.ever_shown(channel)


async def test_a_due_run_waits_out_a_failing_look_up_of_its_owner(ticking):
    owner, channel = await scheduled(ticking, ticking.script(Answer("Done.")))
    ticking.slack.faults.fail("users.info", "odd_error", times=2, when=lambda args: args["user"] == owner.id)
    await ticking.slack.change_user(owner, name="Renamed analyst")
    make_due(ticking, owner)
    await ticking.sees(owner, channel, "Done.")


@pytest.mark.slow
async def test_three_failures_in_a_row_pause_it_and_each_is_told_once(ticking):
    word = ticking.script(
        lambda asked: [Answer("Done.")] if asked.attempt == 1 else [Fail("odd", "It broke.")]
    )
    owner, channel = await scheduled(ticking, word)

    def notices():
        return showing(owner, owner.dm_channel, "It broke.")

    await run_now(ticking, owner)
    await home(ticking, owner, "No answer last time")
    await run_now(ticking, owner)
    await home(ticking, owner, without="No answer last time")
    for count in (2, 3, 4):
        await run_now(ticking, owner)
        await ticking.slack.until(lambda count=count: len(notices()) == count)
    assert [NOT_ANSWERED in notice.text for notice in notices()] == [True, True, True, False]
    assert "failed 3 times in a row, so I have paused it" in notices()[-1].text
    assert "Run now" in notices()[-1].buttons
    assert "It broke." not in ticking.slack.ever_shown(channel)
    assert "after 3 failures in a row" in (await home(ticking, owner)).text


@pytest.mark.slow
async def test_a_paused_bot_and_a_stop_are_no_failures(ticking):
    owner, channel = await scheduled(ticking, ticking.script(pause := Pause(), Answer("Done.")))
    admin = ticking.person("Admin", "admin")
    await command(ticking, admin, admin.dm_channel, "pause", "paused everywhere")
    try:
        for days in (1, 2, 3):
            make_due(ticking, owner, at=time.time() - days * DAY)
            await ticking.slack.until(
                lambda days=days: len(showing(owner, owner.dm_channel, "paused me")) == days
            )
    finally:
        await command(ticking, admin, admin.dm_channel, "resume", "taking questions again")
    make_due(ticking, owner)
    await pause.reached()
    await home(ticking, owner, "Next: ")
    await press(ticking, owner, "Stop this run")
    await ended(ticking, owner)
    pause.release()
    view = await home(ticking, owner)
    assert "Stop this run" not in view.buttons
    assert not showing(owner, channel, "scheduled question")
    assert "Pause" in view.buttons
    assert "failed" not in view.text


async def test_downtime_makes_one_late_run_and_ticks_leave_no_history(new_world):
    world = new_world
    bot = await world.start_bot(timers=TICK)
    owner, channel = await scheduled(world, world.script(Answer("Late.")), Repeat="Every day")
    await bot.stop()
    make_due(world, owner, at=(missed := time.time() - 40 * DAY))
    await bot.start()
    await world.sees(owner, channel, "Late.")
    for _ in range(
        5
    ):  # As a crash would leave it, after the run was stored and before the schedule moved on.
        await ticked(world)
        make_due(world, owner, at=missed)
    await ticked(world)
    assert runs_of(world, owner) == 1
    assert 1 <= len(world.sql("SELECT 1 FROM workflow_status WHERE name = 'tick'")) <= 5


async def test_a_run_waits_for_a_lapsed_sign_in_unless_its_schedule_is_stopped(new_world):
    world = new_world
    await world.start_bot("personal", timers=TICK)
    people = {}
    for fate in ("kept", "Pause", "Delete"):
        owner, word = world.person(), world.script(Answer("At last."))
        account = await sign_in(world, owner)
        await schedule(world, owner, await answered(world, owner, owner.dm_channel), word)
        world.databricks.oauth.revoke(account)
        people[fate] = (owner, account, word)
    owners = [owner for owner, _, _ in people.values()]
    for days in range(1, 5):
        make_due(world, *owners, at=time.time() - days * DAY)
        await ticked(world)
        links = [await sign_in_link(world, owner, 2) for owner in owners]
    for (fate, (owner, account, word)), link in zip(people.items(), links, strict=True):
        assert runs_of(world, owner) == 1
        assert len(showing(owner, owner.dm_channel, LINK)) == 2
        assert "failed" not in (await home(world, owner, "Next: ")).text
        if fate != "kept":
            await press(world, owner, fate)
        _, page = await consent(world, link, account)
        assert ("working on your question" in page) == (fate == "kept")
        if fate == "kept":
            await world.sees(owner, owner.dm_channel, "At last.")
        await answered(world, owner, owner.dm_channel)
        assert len(world.databricks.asked(word)) == (fate == "kept")


async def test_a_schedule_whose_owner_is_signed_in_without_a_scope_is_paused(new_world):
    world, owner = new_world, new_world.person()
    await world.start_bot("personal", timers=TICK)
    await sign_in(world, owner)
    await schedule(world, owner, await answered(world, owner, owner.dm_channel), "Revenue?")
    refusal = Refuse(403, "PERMISSION_DENIED", "Token does not have required scopes: genie", times=math.inf)
    world.databricks.faults.refuse("/responses", error=refusal)
    for days in range(1, 5):
        make_due(world, owner, at=time.time() - days * DAY)
        await sign_in_link(world, owner, days + 1)
        await ticked(world)
    await world.sees(owner, owner.dm_channel, "so I have paused it")


@pytest.mark.postgres
async def test_replicas_run_each_schedule_once_and_carry_on_when_one_dies(new_world, postgres):
    world, url = new_world, await postgres.database()
    bots = [await world.start_bot(timers=TICK, GENIEBOT_DATABASE_URL=url) for _ in range(2)]
    word = world.script(Answer("Done."))
    made = [await scheduled(world, word) for _ in range(3)]
    for number, victim in enumerate([None, *bots], 1):
        if victim:
            await victim.stop()
        make_due(world, *(owner for owner, _ in made), at=time.time() - number * DAY)
        for owner, channel in made:
            await world.slack.until(lambda o=owner, c=channel, n=number: len(showing(o, c, "Done.")) == 2 * n)
            await world.settled(channel.messages[-1])
        await ticked(world)
        if victim:
            await victim.start()
    assert [runs_of(world, owner) for owner, _ in made] == [3, 3, 3]
    assert len(world.databricks.asked(word)) == 9


async def test_a_schedule_names_the_dm_when_its_channel_is_unfit(ticking):
    channel = ticking.channel(person := ticking.person())
    report = await answered(ticking, person, channel)
    await ticking.slack.join(channel, ticking.person("Guest", "guest"))
    said = await schedule(ticking, person, report, f"Margins? {ticking.script(Answer('Thin.'))}")
    assert "go to your direct messages, because that channel has a guest" in said.text
    running = await ticking.opens(person, await home(ticking, person, "Margins?"), "Run now")
    assert "new thread in your direct messages" in running.text
    await ticking.sees(person, person.dm_channel, "Thin.")


async def test_home_says_when_a_schedules_answers_cannot_go_to_its_channel(ticking):
    owner, channel = await scheduled(ticking, "Margins?")
    await set_mode(ticking, channel, "private")
    assert "its answers go to your direct messages" in (await home(ticking, owner, "Margins?")).text


async def test_a_schedule_has_one_request_for_approval_open_and_none_once_deleted(new_world):
    world = new_world
    await world.databricks.add_durable_app("a")
    await world.start_bot("m2m", timers=TICK, config='[agents.a]\nkind = "durable"\napp = "a"\n')
    owner, channel = await scheduled(world, world.script(Approval("order", approved=[Answer("Ordered.")])))

    def requests():
        return [message for message in owner.sees(channel) if "Approve" in message.buttons]

    make_due(world, owner)
    [first] = await world.slack.until(requests)
    await run_now(world, owner)
    await world.slack.until(lambda: "Rejected" in first.text)
    [second] = requests()
    owner.dialogs.clear()
    await press(world, owner, "Delete")
    await world.slack.until(lambda: "Rejected" in second.text)
    assert not requests()
