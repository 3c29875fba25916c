"""The app's messages: the `chat.*` methods, response URLs and the bodies of acks."""

import re
import time
from typing import Any

from bot.sandbox.slack import blocks as rules
from bot.sandbox.slack.content import Content, with_ids
from bot.sandbox.slack.methods import (
    SEVERAL_HUNDRED,
    TIER_3,
    TIER_4,
    flag,
    method,
    required,
    structured,
    visible_channel,
)
from bot.sandbox.slack.model import Channel, Message, Refusal, User
from bot.sandbox.slack.shapes import Json, at, walk
from bot.sandbox.slack.workspace import Grant, Workspace

MAX_TEXT = 4_000
TEXT_CUT_AT = 40_000
RESPONSE_URL_USES = 5


def check_images(slack: Workspace, blocks: list[Json], error: str = "invalid_blocks") -> None:
    for index, block in enumerate(blocks):
        for reference in (part["slack_file"] for part in walk(block) if "slack_file" in part):
            file = slack.files.get(reference.get("id") or reference["url"].rpartition("/")[2])
            if not file or not file.is_image or file.ready_at is None or time.monotonic() < file.ready_at:
                raise Refusal(error, [at(f"/blocks/{index}/slack_file", "invalid slack file")])


def _checked(slack: Workspace, blocks: Any) -> list[Json]:
    if not isinstance(blocks, list):
        raise Refusal("invalid_blocks_format")
    if found := rules.problems(blocks):
        raise Refusal(rules.error_code(found), found)
    refused, limit = slack.faults.refused_blocks, slack.faults.size_limit
    for index, block in enumerate(blocks if refused else ()):
        if "*" in refused or any(part.get("type") in refused for part in walk(block)):
            raise Refusal("invalid_blocks", [at(f"/blocks/{index}", "failed to match any allowed schemas")])
    if limit is not None and rules.full_size(blocks) > limit:
        raise Refusal("msg_blocks_too_long")
    check_images(slack, blocks)
    return with_ids(blocks)


def content_of(slack: Workspace, args: Json, kept_blocks: list[Json] | None = None) -> Content:
    text, blocks = str(args.get("text") or ""), structured(args, "blocks", "invalid_blocks_format")
    if markdown := args.get("markdown_text"):
        if text or blocks:
            raise Refusal("markdown_text_conflict")
        blocks = [{"type": "markdown", "text": markdown}]
    blocks = (kept_blocks or []) if blocks is None else _checked(slack, blocks)
    if not text and not blocks:
        raise Refusal("no_text")
    return Content(text[:TEXT_CUT_AT], blocks, flag(args, "link_names"), args.get("parse") != "none")


def _fetched(content: Content, args: Json) -> set[str]:
    unfurls = flag(args, "unfurl_links", default=True) or flag(args, "unfurl_media", default=True)
    images = {part["image_url"] for part in content.parts("image") if "image_url" in part}
    return images | (content.previewable if unfurls else set())


def _flat(value: Any) -> bool:
    return isinstance(value, dict) and not any(isinstance(each, dict | list) for each in value.values())


def _sound_metadata(metadata: Any) -> bool:
    match metadata:
        case {"event_type": str(kind), "event_payload": dict(payload)} if re.fullmatch(r"[\w-]+", kind, re.A):
            items = [i for value in payload.values() for i in (value if isinstance(value, list) else [value])]
            return all(_flat(item) for item in items if isinstance(item, dict | list))
    return False


def _metadata(args: Json, kept: Json | None = None) -> tuple[Json | None, list[str]]:
    metadata = structured(args, "metadata", "invalid_metadata_format")
    if metadata is None:
        return kept, []
    if metadata == {} or _sound_metadata(metadata):
        return metadata or None, []
    return kept, ["invalid_metadata_schema"]


def warned(warnings: list[str]) -> Json:
    return {"warning": ",".join(warnings), "response_metadata": {"warnings": warnings}} if warnings else {}


def writable_channel(slack: Workspace, channel_id: str) -> Channel:
    user = slack.users.get(channel_id)
    channel = slack.dm_with(user) if user else visible_channel(slack, channel_id)
    if not channel.has_bot and "chat:write.public" not in slack.install.scopes:
        raise Refusal("not_in_channel")
    if channel.archived:
        raise Refusal("is_archived")
    if channel.kind == "im" and not slack.install.has("features.app_home.messages_tab_enabled"):
        raise Refusal("messages_tab_disabled")
    return channel


def thread_of(channel: Channel, args: Json) -> Message | None:
    """Find the thread. With its parent gone there is none, and a reply lands at channel level."""
    message = channel.log.get(str(args.get("thread_ts")))
    return message.root if message and message.exists else None


def _compose(
    slack: Workspace, channel: Channel, content: Content, args: Json, only_for: User | None
) -> Message:
    message = Message([content], channel, slack.new_ts(), slack.bot, thread_of(channel, args), only_for)
    message.unfurled = _fetched(content, args)
    if only_for and args.get("thread_ts"):
        message.invisible = not (message.parent and message.parent.replies)
    return message


def _existing(channel: Channel, ts: str) -> Message:
    message = channel.log.get(ts)
    if not message or message.deleted or message.only_for:
        raise Refusal("message_not_found")
    return message


def _replace(slack: Workspace, message: Message, content: Content) -> None:
    if any("slack_file" in part for part in walk(message.blocks)):
        raise Refusal("invalid_blocks", [at("/blocks", "invalid slack file")])  # Slack's users have met this.
    content.is_edit = True
    message.unfurled |= _fetched(content, {}) - message.content.previewable
    slack.revise(message, content)


@method("chat.postMessage", SEVERAL_HUNDRED, "chat:write", reads_json=True)
def post_message(slack: Workspace, args: Json) -> Json:
    channel = writable_channel(slack, required(args, "channel"))
    whole = content_of(slack, args)
    metadata, warnings = _metadata(args)
    if len(str(args.get("text"))) > TEXT_CUT_AT:
        warnings.append("message_truncated")
    pieces = [whole]
    if not whole.blocks:
        texts = [
            whole.fallback[start : start + MAX_TEXT] for start in range(0, len(whole.fallback), MAX_TEXT)
        ]
        pieces = [Content(text, [], whole.link_names, whole.links_bare_urls) for text in texts]
    for piece in pieces:
        message = _compose(slack, channel, piece, args, None)
        message.metadata = metadata
        if message.parent and flag(args, "reply_broadcast"):
            message.subtype = "thread_broadcast"
            channel.roots.append(message)
        slack.publish(message)
    return {"channel": channel.id, "ts": message.ts, "message": message.wire(), **warned(warnings)}


@method("chat.postEphemeral", TIER_4, "chat:write", reads_json=True)
def post_ephemeral(slack: Workspace, args: Json) -> Json:
    channel = writable_channel(slack, required(args, "channel"))
    if not (user := channel.members.get(required(args, "user"))):
        raise Refusal("user_not_in_channel")
    return {"message_ts": slack.publish(_compose(slack, channel, content_of(slack, args), args, user)).ts}


@method("chat.update", TIER_3, "chat:write", reads_json=True)
def update(slack: Workspace, args: Json) -> Json:
    message = _existing(visible_channel(slack, required(args, "channel")), required(args, "ts"))
    if not message.from_bot:
        raise Refusal("cant_update_message")
    if message.channel.archived:
        raise Refusal("is_inactive")
    if len(str(args.get("text"))) > MAX_TEXT:
        raise Refusal("msg_too_long")
    content = content_of(slack, args, message.blocks)
    metadata, warnings = _metadata(args, message.metadata)
    _replace(slack, message, content)
    message.metadata = metadata
    where = {"channel": message.channel.id, "ts": message.ts}
    return {**where, "text": content.fallback, "message": message.wire(), **warned(warnings)}


@method("chat.delete", TIER_3, "chat:write", reads_json=True)
def delete(slack: Workspace, args: Json) -> Json:
    message = _existing(visible_channel(slack, required(args, "channel")), required(args, "ts"))
    if not message.from_bot:
        raise Refusal("cant_delete_message")
    slack.remove(message)
    return {"channel": message.channel.id, "ts": message.ts}


@method("chat.getPermalink", SEVERAL_HUNDRED)
def get_permalink(slack: Workspace, args: Json) -> Json:
    message = _existing(visible_channel(slack, required(args, "channel")), required(args, "message_ts"))
    return {"channel": message.channel.id, "permalink": message.permalink}


def use_response_url(slack: Workspace, key: str, args: Json) -> None:
    grant = slack.response_urls.get(key)
    if not grant or time.monotonic() - grant.issued_at > slack.timing.response_url:
        raise Refusal("expired_url")
    if grant.uses >= RESPONSE_URL_USES:
        raise Refusal("used_url")
    grant.uses += 1
    respond(slack, grant, args)


def respond(slack: Workspace, grant: Grant, args: Json) -> None:
    """Answer a command or a click. The answer to a click replaces its message unless it says otherwise."""
    assert grant.channel
    if grant.message and flag(args, "delete_original"):
        slack.remove(grant.message)
    elif grant.message and flag(args, "replace_original", default=True):
        _replace(slack, grant.message, content_of(slack, args))
    else:
        only_for = None if args.get("response_type") == "in_channel" else grant.user
        slack.publish(_compose(slack, grant.channel, content_of(slack, args), args, only_for))
