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


def guide(command: str, *, personal: bool, is_admin: bool) -> Message:
    c = escape(command)
    asking = [
        "*I answer questions about company data, using Databricks.*",
        f"• Mention me in a channel, send me a direct message, or type `{c} your question`.",
        "• Reply in the thread to follow up. A new thread starts a new conversation.",
        "• *Sources* under a report shows the SQL and rows behind each figure. *Export* gives a workbook.",
        "• If not everyone in a channel may see an answer, it goes to your DM, where you can *Share* it.",
    ]
    commands = [
        f"`{c} --private question` answers in your DM",
        f"`{c} --agent NAME question` asks another agent",
        f"`{c} agents` lists the agents, and `{c} use NAME` in our DM chooses yours",
        f"`{c} channel` says where answers go from here",
        *([f"`{c} login` and `{c} logout` sign you in to Databricks, and out"] if personal else []),
    ]
    admin = [
        "*For admins*",
        f"`{c} channel open`, `private`, `off` or `default` decides who sees answers in a channel",
        f"`{c} use NAME` chooses a channel’s agent",
        f"`{c} pause everywhere` and `{c} resume` stop and restart new questions",
    ]
    parts = ["\n".join(lines) for lines in (asking, commands, *([admin] if is_admin else []))]
    return Message("\n\n".join(parts), tuple(section(mrkdwn(part)) for part in parts))


def agents(configs: Sequence[AgentConfig], current: str, command: str) -> Message:
    lines = [
        f"`{escape(config.name)}`{' (used here)' if config.name == current else ''}  "
        f"{escape(shorten(config.description, 150))}"
        for config in configs[:MAX_LISTED]
    ]
    lines.append(f"Choose one with `{escape(command)} --agent NAME your question`.")
    return Message(shorten("\n".join(lines), 3_000), tuple(section(mrkdwn(line)) for line in lines))
