"""The largest loads that the stated limits allow, and the memory of the bot with all its child processes."""

import asyncio
import random
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import psutil

from benchmarks.figures import Figure
from benchmarks.program import MB
from benchmarks.rig import NO_EDIT_BUDGET, Rig
from bot.sandbox.databricks import Answer, Query, Rows, cite
from bot.sandbox.slack import Message, Person
from bot.sandbox.slack.model import File
from tests.features.files import samples

PEAK_MB = 400
KEPT_MB = 40  # How much more than before a scene the bot may hold after it.
PATIENCE = 600
SAMPLE_SECONDS = 0.02
REST_SECONDS = 12
NOISE = random.Random(0).randbytes(2**20).hex()  # It compresses only to half, which is worse than real rows.


def _family_mb(bot: psutil.Process) -> float:
    total, command = bot.memory_info().rss, bot.cmdline()
    for child in bot.children(recursive=True):
        with suppress(psutil.Error):
            if child.cmdline() != command:  # Until it starts its own program, it shows its parent's pages.
                total += child.memory_info().rss
    return total / MB


def _family_seconds(bot: psutil.Process) -> float:
    return sum(sum(each.cpu_times()[:4]) for each in (bot, *bot.children(recursive=True)))


@contextmanager
def _sampling(bot: psutil.Process) -> Iterator[list[float]]:
    """Sample from a thread, since the stand-ins hold the event loop while they make large replies."""

    def sample() -> None:
        while not ended.wait(SAMPLE_SECONDS):
            taken.append(_family_mb(bot))

    taken, ended = [_family_mb(bot)], threading.Event()
    (thread := threading.Thread(target=sample)).start()
    try:
        yield taken
    finally:
        ended.set()
        thread.join()


async def _measured(rig: Rig, label: str, scene: Callable[[], Awaitable[object]]) -> list[Figure]:
    bot = psutil.Process(rig.bot.process.pid)
    began = _family_seconds(bot)
    with _sampling(bot) as taken:
        await scene()
    seconds = _family_seconds(bot) - began
    await asyncio.sleep(rig.count(REST_SECONDS, 1))
    return [
        Figure(f"{label}: peak memory", [max(*taken, rig.bot.peak_mb)], "MB", PEAK_MB),
        Figure(f"{label}: memory afterwards", [_family_mb(bot)], "MB", round(taken[0] + KEPT_MB)),
        Figure(f"{label}: processor time", [seconds], "s"),
    ]


async def _start(rig: Rig) -> None:
    await rig.launch(NO_EDIT_BUDGET)
    await rig.warm_up()


def _result(rig: Rig, title: str, columns: int, chars: int) -> Query:
    """Make a result that comes in one reply. An emoji makes Python keep text at four bytes a character."""
    count, salt = rig.count(100_000, 3_000), rig.dice.randrange(10**6)

    def row(number: int) -> list[str]:
        start = (salt + number) * 7_919 % (len(NOISE) - columns * chars)
        cells = [NOISE[at : at + chars] for at in range(start, start + columns * chars, chars)]
        return cells if number else ["🙂", *cells[1:]]

    return Query(title, {f"c{n}": "STRING" for n in range(columns)}, Rows(count, row), chunk_rows=count)


async def _ask(rig: Rig, person: Person, queries: list[Query], text: str = "", **options: object) -> Message:
    turn = rig.prepare()
    turn.steps = [*queries, Answer(f"See {' '.join(map(cite, queries))}\n\n{text}")]
    return await person.mention(rig.room, turn.text, **options)


async def _files(rig: Rig, messages: Callable[[], list[Message]], count: int) -> list[File]:
    def all_there() -> list[File] | None:
        files = [file for message in messages() for file in message.files]
        return files if len(files) >= count else None

    return await rig.slack.until(all_there, PATIENCE)


async def _report_with_files(rig: Rig, person: Person, queries: list[Query]) -> Message:
    question = await _ask(rig, person, queries)
    for file in await _files(rig, lambda: question.answers, len(queries)):
        assert file.data.count(b"\n") == len(queries[0].rows) + 1, f"{file.name} lacks rows."
    return question


def _with_buttons(question: Message) -> Message:
    return next(message for message in question.answers if "Sources" in message.buttons)


async def full_results(rig: Rig) -> AsyncIterator[Figure]:
    """Three people at once, each with a report that cites ten results of 100,000 rows and 24 MB."""
    await _start(rig)

    def report(person: Person) -> Awaitable[Message]:
        # One column, since Slack's stand-in cannot answer while all these replies are being made.
        return _report_with_files(rig, person, [_result(rig, f"Part {n}", 1, 239) for n in range(10)])

    label = "Three reports at once, each of ten 24 MB results"
    for figure in await _measured(rig, label, lambda: asyncio.gather(*map(report, rig.people[:3]))):
        yield figure


async def ten_results(rig: Rig) -> AsyncIterator[Figure]:
    await _start(rig)
    queries, label = [_result(rig, f"Part {n}", 3, 79) for n in range(10)], "A report of ten 24 MB results"
    for figure in await _measured(rig, label, lambda: _report_with_files(rig, rig.people[0], queries)):
        yield figure


async def wide_result(rig: Rig) -> AsyncIterator[Figure]:
    await _start(rig)
    queries, label = [_result(rig, "Wide", 40, 4)], "100,000 rows by 40 short columns"
    for figure in await _measured(rig, label, lambda: _report_with_files(rig, rig.people[0], queries)):
        yield figure


async def dozen_exports(rig: Rig) -> AsyncIterator[Figure]:
    """Twelve people each click twice. A bystander's own large file must not wait for their workbooks."""
    rig.populate(13)
    await _start(rig)
    bystander, *people = rig.people
    report = _with_buttons(await _report_with_files(rig, bystander, [_result(rig, "Orders", 2, 119)]))
    sent_first = []

    def in_dms() -> list[Message]:
        return [message for person in people for message in person.dm_channel.messages]

    async def scene() -> None:
        for person in people:
            await person.click(report, "Export")
            await person.click(report, "Export")
        await _report_with_files(rig, bystander, [_result(rig, "Returns", 2, 119)])
        sent_first.append(len(in_dms()))
        await _files(rig, in_dms, len(people))

    label = "A dozen exports of 24 MB"
    for figure in await _measured(rig, label, scene):
        yield figure
    yield Figure(f"{label}: workbooks, for two clicks each", [len(in_dms())], "", len(people))
    yield Figure(f"{label}: workbooks sent before a bystander's own file", sent_first, "")


async def files_and_refresh(rig: Rig) -> AsyncIterator[Figure]:
    """Two attached files at a time are read, one after another, while a large result is refreshed."""
    await _start(rig)
    asker, exporter, *others = rig.people[:4]
    query = _result(rig, "Orders", 3, 79)
    question = await _report_with_files(rig, asker, [query])
    text = b"id,note\n" + "".join(f"{n},{NOISE[n : n + 190]}\n" for n in range(len(query.rows))).encode()
    heavy = {"notes.csv": text, "sparse.xlsx": samples.far_cell("CV28000")}  # 20 MB, and near the cap.

    def is_named(name: str, asked: Message) -> bool:
        return any(name in message.text for message in asked.answers)

    async def attach(person: Person, until: asyncio.Future[object]) -> None:
        while not until.done():
            for name, data in heavy.items():
                asked = await _ask(rig, person, [], files={name: data})
                await rig.slack.until(partial(is_named, name, asked), PATIENCE)
                await asyncio.sleep(1)

    async def scene() -> None:
        await asker.reply(question, "refresh")
        await exporter.click(_with_buttons(question), "Export")
        ended = asyncio.gather(
            rig.slack.until(lambda: sum("Sources" in m.buttons for m in question.answers) > 1, PATIENCE),
            _files(rig, lambda: exporter.dm_channel.messages, 1),
        )
        await asyncio.gather(ended, *(attach(person, ended) for person in others))

    for figure in await _measured(rig, "Two attached files, a 24 MB Refresh and an export", scene):
        yield figure


async def long_report(rig: Rig) -> AsyncIterator[Figure]:
    await _start(rig)
    items = rig.count(250_000, 30_000)

    async def scene() -> None:
        question = await _ask(rig, rig.people[0], [Query(rows=[[1], [2]])], "- a\n" * items)
        files = await _files(rig, lambda: question.answers, 2)
        assert max(file.data.count(b"- a") for file in files) == items, "The report lost words."

    for figure in await _measured(rig, "A report of 1 MB of list items", scene):
        yield figure
