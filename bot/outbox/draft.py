"""A report divided into messages, as it is stored between attempts. No I/O."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter

from bot.model import Frame, Report, Table
from bot.render import report as render
from bot.render import tables
from bot.render.document import Part, note
from bot.render.limits import TABLE_ROWS
from bot.render.packing import pack

IN_A_FILE = "Slack would not show this part of the report, so it is attached as a file."
NO_FILE = "This workspace does not take the file, so here is the whole report."


@dataclass(slots=True)
class Draft:
    frame: Frame
    parts: list[Part]
    charts: dict[str, str | Table | None] = field(default_factory=dict)  # A file id, or rows to show instead.
    stale: list[int] = field(default_factory=list)  # Posted parts that need an edit.
    filed: list[int] = field(default_factory=list)  # Parts whose words went as a file.
    moved: list[str] = field(default_factory=list)  # Charts whose table has a part of its own.
    spilled: bool = False  # A report that should have been a file has been added in full.

    @classmethod
    def of(cls, report: Report, frame: Frame, refused: frozenset[str]) -> "Draft":
        parts = render.layout(report, frame)
        return cls(frame, [piece for part in parts for piece in render.fit(part, frame, refused=refused)])

    @classmethod
    def load(cls, content: str) -> "Draft":
        return _ADAPTER.validate_json(content)

    def dump(self) -> str:
        # Pydantic's own JSON fails on half a surrogate pair, which an agent's text can hold.
        text = json.dumps(_ADAPTER.dump_python(self), ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="replace").decode()

    def reframe(self, frame: Frame) -> bool:
        """Take a new frame, and tell whether it differs. An edited question stays edited."""
        old = self.frame
        self.frame = replace(frame, question_edited=frame.question_edited or old.question_edited)
        return self.frame != old

    def set_chart(self, id: str, shown: str | Table | None) -> None:
        if isinstance(shown, Table) and (held := len(shown.rows)) > TABLE_ROWS:  # No more can be shown.
            total = max(shown.total_rows or 0, held)
            known = None if shown.cut and total == held else total
            shown = replace(shown, rows=shown.rows[:TABLE_ROWS], total_rows=known)
        self.charts[id] = shown

    def mark_stale(self, indexes: Iterable[int]) -> None:
        self.stale = sorted({*self.stale, *indexes})

    def add_table(self, chart_id: str, part: Part) -> None:
        if chart_id not in self.moved:
            self.moved.append(chart_id)
            self.parts.append(part)

    def move_tables_out(self, index: int) -> bool:
        """Give a part's chart tables messages of their own, and tell whether it had any."""
        found = {
            id: rows for id in self.parts[index].chart_ids if isinstance(rows := self.charts.get(id), Table)
        }
        for id, rows in found.items():
            self.charts[id] = None
            self.add_table(id, Part((tables.grid(rows),)))
        return bool(found)

    def point_to_file(self, index: int) -> None:
        self.parts[index] = replace(self.parts[index], items=(note(IN_A_FILE),))
        self.filed.append(index)

    def spill(self, report: Report) -> None:
        self.parts += map(Part, pack([note(NO_FILE), *render.items_of(report, self.frame.workspace_host)]))
        self.spilled = True


_ADAPTER = TypeAdapter(Draft)
