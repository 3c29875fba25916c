"""One person's Slack: what they can see, and what they can do. Nothing else reaches their browser."""

import base64
import re

from bot.sandbox.slack import CannotDo, Channel, Delivery, Message, Person, View, forms
from bot.sandbox.slack.content import Shown, escape
from bot.sandbox.slack.model import WORKSPACE_URL, File, Refusal
from bot.sandbox.slack.shapes import Json


class Screen:
    def __init__(self, person: Person) -> None:
        self._me, self._slack = person, person.slack

    def state(self) -> Json:
        slack, me = self._slack, self._me
        return {
            "me": me.id,
            "bot": slack.bot.id,
            "workspace_url": WORKSPACE_URL,
            "users": {user.id: user.name for user in slack.users.values()},
            "commands": slack.install.commands,
            "shortcuts": [shortcut["name"] for shortcut in slack.install.shortcuts],
            "channels": [
                {
                    "id": channel.id,
                    "name": channel.name,
                    "dm": channel.kind == "im",
                    "has_guest": any("guest" in member.role for member in channel.members.values()),
                    "messages": list(map(_message, me.sees(channel))),
                }
                for channel in self._channels()
            ],
            "home": me.home and _view(me.home),
            "dialog": me.dialog and _view(me.dialog),
        }

    def file(self, file_id: str) -> File | None:
        """Find a file, if it is attached to or drawn in something that this person sees."""
        messages = [message for channel in self._channels() for message in self._me.sees(channel)]
        shown: list[Shown] = [*messages, *self._views()]
        ids = {file.id for message in messages for file in message.files}
        ids |= {image.source.rpartition("/")[2] for each in shown for image in each.images}
        return self._slack.files.get(file_id) if file_id in ids else None

    async def perform(self, act: Json) -> Json:
        """Do what the page asks, and return the news for it."""
        try:
            result = await self._do(act)
        except (CannotDo, Refusal) as refused:
            return {"problem": str(refused)}
        if isinstance(result, Delivery) and not result.acked:
            return {"problem": "The bot did not answer in time."}
        return {"thread": result.root.ts} if isinstance(result, Message) else {}

    async def _do(self, act: Json) -> object:
        me = self._me
        match act:
            case {"do": "say", "text": str(text), "ts": None} if text.startswith("/"):
                return await me.command(self._find_channel(act), self._as_sent(text))
            case {"do": "say", "text": str(text)}:
                if text.startswith("/"):
                    raise CannotDo("Slack runs no slash commands in threads.")
                where = self._find_message(act) if act["ts"] else self._find_channel(act)
                files = [
                    me.upload(each["name"], base64.b64decode(each["data"])) for each in act.get("files", ())
                ]
                return await me.say(where, self._as_sent(text), files=files)
            case {"do": "shortcut", "name": str(name)}:
                return await me.shortcut(self._find_message(act), name)
            case {"do": "click" | "choose"}:
                return await self._use_control(act)
            case {"do": "submit", "values": dict(values)}:
                return await me.submit(values)
            case {"do": "close"}:
                await me.close_dialog()
            case {"do": "open", "tab": tab}:
                await (me.open_home() if tab == "home" else me.open_messages())
        return None

    async def _use_control(self, act: Json) -> Delivery:
        shown = self._find_view(act) if "view" in act else self._find_message(act)
        for control in shown.controls:
            if (control.block_id, control.action_id) != (act["block_id"], act["action_id"]):
                continue
            if act["do"] == "choose":
                return await self._me.choose(shown, control, act["value"])
            if control.value == act.get("value"):
                return await self._me.click(shown, control)
        raise CannotDo("That button is no longer there.")

    def _channels(self) -> list[Channel]:
        joined = [channel for channel in self._slack.channels.values() if self._me.id in channel.members]
        return [*(channel for channel in joined if channel.kind != "im"), self._me.dm_channel]

    def _views(self) -> list[View]:
        return [view for view in (self._me.dialog, self._me.home) if view]

    def _find_channel(self, act: Json) -> Channel:
        for channel in self._channels():
            if channel.id == act["channel"]:
                return channel
        raise CannotDo("You are not in that conversation.")

    def _find_message(self, act: Json) -> Message:
        for message in self._me.sees(self._find_channel(act)):
            if message.ts == act["ts"]:
                return message
        raise CannotDo("That message is no longer there.")

    def _find_view(self, act: Json) -> View:
        for view in self._views():
            if view.id == act["view"]:
                return view
        raise CannotDo("That dialog is no longer open.")

    def _as_sent(self, typed: str) -> str:
        bot = self._slack.bot
        return re.sub(rf"(?<!\w)@{re.escape(bot.name)}\b", f"<@{bot.id}>", escape(typed), flags=re.I)


def _message(message: Message) -> Json:
    return {
        "ts": message.ts,
        "thread": message.parent and message.parent.ts,
        "author": message.author.id,
        "version": len(message.versions),
        "ephemeral": bool(message.only_for),
        "text": message.content.fallback,
        "blocks": [_as_shown(block, message) for block in message.blocks],
        "files": [file.wire() for file in message.files],
    }


def _as_shown(block: Json, message: Message) -> Json:
    """Take the file out of an image that came by an edit, so that the page draws its placeholder."""
    return block | {"slack_file": None} if "slack_file" in block and message.content.is_edit else block


def _view(view: View) -> Json:
    return forms.wire(view) | {"errors": dict(view.errors)}
