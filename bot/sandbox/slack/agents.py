"""Agent sessions and suggested prompts."""

import time

from bot.sandbox.slack.chat import thread_of, warned
from bot.sandbox.slack.methods import TIER_3, TIER_4, method, required, structured, visible_channel
from bot.sandbox.slack.model import Message, Refusal, Session
from bot.sandbox.slack.shapes import Json, Shape, array, enum, record, string
from bot.sandbox.slack.workspace import Workspace

_STATUS = enum("processing", "active", "suspended", "closed")
_PROMPTS = array(record({"title": string(), "message": string()}), 0, 4)


def _check(shape: Shape, value: object, name: str) -> None:
    if found := list(shape(value, f"/{name}")):
        raise Refusal("invalid_arguments", found)


def _thread(slack: Workspace, args: Json) -> Message:
    if not slack.install.has("features.agent_view"):
        raise Refusal("feature_disabled")
    channel = visible_channel(slack, required(args, "channel_id"))
    if not channel.has_bot:
        raise Refusal("not_authorized")
    if not args.get("thread_ts"):
        raise Refusal("thread_ts_required")
    if not (thread := thread_of(channel, args)):
        raise Refusal("invalid_thread_ts")
    return thread


@method("agents.sessions.setStatus", TIER_3, "chat:write", reads_json=True)
def set_status(slack: Workspace, args: Json) -> Json:
    _check(_STATUS, args.get("status"), "status")
    _check(string(200, empty=True), args.get("title") or "", "title")
    thread = _thread(slack, args)
    session = thread.session = thread.session or Session(args.get("title") or "")
    session.status, session.set_at = args["status"], time.monotonic()
    slack.changed(thread)
    deaf = session.status == "processing" and not slack.install.hears("agent_session_stopped")
    warnings = ["missing_agent_session_stopped_event_subscription"] if deaf else []
    return {
        "status": session.status,
        "agent_status": session.status,
        "title": session.title,
        **warned(warnings),
    }


@method("agents.sessions.rename", TIER_3, "chat:write", reads_json=True)
def rename(slack: Workspace, args: Json) -> Json:
    _check(string(200), args.get("title"), "title")
    thread = _thread(slack, args)
    if not thread.session:
        raise Refusal("session_not_found")
    thread.session.title = args["title"]
    slack.changed(thread)
    return {"title": args["title"]}


@method("assistant.threads.setSuggestedPrompts", TIER_4, "assistant:write", reads_json=True)
def set_suggested_prompts(slack: Workspace, args: Json) -> Json:
    if not slack.install.has("features.agent_view"):
        raise Refusal("not_agent_app")
    _check(_PROMPTS, prompts := structured(args, "prompts"), "prompts")
    visible_channel(slack, required(args, "channel_id")).suggested_prompts = prompts
    return {}
