"""Names of emoji in a report."""

from io import BytesIO

import openpyxl
import pytest

from bot.model import Report
from tests.render.reading import LADDER, links, nodes, post, prose, seen, table, workbook


@pytest.mark.parametrize("refused", LADDER)
def test_names_become_emoji_in_every_form(refused):
    report = prose(
        "# :bar_chart: Sales\n\n**:warning: Low** (:+1::100:)\n\n- :white_check_mark:\n\n> 注:x:。"
    )
    text = seen(post(report, refused))
    assert all(words in text for words in ("📊 Sales", "⚠️ Low", "(👍💯)", "✅", "注❌。"))


def test_a_heading_with_an_emoji_is_still_a_header():
    assert nodes(post(prose("# :warning: Low")), "header")[0]["text"]["text"] == "⚠️ Low"


@pytest.mark.parametrize(
    "text",
    [
        *("10:30:45", "10:100:45", "a:b:c", "**a**:b:**c**", "fe80::a:b:", ":no_such_name:", ":b:c"),
        *("`:warning:`", "```\n:warning:\n```", "https://h/:x:/r", "s3://bucket/:x:/r", "www.e.com/:x:/r"),
        *("| a |\n|-|\n| :warning: |", "|a" * 21 + "|\n" + "|-" * 21 + "|\n|:warning:|"),
    ],
)
def test_what_only_looks_like_a_name_stays(text):
    shown = seen(post(prose(text))).partition("AI-generated")[0]
    assert shown.isascii()
    assert shown.count(":") == text.count(":")


def test_an_address_a_cell_and_the_workbook_keep_their_names():
    assert links(post(prose(":x: [a](https://h/:x:/r)"))) == [("a", "https://h/:x:/r")]
    assert ":warning:" in seen(post(Report((table([[":warning:"]], "a STRING"),))))
    book = openpyxl.load_workbook(BytesIO(workbook("Q", prose(":warning: Low"), {}, None).content))
    assert dict(book["Report"].values)["Report"] == ":warning: Low"
