"""`discover = true`: the Genie agents that an identity lists are offered too."""

import signal

import pytest

from bot.agents.genie.listing import Listed, name_for
from bot.sandbox.databricks import Answer, Pause, Refuse, cite
from bot.sandbox.databricks.faults import refusal
from tests.helpers.database import holders
from tests.helpers.questions import regions
from tests.helpers.steps import command, home
from tests.helpers.waiting import eventually
from tests.helpers.world import marker
from tests.workspaces.support import (
    ask,
    follow_link,
    restart_with,
    scripted,
    settings_file,
    sign_in,
    start_personal,
    two_workspaces,
)

pytestmark = pytest.mark.slow

OFTEN = {"discovery": 0.3}
DISCOVERING = 'token_env = "EU_TOKEN"\ndiscover = true'


async def offered(world, person):
    return (await command(world, person, person.dm_channel, "agents", "--agent NAME")).text


async def becomes_offered(world, person, text, expected=True):
    async def is_so():
        return (text in await offered(world, person)) == expected

    await eventually(is_so)


@pytest.fixture(scope="module")
async def pair(tmp_path_factory):
    async with two_workspaces(tmp_path_factory.mktemp("pair")) as world:
        world.eu.agent.title = "Board papers"
        world.analyst, world.unlisted = world.person(), world.person()
        config = settings_file(world, eu=DISCOVERING, more='allow = ["U0NOBODY00"]')
        await world.start_bot(
            config=config, timers=OFTEN, EU_TOKEN=world.eu.token, GENIEBOT_ALLOW=world.analyst.id
        )
        yield world


async def test_an_agent_comes_and_goes_without_a_restart_and_keeps_its_name(pair):
    person, agent = pair.analyst, pair.eu.add_agent("Ventes (Europe)", "Orders <!channel> in France")
    await becomes_offered(pair, person, "ventes-europe")
    report, asked = await ask(pair, person, pair.eu, "Ventes-Europe")
    assert asked.agent == agent.id
    await pair.unlisted.dm("--agent ventes-europe Revenue?")
    await pair.told(pair.unlisted, "not set up to answer you")

    agent.title = "Commandes"
    await becomes_offered(pair, person, "Commandes")
    _, follow_up = await ask(pair, person, pair.eu, "ventes-europe", under=report)
    assert follow_up.conversation == asked.conversation
    del pair.eu.genie.agents[agent.id]
    await becomes_offered(pair, person, "ventes-europe", False)


async def test_a_configured_agent_keeps_its_name_and_its_allow_list(pair):
    namesake = pair.eu.add_agent("Sales")
    await becomes_offered(pair, pair.analyst, "sales-eu")
    assert "oard" not in await offered(pair, pair.analyst)
    assert (await ask(pair, pair.analyst, pair.us, "sales"))[1].agent == pair.us.agent.id
    assert (await ask(pair, pair.analyst, pair.eu, "sales-eu"))[1].agent == namesake.id
    assert not any(call.path.startswith("/api/2.0/genie/spaces?") for call in pair.us.calls)


async def test_hundreds_of_agents_fit_slack_and_the_doctor(pair):
    person, teams = pair.analyst, [pair.eu.add_agent(f"Team {number:03}") for number in range(250)]
    await becomes_offered(pair, person, "also has the other")
    assert (await ask(pair, person, pair.eu, "team-000"))[1].agent == teams[0].id  # It is on the last page.
    await home(pair, person, "Agents you can ask")
    await person.command(person.dm_channel, "/genie")
    await pair.dialog(person, "Ask a question")
    assert "Discovery (eu): Everyone in GENIEBOT_ALLOW is offered these (25" in await pair.bot.command(
        "doctor"
    )


async def test_a_run_and_a_report_outlive_a_restart_with_a_failing_listing(new_pair):
    world, person, query, pause = new_pair, new_pair.person(), regions(), Pause()
    await world.start_bot(config="[workspaces.default]\ndiscover = true", timers=OFTEN)
    world.us.script(word := marker(), query, Answer(f"West leads. {cite(query)}"))
    report = await world.sees(person, await person.dm(word), "West leads")
    word, answer = scripted(world.us, pause)
    question = await person.dm(word)
    await pause.reached()

    listing = world.us.genie._visible

    def refuse(request):
        raise refusal(Refuse(503))

    world.us.genie._visible = refuse
    await world.bot.restart()
    await eventually(lambda: "listing_failed" in world.bot.log)
    pause.release()
    await world.sees(person, question, answer)
    assert "West" in (await world.opens(person, report, "Sources")).text
    assert "sales" in await offered(world, person)

    world.us.genie._visible = listing
    other = world.us.add_agent("Other")
    table = f'[agents.sales]\nkind = "genie"\nid = "{other.id}"\n'
    await restart_with(world, table + "[workspaces.default]\ndiscover = true")
    await becomes_offered(world, person, renamed := f"sales-{world.us.agent.id[-4:]}")
    assert (await ask(world, person, world.us, "sales"))[1].agent == other.id
    assert (await ask(world, person, world.us, renamed))[1].agent == world.us.agent.id


async def test_each_person_is_offered_only_what_their_own_identity_lists(new_pair):
    world, first, second = new_pair, new_pair.person(), new_pair.person()
    merger, config = (
        world.eu.add_agent("Merger"),
        f'[workspaces.eu]\nhost = "{world.eu.url}"\ndiscover = true',
    )
    await start_personal(world, config, timers=OFTEN, DATABRICKS_HOST=None)
    await home(world, first, "Sign in to see your agents")
    word, answer = scripted(world.eu)
    question = await first.dm(word)
    await follow_link(world, first, world.eu, "eu", agents=[merger.id])
    await world.sees(first, question, answer)
    assert world.eu.asked(word)[0].agent == merger.id

    account = await sign_in(world, second, world.eu, "eu", agents=[world.eu.agent.id])
    assert "sales" in await offered(world, second) and "sales" not in await offered(world, first)
    await second.dm("--agent nonesuch Revenue?")
    told = await world.told(second, "no agent called")
    seen = told.text + await offered(world, second) + (await home(world, second, "sales")).text
    assert "merger" not in seen.lower()
    account.agents = None
    await becomes_offered(world, second, "merger")

    await command(world, second, second.dm_channel, "logout", "signed out")
    await home(world, second, without="merger")
    await world.bot.command("forget", first.id)
    assert "gb_listings" not in holders(world, first.id)


async def test_auto_owns_up_to_agents_that_it_cannot_see_and_admins_see_only_their_own(new_pair):
    world, person, admin = new_pair, new_pair.person(), new_pair.person()
    merger, hint = world.eu.add_agent("Merger"), "could not consider your agents in eu"
    config = (
        f'default_agent = "auto"\n[workspaces.eu]\nhost = "{world.eu.url}"\ndiscover = true\n'
        f'[agents.orders]\nkind = "genie"\nid = "{world.us.agent.id}"'
    )
    await start_personal(world, config, timers=OFTEN, GENIEBOT_ADMINS=admin.id)
    await sign_in(world, person, world.us, "default")
    report, _ = await ask(world, person, world.us)
    assert hint in report.text
    assert hint not in (await ask(world, person, world.us, under=report))[0].text
    assert hint not in (await ask(world, person, world.us, "orders"))[0].text

    await sign_in(world, person, world.eu, "eu", agents=[merger.id])
    await ask(world, person, world.eu, "merger")
    assert "merger" not in (await home(world, admin, "your sign-in does not list")).text.lower()
    await sign_in(world, admin, world.eu, "eu", agents=[merger.id])
    await home(world, admin, "merger", without="your sign-in does not list")


@pytest.mark.postgres
async def test_a_replica_learns_of_the_agents_that_another_has_found(new_pair, postgres):
    world, person = new_pair, new_pair.person()
    options = {
        "config": "[workspaces.default]\ndiscover = true",
        "GENIEBOT_DATABASE_URL": await postgres.database(),
    }
    await world.start_bot(**options)  # It would list again only after five minutes.
    finder = await world.start_bot(timers=OFTEN, **options)
    agent = world.us.add_agent("Stock")
    await eventually(lambda: holders(world, agent.id))
    await finder.stop(signal.SIGTERM)
    await becomes_offered(world, person, "stock")
    assert (await ask(world, person, world.us, "stock"))[1].agent == agent.id


@pytest.mark.parametrize(
    ("title", "taken", "name"),
    [
        ("Größe & Qualität — O’Neil", [], "grosse-qualitat-oneil"),
        ("Weekly revenue and margin by product line", [], "weekly-revenue-and-margin-by"),
        ("x" * 99, [], "x" * 28),
        ("売上分析", [], "genie-beef"),
        ("Default", [], "default-eu"),
        ("Sales", ["sales", "sales-eu"], "sales-beef"),
        ("Sales", ["sales", "sales-eu", "sales-beef"], "sales-beef-2"),
    ],
)
def test_a_name_can_be_typed_on_any_keyboard(title, taken, name):
    assert name_for(Listed("01f1beef", title, ""), "eu", taken) == name
