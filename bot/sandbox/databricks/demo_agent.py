"""The demo's second agent, which checks the stock and asks for an approval before a pretend order."""

from .dataset import run
from .records import Asked
from .results import markdown
from .script import Answer, Approval, Step, Tool

APPROVAL_QUESTION = "Restock our best-selling product"
NOTE = "*I am a scripted stand-in: no order is ever placed.*"


def restock(asked: Asked) -> list[Step]:
    if not any(word in asked.text.lower() for word in ("stock", "order")):
        return [
            Answer(f"I am a **scripted stand-in** for a custom agent. Try this:\n\n- {APPROVAL_QUESTION}")
        ]
    sales = run(
        "Best-selling product in December 2026",
        """
        SELECT product, SUM(units) AS units
        FROM orders
        WHERE order_date >= '2026-12-01'
        GROUP BY product
        ORDER BY units DESC
        LIMIT 1
        """,
    )
    [(product, units)] = sales.rows[:]
    return [
        # The progress of a custom agent shows the names of its tools, so this one is named for its query.
        Tool(sales.title, {"sql": sales.sql}, markdown(sales)),
        Answer(f"The **{product}** sold most in December: **{units} units**. I would order as many again."),
        Approval(
            "create_purchase_order",
            {"product": product, "units": units},
            approved=[Answer(f"Done: **{units} units** of the {product} are on order.\n\n{NOTE}")],
            rejected=[Answer(f"Understood: I have not ordered the {product}.\n\n{NOTE}")],
            description="Place a pretend purchase order. This agent is scripted, so nothing is bought.",
            output="The pretend order was placed.",
        ),
    ]
