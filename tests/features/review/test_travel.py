"""Where a verdict goes, and where its words do not."""

import json

import pytest

from bot.sandbox.databricks import Answer
from tests.features.review.support import thread_text
from tests.helpers.steps import set_mode, sign_in
from tests.helpers.watches import Watcher, orders
from tests.helpers.world import holding, press, run_id, showing

WITHHELD = "cannot be shown here"


def told(person):
    return showing(person, person.dm_channel, "Corrected by")


def comments(team, secret):
    turns = (
        turn for talk in team.world.databricks.genie.conversations.values() for turn in talk.turns.values()
    )
    return [each["content"] for turn in turns if turn.asked in secret.asked for each in turn.comments]


async def follow_up(team, person, report):
    """Ask in a report's thread, and give what the agent was sent."""
    word = team.world.script(Answer("Followed up."))
    await person.mention(report, word)
    [asked] = await team.until(lambda: team.world.databricks.asked(word))
    await team.quiet()
    return asked.text


async def test_a_correction_reaches_copies_exports_follow_ups_and_genie(team):
    world, (secret, report) = team.world, await team.private_report()
    guest, late_guest = world.person("Guest", "guest"), world.person("Late", "guest")
    mixed, later = world.channel(team.asker, guest, late_guest, team.colleague), world.channel(team.asker)
    copy, guests_copy = await team.share(report, team.channel), await team.share(report, mixed)
    for person, message in ((team.colleague, copy), (team.colleague, guests_copy), (guest, guests_copy)):
        await team.export(person, message)

    words = await team.correct(copy)
    stamp = f"Corrected by {team.owner.name} on "
    for message in (report, copy, await team.share(report, later)):
        assert stamp in message.text and words in message.text and thread_text(message).count(words) == 1
    assert all("has added a correction" in thread_text(each) for each in (report, copy))
    assert stamp in guests_copy.text and WITHHELD in guests_copy.text
    [for_colleague], [for_guest] = told(team.colleague), told(guest)
    assert words in for_colleague.text and WITHHELD in for_guest.text and not told(team.other_owner)

    assert words in (await world.opens(team.colleague, guests_copy, "Read the correction")).text
    await guest.click(guests_copy, "Read the correction")
    await world.told(guest, "do not have access to this correction")
    await team.export(late_guest, guests_copy)
    for each in (guest, late_guest):
        assert team.ever_saw(each.dm_channel, "Corrected by") and not team.ever_saw(each, words)
    newcomer = world.person()
    await team.export(newcomer, copy)
    assert team.ever_saw(newcomer.dm_channel, words) and not told(newcomer)

    assert words in await follow_up(team, team.asker, report)
    assert "told of an owner’s correction" in thread_text(report)
    assert words in await follow_up(team, team.colleague, copy)
    [comment] = comments(team, secret)
    assert comment.startswith(stamp) and comment.endswith(words)
    assert not team.ever_saw(mixed, words)


async def refresh(team, report):
    before = len(showing(team.asker, report, "run without AI"))
    await press(team.asker, report, "Refresh")
    [made] = await team.until(lambda: showing(team.asker, report, "run without AI")[before:])
    await team.quiet()
    return made


async def test_a_correction_reaches_earlier_and_later_refreshes_and_a_verification_none(team):
    _, report = await team.report()
    first = await refresh(team, report)
    second = await refresh(team, first)
    await team.export(team.colleague, second)
    await team.verify(report)
    assert "Verified by" not in first.text + second.text
    words = await team.correct(report)
    for each in (first, second, await refresh(team, second)):
        assert words in each.text and "another report with the same SQL" in each.text
    assert [words in each.text for each in told(team.colleague)] == [True]
    assert thread_text(report).count("has added a correction") == 1
    await team.verify(report)
    assert words not in thread_text(report) and "Correction withdrawn" in second.text


async def test_a_correction_reaches_a_watchs_alerts_even_once_its_report_is_gone(team):
    it = await Watcher(team.world, None, team.owner).watch()

    async def alert(value):
        await it.look(orders(value))
        await team.quiet()
        return showing(it.owner, it.alerts()[-1], "Ask why")[0]

    earlier = await alert(480)
    words = await team.correct(it.report)
    later = await alert(900)
    assert words in earlier.text and words in later.text and "Corrected by" in later.versions[0].text
    for table, column in (("gb_runs", "id"), ("gb_verdicts", "run_id")):
        team.world.sql(f"DELETE FROM {table} WHERE {column} = :id", id=int(run_id(it.report)))
    assert "Corrected by" in (await alert(470)).text


async def test_a_new_copy_or_refresh_never_stands_without_its_correction(team):
    _, report = await team.private_report()
    await team.correct(request := await team.ask_expert(report))
    mixed = team.world.channel(team.asker, team.world.person("Guest", "guest"))
    made = [await team.share(report, mixed), await refresh(team, report)]
    for each in made:
        assert all(version.text.count("Corrected by") == 1 for version in each.versions)
        assert "tax-" not in each.versions[0].text
    await team.verify(request)
    assert not any("Corrected by" in each.text for each in made)


async def test_with_personal_identities_the_words_reach_the_asker_alone(personal_team):
    team, world = personal_team, personal_team.world
    secret, report = await team.private_report()
    copy = await team.share(report, team.channel)
    await team.export(team.colleague, copy)
    await sign_in(world, team.colleague)
    words = await team.correct(copy)
    assert words in report.text and WITHHELD in copy.text and WITHHELD in told(team.colleague)[0].text
    assert words in await follow_up(team, team.asker, report)
    assert "as wrong" in await follow_up(team, team.colleague, copy)
    assert not any(team.ever_saw(each, words) for each in (team.channel, team.colleague, team.other_owner))
    assert not comments(team, secret)  # Only the asker's token could have left one.


async def test_an_owner_who_asked_as_themselves_comments_with_their_own_token(personal_team):
    team = personal_team
    await team.world.slack.change_group(team.world.group, add=[team.asker])
    secret, report = await team.private_report()
    words = await team.correct(report, team.asker)
    assert [each.endswith(words) for each in comments(team, secret)] == [True]


async def test_words_stay_out_of_a_channel_that_is_no_longer_fit_for_them(team):
    _, report = await team.report()
    request = await team.ask_expert(report)
    await team.export(team.colleague, report)
    await set_mode(team.world, team.channel, "private")
    words = await team.correct(request)
    assert WITHHELD in report.text and WITHHELD in told(team.colleague)[0].text
    assert words in told(team.asker)[0].text
    assert not team.ever_saw(team.channel, words) and not team.ever_saw(team.colleague, words)


async def test_a_changed_verdict_leaves_no_stale_stamp(team):
    secret, report = await team.report()
    await team.export(team.colleague, report)
    await team.verify(report)
    assert not showing(team.colleague, team.colleague.dm_channel, "Verified by")
    words = await team.correct(report, team.other_owner)
    assert "Verified by" not in thread_text(report)
    await team.verify(report)
    assert f"Verified by {team.owner.name}" in report.text and "correction is withdrawn" in report.text
    for person in (team.asker, team.colleague):
        seen = [*person.sees(person.dm_channel), *person.sees(report)]
        assert not any(words in each.text or "Corrected by" in each.text for each in seen)
        assert len(showing(person, person.dm_channel, "correction is withdrawn")) == 1
    sent = await follow_up(team, team.asker, report)
    assert "withdrawn" in sent and words not in sent and "withdrawn" in comments(team, secret)[-1]


async def test_a_report_with_an_image_is_never_edited(team):
    _, report = await team.report(chart=True)
    assert report.content.images
    await team.verify(report)
    [first] = showing(team.asker, report, "Verified by")
    words = await team.correct(report)
    assert len(report.versions) == 1 and "A later one has replaced it" in first.text
    assert thread_text(report).count(words) == 1 and "Verified by" not in thread_text(report)


async def test_a_stamp_that_slack_will_not_edit_in_is_a_reply(team):
    _, report = await team.report()
    await team.verify(report)
    faults = team.world.slack.faults
    faults.fail("chat.update", "cant_update_message", times=None, when=lambda call: call["ts"] == report.ts)
    words = await team.correct(report)
    [reply] = showing(team.asker, report, words)
    assert (
        reply is not report and "Corrected by" in reply.text and "replaces the earlier verdict" in reply.text
    )


async def test_words_that_do_not_fit_in_the_report_still_remove_its_old_stamp(team):
    _, report = await team.report()
    await team.verify(report)
    team.world.slack.faults.fail("chat.update", "msg_too_long", times=None, when=holding("tax-"))
    words = await team.correct(report)
    assert "Verified by" not in report.text and "in a reply below" in report.text
    assert words in thread_text(report)


@pytest.mark.parametrize("chart", [False, True], ids=["edited in", "in a reply"])
async def test_an_owners_words_stay_text(team, chart):
    _, report = await team.report(chart=chart)
    text = f"=1+1 <!channel> <@{team.colleague.id}> @here *no* <https://a.example|b> https://a.example/c "
    words = await team.correct(report, words=(text + "é" * 3_000)[:3_000])
    [shown], [dm] = showing(team.asker, report, words), told(team.asker)
    assert words in dm.text and not (shown.mentions or dm.mentions or shown.unfurled or dm.unfurled)


async def test_a_stamp_outlasts_an_edit_of_the_question(team):
    _, report = await team.report()
    await team.verify(report)
    await team.asker.edit(report.root, f"{report.root.content.fallback} in euros")
    await team.world.sees(team.asker, report, "was edited afterwards")
    assert "Verified by" in report.text


async def test_a_later_csv_comes_with_the_correction(team):
    _, report = await team.report()
    words = await team.correct(report)
    await team.colleague.click(await team.world.opens(team.colleague, report, "Sources"), "Download")
    await team.world.sees(team.colleague, team.colleague.dm_channel, words)


async def test_a_copy_that_outlives_its_original_keeps_the_correction_and_can_be_judged(team):
    _, report = await team.private_report()
    copy = await team.share(report, team.channel)
    words = await team.correct(copy)
    team.world.sql("DELETE FROM gb_verdicts WHERE run_id = :run", run=run_id(report))
    team.world.sql("DELETE FROM gb_runs WHERE id = :run", run=run_id(report))
    await team.export(team.colleague, copy)
    assert team.ever_saw(team.colleague.dm_channel, words)
    await team.verify(copy)
    assert words not in copy.text and "withdrawn" in copy.text


async def test_nobody_but_an_owner_gives_a_verdict(either_team):
    team, world = either_team, either_team.world
    _, report = await team.private_report()
    copy = await team.share(report, team.channel)
    await world.slack.join(team.channel, guest := world.person("Guest", "guest"))
    for person, reply in (
        (team.asker, "Only an owner"),
        (world.admin, "Only an owner"),
        (guest, "full members"),
    ):
        await press(person, copy, "Correct")
        await world.told(person, reply)
    await world.opens(team.owner, copy, "Correct")
    await team.owner.submit({"Correction": "  "}, forged=True)
    assert team.owner.dialog.errors
    await world.slack.change_group(world.group, remove=[team.owner])
    await team.owner.submit({"Correction": "Too late"})
    assert "Only an owner" in team.owner.dialog.text
    assert "Too late" not in json.dumps(world.sql("SELECT words FROM gb_verdicts"), default=str)
