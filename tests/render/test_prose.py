from dataclasses import replace

import pytest

from bot.model import Button, Chart, Citation, Prose, Query, Report
from bot.render.citations import citations_of
from bot.render.report import as_file, as_markdown, draw, ends_in_question, items_of, layout, overflow, split
from tests.render.reading import FRAME, LADDER, PLAIN, buttons, links, nodes, post, prose, seen, table

ONE, TWO = Query("x", "Sales", "SELECT 1", url="https://h/x"), Query("y", "Costs", "SELECT 2")


def styled(messages, style):
    return [node["text"] for node in nodes(messages, "text") if node.get("style", {}).get(style)]


def test_chunks_stay_a_paragraph_and_a_heading():
    (message,) = post(prose("Up.", "### Trends"))
    assert [block["type"] for block in message.blocks[:2]] == ["rich_text", "header"]


@pytest.mark.parametrize(
    ("markdown", "bold"),
    [
        ("売上は**増加**しました", "増加"),
        ("**結論：**好調です", "結論："),
        ("これは**「重要」**です", "「重要」"),
        ("매출은 **12%**입니다", "12%"),
    ],
)
def test_emphasis_works_without_spaces(markdown, bold):
    messages = post(prose(markdown))
    assert styled(messages, "bold") == [bold]
    assert "*" not in seen(messages)


@pytest.mark.parametrize("refused", LADDER)
def test_mentions_are_only_text(refused):
    loud = "<!channel> <@U1> @here"
    report = Report(
        (*prose(f"# {loud}\n\n{loud} `{loud}`").parts, table([[loud]], "a", title=loud), Chart("c", loud)),
        notes=(loud,),
    )
    assert seen(post(report, refused, replace(FRAME, agent=loud))).count(loud) == 8


@pytest.mark.parametrize(
    "markdown",
    [
        "a < b > c & d",
        "<script>alert(1)</script>",
        "2 * 3 * 4 and snake_case_name",
        "class [^abc]",
        "$5 ~ $6",
        "2*3*4",
        "10**6 or 10**9",
        "price*quantity*(1-discount)*0.2",
        "COUNT(*) against COUNT(*)",
        "SELECT t.*, u.*, 1",
        ">50% of revenue",
        ">=3 orders",
        "# of orders: 5",
    ],
)
def test_other_characters_are_shown_as_typed(markdown):
    assert seen(post(prose(markdown))).startswith(markdown + "\n")


def test_lists_keep_their_numbers_and_depth():
    lists = nodes(post(prose("7. a\n8. b\n   - c\n\n   ```\n   code\n   ```\n8. tied")), "rich_text_list")
    shapes = [(each["style"], each["indent"], each.get("offset"), len(each["elements"])) for each in lists]
    assert shapes == [("ordered", 0, 6, 2), ("bullet", 1, None, 1), ("ordered", 0, 7, 1)]


@pytest.mark.parametrize(
    ("markdown", "words"),
    [
        ("\n".join(f"{'  ' * n}- level{n}." for n in range(60)), [f"level{n}." for n in range(60)]),
        (">" * 500 + " deep", ["deep"]),
        ("- [x] done\n- [ ] open", ["☑ done", "☐ open"]),
        ("0. zero\n1. one", ["0. zero", "one"]),
        ("[Note]: provisional", ["[Note]: provisional"]),
        ("|a|\n|-|\n|one|extra|\nafter", ["one", "extra", "after"]),
        ("```SELECT a FROM t\nWHERE b\n```", ["SELECT a FROM t", "WHERE b"]),
        ('[label](https://h/a "hover")', ["label", "hover"]),
        ("", ["without writing an answer"]),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_no_word_is_dropped(markdown, words):
    text = seen(post(prose(markdown)))
    assert [word for word in words if word not in text] == []


@pytest.mark.parametrize(
    ("markdown", "shown", "urls"),
    [
        ("[docs](https://h/a)", "docs\n", ["https://h/a"]),
        ("[https://h/a](https://e.com/b)", "https://h/a (https://e.com/b)", ["https://e.com/b"]),
        ("[safe](https://h@e.com/b)", "safe (https://e.com/b)", ["https://h@e.com/b"]),
        ("[safe](<https://e.com\\\\@h/>)", "safe", ["https://e.com%5C@h/"]),
        ("[2](https://e.com/b#c)", "[2] (e.com/b)", ["https://e.com/b#c"]),
        ("![plot](https://e.com/p.png)", "plot (https://e.com/p.png)", ["https://e.com/p.png"]),
        ("See https://e.com/a_b_c.", "See https://e.com/a_b_c.", ["https://e.com/a_b_c"]),
        ("[run](javascript:alert(1))", "run (javascript:alert(1))", []),
        ("[all](!channel)", "all (!channel)", []),
    ],
)
def test_a_label_cannot_disguise_a_link(markdown, shown, urls):
    messages = post(prose(markdown))
    assert seen(messages).startswith(shown)
    assert [url for _, url in links(messages)] == urls
    assert not nodes(messages, "image")


@pytest.mark.parametrize("refused", LADDER)
@pytest.mark.parametrize("form", [r"\[[1]({})\]", "[1]({})", "[[1]({})]", "[[1]]({})", r"[\[1\]]({})"])
def test_each_form_of_citation_is_one_link(form, refused):
    url = "https://h/a?o=1&gra_focus=x"
    report = prose("Up 4% " + form.format(url), queries=(ONE, TWO))
    messages = post(report, refused)
    assert seen(messages).startswith("Up 4% [1]\n")
    assert links(messages) == [("[1]", url)]
    assert citations_of(report) == (Citation("1", url, "Sales", "x"),)


def test_a_group_of_citations_loses_its_outer_brackets():
    text = seen(post(prose(r"Up \[[1](https://h/1), [2](https://h/2)\]\[[3](https://h/3)\].")))
    assert text.startswith("Up [1], [2][3].")


def test_a_bare_citation_is_matched_only_to_a_lone_query():
    failed = replace(TWO, succeeded=False)
    assert links(post(prose("Up [1] `[1]`", queries=(failed, ONE)))) == [("[1]", "https://h/x")]
    assert citations_of(prose("Up [1]", queries=(ONE, TWO))) == (Citation("1"),)
    assert citations_of(prose("Up [2]", queries=(ONE,))) == (Citation("2"),)


def test_citations_of_charts_files_and_unknown_targets():
    text = (
        "[1](https://h/?gra_focus=c) [1](https://h/?gra_focus=gone) "
        "[2](https://h/v?filePreviewPath=a%20b.pdf) :citation[volume_file.file_ab]"
    )
    report = Report((*prose(text).parts, Chart("c", query_id="y")), queries=(ONE, TWO))
    assert [(c.label, c.title, c.query_id) for c in citations_of(report)] == [
        ("1", "Costs", "y"),
        ("1", "", None),
        ("2", "a b.pdf", None),
        ("3", "A file in a volume", None),
    ]
    assert seen(post(report)).startswith("[1] [1] [2] [3]\n")


def test_footnotes_and_citations_beside_the_text_share_one_numbering():
    given = (Citation("1", "https://h/other", "Other"), Citation("2", "https://h/doc", "Handbook"))
    report = prose("Ten days[^ab-1].", "[^ab-1]: Leave policy [doc](https://h/doc)", citations=given)
    assert [(c.label, c.title) for c in citations_of(report)] == [("1", "Handbook"), ("3", "Other")]
    assert seen(post(report)).startswith("Ten days[1].\n\n[1] Leave policy doc\n[3] Other")


GRADES = "| Grade | Days |\n|---|---|\n| Senior | 30 |"


@pytest.mark.parametrize(
    "passage",
    [
        "Senior staff get 30. " * 60,
        f"Leave:\n{GRADES}\n",
        f"Leave:\n\n{GRADES}\n\n## Notes\n\n- See [3]\n\n",
        f"Leave:\n\n{GRADES} ",
        f"\n\n{GRADES}\n\n",
        "Leave:\n\n    " + GRADES.replace("\n", "\n    ") + "\n\n    ",
    ],
    ids=["one line", "no blank line", "blocks", "link in the table", "table first", "indented"],
)
def test_a_long_footnotes_words_are_its_citations_passage(passage):
    url = "https://h/leave.pdf#:~:text=Leave"
    text = f"Thirty[^a-1][^a-2].\n\n[^a-1]: {passage}[leave.pdf]({url})\n\n[^a-2]: Mine.\n\nThe end."
    long, _ = citations_of(report := prose(text))
    assert (long.label, long.title, long.url) == ("1", "leave.pdf", url)
    assert "Senior" in long.passage and "30" in long.passage and "leave.pdf" not in long.passage
    assert seen(post(report)).startswith("Thirty[1][2].\n\n[1] leave.pdf\n\n[2] Mine.\n\nThe end.")
    assert as_markdown(report) == text


@pytest.mark.parametrize(
    "text",
    [
        "[^a]: " + "My own note. " * 60 + "Kept",
        "[^a]: A note.\n\nKept, as in [this](https://h/doc)",
        "[^a]: [doc](https://h/doc)\n\nKept, as in [this](https://h/doc#:~:text=a)",
    ],
)
def test_words_that_quote_no_document_stay_in_the_report(text):
    assert "Kept" in seen(post(prose(f"Up[^a].\n\n{text}")))


@pytest.mark.parametrize("refused", LADDER)
@pytest.mark.parametrize(
    ("piece", "count"),
    [("Sentence n{}. ", 1_100), ("# n{}.\n\n", 51), ("|a|\n|-|\n|n{}.|\n\n", 55)],
    ids=["15,000 characters", "51 headings", "55 tables"],
)
def test_a_long_report_arrives_whole_in_numbered_parts(piece, count, refused):
    report = prose("".join(piece.format(n) for n in range(count)))
    messages = post(report, refused)
    text = seen(messages)
    places = [text.index(f"n{n}.") for n in range(count)]
    assert places == sorted(places)
    assert text.startswith(f"Part 1 of {len(layout(report, FRAME))}")
    assert text.count("AI-generated") == seen(messages[-1]).count("AI-generated") == 1


def test_code_stays_code_on_both_sides_of_a_split():
    lines = [f"SELECT column_{n} FROM somewhere" for n in range(600)]
    messages = post(prose("```sql\n" + "\n".join(lines) + "\n```"))
    pieces = [node["elements"][0]["text"] for node in nodes(messages, "rich_text_preformatted")]
    assert len(messages) > 1
    assert [line for piece in pieces for line in piece.splitlines()] == lines


def test_a_heading_moves_on_with_its_text():
    _, second = post(prose("a " * 3_500, "## Next", "b " * 2_000))
    assert seen(second).startswith("Part 2 of 2\nNext\nb b")


def test_splitting_ends_and_keeps_the_ending_last():
    (whole,) = layout(prose("word " * 1_000), FRAME)
    first, last = split(whole)
    assert "AI-generated" not in seen(draw(first, FRAME))
    assert seen(draw(last, FRAME)).startswith("Continued")
    assert as_file([first, last]).content.split() == [b"word"] * 1_000
    assert split(layout(prose("Up."), FRAME)[0]) is None


def test_past_100_kb_the_report_is_a_file():
    assert overflow(prose("a" * 100_000)) is None
    report = prose("# Opening\n\n" + "word " * 20_000 + "end")
    (message,) = post(report)
    assert seen(message).startswith("Opening\nword")
    assert "as a file" in seen(message)
    assert overflow(report).content.decode().strip() == as_markdown(report)


@pytest.mark.parametrize("piece", ["|a|\n|-|\n\n", "# a\n"])
def test_a_report_that_would_flood_the_thread_is_a_file(piece):
    report = prose(piece * 2_000)
    assert len(post(report)) <= 2
    assert overflow(report).content.count(b"a") == 2_000


@pytest.mark.parametrize("pieces", [1, 40])
def test_what_is_too_much_work_to_read_is_kept_as_written(pieces):
    text = "".join(f"- **w{n}**\n\n" for n in range(5_000 // pieces))
    report = Report((Prose(text),) * pieces)
    assert "as a file" in seen(post(report)[-1])
    assert overflow(report).content.decode().split() == (text * pieces).split()
    lines = list(items_of(report, ""))
    assert (lines[0].kind, lines[-1].kind) == ("item", "code")
    words = " ".join(line.text for line in lines).replace("*", "").replace("-", "").split()
    assert words == [f"w{n}" for n in range(5_000 // pieces)] * pieces


def test_the_ending_follows_the_frame():
    report = prose("Up.", queries=(ONE,), notes=("Quick mode.",), suggestions=("By region?",))
    offered = (*FRAME.buttons, Button("Share", "share"))
    frame = replace(FRAME, notes=("The thread was quoted.",), buttons=offered, question_edited=True)
    (message,) = post(report, frame=frame)
    assert buttons(message) == {"suggestion:0": "7:0"} | dict.fromkeys(
        ("ask_again", "sources", "export", "share", "schedule"), "7"
    )
    for words in ("Quick mode.", "thread was quoted", "earlier wording", "by Sales, with your access"):
        assert words in seen(message)
    assert "By region?" in seen(post(report, PLAIN, frame))


def test_a_shared_copy_opens_with_the_sharer_and_offers_no_data():
    frame = replace(FRAME, shared_by="Analyst", question="Sales?", has_sources=False, buttons=())
    messages = post(prose("Up.", queries=(ONE,)), frozenset({"context_actions"}), frame)
    assert seen(messages).startswith("Shared by Analyst\nSales?\nUp.")
    assert buttons(messages) == {"vote:up": "7:up", "vote:down": "7:down"}


@pytest.mark.parametrize(
    ("markdown", "asks"),
    [
        ("Up. **Shall I go on?**", True),
        ("Which one?\n- Gross\n- Net", True),
        ("続けますか？", True),
        ("Why? Because of rain.", False),
        ("```\nSELECT ?\n```", False),
        ("", False),
        pytest.param("Words. " * 30_000 + "\n\nBy month?\n- Yes\n- No", True, id="long"),
        pytest.param("```\n" + "SELECT 1\n\n" * 500 + "WHERE a = ?\n```", False, id="long code"),
    ],
)
def test_ends_in_question(markdown, asks):
    assert ends_in_question(prose(markdown)) is asks


def test_stray_brackets_stay_text_and_spare_the_link_after_them():
    messages = post(prose("![" * 500 + " see [the [new] plan](https://h/p)"))
    assert seen(messages).count("![") == 500
    assert links(messages) == [("the [new] plan", "https://h/p")]


@pytest.mark.parametrize("item", [">100 days", "> 100 days", "> $5", "- 3.5% on May", "+ 5%", "# of orders"])
@pytest.mark.parametrize("bullet", ["-", "1."])
def test_a_sign_that_opens_a_list_item_is_kept(bullet, item):
    assert seen(post(prose(f"{bullet} {item}"))).startswith(item + "\n")


def test_markup_that_resembles_signs_still_works():
    messages = post(prose("*Up 5%.*, *by 2*3* and **4**x\n\n> 2024 was good\n\n- a\n  - 3% more"))
    assert styled(messages, "italic") == ["Up 5%.", "by 2*3"]
    assert styled(messages, "bold") == ["4"]
    assert nodes(messages, "rich_text_quote")
    assert [found["indent"] for found in nodes(messages, "rich_text_list")] == [0, 1]
