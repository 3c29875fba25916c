"""Reports and their attachments as they land in a thread, and the ladder when Slack refuses them."""

import json
import re

import pytest

from bot.sandbox.databricks import Answer, Approval, Chart, Pause, Query, cite
from tests.helpers.questions import CLOSING, Talk, numbers, regions
from tests.helpers.world import World, files_in, rows_in, showing

TABLE = [["region", "orders"], ["West", "1,200"], ["East", "7"]]


def marks(question):
    """Give the numbered words in a thread, in order."""
    return re.findall(r"\bw\d+\b", "\n".join(message.text for message in question.answers))


def words(count):
    return [f"w{number}" for number in range(count)]


async def test_a_usual_report_is_one_message_of_native_blocks(talk):
    query = regions()
    chart = Chart("Orders", query)
    prose = f"## Orders\n**West** leads {cite(query)}\n\n- one\n  - two\n\n> quoted\n\n```sql\nSELECT 1\n```"
    question, report = await talk.answered(query, chart, Answer(prose, query, "Between.", chart, "After."))
    assert [block["type"] for block in report.blocks[:7]] == [
        *("header", "rich_text", "data_table", "rich_text", "image", "rich_text", "context")
    ]
    assert len(report.content.parts("rich_text_list", "rich_text_quote", "rich_text_preformatted")) == 4
    assert report.tables == [TABLE]
    assert talk.asked(question).body["enable_viz"] is True
    assert len(showing(talk.analyst, question, "West")) == 1


async def test_each_form_of_citation_becomes_a_link(talk):
    queries = [Query(f"Query {number}") for number in range(4)]
    forms = ("escaped", "plain", "volume", "unknown")
    text = " ".join(f"Claim {cite(query, form)}." for query, form in zip(queries, forms, strict=True))
    _, report = await talk.answered(*queries, Answer(text))
    assert "Claim [1]. Claim [2]. Claim [3]. Claim [4]." in report.text
    assert [link.label for link in report.links] == ["[1]", "[2]", "[3]", "[4]"]
    assert not report.unfurled


async def test_nothing_in_a_report_can_notify(talk):
    loud = f"<!channel> <@{talk.colleague.id}> @here"
    query = Query(loud, {loud: "STRING"}, [[loud], [""], [None]])
    question, report = await talk.answered(query, Answer(f"Hello {loud}", query))
    await talk.files(question)
    assert report.tables == [[[loud], [loud], [" "], ["NULL"]]]
    assert f"Hello {loud}" in report.text
    assert not any(message.mentions for message in question.answers)


@pytest.mark.parametrize(
    ("count", "pattern"),
    [(1_000, "{} is a word."), (51, "## {}\nText."), (55, "| a |\n|---|\n| {} |")],
    ids=["prose", "headings", "tables"],
)
async def test_a_long_report_arrives_whole_in_numbered_parts(talk, count, pattern):
    question, last = await talk.answered(Answer("\n\n".join(map(pattern.format, words(count)))))
    assert marks(question) == words(count)
    parts = showing(talk.analyst, question, "Part ")
    assert [m.text.split("\n")[0] for m in parts] == [
        f"Part {n + 1} of {len(parts)}" for n in range(len(parts))
    ]
    assert parts[-1] is last


async def test_a_report_past_100_kb_goes_as_a_file_with_its_opening(talk):
    text = " ".join(words(20_000))
    question, report = await talk.answered(Answer(text))
    assert "w0 w1 w2" in report.text
    assert "follows as a file" in report.text
    assert [file.text.strip() for file in await talk.files(question)] == [text]


async def test_tables_and_cited_queries_attach_whole_in_one_message(talk):
    tabled, cited, unused = regions(), numbers(25, chunk_rows=10), Query("Unused")
    question, _ = await talk.answered(tabled, cited, unused, Answer(f"See {cite(cited)}", tabled))
    first, second = await talk.files(question)
    assert (first.name, second.name) == ("Orders by region.csv", "1 Numbers.csv")
    assert rows_in(first) == [["region", "orders"], ["West", "1200"], ["East", "7"]]
    assert rows_in(second) == [["n"], *([str(n)] for n in range(25))]
    assert first.shares == second.shares


async def test_with_nothing_cited_the_last_query_that_worked_attaches(talk):
    question, _ = await talk.answered(
        Query("First"), Query("Last"), Query("Bad", error="No"), Answer("Text.")
    )
    assert [file.name for file in await talk.files(question)] == ["Last.csv"]


async def test_at_most_ten_files_attach(talk):
    queries = [Query(f"Query {number}") for number in range(12)]
    question, _ = await talk.answered(*queries, Answer(" ".join(map(cite, queries))))
    assert [file.name for file in await talk.files(question)] == [f"{n + 1} Query {n}.csv" for n in range(10)]


async def test_a_rate_limited_report_is_posted_once_after_the_wait(talk, world):
    world.slack.faults.rate_limit("chat.postMessage", when=lambda a: talk.here(a) and CLOSING in str(a))
    question, _ = await talk.answered(Answer("w0"))
    await world.settled(question)
    assert marks(question) == ["w0"]


@pytest.fixture(scope="module")
async def forgetful(tmp_path_factory):
    """A bot that remembers no refusal, so that each test meets its own."""
    async with World(tmp_path_factory.mktemp("ladder")) as world:
        await world.start_bot(timers={"refusal_memory": 0})
        yield world


@pytest.mark.parametrize(
    "fault",
    [
        {"refused_blocks": {"plan"}},
        {"refused_blocks": {"data_table"}},
        {"refused_blocks": {"data_table", "table"}},
        {"refused_blocks": {"image"}},
        {
            "refused_blocks": {
                "plan",
                "data_table",
                "table",
                "image",
                "header",
                "rich_text",
                "context_actions",
            }
        },
        {"refused_blocks": {"*"}},
        {"refuse_uploads": True},
        {"refused_blocks": {"*"}, "refuse_uploads": True},
        {"size_limit": 2_500},
    ],
    ids=lambda faults: json.dumps(faults, default=sorted),
)
async def test_whatever_slack_refuses_every_word_arrives_once(forgetful, fault):
    forgetful.slack.faults.clear()
    vars(forgetful.slack.faults).update(fault)
    talk, query, charted = (
        Talk(forgetful),
        regions(),
        Query("Charted", {"k": "STRING", "n": "INT"}, [["Zone", 5]]),
    )
    chart, prose = Chart("Zones", charted), "\n\n".join(f"- **{word}** in a list" for word in words(300))
    question, _ = await talk.answered(
        query, charted, chart, Answer(f"# Title\n{prose} {cite(query)}", query, chart)
    )

    def shows_chart(message):
        is_file = any(file.is_image for file in message.files)
        return message.images or is_file or re.search(r"Zone \| +5", message.text)

    await talk.until(lambda: any(map(shows_chart, question.answers)))
    await talk.sees(question, "✓ Answered")
    await talk.until(lambda: files_in(question) or showing(talk.analyst, question, "Slack refused the files"))
    shown = "\n".join(message.text for message in question.answers)
    assert marks(question) == words(300)
    assert (
        shown.count("1,200"),
        shown.count(CLOSING),
        sum(bool(shows_chart(m)) for m in question.answers),
    ) == (1, 1, 1)
    assert [link.label for message in question.answers for link in message.links] == ["[1]"]


@pytest.mark.slow
async def test_with_no_blocks_words_stand_in_for_buttons_and_none_is_tried_again(new_world):
    world = new_world
    app = await world.databricks.add_durable_app("support")
    config = f'default_agent = "sales"\n[agents.sales]\nkind = "genie"\nid = "{world.databricks.agent.id}"\n'
    await world.start_bot("m2m", config=config + f'[agents.support]\nkind = "durable"\nurl = "{app.url}"\n')
    world.slack.faults.refused_blocks = {"*"}
    talk = Talk(world)
    question = await talk.ask(regions(hold=(pause := Pause())), Answer("Text."))
    await talk.sees(question, "Reply “stop”")
    pause.release()
    assert "Reply “export”" in (await talk.report(question)).text
    await talk.colleague.mention(question, "export")
    [message] = await talk.until(lambda: talk.colleague.dm_channel.messages)
    assert message.files[0].name.endswith(".xlsx")

    await world.settled(question)
    earlier = len(world.slack.calls)
    request = world.slack.faults.hold(
        "chat.postMessage", when=lambda arguments: "“reject”" in arguments["text"]
    )
    refund = await talk.analyst.mention(
        talk.channel, f"--agent support {talk.word(Approval('refund', {'order': 7}))}"
    )
    await request.reached()
    await talk.analyst.reply(refund, "approve")
    request.release()
    await talk.sees(refund, "came before the request was shown")
    assert '"order"' in (await talk.sees(refund, "Reply “approve” or “reject”")).text
    await talk.colleague.mention(refund, "approve")
    await world.sees(talk.colleague, refund, "Only the person who asked")
    await talk.analyst.reply(refund, "Approve")
    await talk.sees(refund, "Approved and done.")
    assert [call.error for call in world.slack.calls[earlier:] if call.error] == []
