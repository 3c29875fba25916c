"""Runs can finish in another order than they were answered in."""

from bot.store import problems
from bot.store.problems import Problem
from tests.helpers.database import connect


def test_a_run_that_finishes_late_neither_replaces_nor_clears_a_newer_failure(database_url, tmp_path):
    (tmp_path / "data").mkdir()
    with connect(database_url).begin() as connection:
        problems.table.create(connection)
        for advice, run, at in (("First", 1, 10), ("Newest", 3, 30), ("Late", 2, 20)):
            problems.add(connection, "sales", "not_found", advice, run, at)
        problems.clear(connection, "sales", before=25)
        newest = Problem("sales", "not_found", 3, "Newest", 3, 30)
        assert problems.latest(connection, 40, None, skip=0, limit=5) == [newest]
        problems.clear(connection, "sales", before=35)
        assert problems.latest(connection, 40, None, skip=0, limit=5) == []
