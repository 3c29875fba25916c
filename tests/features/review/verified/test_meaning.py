import pytest

from bot.agents.stored_sql.reading import read
from bot.features.review.verified.meaning import mismatch

FIXED = "day BETWEEN '2025-03-01' AND '2025-03-31'"


@pytest.mark.parametrize(
    ("question", "where", "is_kept"),
    [
        ("Revenue last month?", FIXED, False),
        ("orders in the past 30 DAYS", FIXED, False),
        ("Revenue YTD", "year = 2025", False),
        ("Revenue two weeks ago", FIXED, False),
        ("Revenue last month?", "day > '2020-01-01' AND day > add_months(current_date(), -1)", True),
        ("Revenue last month?", "month = (SELECT max(month) FROM sales)", True),
        ("Revenue in the last month of 2025?", FIXED, True),
        ("Revenue by last name", FIXED, True),
        ("What are my deals?", "rep = 'U1'", False),
        ("How much did I sell?", "rep = 'U1'", False),
        ("What are my deals?", "rep = current_user()", True),
        ("Show me our top products", "1 = 1", True),
    ],
)
def test_words_must_mean_the_same_to_everyone_on_every_day(question, where, is_kept):
    sql = f"SELECT sum(amount) FROM sales WHERE {where}"
    assert (not mismatch(question, sql, read(sql).fixed)) is is_kept
