"""Each workspace's host, credential and app connection."""

from bot.access.identity import shared_tokens
from bot.access.signin import CALLBACK_PATH, app_connection
from bot.agents import failures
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
from bot.databricks.tokens import ALL_APIS, ServicePrincipal, TokenSource
from bot.doctor import agents
from bot.doctor.findings import Findings
from bot.doctor.refusals import RecordingDatabricks
from bot.model import DEFAULT_WORKSPACE
from bot.settings import Settings
from bot.settings.workspaces import WorkspaceConfig

SUBJECT = "Databricks"


async def check(findings: Findings, settings: Settings, question: str | None, asked: str) -> None:
    has_names = list(settings.workspaces) != [DEFAULT_WORKSPACE]
    for name, workspace in settings.workspaces.items():
        with findings.about(name if has_names else "", workspace.reword):
            is_asked = not asked or settings.agents[asked].workspace == name
            await _check_workspace(findings, settings, workspace, question if is_asked else None, asked)


async def _check_workspace(
    findings: Findings, settings: Settings, workspace: WorkspaceConfig, question: str | None, asked: str
) -> None:
    databricks = RecordingDatabricks(workspace.host, settings.timers, workspace_id=workspace.workspace_id)
    try:
        if not await _check_host(findings, databricks):
            return
        if settings.personal:
            await _check_app_connection(findings, settings, workspace, databricks)
        if tokens := shared_tokens(workspace, databricks):
            caller = databricks.caller(tokens)
            if await _check_credential(findings, settings, caller):
                _check_scopes(findings, settings, workspace, tokens)
                await agents.check(findings, settings, workspace, caller, question, asked)
        else:
            report = findings.fault if question else findings.note
            mend = "Set token_env in its table" if workspace.setting_names else "Set DATABRICKS_TOKEN"
            report("Agents", f"Not tried, as each person signs in. {mend} for this command alone.")
    finally:
        await databricks.close()


async def _check_host(findings: Findings, databricks: Databricks) -> bool:
    """Find the host's OAuth addresses. False means that nothing more can be tried."""
    try:
        endpoints = await databricks.discovery.endpoints()
    except DatabricksError as error:
        findings.fault(SUBJECT, _unreachable(databricks, error))
        return False
    if endpoints.lacks_workspace_id:
        findings.fault(SUBJECT, NO_WORKSPACE)
    return not endpoints.lacks_workspace_id


async def _check_app_connection(
    findings: Findings, settings: Settings, workspace: WorkspaceConfig, databricks: Databricks
) -> None:
    """Renew a sign-in that does not exist. The refusal tells whether the client itself was accepted."""
    callback = f"{settings.public_url}{CALLBACK_PATH}"
    app = app_connection(settings, workspace, databricks)
    try:
        await app.refresh("geniebot-doctor")
    except SignInNeeded as error:
        if error.code == "invalid_client":
            mend = "Copy GENIEBOT_OAUTH_CLIENT_ID and GENIEBOT_OAUTH_CLIENT_SECRET from the app connection."
            findings.fault("Sign-in", f"Databricks refused the client ({error.code}). {mend}")
    except DatabricksError as error:
        findings.fault("Sign-in", _unreachable(databricks, error))
    findings.note(
        "Sign-in",
        f"The app connection needs the redirect URL {callback} and the scopes "
        f"{settings.oauth_scopes}. Only a real sign-in can check that: try /genie login. Unless it has "
        "single-use refresh tokens, a sign-in ends after 7 days by default: see docs/admin.md.",
    )


def _unreachable(databricks: Databricks, error: DatabricksError) -> str:
    if isinstance(error, UntrustedCertificate):
        return str(error)
    reason, mend = failures.sentence(str(error)), "Check DATABRICKS_HOST, HTTPS_PROXY and the network."
    return f"{databricks.host} did not answer as a workspace: {reason} {mend}"


async def _check_credential(findings: Findings, settings: Settings, caller: Caller) -> bool:
    """Say whose the credential is. False means that trying the agents with it could add nothing."""
    databricks = caller.databricks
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
        findings.fault(SUBJECT, f"{databricks.host} refused the credential. Renew {names}.")
        return False
    except DatabricksError as error:
        findings.fault(SUBJECT, _unreachable(databricks, error))
        return False
    else:
        who = f"{account.user_name} on {databricks.host}"
        if account.is_person and not settings.personal:
            mend = "Move to a service principal before you widen GENIEBOT_ALLOW."
            findings.note(SUBJECT, f"Everyone who asks gets the access of a person, {who}. {mend}")
        else:
            findings.ok(SUBJECT, f"Signed in as {who}.")
    return True


def _check_scopes(
    findings: Findings, settings: Settings, workspace: WorkspaceConfig, tokens: TokenSource
) -> None:
    """Note what a scoped secret costs that looking at the agents will not show."""
    if settings.personal or not isinstance(tokens, ServicePrincipal) or ALL_APIS in tokens.scopes.split():
        return
    findings.ok(SUBJECT, f"The service principal's scopes are: {tokens.scopes}.")
    apis = {scope.partition(":")[0] for scope in tokens.scopes.split()}
    own = (each for each in settings.agents.values() if each.workspace == workspace.name)
    fetches_rows = workspace.discover or any(each.kind == "genie" for each in own)
    if fetches_rows and "genie" in apis and "sql" not in apis:
        findings.note(SUBJECT, "Without sql or sql:read, a long result stops early and is marked as partial.")
