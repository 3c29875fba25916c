import time

import pytest

from bot.sandbox.databricks import Fail
from tests.helpers.questions import answered
from tests.helpers.steps import LINK, command, consent, home, press, published, schedule
from tests.helpers.waiting import eventually
from tests.helpers.world import World, run_id

CONFIG = """
default_agent = "sales"
[agents.sales]
kind = "genie"
id = "{id}"
description = "Orders <!here> & revenue"
sample_questions = ["Revenue by region?", "Orders > 5?", "Top products?", "Returns?"]
[agents.finance]
kind = "genie"
id = "{id}"
allow = ["C0FINANCE01"]
[agents.stock]
kind = "genie"
id = "{id}"
"""


@pytest.fixture(scope="module")
async def three_agents(tmp_path_factory):
    async with World(tmp_path_factory.mktemp("home")) as world:
        world.allowed = world.slack.add_group(id="S0ALLOWED01")
        world.finance = world.channel(id="C0FINANCE01")
        await world.start_bot(
            config=CONFIG.format(id=world.databricks.agent.id),
            timers={"clean_up": 0.5},
            GENIEBOT_ALLOW=world.allowed,
        )
        yield world


async def allowed(world, *arguments):
    person = world.person(*arguments)
    await world.slack.change_group(world.allowed, add=[person])
    return person


async def vote_down(world, person, report, reason, *, show=False):
    await world.opens(person, report, "Bad answer")
    await person.submit({"Reason": reason} | ({"Context": "yes"} if show else {}))


async def test_a_person_sees_their_agents_and_asks_a_sample(three_agents):
    person = await allowed(three_agents)
    view = await home(three_agents, person)
    assert "*sales* (your default)\nOrders <!here> & revenue\n“Revenue by region?”" in view.text
    assert "*stock*\n“What data can you answer questions about?”" in view.text
    assert "You need no sign-in" in view.text
    assert not view.content.mentions
    assert not any(word in view.text for word in ("finance", "Usage", "votes down"))
    second = [control for control in view.controls if control.label == "Ask"][1]
    assert "Messages tab" in (await three_agents.opens(person, view, second)).text
    await three_agents.settled(await three_agents.sees(person, person.dm_channel, "Orders > 5?"))
    assert len(three_agents.databricks.asked("Orders > 5?")) == 1


async def test_an_agent_of_one_channel_is_shown_to_its_members_but_not_asked_from_home(three_agents):
    person = await allowed(three_agents)
    await three_agents.slack.join(three_agents.finance, person)
    view = await home(three_agents, person)
    assert "*finance*\nAsk it in #C0FINANCE01." in view.text
    await person.forge_click(view, "home_ask", "0:finance")
    await three_agents.told(person, "not set up to answer you")


async def test_recent_answers_link_to_their_reports_and_are_nobody_elses(three_agents):
    person, other = await allowed(three_agents), await allowed(three_agents)
    reports = [
        await answered(three_agents, person, person.dm_channel, f"&lt;!channel&gt; week {n}?") for n in (1, 2)
    ]
    view = await home(three_agents, person, "<!channel> week 2?")
    links = [control.element["url"] for control in view.controls if control.label == "Open"]
    assert links == [report.permalink for report in reversed(reports)]
    assert not view.content.mentions
    assert not three_agents.slack.calls_to("chat.getPermalink")
    assert "week" not in (await home(three_agents, other)).text


@pytest.mark.parametrize(
    ("loss", "words"), [("guest", "only answer full members"), ("group", "not set up to answer you")]
)
async def test_someone_who_loses_access_sees_only_their_schedules_and_old_buttons_do_nothing(
    three_agents, loss, words
):
    person = await allowed(three_agents)
    await schedule(three_agents, person, await answered(three_agents, person, person.dm_channel), "Margins?")
    stale = await home(three_agents, person, "Margins?")
    if loss == "guest":
        await three_agents.slack.change_user(person, role="guest")
    else:
        await three_agents.slack.change_group(three_agents.allowed, remove=[person])
    for button in ("Ask", "Run now"):
        assert words in (await three_agents.opens(person, stale, button)).text
    view = await home(three_agents, person)
    assert words in view.text
    assert [control.label for control in view.controls] == ["Pause", "Run now", "Delete"]
    assert not any(word in view.text for word in ("Agents you can ask", "Revenue"))
    assert "Margins" not in (await press(three_agents, person, "Delete")).text


async def test_access_that_cannot_be_checked_shows_nothing(three_agents):
    person = await allowed(three_agents)
    three_agents.slack.faults.fail(
        "users.info", "user_not_visible", when=lambda args: args["user"] == person.id
    )
    view = await home(three_agents, person)
    assert "sales" not in view.text


async def test_an_admin_sees_usage_for_each_agent(three_agents):
    admin, people = three_agents.person("Admin", "admin"), [await allowed(three_agents) for _ in range(2)]
    first, second = [
        await answered(three_agents, one, one.dm_channel, "--agent stock Stock?") for one in people
    ]
    await people[0].dm(f"--agent stock {three_agents.script(Fail('internal_error'))}")
    await people[0].click(first, "Good answer")
    await people[1].click(second, "Good answer")
    await three_agents.told(people[1], "Thanks")
    await vote_down(three_agents, people[1], second, "")
    view = await home(three_agents, admin, "*stock*\n*Last 7 days*\n3 questions from 2 people")
    [block] = [block for block in view.blocks if block.get("text", {}).get("text") == "*stock*"]
    for days, field in zip((7, 30), block["fields"], strict=True):
        title, questions, times, *rest = field["text"].splitlines()
        assert (title, questions) == (f"*Last {days} days*", "3 questions from 2 people")
        assert times.startswith("Half answered in ")
        assert rest == [
            "Warnings on 2 of 2 reports with figures",
            "Votes: 1 up, 1 down",
            "1 failure",
            "• internal error: 1",
        ]


async def test_an_admin_reads_an_answer_only_if_its_asker_sent_it(three_agents):
    admin, person = three_agents.person("Admin", "admin"), await allowed(three_agents)
    kept = await answered(three_agents, person, person.dm_channel, "Salaries?", "They are 99.")
    sent = await answered(three_agents, person, person.dm_channel, "Bonuses?", "They are 11.")
    await vote_down(three_agents, person, kept, "Wrong <!channel> <https://example.com|click>")
    await vote_down(three_agents, person, sent, "Too low", show=True)
    view = await home(three_agents, admin, "Too low")
    assert "“Wrong <!channel> <https://example.com|click>”" in view.text
    assert [link.url for link in view.links] == [sent.permalink, kept.permalink]
    assert not view.content.mentions
    assert view.buttons.count("Read the answer") == 1
    shown = await three_agents.opens(admin, view, "Read the answer")
    assert "Bonuses?" in shown.text
    assert "They are 11." in shown.text
    await admin.forge_click(view, "home_read", run_id(kept))
    await three_agents.told(admin, "has not chosen to show")
    assert not any(word in three_agents.slack.ever_shown(admin) for word in ("Salaries", "They are 99."))
    await three_agents.slack.change_user(admin, role="member")
    assert "Only an admin" in (await three_agents.opens(admin, view, "Read the answer")).text
    view = await published(three_agents, admin, admin.forge_click(view, "home_page", "0:reasons"))
    assert "Too low" not in view.text


async def test_usage_is_forgotten_after_its_longest_window(three_agents):
    today = int(time.time() // 86_400)
    for user, age in (("U0OLD", 31), ("U0RECENT", 28)):
        three_agents.sql("INSERT INTO gb_active VALUES ('old', :user, :day)", user=user, day=today - age)
    left = "SELECT user FROM gb_active WHERE agent = 'old'"
    await eventually(lambda: three_agents.sql(left) == [("U0RECENT",)], 10)


async def test_the_agent_pane_suggests_what_each_person_may_ask(three_agents):
    person, guest = await allowed(three_agents), three_agents.person("Guest", "guest")
    await guest.open_messages()
    await person.open_messages()
    prompts = await three_agents.slack.until(lambda: person.dm_channel.suggested_prompts)
    other = "--agent stock What data can you answer questions about?"
    assert [prompt["message"] for prompt in prompts[:3]] == ["Revenue by region?", other, "Orders > 5?"]
    assert len(prompts) == 4
    await command(three_agents, person, person.dm_channel, "use stock", "now go to stock")
    await person.open_messages()
    await three_agents.slack.until(
        lambda: person.dm_channel.suggested_prompts[0]["message"].startswith("What data")
    )
    assert not guest.dm_channel.suggested_prompts


async def test_signing_in_and_out_from_home(new_world):
    world = new_world
    await world.start_bot("personal")
    person = world.person()
    dialog = await world.opens(person, await home(world, person, "You are not signed in"), "Sign in")
    link = next(control.element["url"] for control in dialog.controls if control.label == LINK)
    await consent(world, link, world.databricks.add_account(person.email))
    await world.slack.until(lambda: f"signed in to Databricks as {person.email}" in person.home.text)
    assert "You are not signed in" in (await press(world, person, "Sign out")).text


async def test_the_fullest_home_fits_and_every_list_turns_its_pages(new_world):
    world, names = new_world, [f"agent{n:02}" for n in range(11)]
    keys = f'kind = "genie"\nid = "{world.databricks.agent.id}"\ndescription = "{"&" * 900}"\n'
    keys += f"sample_questions = {['<' * 400] * 5}\n"
    config = 'default_agent = "agent00"\n' + "".join(f"[agents.{name}]\n{keys}" for name in names)
    await world.start_bot(config=config, GENIEBOT_MAX_SCHEDULES=11)
    admin = world.person("Admin", "admin")
    for name in names:
        report = await answered(world, admin, admin.dm_channel, f"--agent {name} {'long ' * 500}")
        await vote_down(world, admin, report, f"reason-{name} {'&' * 2_900}", show=True)
        await schedule(world, admin, report, f"plan-{name} {'&' * 2_900}")
    for name in names[:4]:
        await admin.dm(f"--agent {name} {world.script(Fail())}")
        await home(world, admin, f"*{name}*: internal error")
    await command(world, admin, admin.dm_channel, "pause", "paused everywhere")
    await home(world, admin, "15 questions from 1 person")
    for name, expected in [
        ("agents", "*agent05*\n&"),
        ("schedules", "plan-agent10"),
        ("problems", "*agent00*: internal error"),
        ("usage", "*agent03*\n*Last"),
        ("reasons", "reason-agent05"),
    ]:
        for show in [control for control in admin.home.controls if control.value == f"0:{name}"]:
            await press(world, admin, show)  # The list was folded to make room.
        assert expected not in admin.home.text
        turn = next(control for control in admin.home.controls if control.value == f"1:{name}")
        assert expected in (await press(world, admin, turn)).text
