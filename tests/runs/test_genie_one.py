"""Genie One, as people meet it in Slack and operators on the command line."""

import pytest

from bot.sandbox.databricks import SAMPLE_QUESTIONS, Answer, Pause, Thought
from tests.helpers.questions import Talk, under_way
from tests.helpers.steps import consent, sign_in_link
from tests.helpers.world import World, press

CONFIG = '[agents.anything]\nkind = "Genie-One"\n'


@pytest.fixture(scope="module")
async def world(tmp_path_factory):
    async with World(tmp_path_factory.mktemp("one")) as world:
        world.databricks.principal.secret_scopes = ["genie"]
        await world.start_bot("m2m", config=CONFIG, timers={"stop_grace": 0.1})
        yield world


async def test_a_report_claims_no_evidence_and_denies_none(world):
    talk = Talk(world)
    question, report = await talk.answered(Answer("Revenue was $1,200.", sources={"Orders": "main.a.orders"}))
    assert "[1] Orders (main.a.orders)" in report.text and "could not check its figures" in report.text
    assert "main.a.orders" in (await world.opens(talk.analyst, report, "Sources")).text

    await talk.colleague.mention(question, word := talk.word(Answer("Costs were $700.")))
    await talk.sees(question, "Costs were $700.")
    assert talk.asked(word).conversation == talk.asked(question).conversation

    question, report = await talk.answered(Answer("Revenue was $1,200, up 14%."))
    sources = (await world.opens(talk.analyst, report, "Sources")).text
    assert "does not show its SQL or rows" in sources
    shown = " ".join([sources, *(reply.text for reply in await world.settled(question))]).lower()
    assert "no query" not in shown and "check these" not in shown


async def test_the_demos_question_is_answered_and_cites_its_table(world):
    talk = Talk(world)
    report = await talk.report(await talk.analyst.mention(talk.channel, SAMPLE_QUESTIONS[0]))
    assert "main.demo.orders" in report.text and "Europe" in report.text and "⟦" not in report.text


async def test_stop_says_that_it_may_still_run_and_a_follow_up_waits(world):
    talk, pause = Talk(world), Pause()
    question = await talk.ask(Thought("Counting."), pause, Answer("Too late."))
    await press(talk.analyst, await talk.sees(question, "Counting."), "Stop")
    assert "may still" in (await talk.sees(question, "Stopped")).text
    await talk.ask(Answer("Next."), where=question)
    await talk.sees(question, "previous question")
    pause.release()
    await talk.sees(question, "Next.")
    assert "Too late." not in world.slack.ever_shown(talk.channel)


async def test_with_the_preview_off_the_asker_and_the_operator_are_told(world, monkeypatch):
    talk = Talk(world)
    monkeypatch.setattr(world.databricks.genie_one, "is_on", False)
    question = await talk.ask(Answer("Seven."))
    failure = await talk.sees(question, "Genie One is not turned on")
    assert "Previews" not in failure.text
    world.databricks.genie_one.is_on = True
    await press(talk.analyst, failure, "Retry")
    await talk.sees(question, "Seven.")


@pytest.mark.slow
async def test_a_restart_does_not_ask_again(world):
    question = await under_way(world)
    await world.bot.restart()
    question.pause.release()
    await question.answered()
    assert len(question.asked) == 1


@pytest.mark.slow
async def test_doctor_and_forget(world, monkeypatch):
    talk, conversations = Talk(world), world.databricks.genie_one.conversations
    question, _ = await talk.answered()
    await world.settled(question)
    assert "Genie conversations deleted: 1" in await world.bot.command("forget", talk.analyst.id)
    assert talk.asked(question).conversation not in conversations

    said = await world.bot.command("doctor", "--ask", talk.word())
    assert "Genie One (genie-one)" in said and "found again" in said
    assert "No query" not in said and "Queries run" not in said and "Without sql" not in said
    monkeypatch.setattr(world.databricks.genie_one, "is_on", False)
    assert "Previews" in await world.bot.command("doctor")


@pytest.mark.slow
async def test_a_person_signs_in_with_the_genie_scope_alone_under_default_timers(tmp_path):
    async with World(tmp_path) as world:
        await world.start_bot("personal", config=CONFIG, GENIEBOT_TIMERS=None)
        person = world.person()
        question = await person.say(person.dm_channel, f"Revenue {world.script(Answer('Seven.'))}")
        link = await sign_in_link(world, person)
        await consent(world, link, world.databricks.add_account(person.email))
        await world.sees(person, question, "Seven.")
        assert [asked.identity for asked in world.databricks.questions] == [person.email]
        held = [each for each in world.databricks.accounts.tokens.values() if each.oauth]
        assert [set(each.scopes) for each in held] == [{"genie", "offline_access"}]
