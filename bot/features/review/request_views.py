"""What askers and owners see of a request for an expert. No I/O."""

from bot.features.review.requests import ExpertRequest
from bot.features.review.stamps import heading
from bot.features.review.verdict_dialogs import CORRECT, VERIFY
from bot.features.review.verdicts import Verdict
from bot.model import Run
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
)
from bot.render.home import Home, moment, one_line

ASK = "expert"  # A button and its dialog.
READ = "read_request"
TITLE = "Ask an expert"


def form(run: Run, owners: str, more_fields: list[Block]) -> Block:
    whose = (
        " That includes rows that were read with your own access." if run.terms and run.terms.personal else ""
    )
    seen = (
        f"The owners of {run.agent} will see your name, your question, this report and its sources: "
        f"the SQL and its rows.{whose} They will see none of your other answers."
    )
    blocks = [
        section(plain(seen)),
        context(plain(f"The owners: {owners}"), plain(f"The question: {one_line(run.question or '')}")),
        forms.field("note", "Note", forms.text_box(), optional=True, hint="What should they look at?"),
        *more_fields,
    ]
    return modal(TITLE, blocks, callback=ASK, submit="Send to the owners", state=str(run.id))


def for_owner(
    run: Run, request: ExpertRequest, asker: str, opening: str, *, has_sources: bool, is_reminder: bool
) -> Message:
    lead = f"{asker} asks an expert to check a report of {run.agent}."
    lead = f"Still waiting after a working day: {lead}" if is_reminder else lead
    blocks = [section(plain(lead)), section(plain(f"The question: {run.question or ''}"))]
    blocks += [section(plain(f"The report begins: {opening}"))] if opening else []
    blocks += [context(plain("Their note:")), section(plain(request.note))] if request.note else []
    return Message(escape(lead), (*blocks, _buttons(run.id, has_sources=has_sources)))


def settled(run: Run, verdict: Verdict, *, has_sources: bool) -> Message:
    """Redraw a request. It leaves the correction's words out, since its reader may no longer be an owner."""
    lead = f"This request is settled: {heading(verdict)}."
    about = context(plain(f"The question: {one_line(run.question or '')}"))
    return Message(escape(lead), (section(plain(lead)), about, _buttons(run.id, has_sources=has_sources)))


def on_home(home: Home, request: ExpertRequest, question: str) -> list[Block]:
    facts = f"`{escape(request.agent)}` · Waiting since {moment(request.at, home.zone)}"
    note = [plain(f"“{one_line(request.note)}”")] if request.note else []
    return [
        section(plain(one_line(question))),
        context(*note, mrkdwn(facts)),
        _buttons(request.run_id, has_sources=False),
    ]


def _buttons(run_id: int, *, has_sources: bool) -> Block:
    evidence = (button("Sources", Action.SOURCES, run_id), button("Export", Action.EXPORT, run_id))
    return actions(
        button("Read the report", READ, run_id),
        *(evidence if has_sources else ()),
        button("Verify", VERIFY, run_id),
        button("Correct", CORRECT, run_id),
    )
