"""The stored check of each report. It holds cells, and goes with its run."""

from dataclasses import dataclass

import sqlalchemy as sa

from bot.features.figures.findings import Findings
from bot.model import Run
from bot.store import stats
from bot.store.schema import Id, Json, add_if_new, metadata
from bot.store.stats import Tally

table = sa.Table(
    "gb_figure_checks",
    metadata,
    sa.Column("run_id", Id, primary_key=True, autoincrement=False),
    sa.Column("is_final", sa.Boolean, nullable=False),
    sa.Column("findings", Json(Findings), nullable=False),
)


@dataclass(frozen=True, slots=True)
class Check:
    findings: Findings
    is_final: bool  # It waits for no more rows.


def get(connection: sa.Connection, run_id: int) -> Check | None:
    row = connection.execute(sa.select(table).where(table.c.run_id == run_id)).first()
    return Check(row.findings, row.is_final) if row else None


def save(connection: sa.Connection, run: Run, check: Check) -> Findings:
    """Store a check unless a final one is there, count it once, and give the findings that now stand."""
    values = {"findings": check.findings, "is_final": check.is_final}
    unfinished = sa.update(table).where(table.c.run_id == run.id, ~table.c.is_final)
    is_new = add_if_new(connection, table, run_id=run.id, **values)
    if not is_new and not connection.execute(unfinished.values(values)).rowcount:
        return (get(connection, run.id) or check).findings
    if is_new and check.findings.has_figures:
        stats.count(connection, run.created_at, run.agent, Tally.FIGURES, "stated")
    if check.is_final and check.findings.draws_warning:
        stats.count(connection, run.created_at, run.agent, Tally.FIGURES, "warned")
    return check.findings


def add_for_copy(connection: sa.Connection, run_id: int, findings: Findings) -> None:
    add_if_new(connection, table, run_id=run_id, findings=findings, is_final=True)
