"""`@genie verify` and `@genie correct TEXT`, as people type them."""

import asyncio

import pytest

from bot.features.review.typed_words import read
from bot.sandbox.databricks import Answer
from tests.features.review.support import thread_text
from tests.helpers.world import run_id, showing

TAX = "revenue must exclude tax"


@pytest.mark.parametrize(
    "text",
    [
        *("verify", "Verify.", "VERIFY!", "`verify`", "*verify*", "verified", "verfiy", "please verify"),
        *("verify this", "verify this report, thanks", "verify it please", "Verified :white_check_mark:"),
    ],
)
def test_these_verify(text):
    assert read(text).words is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        *((f"{lead}{TAX}", TAX) for lead in ("correct ", "Correct: ", "correct:", "correct - ", "correct—")),
        *((f"{lead}{TAX}", TAX) for lead in ("correct\n", "Correction: ", "*correct* ", "*Correct:* ")),
        *((f"{lead}{TAX}", TAX) for lead in ("please correct ", "correct this: ", "corect ", "`correct` ")),
        (f"`correct {TAX}`", TAX),
        ("correct the total for EMEA is 1.2M", "the total for EMEA is 1.2M"),
        ("correct Tax is included. Why?", "Tax is included. Why?"),
        ("correct: for Q3, is tax in it?", "for Q3, is tax in it?"),
        ("correct -5% is the change", "-5% is the change"),
        ("correct 1,200", "1,200"),
        ("correct", ""),
        ("correct this", ""),
    ],
)
def test_these_correct(text, words):
    assert read(text).words == words


@pytest.mark.parametrize(
    "text",
    [
        *("verify the total for EMEA", "verify?", "can you verify this", "verified customers by region"),
        *("correct, but what about Q3?", "correct but what about Q3", "Correct! Now by region", "correct?"),
        *("correct. And Q3", "correct - now show Q3", "correct for inflation", "correct the total for EMEA"),
        *("correct the total for Q3", "correct the total for 2026", "correct revenue for 2026?"),
        *("correctly shipped orders", "correct :+1:", "correct me if I am wrong", "correct thanks"),
        *("corrected invoices by month", "correction rate by region", "is that correct", ""),
        *("correct it to exclude tax", "correct_orders by week", "verify" + "!" * 80),
    ],
)
def test_these_are_for_the_agent(text):
    assert read(text) is None


async def test_an_owner_judges_the_threads_last_report_and_a_repeated_event_changes_nothing(team):
    world, (_, first) = team.world, await team.report()
    await team.asker.reply(first, f"And by region? {world.script(Answer('Second.'))}")
    last = await world.sees(team.asker, first, "Second.")
    await team.quiet()
    asked = len(world.databricks.questions)
    verified = await team.owner.mention(first, "Verify.")
    await team.quiet()
    assert "Verified by" in last.text and "Verified by" not in first.text
    await team.owner.mention(first, f"correct: ask <@{team.colleague.id}>, P&amp;L &lt; 5")
    await world.slack.redeliver(verified)
    await team.quiet()
    assert f"ask @{team.colleague.name}, P&L < 5" in last.text and "Verified by" not in last.text
    assert len(world.databricks.questions) == asked
    recorded = "SELECT action FROM gb_audit WHERE run = :run AND user = :user ORDER BY id"
    assert world.sql(recorded, run=run_id(last), user=team.owner.id) == [("verify",), ("correct",)]


async def test_of_two_owners_typing_at_once_the_later_is_told(team):
    _, report = await team.report()
    await asyncio.gather(team.owner.mention(report, "verify"), team.other_owner.mention(report, "correct 5"))
    notices = [each.ephemerals for each in (team.owner, team.other_owner)]
    await team.until(lambda: all(notices))
    assert sorted("came first" in each[0].text for each in notices) == [False, True]


async def test_others_are_told_who_can_and_questions_stay_questions(team):
    world, (_, report) = team.world, await team.report()
    for person, text, reply in (
        (team.colleague, "verify", "can verify or correct its reports: the group Data team"),
        (world.admin, f"correct {TAX}", "Only an owner of sales"),
        (team.owner, "correct", "Say what is wrong"),
        (team.owner, f"correct {'long ' * 700}", "up to 3,000 characters"),
    ):
        await world.slack.join(team.channel, person)
        await person.mention(report, text)
        await world.told(person, reply)
    await team.owner.mention(team.channel, "verify")
    await world.told(team.owner, "no report here")
    for text in ("correct, but what about Q3?", "verify the total for EMEA"):
        word = world.script(Answer(answer := f"Asked: {text}"))
        await team.owner.mention(report, f"{text} {word}")
        await world.sees(team.owner, report, answer)
    assert "Verified by" not in thread_text(report) and "Corrected by" not in thread_text(report)


async def test_correct_can_still_answer_the_agent(team):
    question = await team.owner.dm(team.world.script(Answer("Do you mean net revenue?")))
    await team.world.sees(team.owner, question, "net revenue?")
    await team.quiet()
    await team.owner.mention(question, "correct")
    await team.until(lambda: team.world.databricks.questions[-1].text.endswith("correct"))
    await team.quiet()
    assert not showing(team.owner, question, "Say what is wrong")
