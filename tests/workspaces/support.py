"""A world with a second workspace, which the settings call eu."""

from contextlib import asynccontextmanager

from bot.sandbox.databricks import Answer, FakeDatabricks
from tests.helpers.steps import visit
from tests.helpers.world import World, marker


@asynccontextmanager
async def two_workspaces(folder):
    async with FakeDatabricks() as eu, World(folder) as world:
        world.us, world.eu = world.databricks, eu
        yield world


def settings_file(world, *, eu='token_env = "EU_TOKEN"', legal="eu", more=""):
    """Set up sales in the default workspace, and legal in the one that is named."""
    return f"""
[workspaces.eu]
host = "{world.eu.url}"
{eu}

[agents.sales]
kind = "genie"
id = "{world.us.agent.id}"

[agents.legal]
kind = "genie"
id = "{world.eu.agent.id}"
workspace = "{legal}"
{more}
"""


async def start_personal(world, config, **settings):
    """The app connection is the account's, so both workspaces know it."""
    world.eu.oauth.integration = world.us.oauth.integration
    return await world.start_bot("personal", config=config, **settings)


async def restart_with(world, config, **env):
    (world.folder / "agents.toml").write_text(config)
    await world.bot.restart(**env)


def scripted(workspace, *steps):
    """Script a turn, and give the word that asks for it and the words that end its answer."""
    word = marker()
    workspace.script(word, *steps, Answer(answer := f"Answer to {word}."))
    return word, answer


async def ask(world, person, workspace, agent=None, *steps, under=None):
    """Have a question answered by DM, and give its report and the request that reached the workspace."""
    word, answer = scripted(workspace, *steps)
    text = f"--agent {agent} {word}?" if agent else f"{word}?"
    question = await (person.reply(under, text) if under else person.dm(text))
    report = await world.sees(person, question, answer)
    await world.settled(question)
    return report, workspace.asked(word)[-1]


async def follow_link(world, person, workspace, name, **grants):
    """Use the newest link to a workspace that a person has been sent."""
    label = f"Sign in ({name})"

    def links():
        controls = (control for message in person.sees(person.dm_channel) for control in message.controls)
        return [control.element["url"] for control in controls if control.label == label]

    link = (await world.slack.until(links))[-1]
    account = workspace.accounts.by_name.get(person.email) or workspace.add_account(person.email, **grants)
    status, page = await visit(workspace.oauth.consent(link, account))
    assert status == 200, page
    return account


async def sign_in(world, person, workspace, name, **grants):
    await person.command(person.dm_channel, f"/genie login {name}")
    await world.told(person, "I have sent you")
    return await follow_link(world, person, workspace, name, **grants)


def strangers(workspace):
    """List the API calls whose credential the workspace did not know."""
    return [call for call in workspace.calls if call.path.startswith("/api/") and call.identity is None]
