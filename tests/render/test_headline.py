"""A message's notification text, and the question above a report."""

from dataclasses import replace

import pytest

from bot.model import Chart, Prose, Report
from bot.render.document import ReportPart, note
from bot.render.report import split
from tests.render.reading import FRAME, LADDER, PLAIN, nodes, post, prose, seen, table

CITE = r"\[[1](https://h/?gra_focus=q)\]"


@pytest.mark.parametrize(
    ("markdown", "headline"),
    [
        ("## 9,678 Bookings in June 2025\n\nThere were **9,678**. [1]", "9,678 Bookings in June 2025"),
        ("## West leads again\n\nIt grew fastest.", "West leads again"),
        (
            f"## Top 10 Destinations in 2025\n\n**Phuket** leads with 5,132. {CITE}",
            "Phuket leads with 5,132.",
        ),
        ("## Rates Above 20% in Q3\n\n**31 destinations** exceed it. More.", "31 destinations exceed it."),
        ("## :bar_chart: Executive Summary\n\nWest leads. East trails.", "West leads."),
        ("# 1. Key Findings\n\n- *West* leads\n- East trails", "West leads"),
        ("## Zusammenfassung\n\nIm 3. Quartal 1,2 Mio. Euro. Mehr.", "Im 3. Quartal 1,2 Mio. Euro."),
        ("## 概要\n\n売上は増えた。次。", "売上は増えた。"),
        ("# Report\n## West leads again\nText.", "West leads again"),
        ("**Summary:**\nWest leads,\nas before.\nEast trails.", "West leads, as before."),
        ("West leads.\n\n## Monthly trend\n\nUp 4%.", "West leads."),
        (
            "St. Moritz beat the U.S. by 1.5 pp. vs. May. Next.",
            "St. Moritz beat the U.S. by 1.5 pp. vs. May.",
        ),
        ("It was 7. Then 8.", "It was 7."),
        (f"Up {CITE}, [2](https://e.com/d) in `a[1]` ([3])[^n]. More.\n\n[^n]: Note", "Up in a[1]."),
        ("The handbook says:\n\n- **Port:** Meridian\n- Other", "The handbook says: Port: Meridian"),
        ("Tell <!channel> & all.", "Tell &lt;!channel&gt; &amp; all."),
        ("## Summary", "Summary"),
        ("42", "42"),
        ("> Only a quote", "Only a quote"),
        ("---", "Report"),
    ],
)
def test_the_notification_is_the_headline(markdown, headline):
    assert post(prose(markdown))[0].text == headline


@pytest.mark.parametrize("words", range(34, 42))
def test_a_long_headline_is_cut_but_never_within_a_figure(words):
    text = post(prose("word " * words + "$12 million and so on " * 9))[0].text
    assert len(text) <= 200
    assert text.endswith("…")
    assert text.count("$") == text.count("$12 million")


@pytest.mark.parametrize(
    ("parts", "headline"),
    [
        ((table([["1"]], "a", title="Orders"), Prose("West leads.")), "West leads."),
        ((table([["1"]], "a", title="Orders"),), "Orders"),
        ((table([["1", "2"]], "region", "orders"),), "region, orders"),
        ((Chart("c", "Trend"),), "Trend"),
        ((), "The agent finished without writing an answer."),
    ],
)
def test_without_a_sentence_something_else_stands_in_but_never_the_question(parts, headline):
    assert post(Report(parts), frame=replace(FRAME, question="Why?"))[0].text == headline


def test_each_part_has_its_own_headline_and_plain_text_still_has_everything():
    report = prose(*(f"## {name} grew again\n\n{'It grew. ' * 800}" for name in ("West", "East")))
    assert [message.text for message in post(report)] == ["West grew again", "East grew again"]
    assert "".join(message.text for message in post(report, PLAIN)).count("grew.") == 1_600


def test_a_part_that_is_split_keeps_its_number():
    halves = split(ReportPart((note("a" * 400), note("b" * 400)), "Part 2 of 3"))
    assert [half.label for half in halves] == ["Part 2 of 3", "Part 2 of 3, continued"]


@pytest.mark.parametrize("refused", LADDER)
def test_the_question_stands_above_the_report(refused):
    text = seen(post(prose("West leads."), refused, replace(FRAME, question="Who\nleads, <!here>?")))
    assert text.lstrip("> ").startswith("Who leads, <!here>?")


def test_a_long_question_is_shortened_except_on_a_shared_copy():
    def quote(**more):
        [message] = post(prose("West leads."), frame=replace(FRAME, question=question, **more))
        assert message.text == "West leads."
        return nodes(message, "rich_text_quote")[0]["elements"][0]["text"]

    question = "Who leads?\n" * 50
    assert quote().endswith("…")
    assert len(quote()) <= 160
    assert quote(shared_by="Ann") == question
    assert not nodes(post(prose("West leads.")), "rich_text_quote")
