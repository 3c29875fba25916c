"""Votes and their reasons."""

import pytest

from bot.sandbox.databricks import Answer, cite
from tests.helpers.questions import answered, regions
from tests.helpers.steps import home


async def test_a_second_vote_down_keeps_the_reason_and_shows_it(world):
    person, admin = world.person(), world.person("Admin", "admin")
    report = await answered(world, person, person.dm_channel)
    await world.opens(person, report, "Bad answer")
    await person.submit({"Reason": (reason := f"Tax is in it, says {person.id}"), "Context": ["yes"]})
    form = await world.opens(person, report, "Bad answer")
    assert (
        form.blocks[1]["element"]["initial_value"] == reason and form.blocks[2]["element"]["initial_options"]
    )
    await person.close_dialog()
    assert "Read the answer" in (await home(world, admin, reason)).buttons


async def test_an_older_add_a_reason_explains_the_latest_vote(world):
    person, admin = world.person(), world.person("Admin", "admin")
    report = await answered(world, person, world.channel(person))
    await person.click(report, "Good answer")
    older = await world.sees(person, report, "Thanks for the feedback")
    assert "Your vote up" in (await world.opens(person, older, "Add a reason")).text
    await person.submit({"Reason": (praise := f"Spot on, says {person.id}")})
    await home(world, admin, f"“{praise}”\nVote up")

    await world.opens(person, report, "Bad answer")
    await person.close_dialog()
    assert "Your vote down" in (await world.opens(person, older, "Add a reason")).text
    await person.submit({"Reason": (doubt := f"Wrong after all, says {person.id}")})
    assert praise not in (await home(world, admin, f"“{doubt}”\nVote down")).text


async def read_by_admin(talk, world, *steps):
    admin = world.person("Admin", "admin")
    _, report = await talk.answered(*steps)
    await world.opens(talk.analyst, report, "Bad answer")
    await talk.analyst.submit({"Reason": (reason := f"Wrong, says {talk.analyst.id}"), "Context": ["yes"]})
    view = await home(world, admin, reason)
    newest = next(control for control in view.controls if control.label == "Read the answer")
    await admin.forge_click(view, newest.action_id, newest.value)
    return await world.dialog(admin, "Answer voted down")


async def test_an_admin_reads_the_answer_rendered(talk, world):
    query = regions()
    answer = Answer(f"## Orders\n\n**West** leads {cite(query)} <!channel>\n\n- East trails", query)
    dialog = await read_by_admin(talk, world, query, answer)
    assert "West leads [1] <!channel>" in dialog.text and "1,200" in dialog.text
    assert not any(mark in dialog.text for mark in ("**", "##", "](", "| ---", query.sql))
    assert not dialog.content.mentions


@pytest.mark.parametrize("piece", ["## Part\n\nWords.\n\n", "売上は**増加**。" * 40], ids=["blocks", "bytes"])
async def test_an_answer_too_long_for_a_dialog_says_so(talk, world, piece):
    dialog = await read_by_admin(talk, world, Answer(piece * 150))
    assert dialog.text.endswith("The rest of the answer is too long to show here.")


def votes_of(world, person):
    return world.sql("SELECT positive, reason FROM gb_votes WHERE user = :id", id=person.id)


async def test_all_votes_are_stored_and_the_askers_reach_genie(talk, world):
    question, report = await talk.answered()

    def passed_on():
        return [(f.rating, f.comment) for f in world.databricks.feedback if f.asked is talk.asked(question)]

    await talk.colleague.click(report, "Good answer")
    await talk.colleague.click(await world.sees(talk.colleague, question, "Thanks"), "Add a reason")
    await talk.dialog("Feedback", talk.colleague)
    await talk.colleague.submit({"Reason": "Clear"})
    await talk.analyst.click(report, "Bad answer")
    await talk.dialog("Feedback")
    await talk.until(passed_on)
    await talk.analyst.submit({"Reason": "Wrong year"})
    await talk.until(lambda: len(passed_on()) == 2)
    assert passed_on() == [("NEGATIVE", None), ("NEGATIVE", "Wrong year")]
    assert votes_of(world, talk.colleague) == [(1, '"Clear"')]
    assert votes_of(world, talk.analyst) == [(0, '"Wrong year"')]
