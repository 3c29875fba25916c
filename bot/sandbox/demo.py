"""`geniebot demo`: the unmodified bot, the stand-ins, and a chat page in front of them."""

import asyncio
import contextlib
import json
import os
import signal
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

import typer
import yaml
from aiohttp import web

import bot
from bot import resources, settings
from bot.errors import StartupError
from bot.sandbox.databricks import FOLLOW_UPS, SAMPLE_QUESTIONS, FakeDatabricks
from bot.sandbox.databricks.demo_agent import APPROVAL_QUESTION
from bot.sandbox.page.server import Page, Scene
from bot.sandbox.slack import FakeSlack, Person

# The bot edits its progress message at most every 3 s. At this pace the edit that follows a sample's first
# thought comes while its query runs. At 1.5 s or less the query would be over by then.
STEP_SECONDS = 2.0
START_SECONDS = 120
STOP_SECONDS = 5
OUTPUT_LINES = 40
OWNER_ID = "U0DEMOOWNER"
REAL_SETTINGS = ("SLACK_", "GENIE", "DATABRICKS_", "PG", "DBOS")
LIVE_CERTIFICATES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")
LIVE_SETTINGS = (
    *LIVE_CERTIFICATES,
    *("DATABRICKS_HOST", "DATABRICKS_WORKSPACE_ID", "DATABRICKS_TOKEN", "DATABRICKS_SCOPES"),
    *("DATABRICKS_CLIENT_ID", "DATABRICKS_CLIENT_SECRET", "GENIE_AGENT_ID", "GENIEBOT_CONFIG"),
)
SCRIPTED = Scene(
    "The bot is the real one. Slack is a stand-in, and Genie is scripted: "
    "it knows only the sample questions, and its data is generated.",
    [
        SAMPLE_QUESTIONS[0],
        "--private What are our top five products?",
        *SAMPLE_QUESTIONS[1:],
        f"--agent purchasing {APPROVAL_QUESTION}",
        "--agent anything Revenue by region in 2026?",
        "--quick Revenue by region in 2026?",
        "--agent outlet-stores Revenue by region in 2026?",
    ],
    [*FOLLOW_UPS, "refresh", "tell me when revenue_2026 changes by more than 0.1%"],
)
LIVE = Scene("Slack is a stand-in. Questions go to your real Databricks workspace.", [], [])
AGENTS = """\
default_agent = "sales"

[workspaces.eu]
host = "{eu_host}"
token_env = "EU_TOKEN"
discover = true

[agents.sales]
kind = "genie"
id = "{genie_id}"
description = "A scripted Genie, with generated orders."
sample_questions = {genie_questions}

[agents.purchasing]
kind = "durable"
url = "{app_url}"
workspace = "default"
description = "A scripted stand-in that asks for an approval."
sample_questions = {app_questions}

[agents.anything]
kind = "genie-one"
description = "A scripted Genie One, which shows no SQL or rows."
"""


async def serve(port: int, live: bool) -> None:
    """Run until interrupted. Port 0 picks a free one."""
    work = asyncio.create_task(_run(port, live))
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, lambda: work.cancelling() or work.cancel())
    with contextlib.suppress(asyncio.CancelledError):
        await work


async def _run(port: int, live: bool) -> None:
    manifest = yaml.safe_load(resources.find("manifest.yml").read_text(encoding="utf-8"))
    async with contextlib.AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="geniebot-demo-")))
        slack = await stack.enter_async_context(FakeSlack(manifest))
        agents = _live_agents() if live else await stack.enter_async_context(_scripted_agents(folder))
        people = _add_people(slack)
        page = Page(people, LIVE if live else SCRIPTED)
        url = await stack.enter_async_context(_listening(page, port))
        process = await stack.enter_async_context(_bot(folder, slack.env() | agents))
        await slack.until(lambda: slack.connections or process.returncode is not None, START_SECONDS)
        if slack.connections:
            await _add_auto_channel(slack, list(people))
            typer.echo(f"Open {url} to try the bot. Press Ctrl+C to stop.")
        status = await process.wait()
        output = (folder / "output.log").read_text(errors="replace").splitlines()[-OUTPUT_LINES:]
        raise StartupError("\n".join([f"The bot exited with status {status}:", *output]))


def _add_people(slack: FakeSlack) -> dict[Person, str]:
    """Fill the workspace, and return each person with a hint on what to try as them."""
    you, colleague = slack.add_person("You"), slack.add_person("Colleague")
    admin, guest = slack.add_person("Admin", "admin"), slack.add_person("Guest", "guest")
    owner = slack.add_person("Owner", id=OWNER_ID)
    # With a guest here, every answer would be private.
    slack.add_channel("sales", [you, colleague, owner, admin])
    slack.add_channel("partners", [you, colleague, admin, guest])
    return {
        you: "Add --private to a question, then look for its answer as Colleague.",
        colleague: "Sees the answers in #sales, but nobody else’s private ones.",
        owner: "Gets what you send with ⋯ > Other choices > Ask an expert. Verify it, then see Home.",
        admin: "Sees usage on Home, but not others’ private answers.",
        guest: "Is only in #partners. Ask a question to see the bot refuse.",
    }


async def _add_auto_channel(slack: FakeSlack, people: list[Person]) -> None:
    """Add a channel where the bot chooses the agent, as an admin would."""
    channel = slack.add_channel("any-agent", [each for each in people if each.role != "guest"])
    await next(each for each in people if each.role == "admin").command(channel, "/genie use auto")


def _live_agents() -> dict[str, str]:
    every = settings.environment()
    wanted = {*LIVE_SETTINGS, *settings.secret_variables(every)}
    given = {name: value for name, value in every.items() if name in wanted}
    for name in given.keys() & {"GENIEBOT_CONFIG", *LIVE_CERTIFICATES}:  # The bot runs in another folder.
        given[name] = str(Path(os.path.expanduser(given[name])).absolute())  # noqa: PTH111 (Path's can raise)
    return given


@contextlib.asynccontextmanager
async def _scripted_agents(folder: Path) -> AsyncIterator[dict[str, str]]:
    async with FakeDatabricks(pace=STEP_SECONDS) as databricks, FakeDatabricks(pace=STEP_SECONDS) as eu:
        eu.agent.title, eu.agent.description = "Outlet stores", "Found in a second workspace."
        databricks.warehouse.orders_arrive = True
        env = databricks.env("m2m")  # Apps take no personal access token.
        app = await databricks.add_demo_app()
        text = AGENTS.format(
            genie_id=env.pop("GENIE_AGENT_ID"),
            genie_questions=json.dumps(SAMPLE_QUESTIONS),
            app_url=app.url,
            eu_host=eu.url,
            app_questions=json.dumps([APPROVAL_QUESTION]),
        )
        (config := folder / "agents.toml").write_text(text)
        yield env | {"GENIEBOT_CONFIG": str(config), "EU_TOKEN": eu.token}


@contextlib.asynccontextmanager
async def _listening(page: Page, port: int) -> AsyncIterator[str]:
    runner = web.AppRunner(page.app(), access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
        except OSError:
            raise StartupError(f"Port {port} is taken or not allowed. Choose another with --port.") from None
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/"
    finally:
        await runner.cleanup()


@contextlib.asynccontextmanager
async def _bot(folder: Path, given: dict[str, str]) -> AsyncIterator[asyncio.subprocess.Process]:
    harmless = {
        name: value for name, value in os.environ.items() if not name.upper().startswith(REAL_SETTINGS)
    }
    own = {
        "GENIEBOT_ALLOW": "everyone",
        "GENIEBOT_OWNERS": OWNER_ID,
        "GENIEBOT_PORT": "0",
        "GENIEBOT_DATA_DIR": str(folder / "data"),
        "GENIEBOT_LOG_FORMAT": "console",
        "PYTHONPATH": str(Path(bot.__file__).parents[1]),  # A checkout need not be installed.
    }
    with (folder / "output.log").open("wb") as output:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot", "run"),
            cwd=folder,
            env=harmless | own | given,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
            try:
                await asyncio.wait_for(process.wait(), STOP_SECONDS)
            except TimeoutError:
                process.kill()
        await process.wait()
