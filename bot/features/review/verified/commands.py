"""`geniebot eval` and `geniebot export-verified`. Both are safe beside a running bot."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from sqlalchemy import Engine

from bot.access.identity import Identity, shared_tokens
from bot.agents import kinds
from bot.agents.catalog import Agents
from bot.agents.stored_sql.execution import Warehouses
from bot.databricks.errors import DatabricksError
from bot.databricks.workspaces import Workspace, Workspaces
from bot.errors import StartupError
from bot.features.review.verified import checking, genie_format, results, store
from bot.features.review.verified.checking import Checker, Turn
from bot.features.review.verified.results import Result, printable
from bot.features.review.verified.store import Verified
from bot.offline import lacks_file, location, opened
from bot.render.document import counted
from bot.runs.pace import Pace
from bot.runs.replicas import Replica
from bot.settings import Settings
from bot.store import audit, listings
from bot.store import workspaces as workspace_keys
from bot.store.database import Database
from bot.store.migrate import schema_state

Say = Callable[[str], None]
Work = Callable[[Database, Agents, list[Verified]], Awaitable[int]]

OPERATOR = ""  # The audit record's `user` for a command, which no Slack user ran.
NO_CREDENTIAL = (
    "People ask with their own sign-ins here, and this command never borrows one. Give it a credential of "
    "its own, in DATABRICKS_TOKEN or DATABRICKS_CLIENT_ID and DATABRICKS_CLIENT_SECRET. "
    "Or let an owner press Check for changes on the bot's Home tab, which runs with their access."
)


async def evaluate(settings: Settings, name: str | None, junit: Path | None, say: Say) -> int:
    """Give the exit status."""

    async def work(database: Database, agents: Agents, questions: list[Verified]) -> int:
        checkers, warehouses = dict[str, Checker](), Warehouses()
        for agent, count in (counts := Counter(each.agent for each in questions)).items():
            config, minutes = agents[agent], settings.run_deadline_minutes
            identity = await _own_identity(agents.workspaces[config.workspace])
            checkers[agent] = Checker(warehouses, config, agents.client(config), identity, minutes)
            say(f"Asking {agent} {counted(count, 'verified question')}, as {identity.name}.")
        for agent, count in counts.items():
            whose = checkers[agent].identity.for_audit
            await database.write(audit.record, "eval", OPERATOR, agent=agent, count=count, **whose)
        found: list[Result] = []
        for number, verified in enumerate(questions, 1):
            checker = checkers[verified.agent]
            found.append((verified, checked := await checker.check(verified, Turn.new())))
            await database.write(checking.record, OPERATOR, verified.agent, checker.identity, checked)
            took = f"{checked.finding.standing}, {checked.seconds:.0f} s"
            say(f"[{number}/{len(questions)}] {printable(verified.question)} ({took})")
        say(f"\n{results.as_text(found)}")
        if junit:
            await asyncio.to_thread(_write, junit, results.as_junit(found))
        return results.exit_status(found)

    if junit:  # Before any question is paid for. It also keeps an earlier file from passing for this one.
        await asyncio.to_thread(_write, junit, b"")
    return await _with_questions(settings, name, work)


async def export(settings: Settings, name: str | None, write: Callable[[bytes], object]) -> int:
    async def work(database: Database, _: Agents, questions: list[Verified]) -> int:
        if len(names := sorted({each.agent for each in questions})) > 1:
            raise StartupError(f"A set belongs to one agent. Choose with --agent: {', '.join(names)}.")
        await database.write(audit.record, "export_questions", OPERATOR, agent=names[0])
        write(genie_format.export(questions))
        return 0

    return await _with_questions(settings, name, work)


async def _with_questions(settings: Settings, name: str | None, work: Work) -> int:
    if lacks_file(settings):
        raise StartupError(f"There is nothing in {location(settings)}. Run this in the bot's folder.")

    def current(engine: Engine) -> Database:
        if schema_state(engine) != "current":
            raise StartupError(
                f"{location(settings)} is not this release's. Start the bot once, and try again."
            )
        return Database(engine)

    async with opened(settings) as engine:
        database = await asyncio.to_thread(current, engine)
        workspaces = Workspaces(settings, await database.read(workspace_keys.keys, settings.workspaces))
        pace = Pace(settings.questions_per_minute, Replica())
        agents = Agents(settings, workspaces, lambda config: kinds.build(config, settings.timers, pace))
        try:
            agents.take_in(*await database.read(listings.everything))
            chosen = [agents[each] for each in _named(name, list(agents))]
            if not (questions := await database.read(store.of_agents, chosen)):
                raise StartupError("There are no verified questions yet. An owner keeps one with Verify.")
            return await work(
                database, agents, sorted(questions, key=lambda each: (each.agent, each.report_id))
            )
        finally:
            await workspaces.close()


def _named(typed: str | None, names: Sequence[str]) -> Sequence[str]:
    if typed is None:
        return names
    if found := [name for name in names if name.casefold() == typed.strip().casefold()]:
        return found
    raise StartupError(f"There is no agent “{typed}”. The agents are: {', '.join(names)}.")


async def _own_identity(workspace: Workspace) -> Identity:
    """Give the credential in the settings. A person's stored sign-in is never read."""
    if not (tokens := shared_tokens(workspace.config, workspace.databricks)):
        raise StartupError(workspace.config.reword(NO_CREDENTIAL))
    caller = workspace.databricks.caller(tokens)
    try:
        name = (await caller.me()).user_name
    except DatabricksError:  # A narrowly scoped credential may not read its own name.
        name = workspace.config.client_id or workspace.config.reword("DATABRICKS_TOKEN")
    return Identity("shared", name, caller, workspace)


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise StartupError(f"{path} cannot be written: {error.strerror}.") from None
