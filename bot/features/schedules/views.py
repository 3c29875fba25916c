"""The Schedule dialog, and the words for a schedule and for its failures."""

from collections.abc import Sequence

from bot.features.schedules.store import MAX_FAILURES, Schedule
from bot.model import Place, is_dm
from bot.recurring.cadence import Cadence, Days
from bot.render import forms
from bot.render.blocks import (
    Action,
    Block,
    Message,
    actions,
    button,
    context,
    escape,
    modal,
    mrkdwn,
    plain,
    section,
    shorten,
)
from bot.render.home import Home, moment, one_line

SCHEDULE = "schedule"  # The button, and its dialog.
# The buttons on the Home tab. Their value is the schedule's id.
PAUSE = "schedule_pause"
RESUME = "schedule_resume"
RUN_NOW = "schedule_run"
DELETE = "schedule_delete"
PAGE_SIZE = 10
TITLE = "Schedule this question"
MANAGE = "You can pause, run or delete your schedules in my Home tab."

_ALL_DAYS = [
    Days("day"),
    Days("weekday"),
    *(Days("week", day) for day in range(7)),
    *(Days("month", day) for day in range(1, 32)),
]
CHOICES = {f"{days.every}:{days.on}": days for days in _ALL_DAYS}


def standing_alone(questions: Sequence[str]) -> str:
    """Join a thread's questions, oldest first, into one that needs no thread. Those that fit are kept."""
    *earlier, last = questions
    earlier = [question for question in dict.fromkeys(earlier) if question != last]
    while earlier:
        listed = "\n".join(f"- {question}" for question in earlier)
        text = f"{last}\n\nFor context, that follows on from these questions:\n{listed}"
        if len(text) <= forms.MAX_INPUT_CHARS:
            return text
        del earlier[1 if len(earlier) > 1 else 0]  # The first usually names the subject, so it goes last.
    return last


def dialog(question: str, zone: str, channel: str | None, *, private: bool, state: str) -> Block:
    """Draw the dialog. `channel` is the name of the one that it may be sent to."""
    hint = "I ask it afresh each time, so it should make sense on its own."
    if len(question) > forms.MAX_INPUT_CHARS:
        hint = f"Only the first {forms.MAX_INPUT_CHARS:,} characters of the question fit. Check its end."
    labels = {value: days.label for value, days in CHOICES.items()}
    blocks = [
        forms.field("question", "Question", forms.text_box(question), hint=hint),
        forms.field("days", "Repeat", forms.choice(labels, "weekday:0")),
        forms.field("at", "Time", forms.time_picker("09:00"), hint=f"In your time zone, {_zone(zone)}."),
    ]
    if channel is None:
        blocks.append(context(plain("Answers come to your direct messages.")))
    else:
        places = {"channel": channel, "dm": "My direct messages"}
        to = forms.choice(places, "dm" if private else "channel", "radio_buttons")
        hint = "If someone in the channel may not see an answer, it goes to your direct messages."
        blocks.append(forms.field("to", "Send to", to, hint=hint))
    return modal(TITLE, blocks, callback=SCHEDULE, submit="Schedule", state=state)


def confirmation(schedule: Schedule, why_in_dm: str | None) -> Block:
    first = moment(schedule.next_at or 0, schedule.cadence.zone)
    said = section(mrkdwn(f"{describe(schedule)}.\nI will first ask it on *{first}*."))
    return modal("Scheduled", [said, *map(section, _detour(why_in_dm)), context(plain(MANAGE))])


def running(place: Place | None) -> Message:
    words = "It is in the queue. The answer will start a new thread."
    if place:
        where = "your direct messages" if is_dm(place.channel) else f"<#{place.channel}>"
        words = f"The answer goes to a new thread in {where}."
    return Message(words, (section(mrkdwn(words)),))


def describe(schedule: Schedule) -> str:
    """Say when and where, as mrkdwn."""
    return f"{escape(when(schedule.cadence))}, to {_where(schedule)}"


def when(cadence: Cadence) -> str:
    return f"{cadence.days.label} at {cadence.at:%H:%M} ({_zone(cadence.zone)})"


def failed(run_id: int, question: str, reason: str, thread_url: str | None, *, paused: bool) -> Message:
    lead = "Your scheduled question was not answered."
    if paused:
        lead = f"Your scheduled question failed {MAX_FAILURES} times in a row, so I have paused it."
    blocks = [
        section(mrkdwn(f"*{lead}*")),
        section(plain(f"“{shorten(question, 300)}”")),
        section(plain(reason)),
        context(plain(f"Run {run_id} · {'You can resume it in my Home tab.' if paused else MANAGE}")),
    ]
    if thread_url:
        blocks.append(actions(button("Open the thread", Action.LINK, run_id, url=thread_url)))
    return Message(f"{lead} {escape(shorten(reason, 500))} (Run {run_id})", tuple(blocks))


def home_section(home: Home, schedules: Sequence[tuple[Schedule, str | None]]) -> list[Block]:
    """Draw each schedule, with any reason why its answers cannot go to its channel."""
    items = [_item(*each) for each in schedules[home.skip("schedules", PAGE_SIZE) :]]
    empty = "None yet. To get a report regularly, open More under it and choose Schedule."
    return home.paged("Your schedules", "schedules", PAGE_SIZE, items, empty)


def _item(schedule: Schedule, why_in_dm: str | None) -> list[Block]:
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
    question = one_line(schedule.question)
    confirm = {
        "title": plain("Delete this schedule?"),
        "text": plain(question, 300),
        "confirm": plain("Delete"),
        "deny": plain("Keep"),
        "style": "danger",
    }
    delete = button("Delete", DELETE, schedule.id, style="danger") | {"confirm": confirm}
    facts = mrkdwn(f"{describe(schedule)}\n`{escape(schedule.agent)}` · {state}")
    return [
        section(plain(question)),
        context(facts, *_detour(why_in_dm)),
        actions(switch, button("Run now", RUN_NOW, schedule.id), delete),
    ]


def _detour(why: str | None) -> list[Block]:
    return [plain(f"As things stand, its answers go to your direct messages, because {why}.")] if why else []


def _where(schedule: Schedule) -> str:
    return "your direct messages" if schedule.private else f"<#{schedule.channel}>"


def _zone(name: str) -> str:
    return name.replace("_", " ")
