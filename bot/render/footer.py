"""What ends a report: suggested questions, where it came from, and its buttons."""

from datetime import UTC, datetime

from bot.model import Frame
from bot.render.blocks import (
    Action,
    Block,
    Message,
    actions,
    button,
    context,
    escape,
    hyperlink,
    mrkdwn,
    plain,
    section,
)
from bot.render.document import Ending
from bot.render.limits import BUTTON_WIDTH, clip, width

EDITED = "The question was edited afterwards. {report} answers the earlier wording."


def footer(ending: Ending, frame: Frame, refused: frozenset[str]) -> list[Block]:
    run = frame.run_id
    blocks = _suggestions(ending.suggestions, run, as_text=bool(refused & {"*", "actions"}))
    if frame.question_edited:
        blocks.append(_edited(run, "This report"))
    blocks.append(context(mrkdwn(_provenance(frame, has_buttons=not refused & {"*", "actions"}))))
    buttons = [
        button(each.label, each.action, run)
        for each in frame.buttons
        if ending.has_rows or not each.needs_rows
    ]
    if frame.has_votes and "context_actions" in refused:
        thumbs = {"up": "👍", "down": "👎"}
        buttons += [button(label, f"{Action.VOTE}:{vote}", f"{run}:{vote}") for vote, label in thumbs.items()]
    blocks += [actions(*buttons)] if buttons else []
    return [*blocks, votes(run)] if frame.has_votes and "context_actions" not in refused else blocks


def edited_reply(run_id: int, report_url: str | None) -> Message:
    """Say in a message of its own that a report's question was edited."""
    report = hyperlink("This report", report_url) if report_url else "The report above"
    return Message(EDITED.format(report="The report"), (_edited(run_id, report),))


def _edited(run_id: int, report: str) -> Block:
    return section(mrkdwn(EDITED.format(report=report)), button("Ask again", Action.ASK_AGAIN, run_id))


def votes(run_id: int) -> Block:
    thumbs = {
        "type": "feedback_buttons",
        "action_id": Action.VOTE,
        "positive_button": {"text": plain("Good answer"), "value": f"{run_id}:up"},
        "negative_button": {"text": plain("Bad answer"), "value": f"{run_id}:down"},
    }
    return {"type": "context_actions", "elements": [thumbs]}


def _suggestions(questions: tuple[str, ...], run_id: int, *, as_text: bool) -> list[Block]:
    def ask(label: str, index: int) -> Block:
        return button(label, f"{Action.SUGGESTION}:{index}", f"{run_id}:{index}")

    offered = {index: question for index, question in enumerate(questions) if question}
    if as_text:
        return [section(plain(f"You could ask: {question}")) for question in offered.values()]
    # Nobody should ask what they cannot read, so a question that a button would cut stands beside it.
    if any(width(question) > BUTTON_WIDTH for question in questions):
        return [section(plain(question), ask("Ask", index)) for index, question in offered.items()]
    return [actions(*(ask(question, index) for index, question in offered.items()))] if offered else []


def _provenance(frame: Frame, *, has_buttons: bool) -> str:
    in_utc = datetime.fromtimestamp(frame.answered_at, UTC).strftime("%Y-%m-%d %H:%M UTC")
    when = f"<!date^{int(frame.answered_at)}^{{date_short}} at {{time}}|{in_utc}>"  # In the reader's zone.
    caution = "AI-generated: check it under Sources" if frame.has_sources and has_buttons else "AI-generated"
    names = [escape(clip(name, 200)) for name in (frame.agent, frame.access) if name]
    return " · ".join([*names, when, caution])
