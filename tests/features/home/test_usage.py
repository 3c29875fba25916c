import random
import statistics

import pytest
import sqlalchemy as sa

from bot.features.feedback import store as votes
from bot.store import stats
from bot.store.schema import metadata
from bot.store.stats import ALL_AGENTS, Tally

DAY = 86_400
NOW = 20_000.5 * DAY


@pytest.fixture
def connection():
    engine = sa.create_engine("sqlite://")
    metadata.create_all(engine)
    with engine.begin() as connection:
        yield connection
    engine.dispose()


def test_each_window_has_its_own_days_and_counts_a_person_once(connection):
    for age, agent, user in [
        (30, "a", "U1"),
        (29, "a", "U2"),
        (7, "a", "U3"),
        (6, "a", "U4"),
        (0, "b", "U4"),
    ]:
        stats.count(connection, NOW - age * DAY, agent, Tally.QUESTION)
        stats.note_person(connection, NOW - age * DAY, agent, user)
    figures = {
        agent: [(window.counts[Tally.QUESTION].total(), window.people) for window in windows]
        for agent, windows in stats.summary(connection, NOW).items()
    }
    assert figures == {ALL_AGENTS: [(2, 1), (4, 3)], "a": [(1, 1), (3, 3)], "b": [(1, 1), (1, 1)]}


def test_percentiles_are_right_to_a_tenth(connection):
    dice = random.Random(1)
    times = [dice.lognormvariate(4, 1) for _ in range(300)]
    for seconds in times:
        stats.count(connection, NOW, "a", Tally.SECONDS, stats.bucket_of(seconds))
    week, deciles = stats.summary(connection, NOW)["a"][0], statistics.quantiles(times, n=10)
    assert [week.seconds(0.5), week.seconds(0.9)] == pytest.approx([deciles[4], deciles[8]], rel=0.1)


def test_a_changed_vote_counts_once_and_on_its_new_day(connection, monkeypatch):
    for age, positive in [(10, True), (0, False), (0, False)]:
        monkeypatch.setattr(votes.time, "time", lambda age=age: NOW - age * DAY)
        votes.cast(connection, 1, "U1", "a", positive=positive)
    assert [+window.counts[Tally.VOTE] for window in stats.summary(connection, NOW)["a"]] == [{"down": 1}] * 2
