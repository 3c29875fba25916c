"""The opening of Sources: each figure beside its rows, the doubtful ones first."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bot.access.rules import Access
from bot.features.figures.checker import Checker
from bot.features.figures.findings import Finding, Findings, excerpt_of, naming_columns
from bot.features.figures.wording import STEPS, rows_in_words, what_rows_hold
from bot.model import Run, Table
from bot.render.blocks import Block, context, header, plain
from bot.render.document import Line, Span
from bot.render.limits import SECTION_CHARS, clip
from bot.render.numerals import Numerals, numerals_of
from bot.render.packing import item_weight
from bot.render.rich import rich_text
from bot.runs import find
from bot.runs.result_files import ResultFiles
from bot.slack.errors import SlackError
from bot.store.database import Database

BLOCK_WEIGHT = SECTION_CHARS - 200  # So that a block can step down to a section.
DETAIL_WEIGHT = 2_000
LIMITS = (
    "A match does not show that the query was the right one, or that the words describe it rightly. "
    "Figures that I could not trace are not listed."
)


@dataclass(frozen=True)
class SourcesSection:
    database: Database
    checker: Checker
    access: Access
    files: ResultFiles

    async def blocks(self, run: Run, reader: str, locale: str) -> list[Block]:
        findings = await self.checker.findings(run)
        tables = await self._earlier_tables([*findings.doubtful, *findings.supported], reader)
        return await asyncio.to_thread(_section, findings, tables, locale)

    async def _earlier_tables(self, findings: list[Finding], reader: str) -> dict[tuple[int, str], Table]:
        """Read the earlier results that the figures lead to, if the reader may see them."""
        needed: dict[tuple[int, str], int] = {}
        for place in (each.earlier for each in findings if each.earlier):
            key = (place.run_id, place.query_id)
            needed[key] = max([needed.get(key, 1), *(row + 1 for row, _ in place.cells)])
        return {
            (run_id, query_id): table
            for (run_id, query_id), rows in needed.items()
            if await self._may_read(reader, run_id)
            and (table := await self.files.first_rows(run_id, query_id, rows))
        }

    async def _may_read(self, reader: str, run_id: int) -> bool:
        with suppress(SlackError):
            run = await self.database.read(find.by_id, run_id)
            return run is not None and await self.access.may_read(reader, run)
        return False


def _section(findings: Findings, earlier: dict[tuple[int, str], Table], locale: str) -> list[Block]:
    def with_earlier_rows(finding: Finding) -> Finding:
        if (place := finding.earlier) and (table := earlier.get((place.run_id, place.query_id))):
            return replace(finding, excerpt=excerpt_of(table, place.cells, naming_columns(table)))
        return finding

    numerals, blocks = numerals_of(locale), []
    for title, listed in (
        ("Figures to check", findings.doubtful),
        ("Figures and their rows", findings.supported),
    ):
        if listed:
            blocks += [
                header(title),
                *_packed([_entry(with_earlier_rows(each), numerals) for each in listed]),
            ]
    if not blocks:
        return []
    more = f"{findings.supported_left_out} more are left out. " if findings.supported_left_out else ""
    return [*blocks, context(plain(more + LIMITS)), {"type": "divider"}]


def _entry(finding: Finding, numerals: Numerals) -> Line:
    rows = rows_in_words(finding.excerpt, numerals) if finding.excerpt else []
    detail = clip("\n".join(filter(None, [_origin(finding, numerals), *rows])), DETAIL_WEIGHT)
    sentence = " ".join(finding.sentence.split())
    return Line("item", (Span(finding.figure, ("bold",)), Span(f" in “{sentence}”\n{detail}".rstrip())))


def _origin(finding: Finding, numerals: Numerals) -> str:
    if finding.how == "passage":
        return "It also stands in an earlier answer, or in text that the agent retrieved."
    if not (source := "an earlier answer" if finding.earlier else finding.source):
        return "" if finding.is_doubtful else "Worked out from the figures beside it."
    if finding.is_doubtful:
        held = what_rows_hold(finding, numerals)
        return f"In {source}, {held}." if held else f"It does not match the rows of {source}."
    step = f"A {finding.how}" if finding.how in STEPS else "Worked out"
    origin = f"From {source}." if finding.how == "cell" else f"{step} from {source}."
    return (
        f"{origin} The report cites {finding.cited} for it instead." if finding.is_cited_elsewhere else origin
    )


def _packed(lines: Sequence[Line]) -> Iterator[Block]:
    group: list[Line] = []
    for line in lines:
        if group and sum(map(item_weight, [*group, line])) > BLOCK_WEIGHT:
            yield rich_text(group)
            group = []
        group.append(line)
    yield rich_text(group)
