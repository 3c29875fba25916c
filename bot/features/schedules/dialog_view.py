"""The dialog that makes or edits a schedule, and its confirmation. No I/O."""

from collections.abc import Mapping, Sequence

from bot.features.schedules.store import MAX_QUESTIONS, Schedule, ScheduledQuestion
from bot.features.schedules.views import MANAGE
from bot.recurring.views import describe, detour
from bot.render import forms
from bot.render.blocks import Block, context, modal, mrkdwn, plain, section
from bot.render.home import moment

TITLE, EDIT_TITLE = "Schedule this question", "Edit schedule"
ADD_TO, NEW = "add_to", "new"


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


def field_names(index: int) -> tuple[str, str]:
    """Name the fields of a question and of its agent."""
    return (f"question{index + 1}", f"agent{index + 1}") if index else ("question", "agent")


def new_question(question: ScheduledQuestion, agents: Sequence[str]) -> list[Block]:
    hint = "I ask it afresh each time, so it should make sense on its own."
    if len(question.text) > forms.MAX_INPUT_CHARS:
        hint = f"Only the first {forms.MAX_INPUT_CHARS:,} characters of the question fit. Check its end."
    return _question(0, question, agents, hint, optional=False)


def stored_questions(schedule: Schedule, agents: Sequence[str]) -> list[Block]:
    """Draw each question, and an empty box while there is room for another."""
    blocks, is_alone = [], len(schedule.questions) == 1
    for index, question in enumerate(schedule.questions):
        blocks += _question(
            index, question, agents, "" if is_alone else "Clear it to remove it.", optional=True
        )
    if schedule.has_room:
        hint = f"Add another, up to {MAX_QUESTIONS}. Their answers come together, as one digest."
        blank = ScheduledQuestion("", schedule.questions[-1].agent)
        blocks += _question(len(schedule.questions), blank, agents, hint, optional=True)
    return blocks


def add_to(schedules: Mapping[int, str], *, may_be_new: bool) -> list[Block]:
    """Draw the choice between a new schedule and those, by their labels, that have room for the question."""
    if not schedules:
        return []
    labels = ({NEW: "A new schedule"} if may_be_new else {}) | {
        str(id): text for id, text in schedules.items()
    }
    hint = "One that you have keeps its own time and place, and sends its answers as one digest."
    if not may_be_new:
        hint = f"You have reached the limit on schedules, so it must join one of them. {hint}"
    return [forms.field(ADD_TO, "Add to", forms.choice(labels, next(iter(labels))), hint=hint)]


def confirmation(title: str, schedule: Schedule, why_in_dm: str | None) -> Block:
    count, what = (
        len(schedule.questions),
        describe(schedule.cadence, schedule.channel, private=schedule.private),
    )
    if schedule.next_at is None:
        then = "It is paused, and stays so until you resume it."
    else:
        which = f"its {count} questions" if count > 1 else "it"
        asked = f"{'next' if schedule.last_run else 'first'} ask {which}"
        then = f"I will {asked} on *{moment(schedule.next_at, schedule.cadence.zone)}*."
    said = section(mrkdwn(f"{what}.\n{then}"))
    return modal(title, [said, *map(section, detour(why_in_dm)), context(plain(MANAGE))])


def _question(
    index: int, question: ScheduledQuestion, agents: Sequence[str], hint: str, *, optional: bool
) -> list[Block]:
    (text_field, agent_field), number = field_names(index), f" {index + 1}" if index else ""
    box = forms.field(
        text_field, f"Question{number}", forms.text_box(question.text), optional=optional, hint=hint
    )
    names = {name: name for name in (question.agent, *agents)}
    menu = forms.field(agent_field, f"Agent{number}", forms.choice(names, question.agent))
    return [box, menu] if len(names) > 1 else [box]
