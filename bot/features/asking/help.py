"""What the bot says about itself."""

from collections.abc import Sequence

from bot.model import AgentConfig
from bot.render.blocks import Message, escape, mrkdwn, notice, section, shorten

MAX_LISTED = 40

HINT = notice(
    "Ask me about your company’s data in the same message, such as “Revenue by region last "
    "quarter?” Say “help” for more."
)
FILE_ONLY = notice("I cannot read attached files. Type your question as text.")


def guide(command: str, lines: Sequence[str], admin_lines: Sequence[str]) -> Message:
    groups = [["*I answer questions about company data, using Databricks.*", *lines]]
    groups += [["*For admins*", *admin_lines]] if admin_lines else []
    parts = ["\n".join(group).replace("{command}", escape(command)) for group in groups]
    return Message("\n\n".join(parts), tuple(section(mrkdwn(part)) for part in parts))


def agents(configs: Sequence[AgentConfig], current: str, command: str) -> Message:
    lines = [
        f"`{escape(config.name)}`{' (used here)' if config.name == current else ''}  "
        f"{escape(shorten(config.description, 150))}"
        for config in configs[:MAX_LISTED]
    ]
    lines.append(f"Choose one with `{escape(command)} --agent NAME your question`.")
    return Message(shorten("\n".join(lines), 3_000), tuple(section(mrkdwn(line)) for line in lines))
