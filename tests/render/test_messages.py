"""Progress, failures, approvals, notices and the Sources dialog."""

import json
import re
from dataclasses import replace

import pytest

from bot.features.approvals.views import approval
from bot.features.sources.view import sources
from bot.model import Approval, Failure, Query, Report, Step, StepState, Stopped, ToolCall
from bot.render.blocks import Action, Message, button, notice, without
from bot.render.notices import failure
from bot.render.progress import settled, working
from bot.sandbox.slack.blocks import problems
from tests.render.reading import HOST, LADDER, PLAIN, accepted, buttons, links, nodes, prose, seen, table


def test_progress_names_the_current_step_and_each_query():
    steps = [Step("a", "query", "Sales", StepState.DONE, 1_200), Step("b", "query", "Costs")]
    message = accepted(working(7, steps, offer_follow_up=True))
    assert message.blocks[0]["title"] == "Costs"
    tasks = [(task["title"], task["status"]) for task in message.blocks[0]["tasks"]]
    assert tasks == [("Sales · 1,200 rows", "complete"), ("Costs", "in_progress")]
    assert buttons(message) == {"stop": "7", "as_follow_up": "7"}
    assert "new conversation" in seen(message)
    assert accepted(working(7, [], title="Waiting")).text == "Waiting"


@pytest.mark.parametrize("refused", LADDER)
@pytest.mark.parametrize("first", list(StepState))
def test_old_steps_fold_but_a_running_one_stays(first, refused):
    steps = [
        Step(str(n), "query", f"n{n}. " + "<&長 " * 200, StepState.DONE if n else first) for n in range(51)
    ]
    text = seen(accepted(working(7, steps, refused=refused), refused))
    assert "earlier steps" in text
    assert "n50." in text
    assert ("n0." in text) == (first is StepState.RUNNING)


@pytest.mark.parametrize("refused", LADDER)
def test_progress_holds_no_address_and_no_mention(refused):
    thought = (
        "See https://e.com/?d=1, www.e.com, e.com/x and [a](//e.com) <!here> <@U1> @channel in main.orders"
    )
    sent = repr(accepted(working(7, [Step("a", "thought", thought)], refused=refused)))
    assert not re.search(r"e\.com|<!|<@|@channel", sent)
    assert "main.orders" in sent


@pytest.mark.parametrize(
    ("outcome", "line"),
    [
        (Report(()), "✓ Answered in 2 min 7 s · 1 query"),
        (Failure("x", "No."), "✗ No answer after 2 min 7 s · 1 query"),
        (Approval(()), "Paused for approval after 2 min 7 s · 1 query"),
        (Stopped(may_still_run=True), "Stopped after 2 min 7 s · 1 query · The agent may still be working"),
    ],
)
def test_progress_settles_to_one_line(outcome, line):
    assert seen(accepted(settled(outcome, queries=1, seconds=127.2, run_id=7))) == line


@pytest.mark.parametrize("refused", LADDER)
def test_a_failure_gives_its_run_and_notifies_nobody(refused):
    message = without(failure(7, Failure("x", "No <!channel>.")), refused)
    assert seen(accepted(message, refused)) == "No <!channel>.\nRun 7"
    assert buttons(failure(7, Failure("x", "No.", retry=True))) == {"retry": "7"}


def test_a_notice_keeps_its_address_in_plain_text():
    message = notice("Sign in & ask.", button("Sign in", Action.LINK, 1, url="https://h/?a=1&b=2"))
    assert links([accepted(without(message, PLAIN), PLAIN)]) == [("Sign in", "https://h/?a=1&b=2")]
    assert accepted(without(notice("&" * 3_000), PLAIN)).text.endswith("&amp;…")


@pytest.mark.parametrize("refused", LADDER)
def test_an_approval_shows_all_its_arguments(refused):
    words = [f"<n{n}>" for n in range(3_000)]
    request = Approval((ToolCall("send_mail", " ".join(words)),), "May I?")
    messages = [accepted(without(message, refused), refused) for message in approval(7, request)]
    assert re.findall(r"<n\d+>", seen(messages)) == words


def test_a_decision_replaces_only_the_buttons():
    request = Approval((ToolCall("send_mail", "a\u202e" + "b " * 3_000),))
    asked, decided = approval(7, request), approval(7, replace(request, approved=False))
    assert "a\\u202eb" in seen(asked)
    assert asked[:-1] == decided[:-1]
    assert buttons(asked[-1]) == buttons(asked) == {"approve": "7", "reject": "7"}
    assert not buttons(decided)
    assert seen(decided).endswith("Rejected")


def dialog(report, results=None, question="Sales?", page=0):
    view = sources(7, report, results or {}, question, HOST, page)
    assert problems(view["blocks"], "modal") == []
    assert len(json.dumps(view)) <= 250_000
    return Message("", tuple(view["blocks"]))


def test_sources_lists_citations_then_other_queries_then_the_question():
    queries = (Query("x", "Costs", "SELECT 1", succeeded=False), Query("y", "<!here>", "SELECT 2"))
    report = prose("[2](https://e.com/doc) [1](https://h/?gra_focus=y) [3]", queries=queries)
    view = dialog(report, {"y": table([["1200"]] * 9, "n INT", total_rows=5_000)}, "a <b> *c*")
    expected = ["[1] <!here>", "5,000 rows ·", "SELECT 2", "1,200", "5 of 5,000 rows", "[2]", "e.com/doc"]
    expected += ["[3] The agent did not say", "Costs", "Not cited · The query failed", "a <b> *c*"]
    places = [seen(view).index(words) for words in expected]
    assert places == sorted(places)
    assert buttons(view) == {"download": "7:1", "sources_rows": "7:1:0"}
    assert ("Open in Databricks", "https://h/?gra_focus=y") in links([view])


def test_sources_lists_wide_rows_value_by_value():
    wide = table([["north"] * 12] * 4, *(f"column_{n}" for n in range(12)))
    text = seen(dialog(prose("Up.", queries=(Query("x", "Sales", "SELECT 1"),)), {"x": wide}))
    assert text.count("column_11: north") == 3
    assert "3 of 4 rows" in text


def test_sources_says_when_only_a_preview_was_kept():
    query = Query("x", "Sales", "SELECT 1", preview=table([["1"]], "n", total_rows=40))
    assert "40 rows, not all of them kept" in seen(dialog(prose("Up.", queries=(query,))))


@pytest.mark.parametrize(
    ("count", "sql"), [(60, "SELECT 1"), (2, "SELECT 列, " * 30_000)], ids=["many", "long"]
)
def test_sources_pages_hold_all_the_sql(count, sql):
    report = prose("Up.", queries=tuple(Query(str(n), "Sales", sql) for n in range(count)))
    pages = [dialog(report)]
    while following := buttons(pages[-1]).get("sources_page:next"):
        pages.append(dialog(report, page=int(following.split(":")[1])))
    assert len(pages) > 1
    code = "".join(node["elements"][0]["text"] for node in nodes(pages, "rich_text_preformatted"))
    assert code == sql.strip() * count + "Sales?"
    assert dialog(report, page=999) == pages[-1]
