"""Every check, in the order in which an operator would mend things."""

from bot import logs
from bot.doctor import database, databricks, ports, slack
from bot.doctor.findings import Findings
from bot.errors import StartupError
from bot.model import MAX_QUESTION_CHARS
from bot.settings import Settings, SettingsError, load, values

# The bot rides out an outage for minutes. Someone at a terminal wants to be told.
PATIENCE = {"databricks_outage_limit": 10, "databricks_busy_limit": 60, "databricks_timeout": 20}
EVERY_AGENT = (
    "With `auto`, it goes to every agent in the file and to one discovered agent in each workspace. "
    "Each is billed. To ask only one, press Ctrl-C and add --agent NAME."
)


async def examine(
    findings: Findings, *, question: str | None, agent: str | None, channel: str | None
) -> None:
    if question is not None and not 0 < len(question.strip()) <= MAX_QUESTION_CHARS:
        raise StartupError(f"--ask takes a question of 1 to {MAX_QUESTION_CHARS:,} characters.")
    place = None if channel is None else values.slack_id(channel.strip())
    if place is not None and not place.startswith(("C", "G", "U", "W")):
        raise StartupError(
            "--channel takes a channel's id or link, or a member's id. In Slack, choose Copy link."
        )
    try:
        settings = impatient(load())
    except SettingsError as error:
        for problem in error.problems:
            findings.fault("Settings", problem)
        return
    usual = "" if settings.chooses_agent else settings.default_agent  # With `auto`, any may be asked.
    asked = usual if agent is None else agent.strip().lower()
    if agent is not None and asked not in settings.agents:
        names = ", ".join(settings.agents) or "the agents in GENIEBOT_CONFIG, which has none"
        raise StartupError(f"--agent takes one of: {names}.")
    logs.configure(settings.model_copy(update={"log_level": "error"}))
    mode = "Socket Mode" if settings.slack_app_token else "HTTP mode"
    findings.ok(
        "Settings", f"{mode}, with {'personal identities' if settings.personal else 'a shared identity'}."
    )
    if question and not asked:
        findings.note("Question", EVERY_AGENT)
    await slack.check(findings, settings, place)
    await databricks.check(findings, settings, question, asked)
    await database.check(findings, settings)
    await ports.check(findings, settings)
    untried = [
        *([] if question else ["a question (add --ask)"]),
        *([] if channel else ["posting (add --channel)"]),
        "clicks, dialogs and the Home tab, which take a person",
    ]
    findings.note("Not tried", f"{'; '.join(untried)}.")


def impatient(settings: Settings) -> Settings:
    shorter = {name: min(most, getattr(settings.timers, name)) for name, most in PATIENCE.items()}
    return settings.model_copy(update={"timers": settings.timers.model_copy(update=shorter)})
