"""One workspace's agents, and one real question."""

import asyncio
import time
import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from bot.agents import failures, kinds
from bot.agents.base import Agent, Update
from bot.agents.genie.listing import Listed, list_agents, name_for
from bot.databricks.client import Caller
from bot.databricks.errors import (
    DatabricksError,
)
from bot.databricks.retry import Backoff, retry
from bot.doctor.findings import Findings
from bot.doctor.refusals import RecordingDatabricks
from bot.model import AgentConfig, Approval, Chart, Failure, Handle, Outcome, Question, Report, Step, Table
from bot.render.citations import is_tool_result
from bot.settings import Settings
from bot.settings.workspaces import WorkspaceConfig

RECOVERY_SECONDS = 120
MAX_TITLES = 20
REFUSALS = ("bad_request", "missing_scope", "missing_entitlement")  # The server's text says more of these.


async def check(
    findings: Findings,
    settings: Settings,
    workspace: WorkspaceConfig,
    caller: Caller,
    question: str | None,
    asked: str,
) -> None:
    """Look at each agent. The question goes to the one `asked`, or else to all and to one discovered."""

    async def unpaced() -> None:
        pass

    configs = [config for config in settings.agents.values() if config.workspace == workspace.name]
    listed = await _check_listing(findings, settings, caller) if workspace.discover else []
    if question and not asked:
        found = [each for each in listed if all(each.id != config.id for config in configs)]
        configs += [AgentConfig(name_for(each, "", ()), "genie", id=each.id) for each in found[:1]]
        if workspace.discover and not configs:
            findings.fault("Question", "Not asked, as no agent was found.")
    for config in configs:
        name = config.name
        agent = kinds.build(config, settings.timers, unpaced)
        profile = await agent.describe(caller)
        is_asked = asked in (name, "") and question is not None
        if isinstance(profile, Failure):
            # A credential may be allowed to ask and not to look, so a question has the last word.
            # With personal identities it is only Lakebase's, and needs no access to agents.
            report = findings.note if is_asked or settings.personal else findings.fault
            report(f"Agent {name}", _advice(profile, caller))
        else:
            findings.ok(f"Agent {name}", f"{profile.title} ({config.kind}).")
        if is_asked and question:
            await _ask(findings, agent, config.kind, caller, question.strip(), settings.run_deadline_minutes)


async def _check_listing(findings: Findings, settings: Settings, caller: Caller) -> list[Listed]:
    try:
        listed = await list_agents(caller)
    except DatabricksError as error:
        failure = failures.explain(error, caller, subject="The list of Genie agents", grant="CAN RUN")
        report = findings.note if settings.personal else findings.fault
        report("Discovery", f"Genie agents could not be listed. {_advice(failure, caller)}")
        return []
    titles = ", ".join(each.title for each in listed[:MAX_TITLES]) + ", and more" * (len(listed) > MAX_TITLES)
    if not listed:
        findings.note("Discovery", f"No Genie agent is shared with {caller.tokens.label}.")
    elif settings.personal:
        findings.ok("Discovery", "Genie agents can be listed. Each person is offered their own.")
    else:
        findings.ok("Discovery", f"Everyone in GENIEBOT_ALLOW is offered these ({len(listed):,}): {titles}.")
    return listed


def _advice(failure: Failure, caller: Caller) -> str:
    """Give what an asker would be told, less its pointers to an admin, and what the operator must do."""
    told = failure.message.replace(failures.TELL_AN_ADMIN, "").replace(failures.IF_IT_LASTS, "")
    text, databricks = f"{told.strip()} {failure.for_operator}".strip(), caller.databricks
    refusal = databricks.last_refusal if isinstance(databricks, RecordingDatabricks) else ""
    if failure.cause in REFUSALS and refusal and refusal not in text:
        return f"{text} The server said: {failures.sentence(refusal)}"
    return text


async def _ask(
    findings: Findings, agent: Agent, kind: str, caller: Caller, text: str, minutes: float
) -> None:
    question = Question(str(uuid.uuid4()), text, session=str(uuid.uuid4()), actor="doctor")
    handle, began = Handle(), time.monotonic()
    outcome: Outcome | None = None
    findings.note("Question", "Asking. This can take minutes.")
    try:
        async with asyncio.timeout(minutes * 60), aclosing(agent.start(question, caller)) as updates:
            async for update in updates:
                if isinstance(update, Handle):
                    handle = update
                elif not isinstance(update, Step):
                    outcome = update
    except TimeoutError:
        findings.fault("Question", f"No answer in {minutes:g} minutes. Try a simpler question.")
        return
    finally:
        if outcome is None:  # Out of time, or Ctrl-C: a run that is left going is billed.
            await agent.cancel(handle, caller)
    match outcome:
        case Report():
            took = time.monotonic() - began
            queries = "" if outcome.hides_queries else f" Queries run: {len(outcome.queries)}."
            findings.ok("Question", f"Answered in {took:.0f} s.{queries}")
            await _fetch_evidence(findings, agent, caller, handle, outcome)
            if kind in ("genie", "genie-one"):  # Other kinds may do this by asking again, which is billed.
                await _check_recovery(findings, agent.attach(question, handle, caller), caller)
        case Approval():
            findings.ok("Question", "The agent paused for an approval, which was not given.")
        case Failure():
            findings.fault("Question", _advice(outcome, caller))
        case _:
            findings.fault("Question", "The run was cancelled at Databricks. Try again.")


async def _check_recovery(findings: Findings, updates: AsyncGenerator[Update], caller: Caller) -> None:
    """Find the answer again, as the bot does after a restart or a dropped stream."""
    try:
        async with asyncio.timeout(RECOVERY_SECONDS):
            *_, outcome = [update async for update in updates]
    except TimeoutError:
        outcome = Failure("timeout", "It is still listed as running.")
    if isinstance(outcome, Report):
        findings.ok("Recovery", "The answer was found again, as it would be after a restart.")
    else:
        reason = _advice(outcome, caller) if isinstance(outcome, Failure) else "It is listed as cancelled."
        findings.fault("Recovery", f"A restart or a dropped connection would lose the answer. {reason}")


async def _fetch_evidence(
    findings: Findings, agent: Agent, caller: Caller, handle: Handle, report: Report
) -> None:
    for note in report.notes:
        findings.note("Question", note)
    if report.hides_queries:
        return
    if not report.queries:
        findings.note("Rows", "No query ran, so grants on tables were not tried. Ask for a figure.")
    elif not any(query.succeeded for query in report.queries):
        findings.fault(
            "Rows", f"Every query failed. Check that {caller.tokens.label} has SELECT on the tables."
        )
    for query in (each for each in report.queries if each.succeeded and not is_tool_result(each)):
        table, count = await _count_rows(agent, caller, handle, query.id)
        if table is None:
            mend = (
                "Files would hold previews only. Check the credential's scopes and its use of the warehouse."
            )
            findings.fault("Rows", f"{query.title}: could not be fetched. {mend}")
        elif not table.cut:
            findings.ok("Rows", f"{query.title}: {count:,}.")
        else:
            mend = "Databricks cuts long results; a scoped token also needs the sql scope."
            findings.note("Rows", f"{query.title}: only the first {count:,}. {mend}")
    for chart in (part for part in report.parts if isinstance(part, Chart)):
        if image := await agent.chart(handle, chart.id, caller):
            findings.ok("Chart", f"{chart.title}: {len(image):,} bytes.")
        else:
            mend = "Reports will show its table. Private Link workspaces serve no charts."
            findings.fault("Chart", f"{chart.title}: could not be fetched. {mend}")


async def _count_rows(
    agent: Agent, caller: Caller, handle: Handle, query_id: str
) -> tuple[Table | None, int]:
    """Give the last chunk of a result that could be fetched, and how many rows there were up to its end."""
    last, count = None, 0

    async def fetch() -> None:
        nonlocal last, count
        last, count = None, 0
        async for last in agent.rows(handle, query_id, caller):
            count += len(last.rows)

    with suppress(DatabricksError):
        await retry(fetch, Backoff.brief(caller.databricks.timers))
    return last, count
