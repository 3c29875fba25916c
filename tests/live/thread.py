"""A Slack thread to try things in. Everything that is posted or uploaded is deleted afterwards."""

from contextlib import asynccontextmanager

import pytest

from bot.doctor.posting import throwaway_database
from bot.doctor.recording import RecordingSlack
from bot.model import Place
from bot.outbox.outbox import Outbox
from bot.render.blocks import Message
from bot.slack.client import NO_UNFURLS, content
from bot.slack.directory import Directory
from bot.slack.errors import SlackError

OPENING = "geniebot is testing what it assumes of Slack. This thread holds no data, and will be deleted."
ALREADY_GONE = ("message_not_found", "thread_not_found", "file_not_found", "file_deleted")
UPLOAD_SECONDS = 60


@asynccontextmanager
async def open_thread(settings, channel):
    slack = RecordingSlack(settings)
    directory = Directory(slack, settings.timers)
    with throwaway_database() as database:
        thread = Thread(slack, directory, database, settings.timers, channel)
        try:
            await slack.connect()
            thread.ts = (await thread.post(Message(OPENING)))["ts"]
            try:
                yield thread
            finally:
                await thread.clean_up()
        finally:
            await directory.close()
            await slack.close()


class Thread:
    def __init__(self, slack, directory, database, timers, channel):
        self.slack, self.timers, self.channel, self.ts = slack, timers, channel, None
        self._directory, self._database = directory, database

    async def post(self, message, **arguments):
        """Post a message as it is. The outbox would hide a refusal by sending a plainer one."""
        place = {"channel": self.channel, "thread_ts": self.ts}
        return await self.slack.call(
            "chat.postMessage", **content(message), **NO_UNFURLS, **place | arguments
        )

    async def edit(self, ts, message):
        await self.slack.call("chat.update", channel=self.channel, ts=ts, **content(message))

    async def read(self):
        reply = await self.slack.ask(
            "conversations.replies", channel=self.channel, ts=self.ts, include_all_metadata=True
        )
        return reply["messages"]

    async def host(self, image):
        """Upload an image as the bot does, and give its id."""
        async with self._outbox() as outbox:
            return await outbox.host_image(image) or pytest.skip(self.slack.errors()[-1].code)

    async def share(self, name, files):
        """Share files as the bot does, and give the id of the last."""
        async with self._outbox() as outbox:
            is_shared = await outbox.attach(1, name, Place(self.channel, self.ts), files)
        if not is_shared:
            raise self.slack.errors()[-1]
        return self._replies("files.getUploadURLExternal")[-1]["file_id"]

    async def clean_up(self):
        """Delete all that can be deleted, and then raise the first failure."""
        failures = []

        async def attempt(work):
            try:
                return await work
            except SlackError as error:
                failures.extend([] if error.code in ALREADY_GONE else [error])

        # Slack gives no ts for the message that shares a file, so the thread is read too.
        listed = await attempt(self._directory.thread(Place(self.channel, self.ts))) or []
        ours = [message for message in listed if message.get("user") == self.slack.me.user_id]
        for ts in sorted({each["ts"] for each in [*ours, *self._replies("chat.postMessage")]}, reverse=True):
            await attempt(self.slack.ask("chat.delete", channel=self.channel, ts=ts, patience=90))
        for slot in self._replies("files.getUploadURLExternal"):
            await attempt(self.slack.ask("files.delete", file=slot["file_id"], patience=90))
        if failures:
            raise failures[0]

    def _replies(self, method):
        return [call.reply for call in self.slack.calls_to(method) if not call.error]

    @asynccontextmanager
    async def _outbox(self):
        outbox = Outbox(self.slack, self._directory, self._database, self.timers)
        try:
            async with self.slack.within(UPLOAD_SECONDS):
                yield outbox
        finally:
            await outbox.close()
