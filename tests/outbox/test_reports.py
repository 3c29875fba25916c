import asyncio
import io
import itertools
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from bot import metrics
from bot.model import Chart, Column, File, Place, Prose, Report, Table
from bot.slack.errors import SlackError, Unreachable
from bot.store import posts
from tests.outbox.conftest import FRAME, die_at, numbered, numbers

LONG = 4_000
EDITED = "answers the earlier wording"
ROWS = Table((Column("region", "STRING"), Column("total", "INT")), [["EMEA", "12"], ["APAC", "7"]])
OTHER_ROWS = Table((Column("month", "STRING"),), [["January"]])
CHARTED = Report((Prose("Before w0"), Chart("c", "Sales"), Prose("After w1")))
MIXED = Report((Prose("# Title w0\n\n- w1\n\n---\n\n```\nw2\n```"), ROWS, Prose("[w3](https://x.example/a)")))
FILES = [File("a.csv", "A", b"a\n1\n"), File("b.csv", "B", b"b\n2\n")]


@pytest.fixture(scope="module")
def png():
    Image.new("RGB", (4, 4)).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def nth_call(n):
    count = itertools.count()
    return lambda _: next(count) == n


def refusals(fake):
    return sum(bool(call.error) for call in fake.calls_to("chat.postMessage"))


async def test_a_usual_report_is_one_write_and_one_call_away(fake, outbox, database, question, place):
    trips, write, read = [], database.write, database.read
    database.write = lambda *args: trips.append(args) or write(*args)
    database.read = lambda *args: trips.append(args) or read(*args)
    hold = fake.faults.hold("chat.postMessage")
    posting = asyncio.create_task(outbox.post_report(1, place, MIXED, FRAME))
    await hold.reached()
    assert (len(trips), len(fake.calls)) == (1, 2)  # The other call is auth.test.
    hold.release()
    posted = await posting
    [message] = question.answers
    assert posted.ts == message.ts and message.tables and not message.unfurled


@pytest.mark.parametrize("after_effect", [True, False])
@pytest.mark.parametrize("size_limit", [None, 5_000])
@pytest.mark.parametrize("call", range(3))
async def test_a_crash_at_any_post(fake, restart, question, place, call, after_effect, size_limit):
    fake.faults.size_limit = size_limit
    if size_limit:  # A refused call has no effect to wait for, so count only those that will pass.
        nth = nth_call(call)
        when = lambda args: len(str(args["blocks"])) < size_limit + 1_000 and nth(args)  # noqa: E731
    else:
        when = nth_call(call)
    hold = fake.faults.hold("chat.postMessage", after_effect=after_effect, when=when)
    await die_at(hold, restart().post_report(1, place, numbered(LONG), FRAME))
    posted = await restart().post_report(1, place, numbered(LONG), FRAME)
    assert await restart().post_report(1, place, numbered(LONG), FRAME) == posted
    assert numbers(question.answers) == list(range(LONG))
    assert posted.ts == question.answers[0].ts
    assert ["Sources" in message.buttons for message in question.answers][-2:] == [False, True]


async def test_a_crash_after_any_write(fake, restart, database, analyst, sales, png):
    class Crash(BaseException):
        pass

    fake.faults.size_limit = 5_000
    report, write = Report((ROWS, Chart("c"), Chart("d"), *numbered(1_500).parts)), database.write

    async def deliver(outbox, run_id, place):
        charts = {"c": await outbox.host_image(File("c.png", "C", png)), "d": OTHER_ROWS}
        await outbox.post_report(run_id, place, report, FRAME, charts=charts)
        assert await outbox.late_charts(run_id) == []
        await outbox.attach(run_id, "rows", place, FILES)

    for run_id in itertools.count():
        writes = itertools.count()

        async def crashing(*args, writes=writes, last=run_id):
            result = await write(*args)
            if next(writes) == last:
                raise Crash
            return result

        question = await analyst.say(sales, "Revenue?")
        database.write = crashing
        try:
            await deliver(restart(), run_id, Place(sales.id, question.ts))
            break
        except Crash:
            await deliver(restart(), run_id, Place(sales.id, question.ts))
        await fake.until(lambda question=question: question.answers[-1].files)
        assert numbers(question.answers) == list(range(1_500))
        shown = [(len(m.images), "January" in m.text, len(m.files)) for m in question.answers]
        assert [sum(column) for column in zip(*shown, strict=True)] == [1, 1, 2]
    assert run_id > 5


async def test_twenty_reports_at_once_with_a_failing_slack(fake, outbox, analyst, sales):
    fake.faults.size_limit = 7_000
    fake.faults.randomly(1, server_error=0.15, lose_reply=0.15)
    questions = [await analyst.say(sales, "Revenue?") for _ in range(20)]
    await asyncio.gather(
        *(
            outbox.post_report(n, Place(sales.id, q.ts), numbered(LONG), FRAME)
            for n, q in enumerate(questions)
        )
    )
    assert all(numbers(question.answers) == list(range(LONG)) for question in questions)


async def test_a_429_delays_the_report_and_the_audience_is_checked_again(fake, outbox, question, place):
    checks = []

    async def check():
        checks.append(len(fake.calls_to("chat.postMessage")))

    fake.faults.rate_limit("chat.postMessage", 0.05)
    await outbox.post_report(1, place, numbered(10), FRAME, before_part=check)
    assert (checks, numbers(question.answers)) == ([0, 1], list(range(10)))


@pytest.mark.parametrize("reason", [PermissionError(), Unreachable("timeout"), SlackError("odd")])
async def test_a_report_stopped_midway_goes_whole_to_another_place(outbox, analyst, question, place, reason):
    async def check():
        if question.answers:
            raise reason

    with pytest.raises(type(reason)) as raised:
        await outbox.post_report(1, place, numbered(LONG), FRAME, before_part=check)
    assert raised.value is reason
    await outbox.post_report(1, Place(analyst.dm_channel.id), numbered(LONG), FRAME)
    assert await outbox.mark_edited(1)
    assert len(question.answers) == 1
    assert numbers(analyst.dm_channel.messages) == list(range(LONG))
    assert EDITED in analyst.dm_channel.messages[-1].text


@pytest.mark.parametrize(
    "refused",
    ["data_table", "data_table table", "header", "rich_text", "context_actions", "context", "actions", "*"],
)
async def test_refused_blocks_cost_no_word_and_are_soon_left_untried(fake, outbox, question, place, refused):
    fake.faults.refused_blocks = set(refused.split())
    report = Report((*MIXED.parts[:1], replace(ROWS, rows=ROWS.rows * 10), *MIXED.parts[2:]))
    for run_id in (1, 2):
        await outbox.post_report(run_id, place, report, FRAME)
    tried = refusals(fake)
    await outbox.post_report(3, place, report, FRAME)
    assert refusals(fake) == tried > 0
    assert numbers(question.answers) == [0, 1, 2, 3] * 3
    assert all("EMEA" in message.text and not message.unfurled for message in question.answers)


async def test_one_bad_message_does_not_condemn_a_type(fake, outbox, question, place):
    for run_id in range(6):
        if run_id % 2 == 0:
            fake.faults.fail("chat.postMessage", "invalid_blocks", times=2)
        await outbox.post_report(run_id, place, MIXED, FRAME)
    best = [[block["type"] for block in message.blocks] for message in question.answers]
    assert best[0] != best[1] == best[3] == best[5]


async def test_plain_text_is_split_by_us_and_not_by_slack(fake, outbox, question, place):
    fake.faults.refused_blocks = {"*"}
    await outbox.post_report(1, place, numbered(LONG), FRAME)
    assert numbers(question.answers) == list(range(LONG))
    assert len(question.answers) == sum(call.took_effect for call in fake.calls_to("chat.postMessage"))


async def test_a_part_refused_in_every_form_goes_as_a_file(fake, restart, question, place):
    before = metrics.FALLBACKS.labels("file")._value.get()
    fake.faults.fail("chat.postMessage", "something_new", times=None, when=lambda args: "w7" in str(args))
    for _ in range(2):
        await restart().post_report(1, place, numbered(10), FRAME)
    await fake.until(lambda: len(question.answers) == 2)
    assert numbers(question.answers) == list(range(10))
    assert metrics.FALLBACKS.labels("file")._value.get() == before + 1


async def test_with_every_message_refused_a_file_is_enough(fake, outbox, question, place):
    fake.faults.fail("chat.postMessage", "something_new", times=None)
    await outbox.post_report(1, place, numbered(10), FRAME)
    assert numbers(await fake.until(lambda: question.answers)) == list(range(10))
    fake.faults.refuse_uploads = True
    with pytest.raises(SlackError, match="something_new"):
        await outbox.post_report(2, place, numbered(10), FRAME)


@pytest.mark.parametrize("refuse_uploads", [False, True])
async def test_a_huge_report_follows_its_opening_in_full(fake, restart, question, place, refuse_uploads):
    fake.faults.refuse_uploads = refuse_uploads
    for _ in range(2):
        await restart().post_report(1, place, numbered(20_000), FRAME)
    await fake.until(lambda: len(question.answers) > 1)
    assert numbers(question.answers[1:]) == list(range(20_000))
    assert bool(question.answers[1].files) is not refuse_uploads


async def test_odd_text_survives_being_stored(restart, question, place):
    for _ in range(2):
        await restart().post_report(1, place, Report((Prose("w0 \ufffd \x00 売上"), ROWS)), FRAME)
    assert ["売上" in message.text for message in question.answers] == [True]


async def test_a_report_is_marked_as_edited_once(fake, restart, question, place):
    await restart().post_report(1, place, MIXED, FRAME)
    assert [await restart().mark_edited(1) for _ in range(2)] == [True, True]
    assert EDITED in question.answers[0].text
    assert len(fake.calls_to("chat.update")) == 1


@pytest.mark.parametrize("timers", [{"slack_patience": 0.1}], indirect=True)
async def test_an_edit_that_keeps_failing_is_given_up(fake, outbox, place):
    await outbox.post_report(1, place, MIXED, FRAME)
    fake.faults.fail("chat.update", "update_failed", times=None)
    assert not await outbox.mark_edited(1)


async def test_an_image_is_offered_only_once_slack_can_use_it(fake, outbox, png):
    fake.timing.file_ready = 3600
    hosting = asyncio.create_task(outbox.host_image(File("c.png", "C", png)))
    await fake.until(lambda: len(fake.calls_to("files.info")) > 2)
    assert not hosting.done()
    [file] = fake.files.values()
    file.ready_at = 0
    assert await hosting == file.id


async def test_an_image_refused_before_a_crash_is_still_known_to_follow(fake, restart, question, place):
    hold = fake.faults.hold("chat.postMessage", after_effect=True, when=nth_call(1))
    await die_at(hold, restart().post_report(1, place, CHARTED, FRAME, charts={"c": "F0UNUSABLE"}))
    await restart().post_report(1, place, CHARTED, FRAME)
    assert ["follows below" in message.text for message in question.answers] == [True]
    assert await restart().late_charts(1) == [Chart("c", "Sales")]


async def test_a_chart_still_follows_a_part_that_went_as_a_file(fake, outbox, place):
    fake.faults.fail("chat.postMessage", "something_new", times=None, when=lambda args: "w0" in str(args))
    await outbox.post_report(1, place, CHARTED, FRAME)
    assert await outbox.late_charts(1) == [Chart("c", "Sales")]


async def test_a_half_posted_layout_from_the_first_release_is_finished(outbox, database, question, place):
    """That release edited its charts in, so readers may not see them, and each must follow."""
    content = Path(__file__).with_name("layout_0.1.0.json").read_text()
    await database.write(posts.begin_layout, 1, posts.Intent.new(place), content)
    await database.write(posts.advance_layout, 1, place, ["1.000001"])
    await outbox.post_report(1, place, CHARTED, FRAME)
    [last] = question.answers
    assert last.text.startswith("Part 2 of 2") and "The chart “Costs” follows below." in last.text
    assert [chart.title for chart in await outbox.late_charts(1)] == ["Sales", "Costs"]
    assert not await outbox.mark_edited(1)


@pytest.mark.parametrize("after_effect", [True, False])
@pytest.mark.parametrize("method", ["files.getUploadURLExternal", "upload", "files.completeUploadExternal"])
@pytest.mark.parametrize("fault", ["crash", "502"])
async def test_files_are_shared_once_in_one_message(
    fake, restart, question, place, method, after_effect, fault
):
    if fault == "crash":
        hold = fake.faults.hold(method, after_effect=after_effect)
        await die_at(hold, restart().attach(1, "rows", place, FILES))
    else:
        fake.faults.server_error(method, after_effect=after_effect)
    assert await restart().attach(1, "rows", place, FILES)
    assert await restart().attach(1, "rows", place, FILES)
    [message] = await fake.until(lambda: question.answers)
    assert [file.data for file in message.files] == [file.content for file in FILES]
    assert sum(call.took_effect for call in fake.calls_to("files.completeUploadExternal")) == 1


async def test_refused_uploads_are_not_tried_again(fake, outbox, place):
    fake.faults.refuse_uploads = True
    assert not await outbox.attach(1, "rows", place, FILES[:1])
    assert not await outbox.attach(2, "rows", place, FILES)
    assert len(fake.calls_to("files.getUploadURLExternal")) == 1


async def test_one_refused_file_does_not_hold_back_the_rest(fake, outbox, question, place):
    fake.faults.fail(
        "files.getUploadURLExternal", "file_upload_size_restricted", when=lambda a: a["filename"] == "a.csv"
    )
    assert not await outbox.attach(1, "rows", place, FILES)
    [message] = await fake.until(lambda: question.answers)
    assert [file.name for file in message.files] == ["b.csv"]


async def test_files_are_withheld_when_the_check_fails(fake, outbox, place):
    async def check():
        raise SlackError("odd")

    with pytest.raises(SlackError, match="odd"):
        await outbox.attach(1, "rows", place, FILES, before_share=check)
    assert not fake.calls_to("files.completeUploadExternal")
