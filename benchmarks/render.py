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
from bot.render.attached import select
from bot.render.effort import MAX_EFFORT, effort
from bot.render.files import csv_file
from bot.render.report import draw, layout, overflow
from bot.render.workbook import write_workbook

HOST = "https://example.cloud.databricks.com"
BUTTONS = (
    Button("Sources", "sources"),
    Button("Export", "export", needs_rows=True),
    Button("Schedule", "schedule", in_menu=True),
)
FRAME = Frame(1, "Sales", "your access", 0, HOST, has_sources=True, has_votes=True, buttons=BUTTONS)
TARGETS_MS = {4_000: 10, 100_000: 250}
SIZES = (10_000, 100_000, 1_000_000, 32_000_000)  # The last is the limit on an agent's reply.
WORST_MS = 2_000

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
    "numbered items": "1. a\n",
    "deep lists": "- " * 18 + "a\n\n",
    "short paragraphs": "a\n\n",
    "footnotes": "[^a]: b\n\n",
    "long tables": "|a|b|\n|-|-|\n" + "|1|2|\n" * 50 + "\n",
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
    report = Report((Prose(markdown),))
    for part in layout(report, FRAME):
        json.dumps(draw(part, FRAME).blocks)
    overflow(report)
    select(report, {})  # Choosing its files reads all of a report, even one that is too long to show.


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
    print(f"{'ms, at kB':16}" + "".join(f"{size // 1_000:8,}" for size in SIZES) + "  most read")
    for name, unit in ({"usual": USUAL} | HOSTILE).items():
        # The slowest size is the largest that is still read whole.
        most_read = int(0.98 * MAX_EFFORT * len((unit * 1_000).encode()) / effort(unit * 1_000))
        times = [median_ms(partial(render, unit, size), 1) for size in (*SIZES, most_read)]
        print(f"{name:16}" + "".join(f"{each:8,.0f}" for each in times) + f" at {most_read // 1_000:,} kB")
        missed += [name] if max(times) > WORST_MS else []
    results()
    print("Missed: " + ", ".join(missed) if missed else "All targets met.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
