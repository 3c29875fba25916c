"""The look-ups that decide who may ask and where an answer goes, made through the bot's directory."""

from bot.doctor.findings import Findings
from bot.settings import Settings
from bot.slack.directory import Directory, Standing
from bot.slack.errors import SlackError

MEND = "Check the app's scopes and the workspace's plan."


async def check(findings: Findings, settings: Settings, directory: Directory, bot_user: str) -> None:
    try:
        await directory.person(bot_user)  # The settings may name nobody, yet every asker is looked up.
    except SlackError as error:
        findings.fault("People", f"Nobody can be looked up ({error.code}), so nobody can ask. {MEND}")
    lists = {"GENIEBOT_ALLOW": settings.allow} | {
        f"agents.{name}.allow": agent.allow for name, agent in settings.agents.items() if agent.allow
    }
    owners = {f"agents.{name}.owners": agent.owners for name, agent in settings.agents.items()}
    lists |= {name: each for name, each in owners.items() if each and each != settings.owners}
    lists |= {"GENIEBOT_OWNERS": settings.owners} if settings.owners else {}
    named = {name: allow.users | allow.groups | allow.channels for name, allow in lists.items()}
    for setting, ids in (named | {"GENIEBOT_ADMINS": settings.admins}).items():
        are_sound = [await check_id(findings, setting, directory, id) for id in sorted(ids)]
        if ids and all(are_sound):
            findings.ok(setting, "Slack knows every id in it.")


async def check_id(findings: Findings, subject: str, directory: Directory, id: str) -> bool:
    """Report what is wrong with a person, a user group or a channel. False means a fault."""
    try:
        if problem := await _problem(directory, id):
            findings.fault(subject, f"{id} {problem}")
            return False
        if id.startswith(("C", "G")) and (outsiders := await _outsiders(directory, id)):
            findings.note(subject, f"{id} {outsiders}, so answers there go to the asker's DM.")
    except SlackError as error:
        findings.fault(subject, f"{id} could not be looked up ({error.code}). {MEND}")
        return False
    return True


async def _problem(directory: Directory, id: str) -> str | None:
    if id.startswith("S"):
        return None if await directory.group(id) else "is no user group, or an empty one. Check the id."
    if id.startswith(("C", "G")):
        channel = await directory.channel(id)
        if channel.is_archived:
            return "is archived. Name another channel."
        return (
            None if channel.is_member else "is no channel that the bot is in. Check the id, and /invite it."
        )
    is_member = (await directory.person(id)).standing is Standing.MEMBER
    return None if is_member else "is no full member of this workspace. Check the id, or remove it."


async def _outsiders(directory: Directory, channel: str) -> str | None:
    if (await directory.channel(channel)).is_external:
        return "is shared with another organisation"
    return "has a guest in it" if await directory.has_outsider(channel) else None
