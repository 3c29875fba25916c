"""Time rendering, from Markdown to the JSON for Slack, with nothing cached. Exits 1 on a missed target.

Run: python -m benchmarks.render
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from io import BytesIO
from itertools import count

from bot.features.sources.view import sources
from bot.model import Button, Column, Frame, Prose, Query, Report, Table
from bot.render.files import csv_file
from bot.render.report import draw, layout
from bot.render.workbook import write_workbook

HOST = "https://example.cloud.databricks.com"
BUTTONS = (
    Button("Sources", "sources"),
    Button("Export", "export", needs_rows=True),
    Button("Schedule", "schedule", in_menu=True),
)
FRAME = Frame(1, "Sales", "your access", 0, HOST, has_sources=True, has_votes=True, buttons=BUTTONS)
TARGETS_MS = {4_000: 10, 100_000: 250}
MAX_GROWTH = 2  # How much dearer a byte may be at 100 kB than at 10 kB.

USUAL = f"""## Revenue by region

Revenue reached **$12.3M** in 2024, up *4%* on the year before, and most of the growth came in the
summer. \\[[1]({HOST}/genie/rooms/{"a" * 32}/chats/{"b" * 32}?o=1&gra_focus=q)\\]

- **North**: 5,132 bookings, of which 21.5% were cancelled
- **South**: 4,580 bookings, counted by `booking_date`

The gap between the two widened in each quarter, which suggests that demand is moving north.

"""
HOSTILE = {
    "open brackets": "[",
    "open links": "[a](",
    "open images": "![",
    "open footnotes": "[^",
    "emphasis": "*a **b ",
    "CJK emphasis": "あ**「",
    "backticks": "`a`` ",
    "nested quotes": ">",
    "nested lists": "- ",
    "list items": "- a\n",
    "headings": "# a\n",
    "definitions": "[a]: b\n",
    "bare citations": "[1]",
    "addresses": "https://e.com/a ",
    "table rows": "|-|-|\n",
    "small tables": "|a|\n|-|\n\n",
    "entities": "&<",
    "one word": "a",
}
_serial = count()


def median_ms(work: Callable[[], object], times: int) -> float:
    """Use processor time, so that a busy machine does not count against the code."""
    taken = []
    for _ in range(times):
        start = time.process_time()
        work()
        taken.append(time.process_time() - start)
    return 1_000 * statistics.median(taken)


def render(unit: str, size: int) -> None:
    # The number makes each text new to the cache.
    markdown = f"Run {next(_serial)}\n\n" + unit * ((size - 12) // len(unit.encode()))
    for part in layout(Report((Prose(markdown),)), FRAME):
        json.dumps(draw(part, FRAME).blocks)


def results() -> None:
    types = ("STRING", "BIGINT", "DOUBLE", "DECIMAL(18,2)", "TIMESTAMP")
    columns = tuple(Column(f"column_{n}", kind) for n, kind in enumerate(types))
    for size in (10_000, 100_000):
        rows = [
            [f"name {n}", str(n), repr(n / 7), f"{n}.50", "2024-01-01T10:00:00.000Z"] for n in range(size)
        ]
        table = Table(columns, list(map(list, rows)), query_id="q")
        report = Report((table,), (Query("q", "Sales", "SELECT 1"),))
        jobs: dict[str, Callable[[], object]] = {
            "table": partial(layout, report, FRAME),
            "Sources": partial(sources, 1, report, {"q": table}, "Sales?", HOST),
            "CSV": partial(csv_file, "Sales", table),
            "workbook": partial(write_workbook, "Sales?", report, {"q": table}, None, {}, BytesIO()),
        }
        print(
            f"{size:,} rows: "
            + ", ".join(f"{name} {median_ms(job, 1):,.0f} ms" for name, job in jobs.items())
        )


def main() -> int:
    render(USUAL, 1_000)  # Builds the parser.
    missed = []
    for size, target in TARGETS_MS.items():
        taken = median_ms(partial(render, USUAL, size), 15)
        print(f"usual report, {size // 1_000} kB: {taken:.1f} ms (target {target})")
        missed += [f"{size // 1_000} kB"] if taken > target else []
    print(f"{'':16}{'10 kB':>10}{'100 kB':>10}  growth per byte")
    for name, unit in ({"usual": USUAL} | HOSTILE).items():
        small, large = (median_ms(partial(render, unit, size), 3) for size in (10_000, 100_000))
        print(f"{name:16}{small:7.1f} ms{large:7.0f} ms  {large / small / 10:.1f}x")
        missed += [f"linear on {name}"] if large > 10 * MAX_GROWTH * small else []
    results()
    print("Missed: " + ", ".join(missed) if missed else "All targets met.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
