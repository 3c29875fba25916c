"""Ask an expert: what the asker's request lets the owners see, and how it is settled."""

import asyncio
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.features.review.requests import after_a_working_day
from bot.sandbox.databricks import Answer
from tests.features.review.support import thread_text
from tests.helpers.questions import answered
from tests.helpers.steps import home
from tests.helpers.waiting import eventually
from tests.helpers.world import marker, press, run_id, showing

NO_ACCESS = "do not have access"


async def refused(team, person, action, report, words):
    """Forge a click from a message of the person's own DM, and wait for the refusal."""
    here = await person.dm("thanks")
    await person.forge_click(here, action, run_id(report))
    await team.world.sees(person, person.dm_channel, words)
    for message in person.sees(person.dm_channel):
        message.deleted = message.deleted or words in message.text


async def test_an_owner_reads_a_private_answer_only_once_its_asker_has_sent_it(either_team):
    team, world, owner = either_team, either_team.world, either_team.owner
    (secret, report), (other, other_report) = await team.private_report(), await team.private_report()
    for action in ("read_request", "sources", "export"):
        await refused(team, owner, action, report, NO_ACCESS)
    await refused(team, owner, "verify", report, "gives no right to read")
    form = await world.opens(team.asker, report, "Ask an expert")
    assert "your question, this report and its sources" in form.text and "Data team" in form.text
    await team.asker.close_dialog()
    assert not secret.was_shown(owner)

    request = await team.ask_expert(report, "Is tax in it?")
    assert all(each in request.text for each in (secret.word, "Is tax in it?", team.asker.name))
    assert secret.value in (await world.opens(owner, request, "Read the report")).text
    assert f"SELECT '{secret.value}'" in (await world.opens(owner, request, "Sources")).text
    await team.export(owner, request)
    await refused(team, owner, "sources", other_report, NO_ACCESS)
    await refused(team, owner, "add_reason", report, NO_ACCESS)
    await refused(team, team.colleague, "read_request", report, NO_ACCESS)
    await refused(team, world.admin, "sources", report, NO_ACCESS)
    assert not other.was_shown(owner) and not secret.was_shown(team.colleague, world.admin, team.channel)

    await team.verify(request)
    assert f"Verified by {owner.name} on " in report.text
    assert f"{owner.name} has verified the report" in thread_text(report)
    [settled] = showing(team.other_owner, team.other_owner.dm_channel, "settled")
    assert f"Verified by {owner.name}" in settled.text and not team.requests_of(team.other_owner)
    recorded = world.sql("SELECT DISTINCT action, user FROM gb_audit WHERE run = :run", run=run_id(report))
    assert {("ask_expert", team.asker.id), ("read_request", owner.id), ("verify", owner.id)} <= set(recorded)


async def test_what_the_question_quoted_is_not_sent_with_it(team):
    first = await answered(team.world, team.asker, team.asker.dm_channel, words=(earlier := marker()))
    team.world.databricks.script(word := f"follow-up-{marker()}", Answer("Second."))
    await team.asker.reply(first, f"--agent stock {word}")
    report = await team.world.sees(team.asker, first, "Second.")
    await team.quiet()
    assert earlier in (await team.world.opens(team.asker, report, "Sources")).text
    await team.world.opens(team.asker, report, "Ask an expert")
    await team.asker.submit()
    admin = team.world.admin  # `stock` names no owners.
    request = await team.world.sees(admin, admin.dm_channel, word)
    await team.world.opens(admin, request, "Sources")
    await team.export(admin, request)
    assert not team.ever_saw(admin, earlier) and not team.requests_of(team.owner)


async def test_guests_the_deactivated_and_those_who_have_left_the_group_get_nothing(team):
    world, (secret, report) = team.world, await team.private_report()
    guest, gone, left = world.person("Guest", "guest"), world.person("Gone"), world.person("Left")
    await world.slack.change_group(world.group, add=[guest, gone, left])
    await home(world, left)
    await world.slack.change_user(gone, deleted=True)
    await world.slack.change_group(world.group, remove=[left])
    request = await team.ask_expert(report)
    for person in (guest, left):
        await refused(team, person, "read_request", report, NO_ACCESS)
    assert not any(team.ever_saw(person, secret.word) for person in (guest, gone, left))

    await world.slack.change_group(world.group, remove=[team.owner])
    await team.owner.click(request, "Sources")
    await world.told(team.owner, NO_ACCESS)
    await team.owner.click(request, "Verify")
    await world.told(team.owner, "Only an owner of sales")
    words = await team.correct(team.requests_of(team.other_owner)[0], team.other_owner)
    assert not team.ever_saw(team.owner, words) and not team.ever_saw(team.owner, "SELECT")


async def test_only_the_asker_sends_it_and_only_once(team):
    _, report = await team.report()
    await press(team.colleague, report, "Ask an expert")
    assert "thumbs down" in (await team.world.told(team.colleague, "Only the person who asked")).text
    await team.ask_expert(report)
    await press(team.asker, report, "Ask an expert")
    await team.world.told(team.asker, "have this report already")
    assert len(team.requests_of(team.owner)) == 1

    await team.verify(report)
    assert len(showing(team.asker, team.asker.dm_channel, "Verified by")) == 1
    words = await team.correct(await team.ask_expert(report, "Are you sure?"))
    assert len(showing(team.asker, team.asker.dm_channel, words)) == 1


async def test_the_asker_hears_if_no_owner_can_be_reached(team):
    _, report = await team.private_report()
    await team.world.slack.change_group(team.world.group, remove=[team.owner, team.other_owner])
    await team.world.opens(team.asker, report, "Ask an expert")
    await team.asker.submit()
    await team.world.told(team.asker, "no other owner whom I can reach")
    await team.quiet()
    await team.world.slack.change_group(team.world.group, add=[team.owner])
    await refused(team, team.owner, "read_request", report, NO_ACCESS)


async def test_the_first_of_two_verdicts_settles_it_and_the_second_owner_keeps_their_words(team):
    _, report = await team.private_report()
    await team.ask_expert(report)
    owners = {team.owner: "Dana’s words", team.other_owner: "Lee’s words"}
    requests = [team.requests_of(owner)[0] for owner in owners]
    for owner, request in zip(owners, requests, strict=True):
        await team.world.opens(owner, request, "Correct")
    await asyncio.gather(*(owner.submit({"Correction": words}) for owner, words in owners.items()))
    await team.quiet()
    [first] = [owner for owner in owners if "Thank you" in owner.dialog.text]
    [second] = owners.keys() - {first}
    assert f"{first.name} was first" in second.dialog.text
    assert second.dialog.blocks[-1]["element"]["initial_value"] == owners[second]
    assert owners[first] in report.text and not team.ever_saw(team.asker, owners[second])
    assert all(f"settled: Corrected by {first.name}" in request.text for request in requests)


async def test_a_request_that_cannot_be_edited_is_settled_in_a_reply(team):
    _, report = await team.private_report()
    await team.ask_expert(report)
    [request], dm = team.requests_of(team.other_owner), team.other_owner.dm_channel
    faults = team.world.slack.faults
    faults.fail("chat.update", "edit_window_closed", times=None, when=lambda call: call["channel"] == dm.id)
    await team.owner.reply(team.requests_of(team.owner)[0], "verify")
    await team.quiet()
    assert "settled: Verified by" in thread_text(request) and "Verified by" in report.text


async def test_a_waiting_request_is_on_home_and_is_sent_again_once(team):
    world, (secret, report), (_, settled) = team.world, await team.report(), await team.report()
    await team.verify(await team.ask_expert(settled))
    await team.ask_expert(report)
    world.sql(
        "UPDATE gb_expert_requests SET is_open = false, remind_at = NULL WHERE run_id < :run",
        run=run_id(report),
    )
    assert "Requests for an expert" in (await home(world, team.owner, secret.word)).text
    assert secret.word not in (await home(world, team.colleague)).text + (await home(world, world.admin)).text

    world.sql("UPDATE gb_expert_requests SET remind_at = :at WHERE remind_at IS NOT NULL", at=time.time())
    await eventually(lambda: len(team.requests_of(team.other_owner)) == 2, 20)
    await team.quiet()
    assert [("Still waiting" in each.text) for each in team.requests_of(team.owner)] == [False, True]
    assert not world.sql("SELECT 1 FROM gb_expert_requests WHERE remind_at IS NOT NULL")
    await team.verify(team.owner.home)
    await team.until(lambda: "Requests for an expert" not in team.owner.home.text)
    assert not team.requests_of(team.owner) and not team.requests_of(team.other_owner)


@pytest.mark.parametrize(("asked", "due"), [(22, 23), (26, 29), (27, 30), (28, 30)])
def test_a_working_day_skips_the_weekend_and_keeps_the_hour(asked, due):
    def at(day):  # The 26th is a Friday, and the clocks change on the 28th.
        return datetime(2027, 3, day, 23, 30, tzinfo=ZoneInfo("Europe/Berlin")).timestamp()

    assert after_a_working_day(at(asked), "Europe/Berlin") == at(due)


async def test_it_is_offered_to_the_asker_after_a_vote_down(team):
    _, report = await team.report()
    assert "Ask an expert" not in report.buttons
    for person in (team.colleague, team.asker):
        await team.world.opens(person, report, "Bad answer")
        await person.close_dialog()
    offer = await team.world.told(team.asker, "have it checked")
    assert (await team.world.opens(team.asker, offer, "Ask an expert")).title == "Ask an expert"
    assert not team.colleague.ephemerals


async def test_it_is_offered_beside_a_warning_which_the_owner_then_reads(team):
    question = await team.asker.dm(team.world.script(Answer("Revenue was $1,234,567, up 12.5%.")))
    report = await team.world.sees(team.asker, question, "No query was run")
    assert "Ask an expert" in report.buttons
    await team.quiet()
    await team.asker.click(report, "Ask an expert")
    await team.world.dialog(team.asker, "Ask an expert")
    await team.asker.submit()
    await team.quiet()
    [request] = team.requests_of(team.owner)
    assert "No query was run" in (await team.world.opens(team.owner, request, "Read the report")).text
