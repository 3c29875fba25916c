"""The one message that shows a run at work, and the line that it settles to."""

from collections.abc import Sequence

from bot.model import Approval, Failure, Outcome, Report, Step, StepState
from bot.render.blocks import (
    Action,
    Block,
    Message,
    actions,
    button,
    context,
    escape,
    mrkdwn,
    plain,
    section,
    without,
)
from bot.render.document import counted
from bot.render.inert import inert
from bot.render.limits import PLAN_TASKS, TASK_CHARS, clip

STARTING = "Working on it…"
NEW_CONVERSATION = "This starts a new conversation."
TITLE_WEIGHT = 160  # Fifty of them have to fit in one message.
CLASSIC_STEPS = 12
UNTITLED = {
    "thought": "Thinking",
    "query": "Running a query",
    "tool": "Using a tool",
    "chart": "Drawing a chart",
}
STATUS = {StepState.RUNNING: "in_progress", StepState.DONE: "complete", StepState.FAILED: "error"}
SIGNS = {StepState.RUNNING: "◌", StepState.DONE: "✓", StepState.FAILED: "✗"}


def working(
    run_id: int,
    steps: Sequence[Step],
    *,
    title: str | None = None,
    note: str = "",
    offer_follow_up: bool = False,
    refused: frozenset[str] = frozenset(),
) -> Message:
    """Show the steps so far. An edit closes a plan that the reader opened, so the title tells the news."""
    steps = list({step.id: step for step in steps}.values())
    running = [step for step in steps if step.state is StepState.RUNNING]
    heading = _inert(title) if title else _title((running or steps)[-1]) if steps else STARTING
    if not title and len(running) > 1:
        heading += f" (and {len(running) - 1} more)"
    if not title and not running and steps and steps[-1].kind == "thought":
        steps.pop()  # The heading says it already.
    if refused & {"plan", "task_card", "*", "section"}:
        lines = [f"{SIGNS[step.state]} {escape(step.title)}" for step in _folded(steps, CLASSIC_STEPS)]
        blocks = [section(plain(heading)), *([context(mrkdwn("\n".join(lines)))] if lines else [])]
    else:
        blocks = [plan(heading, _folded(steps, PLAN_TASKS - (not running)), busy=bool(running))]
    blocks += _footer(run_id, note, offer_follow_up, button("Stop", Action.STOP, run_id))
    return without(Message(escape(heading), tuple(blocks)), refused)


def settled(
    outcome: Outcome,
    *,
    queries: int,
    seconds: float,
    run_id: int,
    note: str = "",
    offer_follow_up: bool = False,
    offer_retry: bool = False,
    refused: frozenset[str] = frozenset(),
) -> Message:
    """Sum a run up in one line."""
    took = _duration(seconds)
    if isinstance(outcome, Report):
        line = f"✓ Answered in {took}"
    elif isinstance(outcome, Approval):
        line = f"Paused for approval after {took}"
    elif isinstance(outcome, Failure) and outcome.cause == "sign_in":
        line = "Waiting for a sign-in: the link is in the asker’s direct messages"
    else:
        line = f"✗ No answer after {took}" if isinstance(outcome, Failure) else f"Stopped after {took}"
    if queries:
        line += f" · {counted(queries, 'query', 'queries')}"
    if not isinstance(outcome, Report | Approval | Failure) and outcome.may_still_run:
        line += " · The agent may still be working"
    retry = [button("Retry", Action.RETRY, run_id)] if offer_retry else []
    return without(
        Message(line, (context(plain(line)), *_footer(run_id, note, offer_follow_up, *retry))), refused
    )


def plan(title: str, steps: Sequence[Step], *, busy: bool) -> Block:
    tasks = [(step.title, STATUS[step.state]) for step in steps]
    if not busy:  # Between steps the agent is still at work, and a plan of finished tasks would look done.
        tasks.append(("Working", "in_progress"))
    cards = [
        {"type": "task_card", "task_id": f"step-{index}", "title": clip(text, TASK_CHARS), "status": status}
        for index, (text, status) in enumerate(tasks)
    ]
    return {"type": "plan", "block_id": "progress", "title": title, "tasks": cards}


def _folded(steps: Sequence[Step], limit: int) -> list[Step]:
    """Give the steps their shown titles, and fold the oldest into one line, finished ones first."""
    folded: list[Step] = []
    if len(steps) > limit:
        by_need = sorted(steps, key=lambda step: step.state is StepState.RUNNING)
        hidden = {step.id for step in by_need[: len(steps) - limit + 1]}
        folded = [Step("", "thought", counted(len(hidden), "earlier step"), StepState.DONE)]
        steps = [step for step in steps if step.id not in hidden]
    for step in steps:
        rows = "" if step.row_count is None else f" · {counted(step.row_count, 'row')}"
        folded.append(Step(step.id, step.kind, _title(step) + rows, step.state))
    return folded


def _title(step: Step) -> str:
    return _inert(step.title) or UNTITLED.get(step.kind, "Waiting")


def _inert(text: str) -> str:
    words = " ".join(text[: 4 * TITLE_WEIGHT].replace("**", "").replace("`", "").split())
    return clip(inert(words), TITLE_WEIGHT)


def _footer(run_id: int, note: str, offer_follow_up: bool, *buttons: Block) -> list[Block]:
    if offer_follow_up:
        note = f"{note} {NEW_CONVERSATION}".strip()
        buttons = (*buttons, button("Ask as a follow-up instead", Action.AS_FOLLOW_UP, run_id))
    return [*([context(plain(clip(note, 1_000)))] if note else []), *([actions(*buttons)] if buttons else [])]


def _duration(seconds: float) -> str:
    minutes, rest = divmod(max(1, round(seconds)), 60)
    return f"{minutes} min {rest} s" if minutes and rest else f"{minutes} min" if minutes else f"{rest} s"
