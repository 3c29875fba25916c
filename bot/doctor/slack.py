"""Both Slack tokens, the scopes, and the ids in the settings."""

from bot import manifest
from bot.doctor import trial
from bot.doctor.findings import Findings
from bot.settings import Settings
from bot.slack.client import Slack
from bot.slack.directory import Directory, Standing
from bot.slack.errors import SlackError, Unreachable, UntrustedCertificate

REINSTALL = "Paste the output of `geniebot manifest` under App Manifest, then reinstall the app."


async def check(findings: Findings, settings: Settings, channel: str | None) -> None:
    slack = Slack(settings.slack_bot_token.get_secret_value(), settings.slack_api_url, settings.timers)
    directory = Directory(slack, settings.timers)
    try:
        is_connected = await _check_bot_token(findings, slack)
        await _check_app_token(findings, settings)
        if is_connected:
            _check_scopes(findings, slack.me.scopes)
            await _check_ids(findings, settings, directory)
            if channel:
                await trial.post_samples(findings, slack, channel, settings.timers)
    except UntrustedCertificate as error:
        findings.fault("Slack", *error.details)
    except Unreachable as error:
        mend = "Check the network, HTTPS_PROXY and SLACK_API_URL."
        findings.fault("Slack", f"{settings.slack_api_url} could not be reached ({error.code}). {mend}")
    finally:
        await directory.close()
        await slack.close()


async def _check_bot_token(findings: Findings, slack: Slack) -> bool:
    try:
        await slack.connect()
    except Unreachable:
        raise
    except SlackError as error:
        mend = "Install the app, and copy SLACK_BOT_TOKEN again from OAuth & Permissions."
        findings.fault("Bot token", f"Slack refused it ({error.code}). {mend}")
        return False
    findings.ok("Bot token", f"Signed in to {slack.me.url} as {slack.me.user_id}.")
    return True


async def _check_app_token(findings: Findings, settings: Settings) -> None:
    if not settings.slack_app_token:
        findings.note("Signing secret", "Only a request from Slack can check it: see Event Subscriptions.")
        return
    slack = Slack(settings.slack_app_token.get_secret_value(), settings.slack_api_url, settings.timers)
    try:
        # The address in the reply stays unused: a connection would take events from the running bot.
        await slack.ask("apps.connections.open")
    except Unreachable:
        raise
    except SlackError as error:
        mend = (
            "Make a new SLACK_APP_TOKEN with connections:write, under Basic Information > App-Level Tokens."
        )
        findings.fault("App token", f"Slack refused it ({error.code}). {mend}")
    else:
        findings.ok("App token", "It may open Socket Mode connections.")
    finally:
        await slack.close()


def _check_scopes(findings: Findings, granted: frozenset[str]) -> None:
    wanted = manifest.scopes()
    if not granted:
        findings.note("Scopes", "Slack did not list them. A proxy may have dropped X-OAuth-Scopes.")
    elif missing := wanted - granted - {manifest.AGENT_SCOPE}:
        findings.fault("Scopes", f"The app lacks {', '.join(sorted(missing))}. {REINSTALL}")
    elif manifest.AGENT_SCOPE not in granted:
        findings.note("Scopes", f"The app has no agent pane ({manifest.AGENT_SCOPE}). All else is there.")
    else:
        findings.ok("Scopes", f"All {len(wanted)} of the manifest's are granted.")
    if spare := granted - wanted:
        findings.note("Scopes", f"The bot has no use for {', '.join(sorted(spare))}.")


async def _check_ids(findings: Findings, settings: Settings, directory: Directory) -> None:
    lists = {"GENIEBOT_ALLOW": settings.allow} | {
        f"agents.{name}.allow": agent.allow for name, agent in settings.agents.items() if agent.allow
    }
    named = {name: allow.users | allow.groups | allow.channels for name, allow in lists.items()}
    for setting, ids in (named | {"GENIEBOT_ADMINS": settings.admins}).items():
        problems = [
            f"{each} {problem}" for each in sorted(ids) if (problem := await _problem(directory, each))
        ]
        for problem in problems:
            findings.fault(setting, problem)
        if ids and not problems:
            findings.ok(setting, "Slack knows every id in it.")


async def _problem(directory: Directory, id: str) -> str | None:
    try:
        if id.startswith("S"):
            return None if await directory.group(id) else "is no user group, or an empty one. Check the id."
        if id.startswith(("C", "G")):
            is_member = (await directory.channel(id)).is_member
            return (
                None if is_member else "is no channel that the bot is in. Check the id, and /invite the bot."
            )
        is_member = (await directory.person(id)).standing is Standing.MEMBER
        return None if is_member else "is no full member of this workspace. Check the id, or remove it."
    except Unreachable:
        raise
    except SlackError as error:
        return f"could not be looked up ({error.code}). Check the app's scopes and the workspace's plan."
