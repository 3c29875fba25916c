"""The message that says why files cannot go with a question, and the dialog for choosing columns."""

import math
import re
from collections.abc import Iterator, Sequence

from bot.features.files import wording
from bot.features.files.fetch import Fetched
from bot.features.files.offers import FileOffer, OfferedTable
from bot.features.files.reading.contents import FileColumn
from bot.model import MAX_PROMPT_BYTES
from bot.render import forms
from bot.render.blocks import Block, Message, actions, button, context, escape, modal, plain, section, shorten

ASK_WITHOUT = "ask_without_file"
CHOOSE_COLUMNS = "choose_columns"
TITLE = "Choose columns"
MAX_FIELDS = 40
KINDS = "I read CSV, TSV, Excel, plain text and PDFs with text."
NOT_ASKED = "I have not asked your question yet."


def cannot_read(unread: Sequence[Fetched]) -> str:
    reasons = [
        f"I cannot read {each.name}: {each.contents.problem}." for each in unread[: wording.MAX_LISTED]
    ]
    if rest := unread[wording.MAX_LISTED :]:
        reasons.append(f"Nor can I read {wording.listed(each.name for each in rest)}.")
    return "\n".join([*reasons, f"{NOT_ASKED} {KINDS}"])


def too_much(read: Sequence[Fetched], offer: FileOffer) -> str:
    blamed = [each for each in read if each.file.id in offer.without]
    names = wording.listed(f"{each.name} ({_extent(each)})" for each in blamed)
    has_columns = any(len(part.columns) > 1 for each in blamed for part in each.contents.parts)
    advice = "Attach a shorter one, or split it over several questions."
    if offer.tables:
        advice = "Choose the columns that the question needs, and I will send every row of those."
    elif has_columns:
        advice = f"Even one column is too much. {advice}"
    return (
        f"{names} {'are' if blamed[1:] else 'is'} too large: the agent takes {MAX_PROMPT_BYTES // 1000} kB "
        f"in all, with the question. {NOT_ASKED}\n{advice}"
    )


def offered(run_id: int, reason: str, offer: FileOffer) -> Message:
    without = f"Ask without {'them' if offer.without[1:] else 'it'}"
    choose = [button(TITLE, CHOOSE_COLUMNS, run_id, style="primary")] if offer.tables else []
    return _message(reason, actions(*choose, button(without, ASK_WITHOUT, run_id)))


def closed(reason: str, ending: str) -> Message:
    return _message(re.sub(f" {NOT_ASKED}|{NOT_ASKED} ", "", reason), context(plain(ending)))


def dialog(run_id: int, offer: FileOffer) -> Block:
    room = f"There is room for {kilobytes(offer.room)}. A file or sheet with nothing chosen is left out."
    blocks, shown = [section(plain(room))], list(fields(offer))
    for name, table, columns in shown[:MAX_FIELDS]:
        labels = {column.key: f"{shorten(column.name, 55)} · {kilobytes(column.size)}" for column in columns}
        hint = f"Too large even alone: {wording.listed(table.too_large)}." if table.too_large else ""
        choice = forms.choice(labels, "", "multi_static_select")
        blocks.append(forms.field(name, table.title, choice, optional=True, hint=hint))
    missing = [table.title for table in offer.tables if not table.columns]
    if missing := missing + [table.title for _, table, _ in shown[MAX_FIELDS:]]:
        blocks.append(section(plain(f"No room for {wording.listed(missing)}.")))
    return modal(TITLE, blocks, callback=CHOOSE_COLUMNS, submit="Ask", state=str(run_id))


def fields(offer: FileOffer) -> Iterator[tuple[str, OfferedTable, Sequence[FileColumn]]]:
    """Give each field's name with what it offers. A very wide table takes several."""
    for number, table in enumerate(offer.tables):
        for start in range(0, len(table.columns), forms.MAX_OPTIONS):
            yield f"columns-{number}-{start}", table, table.columns[start : start + forms.MAX_OPTIONS]


def kilobytes(size: int) -> str:
    return f"{math.ceil(size / 100) / 10:g} kB"


def _extent(fetched: Fetched) -> str:
    parts = fetched.contents.parts
    return f"{len(parts)} sheets" if parts[1:] else parts[0].extent


def _message(reason: str, ending: Block) -> Message:
    return Message(escape(shorten(reason, 700)), (section(plain(reason)), ending))
