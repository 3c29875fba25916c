"""Keeping a question, and what asking it then does."""

import pytest

from bot.sandbox.databricks import Query
from tests.features.review.support import Team, thread_text
from tests.features.review.verified.keeping import CONSENT, STORED, Kept, press_on_home, stored_text
from tests.helpers.questions import CLOSING
from tests.helpers.steps import home, sign_in
from tests.helpers.waiting import eventually
from tests.helpers.world import marker, press, showing


async def test_the_same_words_run_the_sql_as_the_asker_with_no_model(either_team):
    team, world = either_team, either_team.world
    kept, is_personal = await Kept(team).keep(), "GENIEBOT_SECRET_KEY" in world.bot.env
    kept.query.rows = [[fresh := f"fresh-{marker()}", "5.50"], ["East", "6.50"]]
    question = await team.colleague.mention(team.channel, f"what is  the REVENUE of {kept.word} !")
    if is_personal:
        await world.told(team.colleague, "sign in")
        assert not world.databricks.warehouse.ran(kept.query)
        await sign_in(world, team.colleague)
    answer = await world.sees(team.colleague, team.colleague.dm_channel if is_personal else question, STORED)
    await team.quiet()

    assert fresh in answer.text
    assert f"Verified by {team.owner.name} on" in answer.text
    assert len(kept.asked) == 1
    [ran] = world.databricks.warehouse.ran(kept.query)
    assert (ran.identity == team.colleague.email) is is_personal
    assert team.ever_saw(team.channel, fresh) is not is_personal
    assert kept.in_rows not in repr(world.sql("SELECT * FROM gb_verified"))

    await team.colleague.click(answer, "Ask Genie instead")
    await world.sees(team.colleague, answer, CLOSING)
    await team.colleague.click(answer, "Ask Genie instead")
    await world.told(team.colleague, "already asked")
    assert len(kept.asked) == 2


async def test_every_way_in_runs_it_and_a_follow_up_gets_the_table(team):
    world, person = team.world, team.colleague
    kept = await Kept(team, "year = 2025").keep()
    await person.command(team.channel, f"/genie {kept.question}")
    await world.sees(person, team.channel, STORED)
    await press_on_home(world, person, "Run")
    answer = await world.sees(person, person.dm_channel, STORED)
    assert "always covers 2025" in answer.text
    await person.open_messages()
    await team.until(lambda: kept.question in str(person.dm_channel.suggested_prompts))
    assert len(kept.asked) == 1

    await person.reply(answer.root, f"And why is that, {(word := marker())}?")
    [follow_up] = await eventually(lambda: world.databricks.asked(word))
    assert kept.question in follow_up.text
    assert kept.in_rows in follow_up.text
    await team.quiet()


async def test_anything_that_could_change_the_meaning_goes_to_genie(team):
    kept, person = await Kept(team).keep(), team.colleague
    await kept.answer_to(person, f"What was the revenue of {kept.word}?", CLOSING)
    await kept.answer_to(person, f"--agent stock {kept.question}", CLOSING)
    talk = await person.say(team.channel, "Only the outlets, please.")
    await team.world.sees(person, await person.mention(talk, kept.question), CLOSING)
    with_file = await person.dm(kept.question, files=[person.upload("stores.csv", b"store\nLeeds\n")])
    report = await team.world.sees(person, with_file, CLOSING)
    await team.quiet()
    assert not team.world.databricks.warehouse.ran(kept.query)

    await team.world.slack.change_group(team.world.group, add=[person])
    assert "may rest on a file" in (await team.world.opens(person, report, "Verify")).text


async def test_a_channel_with_a_guest_never_sees_the_rows(team):
    kept = await Kept(team).keep()
    channel = team.world.channel(team.colleague, guest := team.world.person("Guest", "guest"))
    await team.colleague.mention(channel, kept.question)
    assert kept.in_rows in (await team.world.sees(team.colleague, team.colleague.dm_channel, STORED)).text
    await team.quiet()
    assert not team.ever_saw(channel, kept.in_rows)
    assert not await kept.is_listed_for(guest)


async def test_without_a_warehouse_grant_genie_answers_and_the_asker_hears_why(personal_team):
    team = personal_team
    kept = await Kept(team).keep()
    team.world.databricks.warehouse.barred.add(await sign_in(team.world, team.colleague))
    said = thread_text(await kept.answer_to(team.colleague, shows=CLOSING))
    assert said.index("asking Genie instead") < said.index("CAN USE") < said.index("Genie’s answer")
    assert "Verified by" not in said


async def test_a_part_of_the_verified_queries_is_no_answer(team):
    kept = Kept(team)
    kept.answers_with(kept.query, second := kept.another_query([["North", "1.00"], ["South", "2.00"]]))
    await kept.keep()
    assert "North" in (await kept.answer_to(team.colleague)).text
    second.error = "[TABLE_OR_VIEW_NOT_FOUND] It is gone."
    kept.answers_with(kept.query)
    said = thread_text(await kept.answer_to(team.colleague, shows=CLOSING))
    assert "no longer runs" in said
    assert STORED not in said


@pytest.mark.parametrize("where", ["dm", "private channel"])
@pytest.mark.slow
async def test_a_private_question_is_kept_only_while_its_asker_agrees(team, where):
    world, asker = team.world, team.asker
    place = asker.dm_channel if where == "dm" else world.channel(asker, team.owner, kind="private")
    kept = await Kept(team).ask_genie(place)
    await kept.verify(sent := await team.ask_expert(kept.report))
    request = await world.told(asker, CONSENT)
    assert kept.in_sql in request.text
    value = next(control.value for control in request.controls)
    await team.owner.forge_click(sent, "verified_agree", value)
    await world.told(team.owner, "no longer waiting")
    assert not await kept.is_listed_for(team.colleague)
    assert kept.in_sql not in await world.bot.command("export-verified", with_errors=True)

    await asker.click(request, "Keep it")
    await world.told(asker, "a verified question now")
    assert await kept.is_listed_for(team.colleague)
    await asker.click(request, "Do not keep it")
    await world.told(asker, "It is not kept")
    assert not await kept.is_listed_for(team.colleague)


async def test_the_owner_chooses_the_words_and_whether_to_keep_it(team):
    kept = await (await Kept(team).ask_genie()).verify(Keep=[])
    assert not await kept.is_listed_for(team.colleague)
    await kept.verify(Question=(words := f"Net <revenue> & tax of {marker()}?"))
    await press_on_home(team.world, team.colleague, "Run")
    await team.world.sees(team.colleague, team.colleague.dm_channel, STORED)
    assert words in team.colleague.home.text
    await kept.answer_to(team.colleague, shows=CLOSING)


async def test_a_typed_verdict_keeps_only_a_question_that_stands_alone(team):
    kept, follow_up = await Kept(team).ask_genie(), Kept(team)
    await team.owner.mention(kept.report.root, "verify")
    await home(team.world, team.colleague, kept.word)
    await team.asker.reply(kept.report.root, follow_up.question)
    await team.until(lambda: len(showing(team.asker, kept.report, CLOSING)) == 2)
    await team.quiet()
    await team.owner.mention(kept.report.root, "verify")
    await team.until(lambda: "Verified by" in showing(team.asker, kept.report, CLOSING)[1].text)
    await team.quiet()
    assert not await follow_up.is_listed_for(team.colleague)


async def test_sql_that_writes_is_not_kept(team):
    kept = Kept(team)
    kept.answers_with(Query(sql="DELETE FROM sales"))
    await kept.keep()
    await team.world.told(team.owner, "not kept its question")
    assert not await kept.is_listed_for(team.colleague)


@pytest.mark.parametrize("corrected", ["the report", "a verified answer"])
async def test_a_correction_retires_it_and_reaches_the_answer_from_its_sql(team, corrected):
    kept = await Kept(team).keep()
    answer = await team.world.sees(
        team.asker, await team.colleague.mention(team.channel, kept.question), STORED
    )
    await team.quiet()
    words = await team.correct(kept.report if corrected == "the report" else answer, team.other_owner)
    assert words in thread_text(answer)
    assert not await kept.is_listed_for(team.colleague)
    await kept.answer_to(team.colleague, shows=CLOSING)


async def test_a_correction_of_one_answer_reaches_everyone_who_got_the_same_sql(team):
    world, kept = team.world, await Kept(team).keep()
    private = await kept.answer_to(team.colleague)
    await team.export(exporter := world.person(), kept.report)
    judged = await kept.answer_to(team.owner)
    words = await team.correct(judged)
    for message in (private, kept.report):
        assert "Corrected by" in message.text
        assert thread_text(message).count("has added a correction") == 1
    assert showing(exporter, exporter.dm_channel, "Corrected by")
    # The words are about a private answer, and may quote its rows.
    assert not any(team.ever_saw(each, words) for each in (team.channel, team.colleague, exporter))

    await kept.verify()
    assert "Corrected by" not in (await kept.answer_to(team.asker)).text
    await team.verify(judged)
    assert all("Correction withdrawn" in message.text for message in (private, kept.report))


async def test_words_that_would_come_to_mean_something_else_are_not_kept(team):
    kept = Kept(team, "month = '2025-03-01'")
    kept.question = f"Revenue last month of {kept.word}?"
    await kept.keep()
    await team.world.told(team.owner, "“last month” moves on")
    assert not await kept.is_listed_for(team.colleague)

    await kept.verify(Question=(words := f"Revenue in March 2025 of {kept.word}?"))
    await press_on_home(team.world, team.owner, "Reword or retire")
    await team.owner.submit({"Question": "What is my revenue?"})
    assert "means whoever asks" in str(team.owner.dialog.errors)
    await kept.answer_to(team.colleague, words)


async def test_words_that_the_asker_edited_out_are_not_kept_unseen(team):
    kept = await Kept(team).ask_genie()
    await team.asker.edit(kept.report.root, f"<@{team.world.slack.bot.id}> What is the revenue?")
    await team.world.sees(team.asker, kept.report, "was edited afterwards")
    await team.owner.mention(kept.report.root, "verify")
    await team.until(lambda: "Verified by" in kept.report.text)
    await team.quiet()
    assert not await kept.is_listed_for(team.colleague)


async def test_a_copy_without_its_sql_neither_keeps_the_question_nor_drops_one_that_waits(team):
    world, kept = team.world, await Kept(team).ask_genie(team.asker.dm_channel)
    copy = await team.share(kept.report, team.channel, with_sources=False)
    assert "shared without its SQL" in (await world.opens(team.owner, copy, "Verify")).text
    await kept.verify(await team.ask_expert(kept.report))
    await kept.verify(copy, team.other_owner)
    await team.asker.click(await world.told(team.asker, CONSENT), "Keep it")
    await world.told(team.asker, "a verified question now")
    assert f"Verified by {team.owner.name}" in (await kept.answer_to(team.colleague)).text


@pytest.mark.slow
async def test_only_an_owner_rewords_or_retires(team):
    world, owner, colleague = team.world, team.owner, team.colleague
    other, kept = await Kept(team).keep(), await Kept(team).keep()
    assert "Reword" not in (await home(world, colleague, kept.word)).text
    value = next(control.value for control in colleague.home.controls if control.label == "Run")
    for action in ("verified_edit", "verified_retire"):
        colleague.dialogs.clear()
        await colleague.forge_click(colleague.home, action, value)
        assert "Only an owner" in (await world.dialog(colleague)).text

    assert kept.in_sql in (await press_on_home(world, owner, "Reword or retire")).text
    await owner.submit({"Question": other.question.upper()})
    assert "Another verified question" in str(owner.dialog.errors)
    await owner.submit({"Question": (words := f"Takings of {kept.word}")})
    await kept.answer_to(colleague, words)

    await owner.click(await press_on_home(world, owner, "Reword or retire"), "Retire")
    await world.told(owner, "It is retired")
    await kept.answer_to(colleague, words, CLOSING)
    actions = [entry["action"] for entry in await world.bot.audit("--user", owner.id)]
    assert {"keep_question", "reword_question", "retire_question"} <= set(actions)


async def test_a_verified_answer_can_be_refreshed(team):
    kept = await Kept(team).keep()
    answer = await kept.answer_to(team.colleague)
    kept.query.rows = [[kept.in_rows, "1300.46"], ["East", "70.25"]]
    await press(team.colleague, answer, "Refresh")
    await team.world.sees(team.colleague, answer, "What moved")
    await team.quiet()


AUTO = """
default_agent = "auto"
agents.sales = {{ kind = "genie", id = "{id}", owners = ["{group}"] }}
agents.stock = {{ kind = "genie", id = "{id}", owners = ["{group}"] }}
agents.pay = {{ kind = "genie", id = "{id}", owners = ["{group}"], allow = ["{insiders}"] }}
"""


async def test_under_auto_the_daily_limit_counts_only_what_reaches_an_agent(new_world):
    world = new_world
    world.group, insiders = world.slack.add_group(), world.slack.add_group()
    config = AUTO.format(id=world.databricks.agent.id, group=world.group, insiders=insiders)
    await world.start_bot(config=config, GENIEBOT_DAILY_LIMIT=1)
    team = await Team.of(world)
    await world.slack.change_group(insiders, add=[team.asker, team.owner])
    kept = await Kept(team).ask_genie(team.asker.dm_channel, "--agent pay")
    await kept.verify(await team.ask_expert(kept.report))
    await team.asker.click(await world.told(team.asker, CONSENT), "Keep it")
    await world.told(team.asker, "a verified question now")
    await kept.answer_to(team.asker)
    await kept.answer_to(team.asker, "Something else?", "daily limit")
    # For someone who may not use that agent, the same words are a question like any other.
    await kept.answer_to(team.colleague, shows="Press one")
    await kept.answer_to(team.colleague, shows="daily limit")


async def test_under_auto_and_past_retention_and_erasure(new_world):
    world = new_world
    world.group, insiders = world.slack.add_group(), world.slack.add_group()
    config = AUTO.format(id=world.databricks.agent.id, group=world.group, insiders=insiders)
    await world.start_bot(config=config)
    team = await Team.of(world)
    await world.slack.change_group(insiders, add=[team.asker, team.owner])
    person = team.colleague

    secret = await Kept(team).ask_genie(team.asker.dm_channel, "--agent pay")
    await secret.verify(await team.ask_expert(secret.report))
    await team.asker.click(await world.told(team.asker, CONSENT), "Keep it")
    await world.told(team.asker, "a verified question now")
    await secret.answer_to(team.asker)
    assert not await secret.is_listed_for(person)
    await person.open_messages()
    await team.until(lambda: person.dm_channel.suggested_prompts)
    assert secret.word not in str(person.dm_channel.suggested_prompts)
    choice = await secret.answer_to(person, shows="Press one")
    await person.click(choice, "sales")
    await world.sees(person, choice, CLOSING)
    assert len(world.databricks.warehouse.ran(secret.query)) == 1

    # With the same words at two agents, the asker chooses.
    kept = await (await Kept(team).ask_genie(option="--agent sales")).verify()
    await kept.answer_to(person)
    twin = await Kept(team).ask_genie(option="--agent stock")
    await twin.verify(Question=kept.question)
    choice = await kept.answer_to(person, shows="Press one")
    await person.click(choice, "stock")
    assert twin.in_rows in (await world.sees(person, choice, STORED)).text
    await team.quiet()

    world.sql("UPDATE gb_runs SET created_at = 1")
    await world.bot.restart()
    await eventually(lambda: not world.sql("SELECT 1 FROM gb_runs"), 30)
    assert twin.in_rows not in stored_text(world)
    await world.bot.command("forget", team.owner.id)
    await world.bot.command("forget", team.asker.id)
    left = repr(world.sql("SELECT * FROM gb_verified"))
    assert not any(each in left for each in (team.owner.id, team.owner.name, team.asker.id, kept.in_sql))
    assert secret.in_sql not in left
    assert "Verified by a former owner" in (await kept.answer_to(person)).text

    # The name now stands for another Genie agent, whose tables may hold anything.
    (world.folder / "agents.toml").write_text(config.replace(world.databricks.agent.id, "0" * 32))
    await world.bot.restart()
    assert not await kept.is_listed_for(person)
