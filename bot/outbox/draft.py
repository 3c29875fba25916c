"""A report divided into messages, as it is stored between attempts. No I/O."""

from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter

from bot.model import Chart, Frame, Report
from bot.render import report as render
from bot.render.charts import Sources
from bot.render.document import ReportPart, note
from bot.render.drawing import as_lines
from bot.render.packing import pack
from bot.render.result_grids import ResultGrids

IN_A_FILE = "Slack would not show this part of the report, so it is attached as a file."
NO_FILE = "This workspace does not take the file, so here is the whole report."


@dataclass(slots=True)
class Draft:
    frame: Frame
    parts: list[ReportPart]
    filed: list[int] = field(default_factory=list)  # Parts whose words went as a file.
    spilled: bool = False  # Slack refused a long report's file, so all of the report was added as messages.
    is_stamped: bool = False  # Its last message shows words that are not stored here.

    @classmethod
    def of(cls, report: Report, frame: Frame, charts: Sources, refused: frozenset[str]) -> "Draft":
        parts = render.layout(report, frame, charts)
        return cls(frame, [piece for part in parts for piece in render.fit(part, frame, refused=refused)])

    @classmethod
    def load(cls, content: str) -> "Draft":
        """Read a stored draft. Fields that only an earlier release knows are ignored."""
        return _ADAPTER.validate_json(content)

    def dump(self) -> str:
        return _ADAPTER.dump_json(self).decode()

    def late_charts(self, posted: int) -> list[Chart]:
        """List the charts that the first `posted` parts say will follow."""
        items = (item for part in self.parts[:posted] for item in part.items)
        return list({item.id: item for item in items if isinstance(item, Chart)}.values())

    def point_to_file(self, index: int) -> None:
        late = (item for item in self.parts[index].items if isinstance(item, Chart))
        self.parts[index] = replace(self.parts[index], items=(note(IN_A_FILE), *late))
        self.filed.append(index)

    def append_whole_report(self, report: Report) -> None:
        """Add the whole report after its opening. The opening has its charts, so here they are only named."""
        items = render.shown_items(report, self.frame.workspace_host, ResultGrids(report, self.frame))
        named = (next(as_lines([item])) if isinstance(item, Chart) else item for item in items)
        self.parts += map(ReportPart, pack([note(NO_FILE), *named]))
        self.spilled = True


@dataclass(slots=True)
class _OnlyFrame:
    frame: Frame


def frame_of(content: str) -> Frame:
    """Read a stored draft's frame, which is far quicker than reading its parts too."""
    return _FRAME_ADAPTER.validate_json(content).frame


_ADAPTER, _FRAME_ADAPTER = TypeAdapter(Draft), TypeAdapter(_OnlyFrame)
