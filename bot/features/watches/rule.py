"""What a watch watches, and what one look at it found. All of it is stored as JSON. No I/O."""

from dataclasses import dataclass, field, replace
from decimal import Decimal
from enum import StrEnum

from bot.features.watches.periods import Grain
from bot.model import AgentConfig, Query, Terms

Key = tuple[str | None, ...]  # A row's labels.


class Comparison(StrEnum):
    BELOW = "below"
    ABOVE = "above"
    FALLS_SINCE_LOOK = "falls:look"
    RISES_SINCE_LOOK = "rises:look"
    CHANGES_SINCE_LOOK = "changes:look"
    FALLS_ON_PERIOD = "falls:period"
    RISES_ON_PERIOD = "rises:period"
    CHANGES_ON_PERIOD = "changes:period"
    ANY_ROW = "any_row"

    @property
    def direction(self) -> str:
        return self.partition(":")[0]

    @property
    def base(self) -> str:
        """What a change is measured from: "look" or "period". Empty if it is no change."""
        return self.partition(":")[2]


@dataclass(frozen=True, slots=True)
class Subject:
    """A report's query, copied so that a watch outlives the report."""

    report: int
    query: Query  # Without rows.
    address: AgentConfig  # Where the agent was. Its name may come to stand for another.
    channel: str  # The channel whose rules apply.
    terms: Terms | None
    locale: str  # The owner's.


@dataclass(frozen=True, slots=True)
class Period:
    column: str
    grain: Grain


@dataclass(frozen=True, slots=True)
class Rule:
    comparison: Comparison
    column: str = ""
    threshold: Decimal = Decimal(0)  # For a change, in percent.
    labels: tuple[str, ...] = ()  # The columns that tell rows apart.
    row: Key | None = None  # None for any row. With no labels, the only row.
    period: Period | None = None  # If set, only the rows of the latest finished period count.

    def has_values_of(self, other: "Rule") -> bool:
        """Tell whether the values of looks under the other rule mean the same under this one."""
        return self == other or (self.row is not None and self == replace(other, threshold=self.threshold))


@dataclass(frozen=True, slots=True)
class Figure:
    label: str
    value: Decimal
    base: Decimal | None = None

    @property
    def percent(self) -> Decimal | None:
        """Give the change from its base. Any change from zero is infinite."""
        if self.base is None:
            return None
        change = self.value - self.base
        if not self.base:
            return Decimal("Infinity").copy_sign(change) if change else Decimal(0)
        return change * 100 / abs(self.base)


ROWS_GONE = "rows_gone"  # The cause of a problem: rows that had a value to compare with are missing.


@dataclass(frozen=True, slots=True)
class Problem:
    cause: str  # A stable code. The owner is told once of each.
    message: str  # Plain text.


@dataclass(frozen=True, slots=True)
class Look:
    holds: bool | None = None  # None if the rows cannot say.
    problem: Problem | None = None  # It may concern only some rows, and then the others still decide.
    value: Decimal | None = None  # What the chart shows of this look.
    figures: tuple[Figure, ...] = ()  # The first few that meet the rule, or else the nearest one.
    matches: int = 0
    rows: int = 0
    has_more_rows: bool = False  # The result was cut short.
    period: str = ""
    base_period: str = ""
    base_is_first: bool = False  # The result has no period before its base.
    baseline: dict[str, Decimal] = field(default_factory=dict)  # By row, for the next look to compare with.
