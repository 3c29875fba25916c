import asyncio
import io
import itertools
from dataclasses import replace

import pytest
from PIL import Image

from bot import metrics
from bot.model import Chart, Column, File, Place, Prose, Report, Table
from bot.render.closing import EDITED
from bot.slack.errors import SlackError, Unreachable
from tests.outbox.conftest import FRAME, die_at, numbered, numbers

LONG = 4_000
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
        await outbox.post_report(run_id, place, report, FRAME)
        await outbox.amend_report(run_id, FRAME, charts={"c": png, "d": OTHER_ROWS})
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
    assert run_id > 8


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
    await outbox.amend_report(1, replace(FRAME, question_edited=True))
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
        await restart().post_report(1, place, Report((Prose("w0 \ud83d \x00 売上"), ROWS)), FRAME)
    assert ["売上" in message.text for message in question.answers] == [True]


async def test_a_chart_is_edited_in_and_outlives_a_new_frame(fake, restart, question, place, png):
    await restart().post_report(1, place, CHARTED, FRAME)
    await restart().amend_report(1, replace(FRAME, question_edited=True))
    await restart().amend_report(1, FRAME, charts={"c": png})
    await restart().amend_report(1, replace(FRAME, can_share=True), charts={"c": png})
    await restart().amend_report(1, replace(FRAME, can_share=True), charts={"c": png})
    [message] = question.answers
    assert len(message.images) == len(fake.files) == 1
    assert EDITED in message.text and "Share" in message.buttons
    assert len(fake.calls_to("chat.update")) == 3


async def test_two_replicas_amending_at_once_keep_both_changes(fake, restart, question, place, png):
    await restart().post_report(1, place, CHARTED, FRAME)
    hold = fake.faults.hold("chat.update")
    slow = asyncio.create_task(restart().amend_report(1, replace(FRAME, question_edited=True)))
    await hold.reached()
    await restart().amend_report(1, FRAME, charts={"c": png})
    hold.release()
    await slow
    assert question.answers[0].images and EDITED in question.answers[0].text


async def test_an_image_that_is_not_ready_is_tried_again(fake, outbox, question, place, png):
    await outbox.post_report(1, place, CHARTED, FRAME)
    fake.timing.file_ready = 3600
    hold = fake.faults.hold("chat.update", when=nth_call(1))
    amending = asyncio.create_task(outbox.amend_report(1, FRAME, charts={"c": png}))
    await hold.reached()
    next(iter(fake.files.values())).ready_at = 0
    hold.release()
    await amending
    assert question.answers[0].images


@pytest.mark.parametrize(
    "fault", ["never ready", "no uploads", "no images", "no blocks", "no chart", "firewall"]
)
async def test_a_chart_that_cannot_be_shown_becomes_its_table(fake, outbox, question, place, png, fault):
    fake.timing.file_ready = 3600 * (fault == "never ready")
    fake.faults.refuse_uploads = fault == "no uploads"
    fake.faults.refused_blocks = {"no images": {"image"}, "no blocks": {"*"}}.get(fault, set())
    if fault == "firewall":
        fake.faults.lose_reply("upload", times=None)
    await outbox.post_report(1, place, CHARTED, FRAME)
    charts = {"c": None if fault == "no chart" else png}
    for _ in range(2):
        await outbox.amend_report(1, FRAME, charts=charts, fallback_tables={"c": ROWS})
    text = " ".join(message.text for message in question.answers)
    assert text.count("EMEA") == 1 and "Drawing" not in text
    assert numbers(question.answers) == [0, 1]


async def test_a_table_that_slack_finds_too_much_is_posted_after(fake, outbox, question, place):
    await outbox.post_report(1, place, CHARTED, FRAME)
    fake.faults.fail("chat.update", "msg_blocks_too_long")
    await outbox.amend_report(1, FRAME, charts={"c": replace(ROWS, rows=ROWS.rows * 2_500)})
    report, table = question.answers
    assert "Drawing" not in report.text
    assert table.tables and "of 5,000 rows" in table.text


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
