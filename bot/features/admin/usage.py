"""What admins see of how the bot is used, and of the answers that were voted down."""

from itertools import islice

from bot.model import Report
from bot.render.blocks import Block, context, escape, modal, mrkdwn, plain, section
from bot.render.document import counted
from bot.render.limits import SECTION_CHARS, pieces
from bot.render.report import as_markdown
from bot.store.stats import ALL_AGENTS, WINDOWS, Kind, Usage

MAX_CAUSES = 8
MAX_ANSWER_SECTIONS = 30  # Even if every character is escaped, this keeps a dialog within its size.


def agent(name: str, windows: list[Usage]) -> Block:
    title = "*All agents*" if name == ALL_AGENTS else f"*{escape(name)}*"
    fields = [mrkdwn(_figures(days, usage)) for days, usage in zip(WINDOWS, windows, strict=True)]
    return section(mrkdwn(title)) | {"fields": fields}


def answer(question: str, report: Report) -> Block:
    """Show a report as the agent wrote it."""
    parts = list(islice(pieces(as_markdown(report), SECTION_CHARS), MAX_ANSWER_SECTIONS + 1))
    blocks = [
        context(plain("The asker chose to show this to admins.")),
        section(mrkdwn("*Question*")),
        *(section(plain(part)) for part in pieces(question, SECTION_CHARS)),
        section(mrkdwn("*Answer*")),
        *(section(plain(part)) for part in parts[:MAX_ANSWER_SECTIONS]),
    ]
    if len(parts) > MAX_ANSWER_SECTIONS:
        blocks.append(context(plain("The rest of the answer is too long to show here.")))
    return modal("Answer voted down", blocks)


def _figures(days: int, usage: Usage) -> str:
    votes, failures = usage.counts[Kind.VOTE], +usage.counts[Kind.FAILURE]
    questions = counted(usage.counts[Kind.QUESTION].total(), "question")
    lines = [f"*Last {days} days*", f"{questions} from {counted(usage.people, 'person', 'people')}"]
    if (median := usage.seconds(0.5)) and (slow := usage.seconds(0.9)):
        lines.append(f"Half answered in {_roughly(median)}, 9 in 10 in {_roughly(slow)}")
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
