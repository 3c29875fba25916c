"""The warning above a report's footer. It never says that anything is right."""

import asyncio
from dataclasses import dataclass

from bot.features.figures.checker import Checker
from bot.features.figures.findings import Finding, Findings
from bot.features.figures.wording import what_rows_hold
from bot.model import Frame, Remark, Run
from bot.render.limits import clip
from bot.render.numerals import Numerals, numerals_of

CHECK_THESE = "Check these figures:"
NO_QUERY = "No query was run for this answer, so there are no rows behind its figures."
MAX_LISTED, HELD_WEIGHT = 5, 300


@dataclass(frozen=True)
class Warnings:
    checker: Checker

    async def remarks(self, run: Run, frame: Frame) -> list[Remark]:
        findings = await self.checker.findings(run)
        return [await asyncio.to_thread(warning, findings, frame)] if findings.draws_warning else []


def warning(findings: Findings, frame: Frame) -> Remark:
    """Cells are shown only on a report with Sources, which goes only where all readers may open that."""
    if findings.has_no_query:
        return Remark(NO_QUERY, is_warning=True)
    numerals = numerals_of(frame.locale)
    items = [
        _item(each, numerals) if frame.has_sources else each.figure for each in findings.doubtful[:MAX_LISTED]
    ]
    if rest := len(findings.doubtful[MAX_LISTED:]):
        items.append(f"and {rest} more under Sources" if frame.has_sources else f"and {rest} more")
    return Remark(CHECK_THESE, tuple(items), is_warning=True)


def _item(finding: Finding, numerals: Numerals) -> str:
    if finding.earlier:  # Each reader's right to that answer is checked when they open Sources.
        return f"{finding.figure}: it does not match the rows of an earlier answer. See Sources."
    if held := what_rows_hold(finding, numerals):
        where = finding.source if finding.source.startswith("[") else f"in {finding.source}"
        return f"{finding.figure}: {clip(held, HELD_WEIGHT)} {where}"
    return f"{finding.figure} {finding.cited}".strip()
