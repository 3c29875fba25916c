"""What holds for any report."""

import csv
import io
import re
from itertools import count

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from bot.model import Chart, Column, Prose, Report, Table
from bot.render.files import csv_file
from bot.render.report import ReportPart, draw, fit, layout, split
from tests.render.reading import FRAME, LADDER, accepted, links, post, seen

seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
PARTS = TypeAdapter(tuple[ReportPart, ...])
WORD = re.compile(r"w\d+w")

# Each § becomes a word, and each ¶ an address, that occurs nowhere else.
INLINE = [
    "§",
    "**§**",
    "*§ `§`*",
    "~~§~~",
    "<@§>",
    "§ & §",
    "日本§語",
    "<b>§</b>",
    "[§](¶)",
    "![§](¶)",
    r"\[[1](¶)\]",
]
BLOCKS = ["{}", "## {}", "> {}", "- {}\n  - §", "7. {}\n\n   ```\n   §\n   ```", "```\n§ <!here>\n```\n{}"]
BLOCKS += ["---\n\n{}", "|a|b|\n|-|-|\n|{}|§|", "- [ ] {}"]
phrases = st.builds(
    lambda words, times: " ".join(words * times),
    st.lists(st.sampled_from(INLINE), min_size=1, max_size=5),
    st.sampled_from([1, 1, 1, 10, 150]),
)
paragraphs = st.builds(str.format, st.sampled_from(BLOCKS), phrases)
NOISE = [
    *"*_`~[]()<>!#|-\\&:^ \n\t1.長😀",
    "\n\n",
    "```",
    "<!here>",
    "<@U1>",
    "https://e.com/",
    "[^a]",
    "|-|\n",
    "](",
    "&#10;",
]
noise = st.builds(
    lambda bits, times: "".join(bits) * times,
    st.lists(st.sampled_from(NOISE), max_size=30),
    st.sampled_from([1, 1, 3, 200]),
)
values = st.one_of(st.none(), st.text(max_size=8), noise, st.floats().map(repr), st.integers().map(str))


@st.composite
def tables(draw):
    types = draw(
        st.lists(st.sampled_from(["", "STRING", "DOUBLE", "BIGINT", "TIMESTAMP"]), min_size=1, max_size=3)
    )
    rows = draw(st.lists(st.lists(values, min_size=len(types), max_size=len(types)), max_size=3))
    across, down = draw(st.sampled_from([(1, 1), (1, 1), (12, 1), (1, 60)]))
    columns = tuple(Column(draw(noise), kind) for kind in types)
    return Table(columns * across, [row * across for row in rows] * down, title=draw(noise))


def halved(part, times):
    smaller = split(part) if times else None
    return [piece for half in smaller for piece in halved(half, times - 1)] if smaller else [part]


@settings(seeded, max_examples=100)
@given(st.lists(paragraphs, min_size=1, max_size=8), st.sampled_from(LADDER), st.sampled_from([0, 0, 1, 4]))
def test_every_word_and_link_arrives_once_and_in_order(texts, refused, splits):
    numbers = count()
    fill = {"§": "w{}w", "¶": "https://h/{}?a=1&b=2"}
    texts = [re.sub("[§¶]", lambda mark: fill[mark[0]].format(next(numbers)), text) for text in texts]
    parts = layout(Report(tuple(map(Prose, texts))), FRAME)
    assert PARTS.validate_json(PARTS.dump_json(parts)) == parts
    pieces = [p for part in parts for half in halved(part, splits) for p in fit(half, FRAME, refused=refused)]
    messages = [accepted(draw(piece, FRAME, refused=refused), refused) for piece in pieces]
    assert WORD.findall(seen(messages)) == WORD.findall(" ".join(texts))
    assert [url for _, url in links(messages)] == re.findall(r"https://[^)]+", " ".join(texts))


@settings(seeded, max_examples=100)
@given(
    st.lists(st.one_of(st.builds(Prose, noise), tables(), st.builds(Chart, st.just("c"), noise)), max_size=4),
    st.lists(noise, max_size=2),
    st.sampled_from(LADDER),
    st.one_of(st.none(), st.just("F1"), tables()),
)
def test_slack_takes_any_report_and_nobody_is_notified(parts, remarks, refused, chart):
    report = Report(tuple(parts), notes=tuple(remarks), suggestions=tuple(remarks))
    assert "AI-generated" in seen(post(report, refused, charts={"c": chart})[-1])
    laid_out = layout(report, FRAME, {"c": chart})
    assert PARTS.validate_json(PARTS.dump_json(laid_out)) == laid_out


@settings(seeded, max_examples=100)
@given(tables())
def test_a_csv_reads_back_as_its_rows(table):
    read = list(csv.reader(io.StringIO(csv_file("T", table).content.decode("utf-8-sig"), newline="")))
    for cells, row in zip(read, [[column.name for column in table.columns], *table.rows], strict=True):
        for cell, value in zip(cells, (value or "" for value in row), strict=True):
            assert cell == value or (cell == "'" + value and re.match(r"\s|[=+@＝＋－＠-]", value))
            if cell.lstrip().startswith(("=", "+", "-", "@")):
                assert cell == "-Infinity" or re.fullmatch(
                    r"[-+][$€£¥]?[0-9.,]+([eE][-+]?[0-9]+| ?[%€])?", cell
                )
