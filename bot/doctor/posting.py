"""Send samples through the bot's outbox, and say what Slack refused and what went in a plainer form."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL

from bot.doctor.findings import UPDATE_THE_APP, Findings
from bot.doctor.recording import RecordingSlack, describe
from bot.model import File, Place, Report
from bot.outbox.outbox import Outbox
from bot.render import progress, samples
from bot.render.blocks import Message, notice
from bot.render.charts import Source
from bot.render.files import csv_file
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.store.connections import open_engine
from bot.store.database import Database
from bot.store.migrate import migrate
from bot.timers import Timers

# Sends something, and says what fell short if that does not show as a refusal.
Sample = Callable[[Outbox], Awaitable[str | None]]

OPENING = notice("geniebot doctor is trying each kind of message in this thread. None holds any data.")
NO_STOP_EVENT = "missing_agent_session_stopped_event_subscription"
NO_REPORTS = "Such a report cannot be posted. Check what the workspace lets apps post there."
NO_FILES = "Reports will have no files. Allow uploads in the workspace, and the bot to reach files.slack.com."
NO_IMAGES = "Charts will follow their reports as files, or be drawn from their rows."
PATIENCE_FACTOR = 4  # A sample takes several calls, and an image can take over 10 s to become usable.


async def check(
    findings: Findings, slack: RecordingSlack, directory: Directory, timers: Timers, channel: str
) -> None:
    with throwaway_database() as database:

        async def attempt(subject: str, sample: Sample, consequence: str, *, is_needed: bool = True) -> bool:
            # Each sample gets a new outbox, because an outbox stops trying what has been refused before.
            outbox = Outbox(slack, directory, database, timers)
            if failure := await _send(sample, outbox, slack, timers):
                (findings.fault if is_needed else findings.note)(subject, f"{failure} {consequence}")
            elif slack.errors():
                findings.note(subject, _second_attempt(slack))
            else:
                findings.ok(subject, "Accepted.")
            return not failure

        thread = _Thread(slack, timers, channel)
        invite = "Check the id, and /invite the bot. For a DM, the app's Messages tab must be on."
        if not await attempt("First message", thread.begin, invite):
            return
        await attempt("Agent status", thread.status, "Slack's own Stop button is lost.", is_needed=False)
        await attempt(
            "Progress", thread.progress, "Progress will not update. Check that apps may edit there."
        )
        await attempt("Text", thread.text, NO_REPORTS)
        await attempt("Tables", thread.tables, NO_REPORTS)
        await attempt("Chart as an image", thread.image, NO_IMAGES, is_needed=False)
        await attempt("Chart from rows", thread.native_chart, NO_REPORTS)
        await attempt("Chart as a file", thread.image_file, NO_FILES)
        await attempt("Rows as a file", thread.csv_file, NO_FILES)
        await attempt("Lost reply", thread.lost_reply, "So may any message in an outage.", is_needed=False)


@contextmanager
def throwaway_database() -> Iterator[Database]:
    with TemporaryDirectory(prefix="geniebot-doctor-", ignore_cleanup_errors=True) as folder:
        engine = open_engine(URL.create("sqlite", database=str(Path(folder, "doctor.db"))).render_as_string())
        migrate(engine)
        with closing(Database(engine)) as database:
            yield database


async def _send(sample: Sample, outbox: Outbox, slack: RecordingSlack, timers: Timers) -> str | None:
    """Send a sample, and say why it did not arrive if it did not."""
    slack.calls.clear()
    try:
        async with slack.within(timers.slack_patience * PATIENCE_FACTOR):
            shortfall = await sample(outbox)
    except SlackError as error:
        return f"Failed ({describe([*slack.errors(), error])})."
    finally:
        await outbox.close()
    if slack.calls and slack.calls[-1].error:  # The outbox gives some things up without raising an error.
        return f"Failed ({describe(slack.errors())})."
    return shortfall


def _second_attempt(slack: RecordingSlack) -> str:
    refused = {kind for call in slack.calls if call.error for kind in call.block_types}
    taken = {kind for call in slack.calls if not call.error for kind in call.block_types}
    form = f"in a plainer form, without {', '.join(sorted(refused - taken))}" if refused - taken else "again"
    return f"Refused at first ({describe(slack.errors())}), so the bot sent it {form}."


class _Thread:
    """The samples. `begin` starts the thread that the others go into."""

    def __init__(self, slack: RecordingSlack, timers: Timers, channel: str) -> None:
        self._slack = slack
        self._timers = timers
        self._place = Place(channel)
        self._run_ids = itertools.count(1)  # The outbox sends each thing only once for a run.

    async def begin(self, outbox: Outbox) -> None:
        posted = await outbox.say(self._place, OPENING)
        self._place = Place(posted.channel, posted.ts)

    async def status(self, outbox: Outbox) -> str | None:
        await outbox.status(self._place, "processing", title="A sample question")
        await outbox.status(self._place, "active")
        if any(NO_STOP_EVENT in call.reply.get("warning", "") for call in self._slack.calls):
            return f"The app does not subscribe to agent_session_stopped. {UPDATE_THE_APP}"
        return None

    async def progress(self, outbox: Outbox) -> None:
        def starting(refused: frozenset[str]) -> Message:
            return progress.working(samples.NO_RUN, (), refused=refused)

        def working(refused: frozenset[str]) -> Message:
            return progress.working(samples.NO_RUN, samples.STEPS, refused=refused)

        def answered(refused: frozenset[str]) -> Message:
            return progress.settled(Report(()), queries=2, seconds=1, run_id=samples.NO_RUN, refused=refused)

        run_id = next(self._run_ids)
        await outbox.progress.open(run_id, self._place, starting)
        outbox.progress.update(run_id, working)
        while not self._slack.calls_to("chat.update"):  # An update is sent in the background.
            await asyncio.sleep(self._timers.row_poll)
        await outbox.progress.settle(run_id, answered)

    async def text(self, outbox: Outbox) -> None:
        await self._post(outbox, samples.TEXT_REPORT)

    async def tables(self, outbox: Outbox) -> None:
        await self._post(outbox, samples.TABLE_REPORT)

    async def image(self, outbox: Outbox) -> str | None:
        began = time.monotonic()
        if not (file_id := await outbox.host_image(samples.image())):
            return "Slack refused the upload."
        took, allowed = time.monotonic() - began, self._timers.chart_wait
        await self._post(outbox, samples.CHART_REPORT, file_id)
        return f"Its upload took {took:.1f} s, and a report waits {allowed:g} s." if took > allowed else None

    async def native_chart(self, outbox: Outbox) -> None:
        await self._post(outbox, samples.CHART_REPORT, samples.ROWS)

    async def image_file(self, outbox: Outbox) -> str | None:
        return await self._attach(outbox, samples.image())

    async def csv_file(self, outbox: Outbox) -> str | None:
        return await self._attach(outbox, csv_file("A sample file", samples.ROWS))

    async def lost_reply(self, outbox: Outbox) -> str | None:
        """When Slack's reply to a post is lost, the bot has to find the message and not send it again."""
        self._slack.loses_next_reply = True
        await outbox.say(self._place, Message("This sample should appear once."))
        if sum(not call.error for call in self._slack.calls_to("chat.postMessage")) == 1:
            return None
        why = describe(self._slack.errors()) or "it was not in the thread yet, or had lost its metadata"
        return f"The bot could not find its own message ({why}), so it appears twice."

    async def _post(self, outbox: Outbox, report: Report, chart: Source = None) -> None:
        charts = {samples.CHART.id: chart}
        await outbox.post_report(next(self._run_ids), self._place, report, samples.frame(), charts=charts)

    async def _attach(self, outbox: Outbox, file: File) -> str | None:
        is_shared = await outbox.attach(next(self._run_ids), "sample", self._place, [file])
        return None if is_shared else "Slack refused the upload."
