"""Plain text for a rule, and for what a look found. No I/O."""

from dataclasses import dataclass
from decimal import Decimal

from bot.features.watches import amounts
from bot.features.watches.judging import label_of
from bot.features.watches.rule import Comparison, Figure, Look, Rule, Subject
from bot.render.blocks import shorten
from bot.render.document import counted
from bot.render.numerals import Numerals

FIRST_LOOK = "There is no earlier look to compare with yet."


def title_of(subject: Subject) -> str:
    return shorten(" ".join(subject.query.title.split()), 120) or "Untitled query"


@dataclass(frozen=True, slots=True)
class Words:
    rule: Rule
    numerals: Numerals

    @property
    def column(self) -> str:
        return shorten(self.rule.column, 80)

    @property
    def condition(self) -> str:
        """Give the rule as a clause, such as "orders for West is below 500"."""
        rule, comparison = self.rule, self.rule.comparison
        if comparison is Comparison.ANY_ROW:
            return "the query returns any row"
        what = self.column + (
            " in any row" if rule.row is None else (rule.row and f" for {label_of(rule.row)}") or ""
        )
        grain, threshold = rule.period.grain if rule.period else "", self.number(rule.threshold)
        change = f"{comparison.direction} by more than {threshold}%"
        if comparison.base == "period":
            return f"{what} {change} against the previous {grain}"
        what += f" in the latest finished {grain}" if grain else ""
        return (
            f"{what} {change} since the last look"
            if comparison.base
            else f"{what} is {comparison} {threshold}"
        )

    def name(self, subject: Subject) -> str:
        return f"{title_of(subject)}: when {self.condition}"

    def number(self, value: Decimal) -> str:
        return amounts.write(value, self.numerals)

    def finding(self, look: Look) -> str:
        """Say the value in a sentence or two, or why there is none."""
        if look.value is None:
            return look.problem.message if look.problem else ""
        if self.rule.comparison is Comparison.ANY_ROW:
            rows = counted(look.rows, "row", "rows") if look.rows else "no rows"
            return f"The query returned {'at least ' if look.has_more_rows else ''}{rows}."
        first = self.figure(look.figures[0], look)
        if self.rule.row is not None or look.rows == 1:
            return f"{first}."
        if look.matches:
            meet = "meets" if look.matches == 1 else "meet"
            return f"{first}. {look.matches:,} of {look.rows:,} rows {meet} the rule."
        return f"{first}, the {'first' if look.holds is None else 'nearest'} of {look.rows:,} rows."

    def figure(self, figure: Figure, look: Look) -> str:
        what = self.column + (f" for {figure.label}" if figure.label else "")
        said = f"{what}{f' ({look.period})' if look.period else ''} is {self.number(figure.value)}"
        if figure.base is None or (percent := figure.percent) is None:
            return said
        when = f"({look.base_period})" if look.base_period else "at the last look"
        if not percent:
            return f"{said}, unchanged from {self.number(figure.base)} {when}"
        size = f" {self._percent(abs(percent))}%" if percent.is_finite() else ""
        return f"{said}, {'up' if percent > 0 else 'down'}{size} from {self.number(figure.base)} {when}"

    def caveats(self, look: Look) -> list[str]:
        found = [look.problem.message] if look.problem and look.value is not None else []
        if look.base_is_first:
            found.append(
                f"The result begins with {look.base_period}, so check that the query covers all of it."
            )
        return found

    @property
    def series(self) -> str:
        """Name what the chart shows."""
        if self.rule.comparison is Comparison.ANY_ROW:
            return "Rows returned"
        if self.rule.row is not None:
            return self.column
        if self.rule.comparison.base:
            return "Rows that meet the rule"
        return f"{'Highest' if self.rule.comparison is Comparison.ABOVE else 'Lowest'} {self.column}"

    def _percent(self, size: Decimal) -> str:
        """Round it, unless it would then read as no change, or as exactly the threshold."""
        rounded = Decimal(f"{size:.1f}")
        return self.number(size if rounded in (0, self.rule.threshold) else rounded)
