"""Tell whether a report already shows a result of one row, which then needs no file. In doubt it does not."""

import re
from functools import cached_property

from bot.model import Column, Report, Table
from bot.render import cells, tables
from bot.render.document import Line
from bot.render.figures import Figure, Unit, figures_in
from bot.render.markdown import parsed_prose

_MINUS = re.compile(r"(?<!\w)[-−]|[$€£¥][-−]")


class OneRowResults:
    def __init__(self, report: Report) -> None:
        self._report = report

    def is_shown(self, result: Table) -> bool:
        """Tell whether a result is one row, and the report has it as a table or has each of its values."""
        if not result.is_whole or len(result.rows) != 1:
            return False
        values = zip(result.columns, result.rows[0], strict=False)
        return self._is_a_table(result) or all(self._is_in_prose(*value) for value in values)

    def _is_a_table(self, result: Table) -> bool:
        return any(
            isinstance(part, Table)
            and (part.rows == result.rows or (part.query_id and part.query_id == result.query_id))
            and (len(part.rows), len(part.columns)) == (1, len(result.columns))
            and not tables.grid(part).note
            for part in self._report.parts
        )

    def _is_in_prose(self, column: Column, value: str | None) -> bool:
        if not value or not value.strip():
            return False
        if cells.kind_of(column, [value]) == "number" and (exact := cells.number(value)) is not None:
            return any(_gives(figure, self._prose, float(exact)) for figure in self._figures)
        [cell] = cells.formatted(column, [value], 1)  # A date loses its time of midnight.
        if cell.text not in self._prose:
            return False
        return bool(re.search(rf"(?<!\w)(?<!\d[.,]){re.escape(cell.text)}(?!\w|[.,]\d)", self._prose))

    @cached_property
    def _prose(self) -> str:
        """The agent's words, with those in its own tables, but without code, citations or addresses."""
        texts = parsed_prose(self._report)
        lines = []
        for item in (item for text in texts for item in text.items):
            if not isinstance(item, Line):
                lines += [cell for row in item.rows for cell in row]
            elif item.kind != "code":
                lines.append(item.spans)
        return "\n".join(
            "".join("\n" if span.cite or span.text == span.url else span.text for span in spans)
            for spans in lines
        )

    @cached_property
    def _figures(self) -> list[Figure]:
        return figures_in(self._prose, "")


def _gives(figure: Figure, text: str, exact: float) -> bool:
    number = max(figure.numbers, key=lambda each: each.value)  # "9,678" is seldom a decimal.
    # The sign is before the figure, or after its currency.
    is_negative = any(_MINUS.match(text, at, figure.end) for at in (max(0, figure.start - 1), figure.start))
    is_rough = number.value < 9.5 * number.step  # A lone digit could be a rounding of too many things.
    margin = number.step * (1e-9 if is_rough else 0.5001)
    factors = (1, 100) if figure.unit is Unit.PERCENT else (1,)  # 21.5% may be 21.5 or 0.215.
    return any(
        abs(exact * each - (-number.value if is_negative else number.value)) <= margin for each in factors
    )
