"""What a scenario reports, and its row in a Markdown table."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

HEADER = "| What | n | p50 | p95 | Target | Result |\n|---|--:|--:|--:|--:|---|"


def percentile(samples: Sequence[float], share: float) -> float:
    """Take the nearest rank, so that the figure is one that was measured."""
    return sorted(samples)[math.ceil(share * len(samples)) - 1]


@dataclass(frozen=True)
class Figure:
    what: str
    samples: Sequence[float]
    unit: str
    target: float | None = None  # The most that p95 may be.

    @property
    def p50(self) -> float:
        return percentile(self.samples, 0.5)

    @property
    def p95(self) -> float:
        return percentile(self.samples, 0.95)

    @property
    def missed(self) -> bool:
        return self.target is not None and self.p95 > self.target

    def row(self) -> str:
        middle = self._shown(self.p50) if len(self.samples) > 1 else ""
        verdict = ["", ""]
        if self.target is not None:
            verdict = [f"{self.target:,g} {self.unit}", "MISSED" if self.missed else "met"]
        cells = [self.what, str(len(self.samples)), middle, self._shown(self.p95), *verdict]
        return f"| {' | '.join(cell.strip() for cell in cells)} |"

    def _shown(self, value: float) -> str:
        decimals = 0 if abs(value) >= 100 or isinstance(value, int) else 1 if abs(value) >= 3 else 2
        return f"{value:,.{decimals}f} {self.unit}"


def timed(what: str, seconds: Iterable[float], target_ms: float | None = None) -> Figure:
    return Figure(what, [1_000 * each for each in seconds], "ms", target_ms)
