"""Whether a rule has been said to hold, and when to say otherwise. No I/O.

A start is always said at once, and so is the first stop. A rule that starts again soon after it stopped is
hovering, and each time that happens it must stay clear for three times as many looks before a stop is said.
"""

from dataclasses import dataclass, replace

from bot.store.lifetimes import DAY

SOON = 6  # Looks after a stop.
MAX_PATIENCE = 24
MAX_WAIT = 6 * DAY  # So a watch that looks weekly or monthly never holds a stop back.


@dataclass(frozen=True, slots=True)
class Standing:
    holds: bool = False
    held_at: float | None = None  # The last look at which it held.
    clear_looks: int = 0  # In a row, since then.
    patience: int = 1  # How many of those it takes to say that it has stopped.

    def after(self, holds: bool, at: float) -> "Standing":
        is_recent = self.held_at is not None and at - self.held_at < MAX_WAIT
        if not holds:
            clear = self.clear_looks + 1
            return replace(self, holds=self.holds and is_recent and clear < self.patience, clear_looks=clear)
        if self.holds:
            return Standing(True, at, 0, self.patience)
        is_hovering = is_recent and self.clear_looks < self.patience + SOON
        return Standing(True, at, 0, min(self.patience * 3, MAX_PATIENCE) if is_hovering else 1)
