"""The other features, at the usual size and at ten times that.

Those that start from a settled report lift the edit budget, or they would time the wait for its last edit.
"""

import asyncio
import io
import zipfile
from collections.abc import AsyncIterator

from benchmarks.controls import Hands
from benchmarks.figures import Figure, timed
from benchmarks.rig import NO_EDIT_BUDGET, Rig, ack_of, stages
from bot.sandbox.slack import Message

SIZES = {"usual": 1, "10x": 10}
USUAL_ROWS, USUAL_MEMBERS, USUAL_HISTORY = 1_000, 100, 10
SHARED = "files.completeUploadExternal"
AGENTS = """
default_agent = "genie"
agents.genie = {{ kind = "genie", id = "{genie}" }}
agents.chat = {{ kind = "genie", id = "{genie}", mode = "chat" }}
agents.durable = {{ kind = "durable", app = "durable" }}
agents.responses = {{ kind = "responses", app = "responses" }}
agents.serving = {{ kind = "serving", endpoint = "serving" }}
"""


async def agents(rig: Rig) -> AsyncIterator[Figure]:
    await rig.databricks.add_durable_app("durable")
    await rig.databricks.add_responses_app("responses")
    rig.databricks.add_endpoint("serving")
    await rig.launch(auth="m2m", config=AGENTS.format(genie=rig.databricks.agent.id))
    await rig.warm_up()
    count = rig.count(10, 1)
    for agent in ("genie", "durable", "responses", "serving", "chat"):
        await rig.sample(1, agent=agent)
        for name, size in SIZES.items():
            if agent == "chat":  # It has no stream, and its polls spread out as the turn goes on.
                taken = await rig.sample_polled(
                    count, (0, 0.5) if rig.quick else (3, 9), size=size, agent=agent
                )
            else:
                taken = await rig.sample(count, size=size, agent=agent)
            label = f"Agent `{agent}`, {name}"
            yield timed(f"{label}: event to the request", (each.request for each in taken))
            yield timed(f"{label}: last event to the report", (each.report for each in taken))
            yield timed(f"{label}: last event to the report's end", (each.whole for each in taken))


async def http_mode(rig: Rig) -> AsyncIterator[Figure]:
    await rig.launch(http=True)
    await rig.warm_up()
    for figure in rig.against_targets("HTTP mode, usual", await rig.sample(rig.count(20, 2))):
        yield figure
    for figure in stages("HTTP mode, 10x", await rig.sample(rig.count(10, 1), size=10)):
        yield figure


async def _hands(rig: Rig) -> Hands:
    # The same export is asked for again as soon as it has come, which is no double click here.
    await rig.launch(NO_EDIT_BUDGET | {"double_click": 0}, GENIEBOT_DAILY_LIMIT=1_000)
    return Hands(rig, rig.people[0])


async def sources(rig: Rig) -> AsyncIterator[Figure]:
    hands = await _hands(rig)
    for name, size in SIZES.items():
        taken = []
        for _ in range(rig.count(10, 1)):
            report = await hands.report(size=size)
            taken.append(await hands.act("Button", hands.person.click(report, "Sources"), "views.open"))
        yield timed(f"Sources, {name}: click to the dialog", taken)


async def share(rig: Rig) -> AsyncIterator[Figure]:
    hands = await _hands(rig)
    members = [rig.person() for _ in range(USUAL_MEMBERS * 10)]
    for name, size in SIZES.items():
        taken = []
        for _ in range(rig.count(8, 1)):
            channel = rig.channel(hands.person, *members[: USUAL_MEMBERS * size])  # New, so not yet counted.
            taken.append(await hands.share(await hands.report(dm=True, size=size), channel.id))
        label = f"Share, {name}, to {USUAL_MEMBERS * size:,} people"
        yield timed(f"{label}: choice to the confirmation", (each[0] for each in taken))
        yield timed(f"{label}: confirmation to the copy", (each[1] for each in taken))


async def export(rig: Rig) -> AsyncIterator[Figure]:
    hands = await _hands(rig)
    yield timed("Export, the first: click to the file", [await _export(hands, await hands.report())])
    for size in SIZES.values():
        report, repeats = await _large_report(hands, rows := USUAL_ROWS * size), range(rig.count(5, 1))
        yield timed(
            f"Export, {rows:,} rows: click to the file", [await _export(hands, report) for _ in repeats]
        )
        _check_workbook(rig, rows)
        yield timed(
            f"Download, {rows:,} rows: click to the file", [await _download(hands, report) for _ in repeats]
        )


async def large_export(rig: Rig) -> AsyncIterator[Figure]:
    """Other questions must meet their targets while a workbook is being built, one after another."""
    hands, rows, count = await _hands(rig), rig.count(100_000, 5_000), rig.count(30, 2)
    await rig.warm_up()
    report = await _large_report(hands, rows)
    for figure in stages("Before the export", await rig.sample(count)):
        yield figure
    others, exports = asyncio.create_task(rig.sample(count)), []
    while not others.done():
        exports.append(await _export(hands, report))
    _check_workbook(rig, rows)
    label = f"Exporting {rows:,} rows"
    for figure in rig.against_targets(f"{label}, another question", others.result()):
        yield figure
    yield timed(f"{label}: click to the file", exports)
    yield Figure(f"{label}: peak memory", [rig.bot.peak_mb], "MB")
    yield Figure(f"{label}: peak memory of worker processes", [rig.bot.workers_peak_mb], "MB")


async def _large_report(hands: Hands, rows: int) -> Message:
    """Get a report on so many rows, and wait until they are stored: an export does."""
    report = await hands.report(rows=rows)
    await _export(hands, report)
    return report


async def _export(hands: Hands, report: Message) -> float:
    rig = hands.rig
    before = len(rig.slack.calls_to(SHARED))
    await rig.rest()
    click = await hands.person.click(report, "Export")
    ack_of(click)

    def workbook_shared() -> float | None:
        calls = rig.slack.calls_to(SHARED)[before:]
        return next((call.at for call in calls if call.args.get("channel_id", "").startswith("D")), None)

    return await rig.slack.until(workbook_shared, 120) - click.sent_at


async def _download(hands: Hands, report: Message) -> float:
    person = hands.person
    person.dialogs.clear()
    await hands.rig.rest()
    await person.click(report, "Sources")
    dialog = await hands.rig.slack.until(lambda: person.dialog)
    seconds = await hands.act("Button", person.click(dialog, "Download"), SHARED)
    await hands.rig.slack.until(lambda: person.dialog is not dialog)  # It says where the file went.
    return seconds


def _check_workbook(rig: Rig, rows: int) -> None:
    file = next(file for file in reversed(rig.slack.files.values()) if file.name.endswith(".xlsx"))
    with zipfile.ZipFile(io.BytesIO(file.data)) as book:
        longest = max(book.read(name).count(b"<row ") for name in book.namelist())
    assert longest > rows, f"The workbook has {longest:,} rows."


async def home(rig: Rig) -> AsyncIterator[Figure]:
    admin = rig.person("Admin", "admin")
    rig.room.members[admin.id] = admin
    await _hands(rig)
    asked = 0
    for size in SIZES.values():
        history = rig.count(USUAL_HISTORY, 1) * size
        for _ in range(history - asked):
            await rig.ask(rig.prepare(seconds=(0, 0)), by=rig.people[0])
        asked = history
        for role, person in (("their asker", rig.people[0]), ("an admin", admin)):
            taken = [await Hands(rig, person).open_home() for _ in range(rig.count(10, 1))]
            yield timed(f"App Home, {history} earlier questions, for {role}: opened to shown", taken)
