"""Each of Slack's limits, at the last size that passes and the first that does not."""

import pytest

from bot.sandbox.slack.blocks import error_code, problems


def plain(text):
    return {"type": "plain_text", "text": text}


def rich(text):
    section = {"type": "rich_text_section", "elements": [{"type": "text", "text": text}]}
    return {"type": "rich_text", "elements": [section]}


def table(rows=2, columns=1, text="x", **fields):
    return {"type": "table", "rows": [[{"type": "raw_text", "text": text}] * columns] * rows, **fields}


def data_table(**sizes):
    return table(**sizes, type="data_table", caption="Rows")


def plan(tasks=1):
    cards = [{"task_id": str(n), "title": "Query", "status": "pending"} for n in range(tasks)]
    return {"type": "plan", "title": "Working", "tasks": cards}


def chart(labels=("a",), categories=None, names=("s",), value=1):
    series = [
        {"name": name, "data": [{"label": label, "value": value} for label in labels]} for name in names
    ]
    plot = {"type": "bar", "axis_config": {"categories": list(categories or labels)}, "series": series}
    return {"type": "data_visualization", "title": "Sales", "chart": plot}


def buttons(count=1, label="Go", **fields):
    return {"type": "actions", "elements": [{"type": "button", "text": plain(label), **fields}] * count}


def container(*children):
    return {"type": "container", "title": plain("SQL"), "child_blocks": list(children)}


LIMITS = {
    "blocks": (50, lambda n: [{"type": "divider"}] * n),
    "text in all": (13_200, lambda n: [rich("x" * 7000), rich("x" * (n - 7000))]),
    "markdown in all": (12_000, lambda n: [{"type": "markdown", "text": "x" * size} for size in (1, n - 1)]),
    "markdown headings": (50, lambda n: [{"type": "markdown", "text": "# Title\n" * n}]),
    "markdown tables": (1, lambda n: [{"type": "markdown", "text": "|a|\n|-|\n|1|\n\n" * n}]),
    "section": (3000, lambda n: [{"type": "section", "text": plain("x" * n)}]),
    "header": (150, lambda n: [{"type": "header", "text": plain("x" * n)}]),
    "context": (10, lambda n: [{"type": "context", "elements": [plain("x")] * n}]),
    "buttons": (25, lambda n: [buttons(n)]),
    "button label": (75, lambda n: [buttons(label="x" * n)]),
    "button value": (2000, lambda n: [buttons(value="x" * n)]),
    "same action id": (1, lambda n: [buttons(n, action_id="go")]),
    "same block id": (1, lambda n: [{"type": "divider", "block_id": "a"}] * n),
    "tables": (1, lambda n: [container(table())] * n),
    "table rows": (100, lambda n: [table(rows=n)]),
    "table columns": (20, lambda n: [table(columns=n)]),
    "table text": (10_000, lambda n: [table(rows=1, text="x" * n)]),
    "data table rows": (201, lambda n: [data_table(rows=n)]),
    "data table text": (10_000, lambda n: [data_table(text="x" * n)]),
    "plans": (1, lambda n: [plan()] * n),
    "tasks": (50, lambda n: [plan(n)]),
    "charts": (2, lambda n: [chart()] * n),
    "chart points": (20, lambda n: [chart([str(each) for each in range(n)])]),
    "chart label": (20, lambda n: [chart(["x" * n])]),
    "chart series": (12, lambda n: [chart(names=[str(each) for each in range(n)])]),
    "chart series name": (20, lambda n: [chart(names=["x" * n])]),
    "chart title": (50, lambda n: [chart() | {"title": "x" * n}]),
    "container children": (10, lambda n: [container(*[rich("x")] * n)]),
}


@pytest.mark.parametrize("name", LIMITS)
def test_limit(name):
    most, build = LIMITS[name]
    assert problems(build(most)) == []
    assert problems(build(most + 1))


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        (rich(""), "must be more than 0 characters [json-pointer:/blocks/0/elements/0/elements/0/text]"),
        (table(text=""), "must be more than 0 characters"),
        (table(column_settings=[None]), "must provide an object"),
        (plan() | {"title": plain("Working")}, "must provide a string"),
        (chart(["a"], ["a", "b"]), "exactly one point"),
        (chart(["a", "a"]), "exactly one point"),
        (chart(names=["s", "s"]), "each name must be unique"),
        (chart(value=None), "must provide a number"),
        (chart() | {"title": plain("Sales")}, "must provide a string"),
        (container(chart()), "failed to match any allowed schemas"),
        (container(plan()), "failed to match any allowed schemas"),
        ({"type": "image", "image_url": "https://a.example/a.png"}, "missing required field: alt_text"),
        ({"type": "divider", "colour": "red"}, "invalid additional property"),
        ({"type": "alert", "text": plain("Careful")}, "failed to match any allowed schemas"),
        ({"type": ["divider"]}, "failed to match any allowed schemas"),
    ],
)
def test_bad_block(block, complaint):
    [found] = problems([block])[:1]
    assert complaint in found


def test_surfaces_differ():
    assert problems([{"type": "divider"}] * 100, "modal") == []
    assert problems([table()], "home") == []
    assert problems([table()], "modal")
    assert problems([plan()], "home")


def test_each_total_has_its_own_error():
    assert error_code(problems([rich("x" * 13_201)])) == "msg_blocks_too_long"
    assert error_code(problems([{"type": "markdown", "text": "x" * 12_001}])) == "msg_too_long"
    assert error_code(problems([table(), table()])) == "invalid_blocks"
