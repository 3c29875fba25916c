"""The questions that the scripted Genie knows. Their SQL really runs, and the prose quotes the results."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from .dataset import PRODUCTS, run, version
from .records import Asked
from .script import Answer, Chart, Parallel, Query, Step, Thought, cite


def _rows(query: Query) -> list[Any]:
    return list(query.rows[:])


def _money(amount: float) -> str:
    return f"${amount / 1e6:.2f}M" if abs(amount) >= 1e6 else f"${amount / 1e3:.0f}K"


def _by_year(title: str, column: str, where: str = "") -> Query:
    return run(
        title,
        f"""
        SELECT {column},
          ROUND(SUM(revenue) FILTER (WHERE year = 2025), 2) AS revenue_2025,
          ROUND(SUM(revenue) FILTER (WHERE year = 2026), 2) AS revenue_2026
        FROM orders{where}
        GROUP BY {column}
        ORDER BY revenue_2026 DESC
        """,
    )


def _changes(query: Query) -> str:
    return "\n".join(
        f"- **{name}**: {_money(now)}, {'up' if now >= then else 'down'} {abs(now / then - 1):.1%}"
        for name, then, now in _rows(query)
    )


def _fastest(query: Query) -> Any:
    return max(_rows(query), key=lambda row: row[2] / row[1])


def _regions() -> list[Step]:
    regions = _by_year("Revenue by region, 2025 and 2026", "region")
    totals = run(
        "Total revenue and orders by year",
        """
        SELECT year, ROUND(SUM(revenue), 2) AS revenue, COUNT(*) AS orders
        FROM orders
        GROUP BY year
        ORDER BY year
        """,
    )
    (_, before, _), (_, after, orders) = _rows(totals)
    name, then, now = _fastest(regions)
    chart = Chart("Revenue by region (USD)", regions)
    return [
        Thought("I'll compare each region's revenue with the year before, and check the totals."),
        Parallel(regions, totals),
        chart,
        Answer(
            f"## Revenue by region in 2026\n\nRevenue reached **{_money(after)}** from {orders:,} orders, "
            f"**{after / before - 1:.1%} more** than in 2025. {cite(totals)} **{name}** grew fastest, and "
            f"brought {(now - then) / (after - before):.0%} of the increase. {cite(regions)}",
            chart,
            f"### Against 2025\n\n{_changes(regions)}",
            regions,
            suggestions=FOLLOW_UPS[:2],
        ),
    ]


def _trend() -> list[Step]:
    months = run(
        "Monthly revenue, 2026 against 2025",
        """
        SELECT '2026-' || SUBSTR(order_date, 6, 2) || '-01' AS month,
          ROUND(SUM(revenue) FILTER (WHERE year = 2025), 2) AS revenue_2025,
          ROUND(SUM(revenue) FILTER (WHERE year = 2026), 2) AS revenue_2026
        FROM orders
        GROUP BY month
        ORDER BY month
        """,
    )
    low, *_, second, best = sorted(_rows(months), key=lambda row: row[2])
    ahead = sum(now > then for _, then, now in _rows(months))
    chart = Chart("Monthly revenue (USD)", months, "line")
    return [
        Thought("I'll total revenue by month, with 2025 beside it to show the seasons."),
        months,
        chart,
        Answer(
            f"## Monthly revenue in 2026\n\nRevenue peaked in **{best[0]:%B} at {_money(best[2])}**, and "
            f"beat 2025 in **{ahead} of 12 months**. {cite(months)}",
            chart,
            f"### What stands out\n\n- **{second[0]:%B}** came second, with {_money(second[2])}.\n"
            f"- **{low[0]:%B}** was the quietest month, with {_money(low[2])}.\n"
            f"- The best month brought *{best[2] / low[2]:.1f} times* the quietest. {cite(months)}",
        ),
    ]


def _products() -> list[Step]:
    top = run(
        "Top five products by revenue in 2026",
        """
        SELECT product, category, SUM(units) AS units, ROUND(SUM(revenue), 2) AS revenue
        FROM orders
        WHERE year = 2026
        GROUP BY product, category
        ORDER BY revenue DESC
        LIMIT 5
        """,
    )
    first, second, *_ = _rows(top)
    return [
        Thought("I'll rank the products by their revenue in 2026."),
        top,
        Answer(
            f"The **{first[0]}** led 2026 with **{_money(first[3])}** from {first[2]:,} units, ahead of the "
            f"{second[0]} at {_money(second[3])}. {cite(top)}",
            top,
        ),
    ]


def _return_rates(title: str, column: str) -> Query:
    return run(
        title,
        f"""
        SELECT {column}, ROUND(100.0 * SUM(returned) / COUNT(*), 1) AS return_rate_pct
        FROM orders
        WHERE year = 2026
        GROUP BY {column}
        ORDER BY return_rate_pct DESC
        """,
    )


def _returns() -> list[Step]:
    rates = _return_rates("Return rate by category in 2026", "category")
    cost = run(
        "Revenue returned in 2026",
        """
        SELECT COUNT(*) AS orders, ROUND(SUM(revenue), 2) AS revenue
        FROM orders
        WHERE year = 2026 AND returned = 1
        """,
    )
    worst, *_, best = _rows(rates)
    [(orders, revenue)] = _rows(cost)
    chart = Chart("Orders returned in 2026 (%)", rates)
    return [
        Thought("I'll work out the return rate of each category, and what returns cost."),
        Parallel(rates, cost),
        chart,
        Answer(
            f"## Returns in 2026\n\n**{worst[0]}** comes back most often: **{worst[1]}%** of its orders, "
            f"against {best[1]}% for {best[0]}. {cite(rates)} In all, {orders:,} orders worth "
            f"**{_money(revenue)}** were returned. {cite(cost)}",
            chart,
            "Would you like to see the return rate by product?",
            suggestions=FOLLOW_UPS[2:],
        ),
    ]


def _returns_by_product() -> list[Step]:
    rates = _return_rates("Return rate by product in 2026", "product")
    first, second, *_ = _rows(rates)
    text = f"**{first[0]}** has the highest return rate, **{first[1]}%**, then {second[0]} at {second[1]}%."
    return [rates, Answer(f"{text} {cite(rates)}", rates)]


def _all_orders() -> list[Step]:
    orders = run(
        "Orders in December 2026",
        """
        SELECT order_id, order_date, region, channel, product, units, revenue
        FROM orders
        WHERE order_date >= '2026-12-01'
        ORDER BY order_id
        """,
    )
    total = sum(row[-1] for row in _rows(orders))
    text = f"December 2026 had **{len(orders.rows):,} orders**, worth **{_money(total)}**. {cite(orders)}"
    return [Thought("I'll list December's orders, oldest first."), orders, Answer(text, orders)]


def _planted() -> list[Step]:
    orders = run(
        "Orders by region in 2026",
        """
        SELECT region, COUNT(*) AS orders
        FROM orders
        WHERE year = 2026
        GROUP BY region
        ORDER BY orders DESC
        """,
    )
    first, second, *_ = _rows(orders)
    return [
        Thought("I'll count each region's orders."),
        orders,
        Answer(
            f"**{first[0]}** led 2026 with **{first[1] * 10:,} orders**. {cite(orders)} "
            f"{second[0]} followed with {second[1]:,}. {cite(orders)}",
            orders,
            "*The wrong figure in this sample is planted, to show how the bot points it out.*",
        ),
    ]


def _breakdown(query: Query, heading: str) -> list[Step]:
    name, then, now = _fastest(query)
    chart = Chart(f"{heading} (USD)", query)
    text = f"**{name}** grew fastest, from {_money(then)} to **{_money(now)}**. {cite(query)}"
    return [
        Thought("I'll split both years' revenue, to see where the change came from."),
        query,
        chart,
        Answer(f"## {heading}\n\n{text}\n\n{_changes(query)}", chart),
    ]


def _channels() -> list[Step]:
    return _breakdown(_by_year("Revenue by channel, 2025 and 2026", "channel"), "Revenue by channel")


def _asia() -> list[Step]:
    query = _by_year("Asia Pacific revenue by category", "category", " WHERE region = 'Asia Pacific'")
    return _breakdown(query, "Asia Pacific by category")


def _listed_products(attached: str) -> list[Step]:
    named = [product for product in PRODUCTS if product.lower() in attached.lower()]
    if not named:
        text = (
            f"I got {len(attached.splitlines()):,} lines with your question. As a **scripted stand-in**, "
            f"all I can do with a file is look up the products that it names: {', '.join(PRODUCTS)}."
        )
        return [Answer(text)]
    where = f" WHERE product IN ({', '.join(map(repr, named))})"
    return _breakdown(
        _by_year("Revenue of the listed products", "product", where), "The products in your file"
    )


# Each question, the words that also lead to it, and its report.
_OPENERS: list[tuple[str, str, Callable[[], list[Step]]]] = [
    ("How did revenue do by region in 2026?", "region", _regions),
    ("Show the monthly revenue trend", "monthly|trend", _trend),
    ("What are our top five products?", "top.*product|best.?sell", _products),
    ("Which categories get returned most?", "return", _returns),
    ("List every order from December", "december", _all_orders),
    ("Show an answer with a planted wrong figure", "planted|wrong", _planted),
]
_FOLLOW_UPS: list[tuple[str, str, Callable[[], list[Step]]]] = [
    ("Break that down by channel", "channel", _channels),
    ("What drove the growth in Asia Pacific?", "asia", _asia),
    ("Yes, show the return rate by product", r"^\W*yes\b|return.*product", _returns_by_product),
]
SAMPLE_QUESTIONS = [text for text, _, _ in _OPENERS]
FOLLOW_UPS = [text for text, _, _ in _FOLLOW_UPS]
WHY = (
    "It moved because the demo's shop takes new orders every few seconds. I am a **scripted stand-in**: "
    "the real Genie would look into the change, with the figure and the SQL above."
)


@lru_cache(maxsize=20)
def _report(write: Callable[[], list[Step]], _version_of_data: int) -> list[Step]:
    return write()


def answer(asked: Asked) -> list[Step]:
    # Quoted context may come first, so the question itself is taken to be the last line.
    line = asked.text.strip().rpartition("\n")[2]
    if attached := re.findall(r"^File .*\n(`{3,})\n((?s:.*?))\n\1$", asked.text, re.MULTILINE):
        return _listed_products("\n".join(text for _, text in attached))
    if asked.text.rpartition("The question: ")[2].startswith("Why did this change, and what"):  # Ask why.
        return [Answer(WHY)]
    for _, words, write in _FOLLOW_UPS + _OPENERS:
        if re.search(words, line, re.IGNORECASE):
            return _report(write, version())
    openers, follow_ups = (
        "\n".join(f"- {text}" for text in texts) for texts in (SAMPLE_QUESTIONS, FOLLOW_UPS)
    )
    text = (
        "I am a **scripted stand-in** for Genie, with generated data about a shop of outdoor gear. "
        f"I know only these questions:\n\n{openers}\n\nAnd these follow-ups:\n\n{follow_ups}"
    )
    return [Answer(text, suggestions=SAMPLE_QUESTIONS[:3])]
