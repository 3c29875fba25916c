"""What admins and owners see, on the Home tab, of how the bot is used."""

import time

from bot.render.blocks import Block, context, escape, mrkdwn, plain, section
from bot.render.document import counted
from bot.render.home import Home
from bot.store import stats
from bot.store.database import Database
from bot.store.stats import ALL_AGENTS, WINDOWS, Tally, Usage

MAX_CAUSES = 8
PAGE_SIZE = 4


async def home_section(database: Database, home: Home) -> list[Block]:
    if not home.oversees_any:
        return []
    summary = await database.read(stats.summary, time.time())
    names = sorted(summary.keys() - {ALL_AGENTS} if home.is_admin else summary.keys() & home.owned)
    names = [ALL_AGENTS, *names] if home.is_admin and len(names) > 1 else names
    items = [[agent(home.label(name), summary[name])] for name in names[home.skip("usage", PAGE_SIZE) :]]
    blocks = home.paged("Usage", "usage", PAGE_SIZE, items, "Nobody has asked anything in the last 30 days.")
    note = (
        "Only admins and an agent’s owners see this and what follows. "
        "Days are by UTC, and times to answer are approximate."
    )
    return [*blocks[:2], context(plain(note)), *blocks[2:]]


def agent(name: str, windows: list[Usage]) -> Block:
    title = "*All agents*" if name == ALL_AGENTS else f"*{escape(name)}*"
    fields = [mrkdwn(_figures(days, usage)) for days, usage in zip(WINDOWS, windows, strict=True)]
    return section(mrkdwn(title)) | {"fields": fields}


def _figures(days: int, usage: Usage) -> str:
    votes, failures = usage.counts[Tally.VOTE], +usage.counts[Tally.FAILURE]
    questions = counted(usage.counts[Tally.QUESTION].total(), "question")
    lines = [f"*Last {days} days*", f"{questions} from {counted(usage.people, 'person', 'people')}"]
    if (median := usage.seconds(0.5)) and (slow := usage.seconds(0.9)):
        lines.append(f"Half answered in {_roughly(median)}, 9 in 10 in {_roughly(slow)}")
    if stated := (figures := usage.counts[Tally.FIGURES])["stated"]:
        lines.append(f"Warnings on {figures['warned']:,} of {counted(stated, 'report')} with figures")
    lines.append(f"Votes: {votes['up']:,} up, {votes['down']:,} down")
    common = failures.most_common(MAX_CAUSES)
    if rest := failures.total() - sum(total for _, total in common):
        common.append(("other causes", rest))
    lines.append(counted(failures.total(), "failure") if failures else "No failures")
    lines += [f"• {escape(cause[:60].replace('_', ' '))}: {total:,}" for cause, total in common]
    return "\n".join(lines)


def _roughly(seconds: float) -> str:
    """Say no more than the estimate knows."""
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.{1 if seconds < 600 else 0}f} min"
