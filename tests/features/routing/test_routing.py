"""Choosing the agent, and asking another, as people in Slack meet it."""

import asyncio
import json

import pytest

from bot.sandbox.databricks import Answer, Fail, Pause
from tests.features.routing.company import WHICH, Company
from tests.helpers.questions import CLOSING
from tests.helpers.steps import TICK, command, consent, home, make_due, schedule, sign_in_link
from tests.helpers.waiting import eventually
from tests.helpers.world import World, more, press, showing

TICKETS, SALARIES, VAGUE = "Ticket backlog", "Salaries and bonuses", "How are things"


@pytest.fixture(scope="module")
async def company(tmp_path_factory):
    async with World(tmp_path_factory.mktemp("routing")) as world:
        company = Company(world)
        await world.start_bot(config=company.config(), timers=TICK)
        yield company


@pytest.fixture
def scene(company):
    world = company.world
    asker, colleague = world.person(), world.person("Colleague")
    return world, asker, colleague, world.channel(asker, colleague)


async def test_a_clear_question_needs_no_button_and_its_thread_stays_with_the_agent(company, scene):
    world, asker, colleague, channel = scene
    asked = await asker.mention(channel, first := company.question(TICKETS))
    await asker.mention(asked, second := company.question("Revenue and discounts"))  # Before any answer.
    await colleague.mention(asked, third := company.question("Shipments and carriers"))
    await world.slack.until(lambda: len(showing(asker, asked, f"{CLOSING} by support")) == 3)
    assert [company.went_to(each) for each in (first, second, third)] == [["support"]] * 3
    assert not any(label.startswith(("Ask ", "Try ")) for reply in asked.replies for label in reply.buttons)


async def test_an_agent_with_no_description_is_ranked_by_what_databricks_says(company, scene):
    _, asker, _, _ = scene
    await company.report(asker, await asker.dm(company.question("Forklifts and pallets")), "depot")


async def test_a_new_question_can_name_its_agent_in_words(company, scene):
    _, asker, _, _ = scene
    asked = await asker.dm(company.question(f"Ask the finance agent about the {TICKETS}"))
    await company.report(asker, asked, "finance")
    await company.world.sees(asker, await asker.dm("ask the sales agent instead"), "in the question’s thread")


async def test_an_unclear_question_gets_three_buttons_that_only_its_asker_can_press_once(company, scene):
    world, asker, colleague, channel = scene
    asked = await asker.mention(channel, question := company.question("Parcels or tickets"))
    choice = await world.sees(colleague, asked, WHICH)
    assert set(choice.buttons[:2]) == {"logistics", "support"} and choice.buttons[3:] == ["Another agent…"]
    other = next(control for control in choice.controls if control.label == "support")

    await colleague.click(choice, "support")
    await world.told(colleague, "Only the person who asked")
    await asker.forge_click(choice, other.action_id, other.value.replace("support", "payroll"))
    await world.told(asker, "no agent of that name")
    assert company.went_to(question) == []

    await asker.click(choice, "logistics")
    await asker.forge_click(choice, other.action_id, other.value)
    await world.told(asker, "no longer waiting")
    await company.report(asker, asked, "logistics")
    await world.sees(asker, asked, "Sent to logistics.")
    assert not choice.buttons and company.went_to(question) == ["logistics"]
    await asker.reply(asked, later := company.question("And what about the ticket backlog?"))
    await eventually(lambda: company.went_to(later) == ["logistics"], 20)
    assert not world.sql("SELECT * FROM gb_tallies WHERE agent = 'auto' AND name = 'choose_agent'")
    assert len(world.sql('SELECT id FROM gb_runs WHERE "user" = :user AND counted', user=asker.id)) == 2


async def test_the_choice_can_be_typed_or_called_off_and_the_last_agent_used_comes_first(company, scene):
    world, asker, _, _ = scene
    asked = await asker.dm(company.question(VAGUE))
    assert "finance" not in (await world.sees(asker, asked, WHICH)).buttons
    await asker.reply(asked, "Finance please")
    await company.report(asker, asked, "finance")

    asked = await asker.dm(question := company.question(VAGUE))
    choice = await world.sees(asker, asked, WHICH)
    assert choice.buttons[0] == "finance"
    await asker.reply(asked, "stop")
    await world.sees(asker, asked, "called off")
    assert not choice.buttons and company.went_to(question) == []


async def test_an_edit_made_before_the_choice_is_what_is_asked_and_can_make_it_private(company, scene):
    world, asker, _, channel = scene
    asked = await asker.mention(channel, VAGUE)
    choice = await world.sees(asker, asked, WHICH)
    await asker.edit(asked, asked.content.text.replace(VAGUE, f"--private {company.question('Orders')}"))
    await asker.click(choice, "sales")
    await company.report(asker, asker.dm_channel, "sales")
    assert "It was fine" not in world.slack.ever_shown(channel)


async def test_an_agent_that_a_person_may_not_use_is_never_chosen_or_named(company, scene):
    world, asker, _, _ = scene
    asked = await asker.dm(question := company.question(SALARIES))
    dialog = await world.opens(asker, await world.sees(asker, asked, WHICH), "Another agent…")
    listed = json.dumps(dialog.definition)
    assert "depot" in listed and "payroll" not in listed + world.slack.ever_shown(asker.dm_channel)
    await asker.reply(asked, "ask the payroll agent")
    await world.told(asker, "no agent of that name")
    await asker.submit({"Agent": "depot"})
    await company.report(asker, asked, "depot")
    assert company.went_to(question) == ["depot"]


async def test_a_restricted_agent_answers_in_private_and_does_not_bind_the_channels_thread(company, scene):
    world, _, colleague, _ = scene
    channel = world.channel(insider := company.insiders.pop(), colleague)
    asked = await insider.mention(channel, company.question(SALARIES))
    await company.report(insider, insider.dm_channel, "payroll")
    await colleague.mention(asked, company.question(TICKETS))
    await company.report(colleague, asked, "support")
    assert "payroll" not in world.slack.ever_shown(channel)


async def test_buttons_that_name_a_restricted_agent_stay_out_of_the_channel(company, scene):
    world, _, colleague, _ = scene
    channel = world.channel(insider := company.insiders.pop(), colleague)
    asked = await insider.mention(channel, company.question("Bonuses or discounts"))
    choice = await world.sees(insider, insider.dm_channel, WHICH)
    await world.told(insider, "asked you in a direct message")
    assert {"payroll", "sales"} < set(choice.buttons)
    await insider.click(choice, "sales")
    await company.report(colleague, asked, "sales")  # Privacy is that of the agent which was chosen.

    asked = await insider.mention(channel, company.question(f"--agent sales {SALARIES}", Answer("No idea.")))
    assert "Try another agent" in (await company.report(insider, asked, "sales")).buttons
    assert "payroll" not in world.slack.ever_shown(channel)


async def test_a_guest_is_refused_and_shown_no_agent(company):
    guest = company.world.person("Guest", "guest")
    await guest.dm(VAGUE)
    await company.world.told(guest, "only answer full members")
    assert not showing(guest, guest.dm_channel, WHICH)


@pytest.mark.parametrize("ending", [Fail(), Answer("I have no such data.")])
async def test_the_likeliest_other_agent_is_a_button_after_a_failure_or_no_query(company, scene, ending):
    world, asker, colleague, channel = scene
    word = world.script(lambda asked: [ending] if asked.agent == company.ids["sales"] else [Answer("Seven.")])
    asked = await asker.mention(channel, question := f"--agent sales Late parcels {word}")
    message = await world.sees(asker, asked, "Ask logistics instead")
    await colleague.click(message, "Ask logistics instead")
    await world.told(colleague, "Only the person who asked")
    await asker.click(message, "Ask logistics instead")
    await company.report(asker, asked, "logistics")
    await asker.click(message, "Ask logistics instead")
    await world.told(asker, "already asked logistics")
    assert company.went_to(question)[-2:] == ["sales", "logistics"]


async def test_ask_another_agent_is_under_more(company, scene):
    world, asker, colleague, channel = scene
    asked = await asker.mention(channel, question := company.question(TICKETS))
    report = await company.report(asker, asked, "support")
    assert "Ask another agent" in more(report)
    await press(colleague, report, "Ask another agent")
    await world.told(colleague, "Only the person who asked")
    assert "support" not in json.dumps((await world.opens(asker, report, "Ask another agent")).definition)
    await asker.submit({"Agent": "finance"})
    await company.report(asker, asked, "finance")
    await world.opens(asker, report, "Ask another agent")
    await asker.submit({"Agent": "finance"})
    assert "already asked finance" in str(asker.dialog.errors)
    assert company.went_to(question) == ["support", "finance"]


async def test_replies_ask_another_agent_unless_they_may_be_about_the_data(company, scene):
    world, asker, _, channel = scene
    asked = await asker.mention(channel, question := company.question(TICKETS))
    await company.report(asker, asked, "support")
    await asker.reply(asked, "no, ask the Logistcs agent instead pls")
    await company.report(asker, asked, "logistics")
    await asker.mention(asked, "use finance agent")
    await company.report(asker, asked, "finance")
    assert company.went_to(question) == ["support", "logistics", "finance"]

    await asker.reply(asked, "use sales instead")
    [follow_up] = await world.databricks.until(lambda: world.databricks.asked("use sales instead"))
    assert follow_up.agent == company.ids["finance"]
    await world.settled(asked)
    await asker.reply(asked, new := company.question("Ask the sales agent how many we sold"))
    await company.report(asker, asked, "sales")
    assert company.went_to(new) == ["sales"]
    await asker.reply(asked, "wrong agent")
    await asker.click(await world.told(asker, "Which agent shall I ask?"), "finance")
    await eventually(lambda: company.went_to(new) == ["sales", "finance"], 20)


async def test_asking_another_agent_stops_the_one_at_work_and_can_be_private(company, scene):
    world, asker, _, channel = scene
    pause = Pause()
    word = world.script(
        lambda asked: [pause] if asked.agent == company.ids["support"] else [Answer("Seven.")]
    )
    asked = await asker.mention(channel, f"{TICKETS} {word}")
    await pause.reached()
    await asker.reply(asked, "ask sales instead --private")
    await company.report(asker, asker.dm_channel, "sales")
    pause.release()
    await world.databricks.until(lambda: world.databricks.asked(word)[0].status == "cancelled")
    assert "Seven." not in world.slack.ever_shown(channel)


async def test_after_a_refresh_it_is_the_question_that_goes_to_another_agent(company, scene):
    world, asker, _, _ = scene
    asked = await asker.dm(question := company.question(TICKETS))
    await company.report(asker, asked, "support")
    await asker.reply(asked, "refresh")
    refreshes = """SELECT id FROM gb_runs WHERE "user" = :user AND kind = 'refresh' AND state = 'done'"""
    await eventually(lambda: world.sql(refreshes, user=asker.id), 20)
    await asker.reply(asked, "ask the sales agent")
    await company.report(asker, asked, "sales")
    assert company.went_to(question) == ["support", "sales"]


async def test_refreshing_an_older_report_leaves_the_thread_with_its_latest_agent(company, scene):
    world, asker, _, _ = scene
    asked = await asker.dm(company.question(TICKETS))
    older = await company.report(asker, asked, "support")
    await asker.reply(asked, "--agent sales")
    await company.report(asker, asked, "sales")
    await press(asker, older, "Refresh")
    refreshes = """SELECT id FROM gb_runs WHERE "user" = :user AND kind = 'refresh' AND state = 'done'"""
    await eventually(lambda: world.sql(refreshes, user=asker.id), 20)
    await asker.reply(asked, later := company.question("And by month?"))
    await eventually(lambda: company.went_to(later), 20)
    assert company.went_to(later) == ["sales"]


async def test_a_mistyped_name_shows_no_agent(company, scene):
    world, asker, _, channel = scene
    for typed in ("--agent slaes Revenue?", "use slaes"):
        assert "payroll" not in (await command(world, asker, channel, typed, "no agent called")).text


async def test_the_choice_after_a_command_outlasts_a_reload(company, scene):
    world, asker, colleague, channel = scene
    await asker.command(channel, f"/genie {company.question(VAGUE)}")
    await world.slack.until(lambda: asker.ephemerals)
    asker.ephemerals.clear()
    await asker.click(choice := await world.sees(asker, asker.dm_channel, VAGUE), "sales")
    await company.report(colleague, channel, "sales")
    await world.slack.until(lambda: "Sent to sales" in choice.text)


async def test_a_chosen_agent_wins_until_use_auto(company, scene):
    world, asker, _, channel = scene
    await world.slack.join(channel, admin := world.person("Admin", "admin"))
    await command(world, admin, channel, "channel", "answers appear here. I choose an agent")
    await command(world, admin, channel, "use finance", "now go to finance")
    await company.report(asker, await asker.mention(channel, company.question(TICKETS)), "finance")
    await command(world, asker, asker.dm_channel, "use sales", "now go to sales")
    await company.report(asker, await asker.dm(company.question(TICKETS)), "sales")
    await command(world, asker, asker.dm_channel, "use Auto", "best fits")
    await company.report(asker, await asker.dm(company.question(TICKETS)), "support")
    await command(world, asker, asker.dm_channel, "agents", "I choose the one that fits")


async def test_the_slash_command_its_dialog_and_a_bare_mention(company, scene):
    world, asker, colleague, channel = scene
    await asker.command(channel, f"/genie {company.question(VAGUE)}")
    [choice] = await world.slack.until(lambda: list(asker.ephemerals))
    assert not colleague.sees(channel)
    await asker.click(choice, "sales")
    await company.report(colleague, channel, "sales")
    await world.slack.until(lambda: choice.deleted)

    await asker.command(channel, "/genie")
    await world.dialog(asker)
    await asker.submit({"Question": company.question(TICKETS)})
    await company.report(colleague, channel, "support")

    bare = await asker.mention(channel)
    await asker.reply(bare, company.question("What are our shipments and carriers?"))
    await company.report(colleague, bare, "logistics")


async def test_home_and_a_schedule_keep_to_real_agents(company, scene):
    world, asker, _, _ = scene
    report = await company.report(asker, await asker.dm(company.question(TICKETS)), "support")
    await schedule(world, asker, report, question := company.question(VAGUE))
    make_due(world, asker)
    await eventually(lambda: company.went_to(question) == ["support"], 20)
    view = await home(world, asker, "`support`")
    assert "your default" not in view.text and "auto" not in view.text


async def test_a_pause_comes_before_the_choice_and_retry_then_chooses(company, scene):
    world, asker, _, _ = scene
    admin = world.person("Admin", "admin")
    await command(world, admin, admin.dm_channel, "pause everywhere", "aused")
    asked = await asker.dm(company.question(TICKETS))
    refusal = await world.sees(asker, asked, "paused me")
    await admin.command(admin.dm_channel, "/genie resume everywhere")
    await world.slack.until(lambda: len(showing(admin, admin.dm_channel, "")) == 2)
    await asker.click(refusal, "Retry")
    await company.report(asker, asked, "support")


async def test_doctor_asks_every_agent_unless_one_is_named(company):
    question = company.question("Anything")
    said = " ".join((await company.world.bot.command("doctor", "--ask", question)).split())
    assert said.index("Each is billed") < said.index("Asking.")
    assert company.went_to(question) == list(company.ids)
    await company.world.bot.command(
        "doctor", "--agent", "depot", "--ask", question := company.question("Any")
    )
    assert company.went_to(question) == ["depot"]


async def test_with_personal_identities_and_real_timers_a_choice_outlasts_a_restart_and_a_sign_in(new_world):
    world, company = new_world, Company(new_world)
    bot = await world.start_bot("personal", config=company.config(), GENIEBOT_TIMERS=None)
    channel = world.channel(asker := world.person())
    await asker.mention(channel, question := company.question(VAGUE))
    choice = await world.sees(asker, asker.dm_channel, WHICH)
    await bot.restart()
    await asyncio.gather(asker.click(choice, "support"), asker.click(choice, "support"))
    await consent(world, await sign_in_link(world, asker), world.databricks.add_account(asker.email))
    await company.report(asker, asker.dm_channel, "support")
    assert company.went_to(question) == ["support"] and "support" not in world.slack.ever_shown(channel)


async def test_an_agent_named_auto_keeps_its_meaning(new_world):
    world, company = new_world, Company(new_world)
    company.ids["auto"] = world.databricks.add_agent("Cars").id
    await world.start_bot(config=company.config())
    asker = world.person()
    await company.report(asker, await asker.dm(company.question(TICKETS)), "auto")
    await command(world, asker, asker.dm_channel, "use auto", "now go to auto")
