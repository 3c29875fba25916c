"""Both Slack tokens, the socket and the scopes, and then the look-ups and the samples."""

from bot import manifest
from bot.doctor import lookups, posting
from bot.doctor.findings import UPDATE_THE_APP, Findings
from bot.doctor.recording import RecordingSlack, describe
from bot.errors import StartupError
from bot.settings import Settings
from bot.slack.client import Json
from bot.slack.directory import Directory
from bot.slack.errors import SlackError, Unreachable, UntrustedCertificate
from bot.slack.socket import Socket


async def check(findings: Findings, settings: Settings, place: str | None) -> None:
    """`place` is the id of the channel or the person that is to get the samples."""
    slack = RecordingSlack(settings)
    directory = Directory(slack, settings.timers)
    try:
        is_connected = await _check_bot_token(findings, slack)
        await _check_socket(findings, settings, slack)
        if is_connected:
            _check_scopes(findings, slack.me.scopes)
            _describe_events(findings)
            await lookups.check(findings, settings, directory, slack.me.user_id)
            if place and (channel := await _find_channel(findings, directory, place)):
                await posting.check(findings, slack, directory, settings.timers, channel)
    except UntrustedCertificate as error:
        findings.fault("Slack", *error.details)
    except Unreachable as error:
        mend = "Check the network, HTTPS_PROXY and SLACK_API_URL."
        findings.fault("Slack", f"{settings.slack_api_url} could not be reached ({error.code}). {mend}")
    finally:
        await directory.close()
        await slack.close()


async def _check_bot_token(findings: Findings, slack: RecordingSlack) -> bool:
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


async def _check_socket(findings: Findings, settings: Settings, slack: RecordingSlack) -> None:
    """Open a socket as the bot does, and close it as soon as Slack says hello."""
    if not settings.slack_app_token:
        findings.note("Signing secret", "Only a request from Slack can check it: see Event Subscriptions.")
        return
    token = settings.slack_app_token.get_secret_value()
    socket = Socket(slack, token, settings.timers, _withhold_ack, lambda: None)
    try:
        async with slack.within():
            await socket.connect()
    except StartupError as error:
        findings.fault("Socket", str(error))
    except Unreachable:
        findings.fault(
            "Socket",
            f"None could be opened ({describe(slack.errors()) or 'no hello from Slack'}). Check that Socket "
            "Mode is on, that the app has under ten sockets open, and that the network and any proxy let "
            "WebSockets through to *.slack.com.",
        )
    else:
        findings.ok("Socket", "Opened, and closed again.")
    finally:
        await socket.close()


async def _withhold_ack(payload: Json) -> None:
    """Slack may pick this socket for an event. Without an ack it sends it again, to the running bot."""


def _check_scopes(findings: Findings, granted: frozenset[str]) -> None:
    wanted = manifest.scopes()
    if not granted:
        findings.note("Scopes", "Slack did not list them. A proxy may have dropped X-OAuth-Scopes.")
    elif missing := wanted - granted - {manifest.AGENT_SCOPE}:
        findings.fault("Scopes", f"The app lacks {', '.join(sorted(missing))}. {UPDATE_THE_APP}")
    elif manifest.AGENT_SCOPE not in granted:
        findings.note("Scopes", f"The app has no agent pane ({manifest.AGENT_SCOPE}). All else is there.")
    else:
        findings.ok("Scopes", f"All {len(wanted)} of the manifest's are granted.")
    if spare := granted - wanted:
        findings.note("Scopes", f"The bot has no use for {', '.join(sorted(spare))}.")


def _describe_events(findings: Findings) -> None:
    findings.note(
        "Events",
        "Slack does not tell a bot which events it gets, so look under Event Subscriptions. Is "
        f"channel_id_changed missing? Then the app is from an earlier manifest. {UPDATE_THE_APP}",
    )


async def _find_channel(findings: Findings, directory: Directory, place: str) -> str | None:
    if not await lookups.check_id(findings, "--channel", directory, place):
        return None
    try:
        return await directory.dm(place) if place.startswith(("U", "W")) else place
    except SlackError as error:
        findings.fault("--channel", f"No DM could be opened ({error.code}). {lookups.MEND}")
        return None
