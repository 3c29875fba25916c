"""The words for a schedule on the Home tab, and for its failures. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.features.schedules.store import MAX_FAILURES, Schedule
from bot.model import Failure, Place, Run, is_dm
from bot.recurring.views import delete_button, describe, detour
from bot.render.blocks import (
    Block,
    Message,
    actions,
    button,
    context,
    escape,
    mrkdwn,
    plain,
    section,
    shorten,
)
from bot.render.home import Home, moment, one_line
from bot.slack.text import decode

SCHEDULE = "schedule"  # The button under a report, and its dialog.
SCHEDULE_TYPED = "schedule_typed"  # The button that a typed sentence gets.
# The buttons on the Home tab. Their value is the schedule's id.
PAUSE = "schedule_pause"
RESUME = "schedule_resume"
RUN_NOW = "schedule_run"
STOP = "schedule_stop"
EDIT = "schedule_edit"  # Also its dialog.
DELETE = "schedule_delete"
PAGE_SIZE = 10
MANAGE = "You can edit, pause, run or delete your schedules in my Home tab."


@dataclass(frozen=True, slots=True)
class Listed:
    schedule: Schedule
    why_in_dm: str | None
    is_running: bool


def running(place: Place | None, left_out: Failure | None) -> Message:
    words = "It is in the queue. The answer will start a new thread."
    if place:
        where = "your direct messages" if is_dm(place.channel) else f"<#{place.channel}>"
        words = f"When it is ready, the answer goes to a new thread in {where}."
    if left_out:
        words += f"\nNot all of its questions were taken. {escape(left_out.message)}"
    return Message(words, (section(mrkdwn(words)),))


def failed(schedule_id: int, runs: Sequence[Run], size: int, *, paused: bool) -> Message:
    """Tell the owner why these runs, of a round of `size` questions, have no answer."""
    lead = "Your scheduled question was not answered."
    if paused:
        lead = f"Your schedule failed {MAX_FAILURES} times in a row, so I have paused it."
    elif size > 1:
        lead = f"{len(runs)} of your {size} scheduled questions {'were' if runs[1:] else 'was'} not answered."
    blocks, reasons = [section(mrkdwn(f"*{lead}*"))], []
    for run in runs:
        reasons.append(run.outcome.message if isinstance(run.outcome, Failure) else "I could not post it.")
        question = shorten(run.question or decode(run.request.text), 300)
        blocks += [section(plain(f"“{question}”")), section(plain(reasons[-1]))]
    ids = f"Run {', '.join(str(run.id) for run in runs)}"
    blocks.append(context(plain(f"{ids} · {'You can resume it in my Home tab.' if paused else MANAGE}")))
    blocks.append(actions(button("Run now", RUN_NOW, schedule_id)))
    return Message(f"{lead} {escape(shorten(reasons[0], 500))} ({ids})", tuple(blocks))


def home_section(home: Home, schedules: Sequence[Listed]) -> list[Block]:
    items = [
        _item(each, may_edit=bool(home.agents)) for each in schedules[home.skip("schedules", PAGE_SIZE) :]
    ]
    empty = "None yet. To get a report regularly, open More under it and choose Schedule."
    return home.paged("Your schedules", "schedules", PAGE_SIZE, items, empty)


def _item(listed: Listed, *, may_edit: bool) -> list[Block]:
    schedule = listed.schedule
    if schedule.next_at is not None:
        state = f"Next: {moment(schedule.next_at, schedule.cadence.zone)}"
        if schedule.failures:
            state += " · *No answer last time*"
        switch = button("Pause", PAUSE, schedule.id)
    else:
        state = "*Paused*" + (
            f" after {MAX_FAILURES} failures in a row" if schedule.failures >= MAX_FAILURES else ""
        )
        switch = button("Resume", RESUME, schedule.id, style="primary")
    lines = [one_line(question.text) for question in schedule.questions]
    questions = "\n".join(f"{n}. {line}" for n, line in enumerate(lines, 1)) if lines[1:] else lines[0]
    agents = ", ".join(f"`{escape(agent)}`" for agent in schedule.agents)
    facts = f"{describe(schedule.cadence, schedule.channel, private=schedule.private)}\n{agents} · {state}"
    buttons = [
        switch,
        button("Run now", RUN_NOW, schedule.id),
        *([button("Stop this run", STOP, schedule.id)] if listed.is_running else []),
        *([button("Edit", EDIT, schedule.id)] if may_edit else []),
        delete_button(DELETE, schedule.id, "schedule", questions),
    ]
    return [section(plain(questions)), context(mrkdwn(facts), *detour(listed.why_in_dm)), actions(*buttons)]
