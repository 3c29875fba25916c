"""Fill a database with a month of history, as a busy company would leave it."""

import random
import time
from collections import Counter
from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from bot.features.feedback import store as votes
from bot.model import Failure, Place, Prose, Report, Request
from bot.store import runs, stats

DAYS = 29  # Within the default retention, so that the bot does not start deleting it.
CAUSES = ("internal_error", "deadline", "not_allowed", "daily_limit", "sql_error")
REPORT = Report((Prose("Revenue was 12.3 million, up 4% on the quarter before."),))
BATCH = 10_000


def seed(engine: sa.Engine, count: int, people: Sequence[str], agents: Sequence[str]) -> None:
    """Store finished runs in a migrated, unused database. One in 20 failed, and one in 10 has a vote."""
    dice, now = random.Random(0), time.time()
    tallies: Counter[tuple[str, str, str, int]] = Counter()
    last_days: dict[tuple[str, str], int] = {}
    for first in range(1, count + 1, BATCH):
        rows, ballots = [], []
        for number in range(first, min(first + BATCH, count + 1)):
            user, agent = dice.choice(people), dice.choice(agents)
            at, seconds = now - DAYS * 86_400 * (1 - number / count), dice.lognormvariate(4, 0.8)
            cause = dice.choice(CAUSES) if dice.random() < 0.05 else None
            rows.append(_run(number, user, agent, at, seconds, cause))
            day = last_days[agent, user] = last_days[stats.ALL_AGENTS, user] = stats.day_of(at)
            tallies[agent, stats.Tally.QUESTION, "", day] += 1
            kind = stats.Tally.FAILURE if cause else stats.Tally.SECONDS
            tallies[agent, kind, cause or stats.bucket_of(seconds), day] += 1
            if not cause and dice.random() < 0.1:
                up = dice.random() < 0.8
                vote = {"positive": up, "reason": None if up else "The wrong quarter.", "shows_answer": False}
                ballots.append({"run_id": number, "user": user, "agent": agent, "at": at, **vote})
                tallies[agent, stats.Tally.VOTE, "up" if up else "down", day] += 1
        _insert(engine, runs.table, rows)
        _insert(engine, votes.table, ballots)
    for table, counts in ((stats.tallies, tallies), (stats.active, last_days)):
        names = table.c.keys()
        _insert(engine, table, [dict(zip(names, (*key, n), strict=True)) for key, n in counts.items()])
    if engine.dialect.name != "sqlite":
        with engine.begin() as connection:
            connection.exec_driver_sql("ANALYZE")  # As autovacuum would have, over the month.


def _run(
    number: int, user: str, agent: str, at: float, seconds: float, cause: str | None
) -> dict[str, object]:
    ts, question = f"{at:.6f}", f"Revenue by region, week {number}?"
    return {
        "source": f"seed:{number}",
        "key": f"seed:{number}",
        "root": f"seed:{number}",
        "request": Request(user, question, "C0SEED", ts, ts),
        "user": user,
        "origin": "C0SEED",
        "agent": agent,
        "state": "done",
        "created_at": at,
        "answered_at": at + seconds,
        "question": question,
        "place": Place("C0SEED", ts),
        "outcome": Failure(cause, "It failed.") if cause else REPORT,
        "opened_in": Place("C0SEED", ts),
        "report_ts": None if cause else f"{at + seconds:.6f}",
    }


def _insert(engine: sa.Engine, table: sa.Table, rows: Sequence[Mapping[str, object]]) -> None:
    if rows:
        with engine.begin() as connection:
            connection.execute(sa.insert(table), rows)
