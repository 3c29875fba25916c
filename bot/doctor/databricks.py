"""The Databricks credential, each agent, and one real question."""

import asyncio
import time
import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from bot.access.identity import shared_tokens
from bot.agents import failures, kinds
from bot.agents.base import Agent, Update
from bot.databricks.client import Caller, Databricks
from bot.databricks.discovery import NO_WORKSPACE
from bot.databricks.errors import (
    DatabricksError,
    Forbidden,
    ScopeMissing,
    ScopeNotAssigned,
    SignInNeeded,
    UntrustedCertificate,
)
from bot.databricks.oauth import OAuthApp
from bot.databricks.retry import Backoff, retry
from bot.databricks.tokens import ALL_APIS, ServicePrincipal, TokenSource
from bot.doctor.findings import Findings
from bot.doctor.refusals import RecordingDatabricks
from bot.model import Approval, Chart, Failure, Handle, Outcome, Question, Report, Step, Table
from bot.render.citations import is_tool_result
from bot.settings import Settings

SUBJECT = "Databricks"
RECOVERY_SECONDS = 120
REFUSALS = ("bad_request", "missing_scope", "missing_entitlement")  # The server's text says more of these.


async def check(findings: Findings, settings: Settings, question: str | None, asked: str) -> None:
    databricks = RecordingDatabricks(
        settings.databricks_host, settings.timers, workspace_id=settings.databricks_workspace_id
    )
    try:
        if not await _check_host(findings, settings, databricks):
            return
        if settings.personal:
            await _check_app_connection(findings, settings, databricks)
        if tokens := shared_tokens(settings, databricks):
            caller = databricks.caller(tokens)
            if await _check_credential(findings, settings, caller):
                _check_scopes(findings, settings, tokens)
                await _check_agents(findings, settings, caller, question, asked)
        else:
            report = findings.fault if question else findings.note
            report(
                "Agents", "Not tried, as each person signs in. Set DATABRICKS_TOKEN for this command alone."
            )
    finally:
        await databricks.close()


async def _check_host(findings: Findings, settings: Settings, databricks: Databricks) -> bool:
    """Find the host's OAuth addresses. False means that nothing more can be tried."""
    try:
        endpoints = await databricks.discovery.endpoints()
    except DatabricksError as error:
        findings.fault(SUBJECT, _unreachable(settings, error))
        return False
    if endpoints.lacks_workspace_id:
        findings.fault(SUBJECT, NO_WORKSPACE)
    return not endpoints.lacks_workspace_id


async def _check_app_connection(findings: Findings, settings: Settings, databricks: Databricks) -> None:
    """Renew a sign-in that does not exist. The refusal tells whether the client itself was accepted."""
    secret = settings.oauth_client_secret.get_secret_value() if settings.oauth_client_secret else None
    callback = f"{settings.public_url}/oauth/callback"
    app = OAuthApp(databricks, settings.oauth_client_id or "", secret, callback, settings.oauth_scopes)
    try:
        await app.refresh("geniebot-doctor")
    except SignInNeeded as error:
        if error.code == "invalid_client":
            mend = "Copy GENIEBOT_OAUTH_CLIENT_ID and GENIEBOT_OAUTH_CLIENT_SECRET from the app connection."
            findings.fault("Sign-in", f"Databricks refused the client ({error.code}). {mend}")
    except DatabricksError as error:
        findings.fault("Sign-in", _unreachable(settings, error))
    findings.note(
        "Sign-in",
        f"The app connection needs the redirect URL {callback} and the scopes "
        f"{settings.oauth_scopes}. Only a real sign-in can check that: try /genie login. Unless it has "
        "single-use refresh tokens, a sign-in ends after 7 days by default: see docs/admin.md.",
    )


def _unreachable(settings: Settings, error: DatabricksError) -> str:
    if isinstance(error, UntrustedCertificate):
        return str(error)
    reason, mend = failures.sentence(str(error)), "Check DATABRICKS_HOST, HTTPS_PROXY and the network."
    return f"{settings.databricks_host} did not answer as a workspace: {reason} {mend}"


async def _check_credential(findings: Findings, settings: Settings, caller: Caller) -> bool:
    """Say whose the credential is. False means that trying the agents with it could add nothing."""
    try:
        account = await caller.me()
    except ScopeNotAssigned as error:
        findings.fault(SUBJECT, error.message)
        return False
    except (ScopeMissing, Forbidden):
        findings.note(
            SUBJECT, "The credential may not read its own name, so whose access it lends is unknown."
        )
    except SignInNeeded:
        names = (
            "DATABRICKS_CLIENT_ID and DATABRICKS_CLIENT_SECRET"
            if caller.tokens.is_oauth
            else "DATABRICKS_TOKEN"
        )
        findings.fault(SUBJECT, f"{settings.databricks_host} refused the credential. Renew {names}.")
        return False
    except DatabricksError as error:
        findings.fault(SUBJECT, _unreachable(settings, error))
        return False
    else:
        who = f"{account.user_name} on {settings.databricks_host}"
        if account.is_person and not settings.personal:
            mend = "Move to a service principal before you widen GENIEBOT_ALLOW."
            findings.note(SUBJECT, f"Everyone who asks gets the access of a person, {who}. {mend}")
        else:
            findings.ok(SUBJECT, f"Signed in as {who}.")
    return True


def _check_scopes(findings: Findings, settings: Settings, tokens: TokenSource) -> None:
    """Note what a scoped secret costs that looking at the agents will not show."""
    if settings.personal or not isinstance(tokens, ServicePrincipal) or ALL_APIS in tokens.scopes.split():
        return
    findings.ok(SUBJECT, f"The service principal's scopes are: {tokens.scopes}.")
    apis = {scope.partition(":")[0] for scope in tokens.scopes.split()}
    fetches_rows = any(each.kind == "genie" for each in settings.agents.values())
    if fetches_rows and "genie" in apis and "sql" not in apis:
        findings.note(SUBJECT, "Without sql or sql:read, a long result stops early and is marked as partial.")


async def _check_agents(
    findings: Findings, settings: Settings, caller: Caller, question: str | None, asked: str
) -> None:
    async def unpaced() -> None:
        pass

    for name, config in settings.agents.items():
        agent = kinds.build(config, settings.timers, unpaced)
        profile = await agent.describe(caller)
        is_asked = name == asked and question is not None
        if isinstance(profile, Failure):
            # A credential may be allowed to ask and not to look, so a question has the last word.
            # With personal identities it is only Lakebase's, and needs no access to agents.
            report = findings.note if is_asked or settings.personal else findings.fault
            report(f"Agent {name}", _advice(profile, caller))
        else:
            findings.ok(f"Agent {name}", f"{profile.title} ({config.kind}).")
        if is_asked and question:
            await _ask(findings, agent, config.kind, caller, question.strip(), settings.run_deadline_minutes)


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
