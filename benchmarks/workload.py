"""Random turns for an agent to play. No two have the same text, so no cache can flatter the bot."""

import random
from datetime import date, timedelta
from decimal import Decimal
from functools import cache

from bot.sandbox.databricks import Answer, Chart, Pause, Query, Rows, Sleep, Thought, charts, cite
from bot.sandbox.databricks.script import Step

PROSE_BYTES = (500, 8_000)
CITATION_BYTES = 190  # A citation's mark grows into a long address when it is played.
VOCABULARY = (
    "revenue orders margin region quarter growth returns customers basket demand forecast stock season "
    "channel discount average share rose fell against during across while the of in and by for was were "
    "higher lower steady online stores north south Zürich São product category week month compared with"
)
WORDS = VOCABULARY.split()
COLUMNS = {
    "product": "STRING",
    "orders": "BIGINT",
    "margin": "DOUBLE",
    "revenue": "DECIMAL(18,2)",
    "day": "DATE",
}


class Workload:
    def __init__(self, dice: random.Random) -> None:
        self._dice = dice

    def words(self, fewest: int, most: int) -> str:
        return " ".join(self._dice.choices(WORDS, k=self._dice.randint(fewest, most))).capitalize()

    def turn(
        self,
        opening: str,
        closing: str,
        *,
        size: int = 1,
        seconds: tuple[float, float] = (0.1, 0.3),
        rows: int | None = None,
        hold: Pause | None = None,
        table_chance: float = 0.25,
        chart_chance: float = 0.15,
    ) -> list[Step]:
        """Think, query, work for so many seconds, and answer. `size` multiplies the prose and the queries.

        `rows` makes it one query with that many rows. `hold` keeps the turn waiting after its queries.
        """
        dice = self._dice
        counts = [dice.randint(3, 60) for _ in range(dice.randint(1, 3) * size)] if rows is None else [rows]
        queries = [self._query(count) for count in counts]
        tables = [query for query in queries if dice.random() < table_chance]
        # Drawing each chart would stall the stand-ins' clock.
        drawn = [Chart(self.words(2, 4), queries[0], content=_png())] if dice.random() < chart_chance else []
        prose = self._prose(dice.randint(*PROSE_BYTES) * size, queries)
        half, work = len(prose) // 2, dice.uniform(*seconds)
        answer = Answer(
            "\n\n".join([f"## {opening}", *prose[:half]]),
            *tables,
            *drawn,
            "\n\n".join([*prose[half:], closing]),
        )
        steps = [Thought(self.words(8, 30)), Sleep(0 if hold else work / 2), *queries, *drawn]
        return [*steps, *([hold] if hold else []), Sleep(work if hold else work / 2), answer]

    def _query(self, count: int) -> Query:
        salt = self._dice.randrange(10**6)

        def row(number: int) -> list[object]:
            n = (salt + number) * 2_654_435_761 % 10**9
            day = date(2024, 1, 1) + timedelta(n % 700)
            return [f"{WORDS[n % len(WORDS)]} {n % 9_973}", n % 50_000, n / 7e9, Decimal(n) / 100, day]

        sql = (
            "SELECT product, count(*) AS orders, avg(margin) AS margin, sum(total) AS revenue, day\n"
            f"FROM main.sales.orders\nWHERE store_id = {salt}\nGROUP BY ALL\nORDER BY revenue DESC"
        )
        return Query(self.words(3, 6), COLUMNS, Rows(count, row), sql)

    def _prose(self, limit: int, queries: list[Query]) -> list[str]:
        blocks: list[str] = []
        while True:
            block = self._block(queries)
            limit -= len(block.encode()) + CITATION_BYTES * block.count("⟦")
            if limit < 0 and blocks:
                return blocks
            blocks.append(block)

    def _block(self, queries: list[Query]) -> str:
        dice, query = self._dice, self._dice.choice(queries)
        match dice.choices(("paragraph", "list", "heading"), (5, 2, 1))[0]:
            case "paragraph":
                sentences = " ".join(self._sentence(query) for _ in range(dice.randint(2, 4)))
                return f"{sentences} {cite(query)}" if dice.random() < 0.6 else sentences
            case "list":
                bullet = dice.choice(("-", "1."))
                lines = range(dice.randint(2, 5))
                return "\n".join(f"{bullet} **{self.words(1, 2)}**: {self._sentence(query)}" for _ in lines)
        return f"### {self.words(2, 5)}"

    def _sentence(self, query: Query) -> str:
        """Give a named row's cell, its lead over another row, an id, or now and then a wrong figure."""
        dice = self._dice
        places = (dice.randrange(len(query.rows)) for _ in range(2))
        (name, orders, margin, revenue, _), other = (query.rows[at : at + 1][0] for at in places)
        figures = {
            f"**${revenue:,.0f}**": 25,
            f"*{margin:.1%}*": 25,
            f"{orders:,}": 25,
            f"{abs(orders - other[1]):,} more than {other[0]}": 10,
            f"`sku_{orders}`": 14,
            f"{orders + 1_000:,}": 1,
        }
        [figure] = dice.choices(list(figures), list(figures.values()))
        return f"{name.capitalize()} {self.words(2, 7).lower()} {figure} {self.words(2, 7).lower()}."


@cache
def _png() -> bytes:
    rows = [[word, len(word)] for word in WORDS[:8]]
    return charts.draw(Chart("Orders", Query("Orders", {"product": "STRING", "orders": "BIGINT"}, rows)))
