"""Dialogs and the Home tab."""

import json
import time
from typing import Any, Literal

from bot.sandbox.slack import forms
from bot.sandbox.slack.blocks import problems
from bot.sandbox.slack.chat import check_images
from bot.sandbox.slack.content import Content, with_ids
from bot.sandbox.slack.elements import plain
from bot.sandbox.slack.methods import TIER_4, method, required, structured, user_named
from bot.sandbox.slack.model import Refusal, User, View
from bot.sandbox.slack.shapes import BOOLEAN, Json, array, enum, record, scalar, string
from bot.sandbox.slack.workspace import Workspace

MAX_VIEW_BYTES = 250_000
MAX_DIALOGS = 3


def _inputs_have_submit(view: Json) -> str | None:
    has_inputs = any(block.get("type") == "input" for block in view["blocks"])
    return "must define `submit` to use an input block" if has_inputs and "submit" not in view else None


_BLOCKS = array(scalar("must provide an object", lambda block: isinstance(block, dict)))
_COMMON = {
    "private_metadata": string(3000, empty=True),
    "callback_id": string(255, empty=True),
    "external_id": string(255, empty=True),
}
_SHAPES = {
    "home": record({"type": enum("home"), "blocks": _BLOCKS}, **_COMMON),
    "modal": record(
        {"type": enum("modal"), "title": plain(24), "blocks": _BLOCKS},
        _inputs_have_submit,
        submit=plain(24),
        close=plain(24),
        clear_on_close=BOOLEAN,
        notify_on_close=BOOLEAN,
        **_COMMON,
    ),
}


def _checked(slack: Workspace, definition: Any, surface: Literal["modal", "home"]) -> Content:
    if found := list(_SHAPES[surface](definition, "/view")) or problems(definition["blocks"], surface):
        raise Refusal("invalid_arguments", [each.replace(":/blocks", ":/view/blocks") for each in found])
    if len(json.dumps(definition, ensure_ascii=False).encode()) > MAX_VIEW_BYTES:
        raise Refusal("view_too_large")
    check_images(slack, definition["blocks"], "invalid_arguments")
    return Content("", with_ids(definition["blocks"]))


def _create(slack: Workspace, user: User, definition: Any, surface: Literal["modal", "home"]) -> View:
    view = View([_checked(slack, definition, surface)], slack.new_id("V"), user, definition)
    slack.views[view.id] = view
    user.views.append(view)
    return view


def _redraw(slack: Workspace, view: View, definition: Any, expected_hash: str | None = None) -> None:
    if expected_hash and expected_hash != view.hash:
        raise Refusal("hash_conflict")
    view.versions.append(_checked(slack, definition, view.definition["type"]))
    view.definition, view.errors = definition, {}


def _push(slack: Workspace, user: User, definition: Any) -> View:
    if len(user.dialogs) >= MAX_DIALOGS:
        raise Refusal("push_limit_reached")
    user.dialogs.append(view := _create(slack, user, definition, "modal"))
    return view


def _spend_trigger(slack: Workspace, args: Json) -> User:
    if not (grant := slack.triggers.get(required(args, "trigger_id"))):
        raise Refusal("invalid_trigger_id")
    if grant.uses:
        raise Refusal("exchanged_trigger_id")
    if time.monotonic() - grant.issued_at > slack.timing.trigger:
        raise Refusal("expired_trigger_id")
    grant.uses += 1
    return grant.user


@method("views.open", TIER_4, reads_json=True)
def open_view(slack: Workspace, args: Json) -> Json:
    _checked(slack, definition := structured(args, "view"), "modal")
    user = _spend_trigger(slack, args)
    user.dialogs.clear()
    return {"view": forms.wire(_push(slack, user, definition))}


@method("views.push", TIER_4, reads_json=True)
def push_view(slack: Workspace, args: Json) -> Json:
    _checked(slack, definition := structured(args, "view"), "modal")
    user = _spend_trigger(slack, args)
    if not user.dialogs:
        raise Refusal("not_found")
    return {"view": forms.wire(_push(slack, user, definition))}


@method("views.update", TIER_4, reads_json=True)
def update_view(slack: Workspace, args: Json) -> Json:
    view = slack.views.get(required(args, "view_id"))
    if not view or view not in (*view.user.dialogs, view.user.home):
        raise Refusal("not_found")
    _redraw(slack, view, structured(args, "view"), args.get("hash"))
    return {"view": forms.wire(view)}


@method("views.publish", TIER_4, reads_json=True)
def publish_view(slack: Workspace, args: Json) -> Json:
    if not slack.install.has("features.app_home.home_tab_enabled"):
        raise Refusal("not_enabled")
    user, definition = user_named(slack, required(args, "user_id")), structured(args, "view")
    if user.home:
        _redraw(slack, user.home, definition, args.get("hash"))
        user.home.values.clear()
    else:
        user.home = _create(slack, user, definition, "home")
    return {"view": forms.wire(user.home)}


def answer_submission(slack: Workspace, view: View, ack: Json) -> None:
    """Do what the ack of a submission asks. Raise `Refusal` where a person would see Slack's own error."""
    match ack.get("response_action"):
        case "errors":
            inputs = {block["block_id"] for block in view.blocks if block["type"] == "input"}
            if not ack.get("errors") or not inputs.issuperset(ack["errors"]):
                raise Refusal("errors_name_no_input_block")
            view.errors = ack["errors"]
        case "update":
            _redraw(slack, view, ack.get("view"))
        case "push":
            _push(slack, view.user, ack.get("view"))
        case "clear":
            view.user.dialogs.clear()
        case None if not ack:
            view.user.dialogs[:] = [each for each in view.user.dialogs if each is not view]
        case _:
            raise Refusal("invalid_response_action")
