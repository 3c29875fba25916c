"""Reports and their attachments as they land in a thread, and the ladder when Slack refuses them."""

import json
import math
import re

import pytest

from bot.sandbox.databricks import Answer, Approval, Chart, Pause, Query, cite
from tests.helpers.questions import CLOSING, Talk, numbers, regions
from tests.helpers.waiting import eventually
from tests.helpers.world import World, files_in, rows_in, showing

TABLE = [["region", "orders"], ["West", "1,200"], ["East", "7"]]


def marks(question):
    """Give the numbered words in a thread, in order."""
    return re.findall(r"\bw\d+\b", "\n".join(message.text for message in question.answers))


def words(count):
    return [f"w{number}" for number in range(count)]


async def finished(talk):
    """Wait until the analyst's run has sent all that it ever will."""

    def is_logged():
        return any(
            '"finished"' in line and talk.analyst.id in line for line in talk.world.bot.log.splitlines()
        )

    await eventually(is_logged)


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


async def test_at_most_ten_files_attach_and_their_message_says_so(talk):
    queries = [Query(f"Query {number}") for number in range(12)]
    question, _ = await talk.answered(*queries, Answer(" ".join(map(cite, queries))))
    assert [file.name for file in await talk.files(question)] == [f"{n + 1} Query {n}.csv" for n in range(10)]
    [message] = showing(talk.analyst, question, "2 more results are not attached")
    assert len(message.files) == 10


async def test_one_row_that_the_report_shows_has_no_file(talk, world):
    bookings = Query("Bookings", {"bookings": "BIGINT"}, [[9678]])
    question, _ = await talk.answered(bookings, Answer(f"There were **9,678 bookings**. {cite(bookings)}"))
    await finished(talk)
    assert not any(talk.here(call.args) for call in world.slack.calls_to("files.completeUploadExternal"))
    assert not showing(talk.analyst, question, "attached")


async def test_one_row_that_the_report_shows_only_in_part_is_attached(talk):
    bookings = Query("Bookings", {"bookings": "BIGINT", "guests": "BIGINT"}, [[9678, 20411]])
    question, _ = await talk.answered(bookings, Answer(f"There were 9,678 bookings. {cite(bookings)}"))
    [file] = await talk.files(question)
    assert (rows_in(file)[1], file.shares[0].text) == (["9678", "20411"], "")


async def test_a_cut_table_points_to_the_file_that_has_its_other_rows(talk):
    query = numbers(400)
    question, report = await talk.answered(query, Answer("Text.", query))
    assert "Showing 10 of 400 rows. See the attached file for more." in report.text
    assert [len(rows_in(file)) for file in await talk.files(question)] == [401]


async def test_a_file_that_lacks_rows_is_pointed_out_in_its_own_message(talk):
    question, _ = await talk.answered(numbers(90, row_cap=60), Answer("Text."))
    [file] = await talk.files(question)
    assert "1 file has only the rows that the name says" in file.shares[0].text


async def test_a_file_that_slack_refuses_is_owned_up_to_above_the_others(talk, world):
    world.slack.faults.fail(
        "files.getUploadURLExternal", "file_type_not_allowed", when=lambda a: "Disallowed" in str(a)
    )
    taken, refused = regions(), regions("Disallowed")
    question, _ = await talk.answered(taken, refused, Answer(f"See {cite(taken)} {cite(refused)}"))
    [file] = await talk.files(question)
    await finished(talk)
    assert "Slack refused 1 file." in file.shares[0].text
    assert showing(talk.analyst, question, "Slack refused") == file.shares


async def test_rows_that_were_never_fetched_are_owned_up_to_even_with_no_file(talk):
    # The pipe in its name keeps the rows from being read out of the tool's output too.
    question, _ = await talk.answered(Query("Lost", {"a|b": "INT"}, expired="closed"), Answer("Text."))
    await talk.sees(question, "1 result is not attached, since the rows could not be fetched.")


async def test_tables_follow_the_askers_locale_and_files_do_not(talk):
    talk.analyst.locale = "de-DE"
    columns = {"year": "INT", "revenue": "DECIMAL(18,2)", "factor": "DOUBLE"}
    query = Query("Umsatz", columns, [[2024, "1234567.89", 1.234]] * 1_200, preview_rows=2)
    question, report = await talk.answered(query, Answer("Es waren 1.234.567,89 €.", query))
    assert report.tables[0][1] == ["2024", "1.234.567,89", "1,234"]
    assert "Showing 2 of 1.200 rows." in report.text
    [file] = await talk.files(question)
    assert rows_in(file)[1] == ["2024", "1234567.89", "1.234"]


async def test_the_table_in_place_of_a_late_chart_follows_the_askers_locale(new_world):
    await new_world.start_bot(timers={"chart_wait": 0})
    talk, query = Talk(new_world), numbers(1_200)
    talk.analyst.locale = "de-DE"
    chart = Chart("Numbers", query, unavailable=math.inf)
    question, report = await talk.answered(query, chart, Answer("Text.", chart))
    assert "follows below" in report.text
    assert "99 of 1.200 rows. See the attached file" in (await talk.sees(question, "here is its data")).text


async def test_named_emoji_show_in_prose_and_the_notification_is_the_headline(talk):
    query = Query("Notes", {"note": "STRING"}, [[":warning:"], ["b"]])
    text = f"## Summary\n:warning: **Orders** fell 4% by 10:30:45 {cite(query)}. More follows."
    _, report = await talk.answered(query, Answer(text, query))
    assert "⚠️ Orders fell 4% by 10:30:45 [1]. More follows." in report.text
    assert report.tables[0][1] == [":warning:"]
    assert report.content.fallback == "⚠️ Orders fell 4% by 10:30:45."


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
    await talk.until(
        lambda: all(m.deleted for m in question.children if "Working on it" in m.versions[0].text)
    )
    await talk.until(lambda: files_in(question) or showing(talk.analyst, question, "Slack refused the files"))
    shown = "\n".join(message.text for message in question.answers)
    assert marks(question) == words(300)
    assert (
        shown.count("1,200"),
        shown.count(CLOSING),
        sum(bool(shows_chart(m)) for m in question.answers),
    ) == (1, 1, 1)
    assert [link.label for message in question.answers for link in message.links] == ["[1]"]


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
