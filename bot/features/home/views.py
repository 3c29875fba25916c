"""The agents and the recent answers on the Home tab. No I/O."""

from collections.abc import Sequence

from bot.model import AgentConfig, Run
from bot.render.blocks import Action, Block, button, context, escape, header, mrkdwn, plain, section, shorten
from bot.render.home import DIVIDER, Home, moment, one_line, permalink

ASK = "home_ask"  # Its value is "<index of the sample>:<agent>".
PAGE_SIZE = 5
MAX_SAMPLES = 3
MAX_CHANNELS = 10


def agents(home: Home, configs: Sequence[AgentConfig], default: str, *, names_workspace: bool) -> list[Block]:
    shown = configs[home.skip("agents", PAGE_SIZE) :]
    items = [
        _agent(
            each,
            home.agents[each.name],
            is_default=len(configs) > 1 and each.name == default,
            names_workspace=names_workspace,
        )
        for each in shown[: PAGE_SIZE + 1]
    ]
    return home.paged("Agents you can ask", "agents", PAGE_SIZE, items)


def answers(home: Home, runs: Sequence[Run]) -> list[Block]:
    blocks = []
    for run in runs:
        if run.place:
            link = button(
                "Open", Action.LINK, run.id, url=permalink(home.workspace_url, run.place, run.report_ts)
            )
            where = "your direct messages" if run.private else f"<#{run.place.channel}>"
            when = moment(run.answered_at or run.created_at, home.zone)
            blocks += [
                section(plain(one_line(run.question or "")), link),
                context(mrkdwn(f"{when} · `{escape(run.agent)}` · in {where}")),
            ]
    return [DIVIDER, header("Your recent answers"), *(blocks or [context(plain("None yet."))])]


def samples(config: AgentConfig) -> tuple[str, ...]:
    """Give an agent's sample questions, or else some that any agent of its kind can answer."""
    if config.sample_questions:
        return config.sample_questions
    if config.kind == "genie":
        return ("What data can you answer questions about?", "What are some good questions to ask you?")
    return ("What can you help me with?",)


def _agent(
    config: AgentConfig, only_in: Sequence[str], *, is_default: bool, names_workspace: bool
) -> list[Block]:
    lines = [f"*{escape(config.name)}*{' (your default)' if is_default else ''}"]
    if names_workspace:
        lines[0] += f" · workspace {escape(config.workspace)}"
    if config.description:
        lines.append(escape(shorten(config.description, 400)))
    if only_in:
        lines.append(f"Ask it in {', '.join(f'<#{channel}>' for channel in only_in[:MAX_CHANNELS])}.")
    blocks = [section(mrkdwn("\n".join(lines)))]
    for index, question in enumerate(samples(config)[:MAX_SAMPLES]):
        ask = None if only_in else button("Ask", ASK, f"{index}:{config.name}")
        blocks.append(section(plain(f"“{one_line(question)}”"), ask))
    return blocks
