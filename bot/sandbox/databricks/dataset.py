"""Two years of generated orders for an imaginary shop of outdoor gear."""

import random
import sqlite3
from collections.abc import Iterator
from datetime import date, timedelta
from functools import cache, partial
from textwrap import dedent

from .script import Query

# Each product's category, price, popularity and chance of being returned.
PRODUCTS = {
    "Ridge tent": ("Camping", 389, 8, 0.04),
    "Down sleeping bag": ("Camping", 249, 9, 0.05),
    "Camp stove": ("Camping", 79, 11, 0.03),
    "Storm jacket": ("Clothing", 219, 13, 0.13),
    "Merino base layer": ("Clothing", 69, 16, 0.08),
    "Trail runners": ("Footwear", 139, 15, 0.16),
    "Alpine boots": ("Footwear", 279, 7, 0.21),
    "Day pack": ("Packs", 99, 13, 0.04),
    "Expedition pack": ("Packs", 259, 6, 0.06),
}
# Each region's weight in 2025 and in 2026.
REGIONS = {"North America": (42, 44), "Europe": (31, 29), "Asia Pacific": (16, 25), "Latin America": (11, 9)}
CHANNELS = {"Web": (50, 47), "Stores": (32, 26), "Mobile app": (18, 31)}
SEASONS = (0.7, 0.7, 0.85, 1.0, 1.2, 1.35, 1.3, 1.15, 0.95, 0.9, 1.3, 1.5)


def _orders() -> Iterator[tuple[object, ...]]:
    dice = random.Random(7)
    for offset in range(730):
        day = date(2025, 1, 1) + timedelta(offset)
        year = day.year - 2025
        for _ in range(round(dice.uniform(5, 9) * SEASONS[day.month - 1] * (1 + 0.2 * year))):
            [product] = dice.choices(list(PRODUCTS), [facts[2] for facts in PRODUCTS.values()])
            [region] = dice.choices(list(REGIONS), [weights[year] for weights in REGIONS.values()])
            [channel] = dice.choices(list(CHANNELS), [weights[year] for weights in CHANNELS.values()])
            category, price, _, returns = PRODUCTS[product]
            units = dice.choice((1, 1, 1, 2, 2, 3, 5))
            revenue = round(units * price * dice.choice((1, 1, 0.95, 0.85)), 2)
            yield (
                day.isoformat(),
                day.year,
                region,
                channel,
                category,
                product,
                units,
                revenue,
                (dice.random() < returns),
            )


@cache
def _database() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", check_same_thread=False)
    columns = "order_date, year, region, channel, category, product, units, revenue, returned"
    database.execute(f"CREATE TABLE orders (order_id INTEGER PRIMARY KEY, {columns})")
    database.executemany(f"INSERT INTO orders ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", _orders())
    return database


def run(title: str, sql: str) -> Query:
    """Run the SQL, and return it as a step with its real result."""
    sql = dedent(sql).strip()
    cursor = _database().execute(sql)
    names = [column[0] for column in cursor.description]
    rows = [
        [date.fromisoformat(value) if name in ("month", "order_date") else value for name, value in pairs]
        for pairs in (zip(names, row, strict=True) for row in cursor)
    ]
    types = {str: "STRING", int: "BIGINT", float: "DOUBLE", date: "DATE"}
    columns = {name: types[type(value)] for name, value in zip(names, rows[0], strict=True)}
    return Query(title, columns, rows, sql, run_again=partial(run, title, sql))


def version() -> int:
    """Give a number that changes whenever the orders do."""
    return _database().total_changes


def add_orders() -> None:
    """Book a few more orders on the last day, so that running a query again finds something new."""
    dice = random.Random(version())
    for product in dice.sample(list(PRODUCTS), 4):
        category, price, _, returns = PRODUCTS[product]
        region, channel = dice.choice(("Europe", "Asia Pacific")), dice.choice(list(CHANNELS))
        units = dice.randint(5, 20)
        order = (region, channel, category, product, units, float(units * price), dice.random() < returns)
        _database().execute(
            "INSERT INTO orders VALUES (NULL, '2026-12-31', 2026, ?, ?, ?, ?, ?, ?, ?)", order
        )
