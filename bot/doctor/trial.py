"""Post a sample of everything that the bot sends, to learn what this workspace refuses."""

import io
from collections.abc import Awaitable
from dataclasses import dataclass

from PIL import Image

from bot.doctor.findings import Findings
from bot.model import Column, File, Table
from bot.outbox.files import wait_until_usable
from bot.render.blocks import Message
from bot.render.files import csv_file
from bot.render.samples import image_sample, samples
from bot.slack.client import NO_UNFURLS, Json, Slack, content
from bot.slack.errors import SlackError
from bot.timers import Timers

OPENING = Message("geniebot doctor is trying each kind of message in this thread. None holds any data.")
METADATA = {"event_type": "geniebot_doctor", "event_payload": {"sample": 1}}


async def post_samples(findings: Findings, slack: Slack, channel: str, timers: Timers) -> None:
    try:
        root = await slack.call("chat.postMessage", channel=channel, metadata=METADATA, **content(OPENING))
    except SlackError as error:
        findings.fault(
            "Channel", f"Nothing could be posted ({error.code}). Check the id, and /invite the bot."
        )
        return
    thread = _Thread(slack, channel, root["ts"], timers)
    for kind, message in samples().items():
        await _attempt(findings, f"Block {kind}", thread.post(message), "The bot will use a plainer form.")
    await _attempt(findings, "Block image", thread.post_image(), "Charts will follow their reports as files.")
    uploads = (
        "Reports will have no files. Allow uploads in the workspace, and the bot to reach files.slack.com."
    )
    await _attempt(findings, "File", thread.share_file(), uploads, is_needed=True)
    await _attempt(findings, "Edit", thread.edit(), "Progress will not update.", is_needed=True)
    await _attempt(findings, "Read-back", thread.read_back(), "After a crash, a message may be posted twice.")
    await _attempt(
        findings, "Agent status", thread.set_status(), "Threads will lack Slack's own Stop button."
    )


async def _attempt(
    findings: Findings, subject: str, work: Awaitable[object], consequence: str, *, is_needed: bool = False
) -> None:
    try:
        await work
    except SlackError as error:
        report = findings.fault if is_needed else findings.note
        report(subject, f"Refused ({'; '.join([error.code, *error.details])}). {consequence}")
    else:
        findings.ok(subject, "Accepted.")


@dataclass(frozen=True, slots=True)
class _Thread:
    slack: Slack
    channel: str
    ts: str
    timers: Timers

    async def post(self, message: Message) -> Json:
        place: Json = {"channel": self.channel, "thread_ts": self.ts}
        return await self.slack.ask("chat.postMessage", **place, **content(message), **NO_UNFURLS)

    async def post_image(self) -> None:
        picture = io.BytesIO()
        Image.linear_gradient("L").resize((240, 60)).save(picture, "PNG")
        file_id = await self._upload(File("sample.png", "A sample picture", picture.getvalue()))
        async with self.slack.within():
            await wait_until_usable(self.slack, file_id, self.timers)
        await self.post(image_sample(file_id))

    async def share_file(self) -> None:
        file = csv_file("A sample file", Table((Column("sample"),), [["first"], ["second"]]))
        await self._upload(file, channel_id=self.channel, thread_ts=self.ts)

    async def edit(self) -> None:
        posted = await self.post(Message("Sample: an edit, not yet made"))
        await self.slack.ask(
            "chat.update", channel=self.channel, ts=posted["ts"], **content(Message("Sample: an edit"))
        )

    async def read_back(self) -> None:
        reply = await self.slack.ask(
            "conversations.replies", channel=self.channel, ts=self.ts, include_all_metadata=True
        )
        if METADATA not in [message.get("metadata") for message in reply.get("messages") or ()]:
            raise SlackError("metadata_not_returned")

    async def set_status(self) -> None:
        await self.slack.ask(
            "agents.sessions.setStatus", channel_id=self.channel, thread_ts=self.ts, status="active"
        )

    async def _upload(self, file: File, **place: str) -> str:
        slot = await self.slack.ask(
            "files.getUploadURLExternal", filename=file.name, length=len(file.content)
        )
        await self.slack.upload(slot["upload_url"], file.content)
        entry = {"id": slot["file_id"], "title": file.title}
        await self.slack.call("files.completeUploadExternal", files=[entry], **place)
        return str(slot["file_id"])
