"""The dialogs, messages and Home sections of verified questions. No I/O."""

from collections.abc import Mapping
from typing import Any

from bot.features.review.verified.store import CLOSING_MARKS, Verified, key_of
from bot.render import forms
from bot.render.blocks import (
    Block,
    Message,
    actions,
    button,
    context,
    modal,
    notice,
    plain,
    section,
)
from bot.render.document import counted
from bot.render.home import Home, one_line
from bot.render.limits import SECTION_CHARS

KEEP, WORDING = "keep", "wording"  # Fields.
# Buttons, whose value is a report's id. EDIT names a dialog too.
ASK, EDIT, RETIRE = "verified_ask", "verified_edit", "verified_retire"
AGREE, DECLINE = "verified_agree", "verified_decline"
EVAL, EXPORT = "verified_eval", "verified_export"  # Their value is an agent's name.
EDIT_TITLE = "Verified question"
MAX_WORDING_CHARS = 500
ALONE = "Word it so that it stands alone, with its period and its filters."
KEEPING = (
    "Everyone who may use the agent can then run its SQL, which is kept for good without its rows. "
    "If it was asked in private, or in a private channel, I ask its asker first."
)


def keep_fields(question: str, *, ticked: bool) -> list[Block]:
    fits = len(question) <= MAX_WORDING_CHARS
    return [_keep_field(ticked=ticked and fits), _wording_field(question if fits else "", optional=True)]


def kept_fields(question: str) -> list[Block]:
    return [
        _keep_field(ticked=True),
        context(plain(f"It is kept as “{question}”. You can reword it on Home.")),
    ]


def wording_in(values: Mapping[str, Any]) -> str:
    wording = " ".join((values.get(WORDING) or "").split())[:MAX_WORDING_CHARS]
    return wording if wording.strip(CLOSING_MARKS) else ""


def stamp(verified: Verified) -> str:
    return f"Verified by {verified.owner_name} on {verified.date}"


def version_of(draft: Verified) -> str:
    return key_of(draft.question)[:12]


def consent(draft: Verified) -> Message:
    lead = (
        f"{draft.owner_name} has verified an answer of yours, and would like to keep its question. "
        f"The owners of {draft.agent}, and everyone who may use it, would see these words and this SQL, "
        "with any values in it. They would not see your name, your answer or its rows."
    )
    value = f"{draft.report_id}:{version_of(draft)}"
    choices = actions(button("Keep it", AGREE, value), button("Do not keep it", DECLINE, value))
    blocks = (section(plain(lead)), section(plain(f"“{draft.question}”")), *_sql(draft), choices)
    return Message("May a question of yours be kept?", blocks)


def cannot_keep(objection: str) -> Message:
    return notice(f"The report is verified, but I have not kept its question. {objection}")


def edit_form(verified: Verified) -> Block:
    blocks = [
        _wording_field(verified.question),
        context(plain(f"{verified.agent} · {stamp(verified)}")),
        *_sql(verified),
        actions(button("Retire", RETIRE, verified.report_id, style="danger")),
    ]
    return modal(EDIT_TITLE, blocks, callback=EDIT, submit="Reword", state=str(verified.report_id))


def on_home(home: Home, verified: Verified) -> list[Block]:
    # An agent that they may ask only in some channels cannot answer in their DM.
    may_ask_here = verified.agent in home.agents and not home.agents[verified.agent]
    ask = button("Run", ASK, verified.report_id) if may_ask_here else None
    question, about = (
        plain(f"“{one_line(verified.question)}”"),
        plain(f"{verified.agent} · {stamp(verified)}"),
    )
    if verified.agent in home.owned:
        return [section(question, ask), section(about, button("Reword or retire", EDIT, verified.report_id))]
    return [section(question, ask), context(about)]


def set_on_home(agent: str, count: int, done: int | None) -> list[Block]:
    """`done` is how many questions a check that is under way has asked."""
    state = "" if done is None else f" A check is under way: {done:,} asked so far."
    return [
        section(plain(f"{agent} has {counted(count, 'verified question')}.{state}")),
        actions(button("Check for changes", EVAL, agent), button("Export for Genie", EXPORT, agent)),
    ]


def _keep_field(*, ticked: bool) -> Block:
    tick = forms.tick_box("Keep it as a verified question", ticked=ticked)
    return forms.field(KEEP, "Keep", tick, optional=True, hint=KEEPING)


def _wording_field(question: str, *, optional: bool = False) -> Block:
    box = forms.text_box(question) | {"max_length": MAX_WORDING_CHARS}
    return forms.field(WORDING, "Question", box, optional=optional, hint=ALONE)


def _sql(verified: Verified) -> list[Block]:
    texts = (f"{query.title}\n{query.sql}".strip() for query in verified.queries)
    pieces = [text[at : at + SECTION_CHARS] for text in texts for at in range(0, len(text), SECTION_CHARS)]
    return [section(plain(piece)) for piece in pieces]
