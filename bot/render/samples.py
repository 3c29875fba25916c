"""One small message for each kind of block that the bot uses, to learn which a workspace refuses."""

from bot.model import Column, Step, StepState, Table
from bot.render import footer as closing
from bot.render import native_chart, progress, rich, tables
from bot.render.blocks import Action, Block, Message, actions, button, context, header, plain, section
from bot.render.document import Line, Span

NO_RUN = 0  # Run ids start at 1, so a click on a sample finds nothing.


def samples() -> dict[str, Message]:
    """Give the messages by block type. An image needs an upload first: see `image_sample`."""
    columns = (Column("sample", "STRING"), Column("figure", "DOUBLE"))
    rows = Table(columns, [["first", "1200.5"], ["second", "980"]])
    grid, chart = tables.grid(rows), native_chart.native_chart("A sample chart", rows)
    lines = [
        Line("paragraph", (Span("A sample of "), Span("rich text", ("bold",)))),
        Line("item", (Span("A list that starts at seven"),), number=7),
        Line("paragraph", (Span("A quote"),), quoted=True),
        Line("code", (Span("SELECT 1"),), language="sql"),
    ]
    blocks: list[Block | None] = [
        section(plain("A sample section")),
        header("A sample heading") | {"level": 2},
        context(plain("A sample note")),
        {"type": "divider"},
        rich.rich_text(lines),
        rich.table(grid, frozenset({"data_table"})),
        rich.table(grid, frozenset()),
        native_chart.block(chart) if chart else None,
        progress.plan("A sample plan", [Step("", "query", "A sample step", StepState.DONE)], busy=True),
        actions(button("A sample button", Action.LINK, NO_RUN)),
        closing.votes(NO_RUN),
    ]
    return {block["type"]: Message(f"Sample: {block['type']}", (block,)) for block in blocks if block}


def image_sample(file_id: str) -> Message:
    return Message("Sample: image", (rich.image(file_id, "A sample picture"),))
