"""Uploads, in Slack's three steps. Sharing follows a moment after the last. And downloads."""

import asyncio
import mimetypes
import time

from aiohttp import web

from bot.sandbox.slack.chat import content_of, thread_of
from bot.sandbox.slack.content import Content
from bot.sandbox.slack.methods import TIER_3, TIER_4, joined_channel, method, required, structured
from bot.sandbox.slack.model import Channel, File, Message, Refusal
from bot.sandbox.slack.shapes import Json, array, record, string
from bot.sandbox.slack.workspace import Workspace

MAX_SNIPPET_BYTES = 1_000_000
_FILES = array(record({"id": string()}, title=string(empty=True), highlight_type=string()), 1, 10)


@method("files.getUploadURLExternal", TIER_4, "files:write")
def begin_upload(slack: Workspace, args: Json) -> Json:
    name, length = required(args, "filename"), required(args, "length")
    if slack.faults.refuse_uploads:
        raise Refusal("file_uploads_disabled")
    if not length.isdecimal() or len(args.get("alt_txt", "")) > 1000:
        raise Refusal("invalid_arguments")
    if not int(length):
        raise Refusal("missing_argument")
    if args.get("snippet_type") and int(length) > MAX_SNIPPET_BYTES:
        raise Refusal("snippet_too_large")
    file = File(slack.new_id("F"), name, int(length))
    slack.files[file.id] = file
    return {"file_id": file.id, "upload_url": f"{slack.url}/upload/{file.id}"}


def receive(slack: Workspace, file_id: str, data: bytes) -> None:
    file = slack.files.get(file_id)
    if not file or file.ready_at is not None:
        raise Refusal("file_not_found")
    if len(data) != file.length:
        raise Refusal("wrong_length")
    file.data = data


@method("files.completeUploadExternal", TIER_4, "files:write", reads_json=True)
def complete_upload(slack: Workspace, args: Json) -> Json:
    entries = structured(args, "files")
    if isinstance(entries, list):  # The SDK sends a missing title as null.
        entries = [
            {k: v for k, v in e.items() if v is not None} if isinstance(e, dict) else e for e in entries
        ]
    if found := list(_FILES(entries, "/files")):
        raise Refusal("invalid_arguments", found)
    files = [file for entry in entries if (file := slack.files.get(entry["id"]))]
    if len(files) < len(entries) or any(not file.data or file.ready_at is not None for file in files):
        raise Refusal("file_not_found")
    if args.get("channel_id"):
        channel = joined_channel(slack, args["channel_id"])
        if channel.archived:
            raise Refusal("posting_to_channel_denied")
        comment = Content(args.get("initial_comment") or "", [])
        if not comment.fallback and args.get("blocks"):
            comment = content_of(slack, args)
        slack.sender.spawn(_share(slack, channel, files, comment, args))
    for file, entry in zip(files, entries, strict=True):
        file.title = entry.get("title") or file.name
        file.ready_at = time.monotonic() + slack.timing.file_ready
    return {"files": [file.wire() | {"mimetype": "", "shares": {}} for file in files]}


async def _share(slack: Workspace, channel: Channel, files: list[File], comment: Content, args: Json) -> None:
    await asyncio.sleep(slack.timing.file_share)
    comment.at = time.monotonic()
    message = Message([comment], channel, slack.new_ts(), slack.bot, thread_of(channel, args))
    message.subtype, message.files, message.unfurled = "file_share", files, comment.previewable
    for file in files:
        file.shares.append(message)
    slack.publish(message)


@method("files.info", TIER_4, "files:read")
def file_info(slack: Workspace, args: Json) -> Json:
    file = slack.files.get(required(args, "file"))
    if not file or file.ready_at is None:
        raise Refusal("file_not_found")
    shares: Json = {}
    for message in file.shares:
        share = {"ts": message.ts} | ({"thread_ts": message.parent.ts} if message.parent else {})
        shares["public" if message.channel.kind == "public" else "private"] = {message.channel.id: [share]}
    mimetype = mimetypes.guess_type(file.name)[0] or "application/octet-stream"
    return {
        "file": file.wire()
        | {"mimetype": mimetype if time.monotonic() >= file.ready_at else "", "shares": shares}
    }


def download(slack: Workspace, file_id: str, token: str) -> web.Response:
    """Without the right to a file, the answer is no error but Slack's sign-in page."""
    if token != slack.install.bot_token or "files:read" not in slack.install.scopes:
        return web.Response(text="<!DOCTYPE html><title>Sign in | Slack</title>", content_type="text/html")
    if not (file := slack.files.get(file_id)):
        raise Refusal("file_not_found")
    if file.moved_to:
        return web.Response(status=302, headers={"Location": file.moved_to})
    return web.Response(body=file.data, content_type="application/octet-stream")


@method("files.delete", TIER_3, "files:write")
def delete_file(slack: Workspace, args: Json) -> Json:
    if not slack.files.pop(required(args, "file"), None):
        raise Refusal("file_not_found")
    return {}
