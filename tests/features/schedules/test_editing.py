import json
import time

from bot.sandbox.databricks import Answer
from tests.features.schedules.support import add_question, digests, edit, ended, prefilled, run_now, scheduled
from tests.helpers.questions import answered
from tests.helpers.steps import home, press


def next_at(world, owner):
    [(at,)] = world.sql('SELECT next_at FROM gb_schedules WHERE "user" = :id', id=owner.id)
    return at


async def test_an_edit_opens_whole_and_changes_the_questions_the_time_and_the_place(ticking):
    old, kept = "Orders > 5 & *more*?\n" + "x" * 2_900, ticking.script(Answer("Kept."))
    owner, channel = await scheduled(ticking, old, kept, Repeat="Monthly on the 3rd", Time="07:15")
    dialog = await edit(ticking, owner)
    labels = ("Question", "Question 2", "Question 3", "Repeat", "Time", "Send to")
    assert [prefilled(dialog, each) for each in labels] == [
        old,
        kept,
        None,
        "Monthly on the 3rd",
        "07:15",
        f"#{channel.name}",
    ]

    await owner.submit({"Question": "", "Question 2": " "})
    assert dialog.errors.keys() == {"question"}
    await owner.submit({"Question 2": kept, "Question 3": "Why? --agent nobody"})
    assert "no agent called" in dialog.errors["question3"]
    added = ticking.script(Answer("Added."))
    await owner.submit({"Question 3": added, "Repeat": "Every Friday", "Send to": "My direct messages"})
    assert "Every Friday at 07:15" in owner.dialog.text
    await ticking.slack.until(lambda: f"1. {kept}\n2. {added}" in owner.home.text)
    assert time.strftime("%a", time.gmtime(next_at(ticking, owner))) == "Fri"

    await run_now(ticking, owner)
    await ended(ticking, owner, 2)
    [digest] = digests(owner, owner.dm_channel)
    assert digest.text.index("Kept.") < digest.text.index("Added.")
    query = """SELECT details FROM gb_audit WHERE action = 'schedule' AND "user" = :id ORDER BY id"""
    changes = [json.loads(details) for (details,) in ticking.sql(query, id=owner.id)]
    assert [each["change"] for each in changes] == ["create", "edit", "edit"]
    assert changes[-1]["more"][0]["text"] == added


async def test_an_edit_on_a_journey_keeps_the_time_zone_unless_asked_and_a_pause_stays(ticking):
    owner, _ = await scheduled(ticking, "Margins?", Repeat="Every day")
    before = next_at(ticking, owner)
    await ticking.slack.change_user(owner, tz="Asia/Kolkata")
    await edit(ticking, owner)
    await owner.submit({"Question": "Net margins?"})
    assert next_at(ticking, owner) == before
    await edit(ticking, owner)
    await owner.submit({"Time zone": "Asia/Kolkata"})
    assert time.strftime("%H:%M", time.gmtime(next_at(ticking, owner))) == "03:30"
    await press(ticking, owner, "Pause")
    await edit(ticking, owner)
    await owner.submit({"Time": "10:00"})
    assert "It is paused" in owner.dialog.text
    assert next_at(ticking, owner) is None


async def test_a_stale_edit_undoes_nothing_and_only_an_owner_who_may_ask_can_save(ticking):
    owner, channel = await scheduled(ticking, "Margins?")
    report, stale = await answered(ticking, owner, channel), await edit(ticking, owner)
    for _ in range(2):
        assert "its 2 questions" in (await add_question(ticking, owner, report, "Churn?")).text
    assert "posts in a channel" in (await add_question(ticking, owner, report, "Pay? --private")).text
    owner.dialogs.append(stale)
    await owner.submit({"Question": "Costs?"})
    assert "has changed since" in stale.errors["question"]

    dialog = await edit(ticking, owner)
    await ticking.slack.change_user(owner, role="guest")
    await owner.submit({"Question": "Costs?"})
    assert "only answer full members" in dialog.errors["question"]
    assert "1. Margins?\n2. Churn?" in (await home(ticking, owner)).text
