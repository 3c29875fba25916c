"""What the bot says about itself."""

from collections.abc import Sequence

from bot.model import AgentConfig
from bot.render.blocks import Block, Message, escape, mrkdwn, notice, section, shorten
from bot.slack.meaning import COMMANDS, Meaning

MAX_LISTED = 40

HINT = notice(
    "Ask me about your company’s data, such as “Revenue by region last quarter?” Put it after my name, or in "
    "this thread. Say “help” for more."
)
FOR_ME = "Was that a question for me?"
ASK_ABOUT_IT = notice("What would you like to know about that? Reply in its thread.")


def out_of_place(meant: Meaning, ask_this: Block) -> Message:
    """Answer what is no clear question, and is in none of the bot's threads."""
    if meant not in COMMANDS:
        return notice(FOR_ME, ask_this)
    return notice(
        f"I cannot tell which question you mean. Reply “{meant}” in its thread. If that was a new question, "
        "press Ask this.",
        ask_this,
    )


def not_a_command(close: Sequence[str], command: str, ask_this: Block) -> Message:
    guess = f"Did you mean {' or '.join(f'“{command} {each}”' for each in close)}? " if close else ""
    return notice(
        f"{guess or 'That is not one of my commands. '}“{command} help” lists what I can do, and your "
        "answers and schedules are on my Home tab. If it was a question about data, press Ask this.",
        ask_this,
    )


def guide(command: str, lines: Sequence[str], admin_lines: Sequence[str]) -> Message:
    groups = [["*I answer questions about company data, using Databricks.*", *lines]]
    groups += [["*For admins*", *admin_lines]] if admin_lines else []
    parts = ["\n".join(group).replace("{command}", escape(command)) for group in groups]
    return Message("\n\n".join(parts), tuple(section(mrkdwn(part)) for part in parts))


def sign_in_for_agents(workspace: str, command: str) -> str:
    where, name = (f" in {workspace}", f" {workspace}") if workspace else ("", "")
    return f"To see your agents{where}, sign in with “{command} login{name}”."


def agents(
    configs: Sequence[AgentConfig], current: str | None, command: str, notes: Sequence[str]
) -> Message:
    """List the agents. With no `current` one, the bot chooses."""
    lines = [
        f"`{escape(config.name)}`{' (used here)' if config.name == current else ''}  "
        f"{escape(shorten(config.description, 150))}"
        for config in configs[:MAX_LISTED]
    ]
    if len(configs) > MAX_LISTED:
        lines.append(f"My Home tab also has the other {len(configs) - MAX_LISTED:,}.")
    lines += [escape(" ".join(notes))] if notes else []
    lead = "Choose one" if current else "Here I choose the one that fits your question. Or choose one"
    lines.append(f"{lead} with `{escape(command)} --agent NAME your question`.")
    return Message(shorten("\n".join(lines), 3_000), tuple(section(mrkdwn(line)) for line in lines))
