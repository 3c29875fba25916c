"""A report's charts: in its first post, or after it, or as whatever can stand in for them."""

import math

import pytest

from bot.sandbox.databricks import Answer, Chart, Pause, Query
from bot.sandbox.slack.model import BOT_USER_ID
from tests.helpers.questions import CLOSING, Talk, numbers, regions
from tests.helpers.waiting import eventually
from tests.helpers.world import World, files_in, showing

PLOTTED = [{"orders": {"West": 1200, "East": 7}}]
TABLE = [["region", "orders"], ["West", "1,200"], ["East", "7"]]
FOLLOWS = "The chart “Orders” follows below."


@pytest.fixture(scope="module")
async def patient(tmp_path_factory):
    """A bot that would wait an hour for a chart, so a report that comes did not wait for the clock."""
    async with World(tmp_path_factory.mktemp("patient")) as world:
        await world.start_bot(timers={"chart_wait": 3600, "refusal_memory": 0})
        yield world


@pytest.fixture(scope="module")
async def hasty(tmp_path_factory):
    """A bot for which every chart is late."""
    async with World(tmp_path_factory.mktemp("hasty")) as world:
        await world.start_bot(timers={"chart_wait": 0, "refusal_memory": 0})
        yield world


@pytest.fixture(autouse=True)
def _mend_slack(patient, hasty):
    yield
    for world in (patient, hasty):
        world.slack.faults.clear()


def charted(query=None, **options):
    query = query or regions()
    chart = Chart("Orders", query, **options)
    return query, chart, Answer("Before.", chart, "After.")


def images_in(messages):
    return [file.name for message in messages for file in message.files if file.is_image]


async def reword(talk, question):
    await talk.analyst.edit(question, f"<@{BOT_USER_ID}> {(word := talk.word())}")
    return word


async def test_charts_are_in_the_first_post_and_it_waits_for_nothing_else(patient):
    talk, query, begun, rows = Talk(patient), regions(), Pause(), Pause()
    first, second = Chart("First", query), Chart("Second", query, unavailable=1)
    question = await talk.ask(begun, query, first, second, Answer("Text.", second, first))
    await begun.reached()
    patient.databricks.faults.hold(talk.asked(question).conversation, "query-result", pause=rows)
    begun.release()
    report = await talk.report(question)
    assert [image.alt_text for image in report.versions[0].images] == ["Chart: Second", "Chart: First"]
    rows.release()
    await talk.files(question)
    await patient.settled(question)
    assert (len(report.versions), images_in(question.answers)) == (1, [])
    assert not any(call.error for call in patient.slack.calls_to("chat.postMessage") if talk.here(call.args))


async def test_a_report_without_charts_does_not_wait(patient):
    _, report = await Talk(patient).answered(query := regions(), Answer("Text.", query))
    assert report.tables == [TABLE]


@pytest.mark.slow
async def test_with_the_real_wait_a_slow_chart_holds_up_neither_the_report_nor_another_chart(world):
    talk, query = Talk(world), regions()
    quick, slow = Chart("Quick", query), Chart("Orders", query, hold=(download := Pause()))
    question, report = await talk.answered(query, quick, slow, Answer("Text.", slow, quick))
    assert FOLLOWS in report.text
    assert [image.alt_text for image in report.images] == ["Chart: Quick"]
    download.release()
    assert await talk.until(lambda: images_in(question.answers)) == ["Orders.png"]
    assert len(report.versions) == 1


async def test_an_upload_that_slack_is_slow_to_make_usable_follows_as_a_file(new_world):
    new_world.slack.timing.file_ready = 3600
    await new_world.start_bot(timers={"chart_wait": 1})
    talk = Talk(new_world)
    question, report = await talk.answered(*charted())
    assert FOLLOWS in report.text
    assert await talk.until(lambda: images_in(question.answers)) == ["Orders.png"]
    assert not any(call.error for call in new_world.slack.calls_to("chat.postMessage"))


async def test_an_image_that_slack_refuses_in_a_message_follows_as_a_file(patient):
    patient.slack.faults.refused_blocks = {"image"}
    talk = Talk(patient)
    question, report = await talk.answered(*charted())
    assert FOLLOWS in report.text
    assert await talk.until(lambda: images_in(question.answers)) == ["Orders.png"]


@pytest.mark.parametrize("lack", ["image", "uploads"])
async def test_without_an_image_slack_draws_the_chart_in_its_place(patient, lack):
    patient.slack.faults.refuse_uploads = lack == "uploads"
    _, report = await Talk(patient).answered(*charted(unavailable=math.inf if lack == "image" else 0))
    assert report.charts == PLOTTED
    assert report.text.startswith("Before.\nOrders\nAfter.")


async def test_rows_that_could_be_read_in_two_ways_show_as_a_table(patient):
    columns = {"region": "STRING", "orders": "BIGINT", "margin": "DOUBLE"}
    query = Query("Orders", columns, [["West", 1200, 0.2], ["East", 7, 0.3]])
    _, report = await Talk(patient).answered(*charted(query, unavailable=math.inf))
    assert (report.charts, len(report.tables[0])) == ([], 3)
    assert "The chart could not be shown, so here is its data." in report.text


@pytest.mark.parametrize("when", ["patient", "hasty"])
async def test_a_native_chart_that_slack_refuses_steps_down_to_its_table(patient, hasty, when):
    world = patient if when == "patient" else hasty
    world.slack.faults.refused_blocks = {"data_visualization"}
    talk, tabled = Talk(world), numbers(2)
    query, chart, _ = charted(unavailable=math.inf)
    question, _ = await talk.answered(tabled, query, chart, Answer("Text.", tabled, chart))
    assert (await talk.sees(question, "here is its data")).tables == [TABLE]


async def test_a_late_chart_that_never_comes_is_followed_by_its_rows_or_a_word(hasty):
    talk, query, broken = Talk(hasty), regions(), Query("Broken", error="No")
    plotted, lost = Chart("Orders", query, unavailable=math.inf), Chart("Lost", broken, unavailable=math.inf)
    question, report = await talk.answered(query, broken, plotted, lost, Answer("Text.", plotted, lost))
    assert FOLLOWS in report.text
    await talk.sees(question, "Could not show the chart “Lost”.")
    assert await talk.until(lambda: [chart for m in question.answers for chart in m.charts]) == PLOTTED


@pytest.mark.parametrize("has_image", [True, False])
async def test_a_late_chart_goes_to_the_asker_if_a_guest_has_joined(hasty, has_image):
    talk, download = Talk(hasty), Pause()
    question, _ = await talk.answered(*charted(hold=download, content=None if has_image else b"no image"))
    await talk.files(question)
    await hasty.slack.join(talk.channel, hasty.person("Guest", "guest"))
    download.release()
    await talk.sees(question, "will not appear here")

    def charts_in(messages):
        return images_in(messages) + [chart for message in messages for chart in message.charts]

    sent = await talk.until(lambda: charts_in(talk.analyst.sees(talk.analyst.dm_channel)))
    assert sent == (["Orders.png"] if has_image else PLOTTED)
    assert not charts_in(question.answers)


async def test_a_report_that_moves_midway_takes_back_its_word_that_a_chart_follows(hasty):
    talk, first, second = Talk(hasty), regions(), numbers(2)
    chart = Chart("Orders", first)
    part = hasty.slack.faults.hold("chat.postMessage", after_effect=True, when=lambda a: "Part 1" in str(a))
    question = await talk.ask(first, second, chart, Answer("Text.", chart, first, second))
    await part.reached()
    await hasty.slack.join(talk.channel, hasty.person("Guest", "guest"))
    part.release()
    await talk.sees(question, "will not appear here")
    assert showing(talk.analyst, question, FOLLOWS)
    await talk.until(lambda: images_in(talk.analyst.sees(talk.analyst.dm_channel)))
    assert not files_in(question)


@pytest.mark.parametrize("has_image", [True, False])
async def test_a_shared_copy_has_its_chart_in_its_first_post(patient, has_image):
    talk = Talk(patient)
    word = talk.word(*charted(unavailable=0 if has_image else math.inf))
    question = await talk.analyst.mention(talk.channel, f"--private {word}")
    report = await talk.sees(talk.analyst.dm_channel, CLOSING)
    await talk.analyst.click(report, "Share")
    await talk.until(lambda: talk.analyst.dialog and "submit" in talk.analyst.dialog.definition)
    await talk.analyst.submit()
    await talk.until(lambda: talk.analyst.dialog and "They will see" in talk.analyst.dialog.text)
    await talk.analyst.submit()
    [copy] = (await talk.report(question)).versions
    assert (len(copy.images), copy.charts) == ((1, []) if has_image else (0, PLOTTED))


@pytest.mark.parametrize("why", ["image", "invalid_blocks", "edit_window_closed"])
async def test_a_note_that_cannot_be_edited_into_a_report_is_a_reply(patient, why):
    talk = Talk(patient)
    question, report = await talk.answered(*(charted() if why == "image" else [Answer("Text.")]))
    if why != "image":
        patient.slack.faults.fail("chat.update", why, times=None, when=lambda a: a["ts"] == report.ts)
    await reword(talk, question)
    note = await talk.sees(question, "answers the earlier wording")
    assert [link.url for link in note.links] == [report.permalink]
    word = await reword(talk, question)
    await talk.analyst.click(note, "Ask again")
    await talk.sees(question, f"Answer to {word}")
    assert showing(talk.analyst, question, "earlier wording") == [note]
    assert (len(report.versions), len(report.images)) == (1, why == "image")
    edits = [call for call in patient.slack.calls_to("chat.update") if call.args["ts"] == report.ts]
    assert bool(edits) == (why != "image")


@pytest.mark.parametrize("sent", ["report", "file", "native chart"])
async def test_a_kill_just_after_a_chart_was_sent_does_not_repeat_it(new_world, sent):
    await new_world.start_bot(timers={"chart_wait": 3600 if sent == "report" else 0})
    talk, slack = Talk(new_world), new_world.slack
    method, mark = {
        "report": ("chat.postMessage", "slack_file"),
        "file": ("files.completeUploadExternal", '"Orders"'),
        "native chart": ("chat.postMessage", "data_visualization"),
    }[sent]
    call = slack.faults.hold(method, after_effect=True, when=lambda a: talk.here(a) and mark in str(a))
    query, chart, answer = charted(unavailable=math.inf if sent == "native chart" else 0)
    question = await talk.ask(query, chart, answer)
    await call.reached()
    chart.unavailable = 0  # The image that comes after all must not follow what stood in for it.
    await new_world.bot.restart()
    await eventually(lambda: '"finished"' in new_world.bot.log)
    await talk.flush(question)
    shown = [len(message.images + message.charts + images_in([message])) for message in question.answers]
    assert sum(shown) == 1
