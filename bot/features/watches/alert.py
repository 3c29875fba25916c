"""An alert: the message that opens its thread, its report with the chart, and the question of why. No I/O."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from bot.features.watches.store import Record, Watch
from bot.features.watches.words import Words, title_of
from bot.model import Chart, Citation, Column, Prose, Report, Table
from bot.render.blocks import Message, context, escape, mrkdwn, plain, section, shorten
from bot.render.home import moment
from bot.render.native_chart import MAX_POINTS
from bot.zones import local

HISTORY = "values-so-far"  # The id under which the chart's rows are stored.
MAX_QUOTED_SQL = 3_000


@dataclass(frozen=True, slots=True)
class Alert:
    watch: Watch
    record: Record
    words: Words

    @property
    def verdict(self) -> str:
        """Give the rule and whether it holds. One that has stopped must not read as a statement of fact."""
        if self.record.look.holds:
            return f"The rule holds: {self.words.condition}."
        return f"The rule no longer holds. I will post again when {self.words.condition}."

    @property
    def summary(self) -> str:
        finding = self.words.finding(self.record.look)
        return f"{title_of(self.watch.subject)}: {finding} {self.verdict}"

    def opening(self) -> Message:
        """Say all that a glance at the channel needs."""
        happened = "has fired" if self.record.look.holds else "is clear again"
        lead = f"<@{self.watch.user}>, your watch {happened}."
        finding = {"type": "text", "text": self.words.finding(self.record.look), "style": {"bold": True}}
        elements = [finding, {"type": "text", "text": f"\n{self.verdict}"}]
        blocks = (
            section(mrkdwn(lead)),
            {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]},
            context(plain(f"{title_of(self.watch.subject)} · Details are in the thread.")),
        )
        return Message(f"{lead} {escape(self.summary)}", blocks)

    def report(self, chart: Table, missed: Record | None, notes: Sequence[str]) -> Report:
        look, words, standing = self.record.look, self.words, self.watch.standing
        lines = [f"**{_literal(words.finding(look))}**", _literal(self.verdict)]
        if others := look.figures[1:]:
            lines.append("\n".join(f"- {_literal(words.figure(figure, look))}" for figure in others))
        notes = [*words.caveats(look), *notes]
        if missed:
            when, held = (
                moment(missed.at, self.watch.cadence.zone),
                "held" if missed.look.holds else "had stopped holding",
            )
            said = (
                f"I could not deliver the alert of {when}, when the rule {held}: {words.finding(missed.look)}"
            )
            lines.append(_literal(said))
        if look.holds and standing.patience > 1:
            notes.append(
                "This keeps crossing its threshold, so I will say that it has stopped only once it has been "
                f"clear for {standing.patience} looks in a row."
            )
        charts = [Chart(HISTORY, chart.title, HISTORY)] if len(chart.rows) > 1 else []
        cited = Citation("1", query_id=self.watch.subject.query.id)  # Only a cited query can go with a copy.
        return Report((Prose("\n\n".join(lines)), *charts), citations=(cited,), notes=tuple(notes))

    def chart_rows(self, history: Sequence[Record]) -> Table:
        """Give the values so far, oldest first: one for each period if it has periods, or else each look."""
        points: dict[str, Decimal] = {}
        rule, zone = self.watch.rule, self.watch.cadence.zone
        own = [each for each in reversed(history) if each.identity == self.record.identity]
        for each in own:
            look = each.look
            if look.value is None:
                continue
            if look.base_period and rule.row is not None and (base := look.figures[0].base) is not None:
                points[look.base_period] = base
            label = look.period or f"{local(each.at, zone):%d %b %H:%M}".lstrip("0")
            points[f"{label} ({len(points) + 1})" if label in points and not look.period else label] = (
                look.value
            )
        rows: list[list[str | None]] = [[label, f"{value:f}"] for label, value in points.items()]
        columns = (Column("Period" if rule.period else "Look", "STRING"), Column(self.words.series, "DOUBLE"))
        kept = rows[-MAX_POINTS:]
        return Table(columns, kept, len(kept), title=f"{self.words.series} so far", query_id=HISTORY)


def why(report: Report) -> str:
    """Write the question that Ask why puts. With the SQL, the agent explains the same figure."""
    prose = "".join(part.markdown for part in report.parts if isinstance(part, Prose))
    said = re.sub(r"\\(.)|\*\*", r"\1", prose)  # This undoes `_literal`.
    [query] = report.queries
    name = f"the query “{shorten(query.title, 120)}”" if query.title else "this query"
    extent = ", which begins" if len(query.sql) > MAX_QUOTED_SQL else ""
    source = f"The figure comes from {name}{extent}:\n{shorten(query.sql, MAX_QUOTED_SQL)}"
    return f"Why did this change, and what drove it?\n\n{said}\n\n{source}"


def _literal(text: str) -> str:
    """Keep a label from being read as Markdown."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(text.split()))
