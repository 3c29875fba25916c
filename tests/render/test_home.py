"""The Home tab stays within Slack's limit, however many lists the features add."""

from bot.render.blocks import plain, section
from bot.render.home import Home


def drawn(count, pages):
    home = Home("U1", "UTC", "https://example.slack.com", {}, False, pages)
    items = [[section(plain("An item"))]] * 20
    lists = [home.paged(f"List {n}", f"list{n}", 20, items) for n in range(count)]
    return home.fitted([block for each in lists for block in each])


def titles(blocks, kind):
    return [b["text"]["text"] for b in blocks if b["type"] == kind and b["text"]["text"] != "An item"]


def test_lists_that_fit_stay_open():
    assert titles(drawn(4, {}), "header") == ["List 0", "List 1", "List 2", "List 3"]


def test_the_last_lists_are_folded_and_can_be_shown():
    blocks = drawn(6, {})
    assert len(blocks) <= 100
    assert titles(blocks, "section") == ["List 4", "List 5"]
    assert blocks[-1]["accessory"]["value"] == "0:list5"
    assert titles(drawn(6, {"list5": 0}), "section") == ["List 3", "List 4"]
