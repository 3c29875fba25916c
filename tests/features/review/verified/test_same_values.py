import random

import pytest

from bot.features.review.verified.compare import Standing, compare, compare_all
from bot.model import Column, Table

SAME, UNKNOWN, CHANGED = Standing


def table(columns, *rows, cut=False):
    """Columns are written as "name:TYPE name", and rows as "a b", with "-" for NULL."""
    described = tuple(Column(*each.split(":")) for each in columns.split())
    return Table(described, [[None if v == "-" else v for v in row.split()] for row in rows], cut=cut)


@pytest.mark.parametrize(
    ("verified", "answered", "standing"),
    [
        (table("a b", "x 1", "y 2"), table("n m", "2 y", "1 x"), SAME),
        (table("a b", "x 1", "y 2"), table("a b", "x 2", "y 1"), CHANGED),
        (table("a", "1234.567"), table("a", "1234.57"), SAME),
        (table("a", "1234.567"), table("a:DOUBLE", "1235.0"), SAME),
        (table("a", "1234.567"), table("a", "1234.56"), CHANGED),
        (table("a", "100.00"), table("a", "100.40"), CHANGED),
        (table("a", "1000000000001"), table("a", "1000000000002"), CHANGED),
        (table("a", "0.4"), table("a", "0"), UNKNOWN),
        (table("a", "0.25"), table("a", "25"), CHANGED),
        (table("a:DOUBLE", "0.30000000000000004"), table("a:DOUBLE", "0.30000000000000010"), SAME),
        (table("a:DOUBLE", "1.2345678E7"), table("a", "$12,345,678"), SAME),
        (table("a b", "x 10.41", "y 10.44"), table("a b", "y 10.4", "x 10.4"), SAME),
        (table("a", "-"), table("a", "0"), CHANGED),
        (table("a b", "x -", "y 2"), table("a b", "y 2.0", "x -"), SAME),
        (table("a", "007"), table("a", "7"), CHANGED),
        (table("a", "2026-01-01"), table("a", "2026-01-01T00:00:00.000Z"), SAME),
        (table("a", "2026-01-01"), table("a", "2026-01-01T09:00:00.000Z"), CHANGED),
        (table("a", "x", "x", "y"), table("a", "x", "y", "y"), CHANGED),
        (table("a", "1"), table("a", "1", "2"), CHANGED),
        (table("a", "1"), table("a", "1", "2", cut=True), CHANGED),
        (table("a", "1"), table("a", "1", cut=True), UNKNOWN),
        (table("a"), table("a"), UNKNOWN),
        (table("a", "-"), table("a", "-"), UNKNOWN),
        (table("revenue", "7"), table("total orders", "7 3"), SAME),
        (table("revenue", "7"), table("revenue orders", "9 7"), UNKNOWN),
        (table("a b", "x 7"), table("b", "7"), UNKNOWN),
        (table("a b", "x 7"), table("b", "8"), CHANGED),
        (table("a b", "7 7"), table("a b", "7 8"), CHANGED),
        (table("k a b", "x 1 2", "y 2 1"), table("k b a", "x 1 2", "y 2 1"), SAME),
    ],
)
def test_standing(verified, answered, standing):
    assert compare(verified, answered).standing is standing


def test_each_verified_result_must_be_among_the_agents():
    one, two = table("a", "1"), table("b", "2")
    assert compare_all([one, two], [table("x y", "2 1")]).standing is SAME
    assert compare_all([one], [two, one]).standing is SAME
    assert compare_all([one, two], [one]).standing is CHANGED


@pytest.mark.parametrize("seed", range(20))
def test_shuffling_and_rounding_hide_no_changed_cell(seed):
    chance = random.Random(seed)
    rows = [[f"k{n % 7}", str(chance.randrange(5)), f"{chance.uniform(50, 900):.6f}"] for n in range(40)]
    verified = Table((Column("k"), Column("n"), Column("v")), rows)
    others = [[f"{float(v):.{seed % 3}f}", k, n] for k, n, v in chance.sample(rows, len(rows))]
    answered = Table((Column("x"), Column("y"), Column("z")), others)
    assert compare(verified, answered).standing is SAME
    others[0][0] = f"{float(others[0][0]) + 2:.{seed % 3}f}"
    assert compare(verified, answered).standing is CHANGED
