"""Checking a report: before it is posted if its rows are at hand, and otherwise once they are stored."""

import asyncio
from collections.abc import Collection
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import structlog

from bot.features.figures import store
from bot.features.figures.check import check
from bot.features.figures.findings import Findings, findings_of, for_copy
from bot.features.figures.inputs import InputReader, Inputs
from bot.model import Report, Run, Standing
from bot.runs.find import MAX_EARLIER
from bot.store import evidence
from bot.store.database import Database

log = structlog.get_logger()

RECENT_TURNS = 3
MAX_AT_ONCE = 3  # Each holds up to 10 MB of rows, so the others wait before they read theirs.


@dataclass(frozen=True)
class Checker:
    database: Database
    inputs: InputReader
    # Checks take turns. In the shared threads, a burst of them would hold up every report's layout.
    _thread: Executor = field(default_factory=lambda: ThreadPoolExecutor(1, "figures"))
    _holding_rows: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_AT_ONCE))

    async def findings(self, run: Run) -> Findings:
        """Give what is known of a report's figures, after checking them if there is more to learn."""
        if isinstance(run.outcome, Report) and not run.outcome.is_generated:  # Its figures are the rows.
            return Findings()
        stored = await self.database.read(store.get, run.id)
        if run.is_copy or not isinstance(report := run.outcome, Report):  # A copy has its original's check.
            return stored.findings if stored else Findings()
        if report.hides_queries:  # There are no rows to check it against, though queries may have run.
            return Findings()
        if stored and (stored.is_final or not await self._has_all_rows(run, report)):
            return stored.findings
        # Older turns are seldom the source, so they are read only to clear a doubt.
        for turns in (RECENT_TURNS, MAX_EARLIER):
            async with self._holding_rows:
                inputs = await self.inputs.read(run, report, turns)
                if inputs.awaits_rows:  # They are on their way, and the check is made once, with all of them.
                    return Findings()
                findings, is_final = await self._check(run, report, inputs)
            if not (findings.doubtful and inputs.has_older_turns):
                break
        return await self.database.write(store.save, run, store.Check(findings, is_final))

    async def _check(self, run: Run, report: Report, inputs: Inputs) -> tuple[Findings, bool]:
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._thread, _check, report, run.prompt or "", inputs
            )
        except Exception:  # The report goes on without a check, and is not checked again.
            log.exception("figures_not_checked", run=run.id)
            return Findings(), True

    async def copy(self, original: Run, copy_id: int, query_ids: Collection[str]) -> None:
        findings = for_copy(await self.findings(original), query_ids)
        await self.database.write(store.add_for_copy, copy_id, findings)

    async def _has_all_rows(self, run: Run, report: Report) -> bool:
        stored = await self.database.read(evidence.stored_queries, run.id)
        return all(query.id in stored for query in report.queries if query.succeeded)


def _check(report: Report, question: str, inputs: Inputs) -> tuple[Findings, bool]:
    """Give the findings, and whether they are final."""
    verdicts = check(
        report, inputs.results, question=question, earlier=inputs.earlier, passages=inputs.passages
    )
    # A row that a preview lacks changes every sum and share, so such a doubt waits for the stored rows.
    early = [
        each
        for each in verdicts
        if inputs.has_previews and each.standing is Standing.DOUBTFUL and each.how != "cell"
    ]
    verdicts = [replace(each, standing=Standing.UNKNOWN) if each in early else each for each in verdicts]
    findings = findings_of(
        report, verdicts, inputs.results, inputs.earlier_places, has_evidence=inputs.has_evidence
    )
    return findings, not early
