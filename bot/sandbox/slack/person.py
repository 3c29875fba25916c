"""What a person does in Slack. Each act returns once the app has acknowledged it, or failed to.

Text is given as Slack sends it: `<@U1>` for a mention, `&gt;` for a typed `>`. See `content.escape`.
"""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import starmap
from typing import Any

from bot.sandbox.slack import chat, forms, views
from bot.sandbox.slack.content import Content, Control
from bot.sandbox.slack.forms import CannotDo
from bot.sandbox.slack.model import APP_ID, BOT_USER_ID, TEAM_ID, Channel, Delivery, File, Message, User, View
from bot.sandbox.slack.shapes import Json
from bot.sandbox.slack.workspace import Grant, Workspace


async def tried(sent: list[tuple[Delivery, asyncio.Event]]) -> list[Delivery]:
    for _, signal in sent:
        await signal.wait()
    return [delivery for delivery, _ in sent]


@dataclass(eq=False, repr=False)
class Person(User):
    slack: Workspace = field(kw_only=True)

    @property
    def dm_channel(self) -> Channel:
        return self.slack.dm_with(self)

    def sees(self, where: Channel | Message) -> list[Message]:
        """List what is now on this person's screen in a thread, or in a channel and all its threads."""
        messages = where.log.values() if isinstance(where, Channel) else [where.root, *where.root.children]
        return [message for message in messages if not message.deleted and message.meant_for(self)]

    def reload(self) -> None:
        """Reload Slack, or come back to it later. Ephemeral messages do not last."""
        for message in self.ephemerals:
            message.deleted = True
        self.ephemerals.clear()

    def upload(self, name: str, data: bytes) -> File:
        """Add a file to the message box. It is shared once it is given to `say`."""
        file = File(self.slack.new_id("F"), name, len(data), name, data, ready_at=0, user=self.id)
        file.host = f"{self.slack.url}/"
        self.slack.files[file.id] = file
        return file

    async def say(
        self,
        where: Channel | Message,
        text: str,
        *,
        files: Mapping[str, bytes] | Sequence[File] = (),
        attachments: Sequence[Json] = (),
        blocks: Sequence[Json] = (),
        broadcast: bool = False,
        through_app: bool = False,
        by_webhook: bool = False,
    ) -> Message:
        """Post in a channel, or in a message's thread."""
        channel, parent = (where, None) if isinstance(where, Channel) else (where.channel, where.root)
        if self.id not in channel.members or channel.archived:
            raise CannotDo(f"{self} cannot post in {channel}")
        message = Message([Content(text, list(blocks))], channel, self.slack.new_ts(), self, parent)
        message.files = list(starmap(self.upload, files.items()) if isinstance(files, Mapping) else files)
        message.attachments = list(attachments)
        message.subtype = "file_share" if files else "thread_broadcast" if broadcast else None
        message.subtype, message.through_app = "bot_message" if by_webhook else message.subtype, through_app
        self.slack.add(message)
        events = [self.slack.message_event(message), *self._mention_event(message)]
        self.slack.faults.dice.shuffle(events)  # Slack sends the two in either order.
        message.deliveries = await tried(
            [sent for event in events for sent in self.slack.emit(event, channel)]
        )
        return message

    async def mention(self, where: Channel | Message, text: str = "", **options: Any) -> Message:
        return await self.say(where, f"<@{BOT_USER_ID}> {text}".strip(), **options)

    async def dm(self, text: str, **options: Any) -> Message:
        return await self.say(self.dm_channel, text, **options)

    async def reply(self, to: Message, text: str, **options: Any) -> Message:
        return await self.say(to, text, **options)

    async def edit(self, message: Message, text: str) -> list[Delivery]:
        sent = self.slack.revise(message, Content(text, []))
        for event in self._mention_event(message):
            sent += self.slack.emit(event, message.channel)
        return await tried(sent)

    async def delete(self, message: Message) -> list[Delivery]:
        return await tried(self.slack.remove(message))

    def _mention_event(self, message: Message) -> list[Json]:
        if message.channel.kind == "im" or BOT_USER_ID not in message.content.mentions:
            return []
        event = self.slack.message_event(message) | {"type": "app_mention"}
        return [{key: value for key, value in event.items() if key not in ("channel_type", "subtype")}]

    async def open_home(self) -> list[Delivery]:
        return await self._open("home")

    async def open_messages(self) -> list[Delivery]:
        return await self._open("messages")

    async def _open(self, tab: str) -> list[Delivery]:
        event: Json = {"type": "app_home_opened", "user": self.id, "channel": self.dm_channel.id, "tab": tab}
        if tab == "home" and self.home:
            event["view"] = forms.wire(self.home)
        return await tried(self.slack.emit(event))

    async def stop_agent(self, thread: Message) -> list[Delivery]:
        """Press Slack's own Stop button, which shows while the thread's session is `processing`."""
        session = thread.root.session
        lapsed = session and time.monotonic() - session.set_at > self.slack.timing.processing
        if not session or session.status != "processing" or lapsed:
            raise CannotDo(f"No Stop button shows: the session is {session}")
        event = {"type": "agent_session_stopped", "channel": thread.channel.id, "thread_ts": thread.root.ts}
        return await tried(
            self.slack.emit({**event, "user": self.id, "streaming_message_ts": []}, thread.channel)
        )

    async def command(self, channel: Channel, line: str) -> Delivery:
        """Type a slash command, such as `/genie help`. What the ack holds is shown as Slack would."""
        name, _, text = line.partition(" ")
        self._need_feature(name, [command["command"] for command in self.slack.install.commands])
        body = {"command": name, "text": text, "api_app_id": APP_ID, "is_enterprise_install": "false"}
        body |= {"team_id": TEAM_ID, "team_domain": "sandbox", "user_id": self.id, "user_name": self.handle}
        body |= {"channel_id": channel.id, "channel_name": _name_in_payloads(channel)}
        body |= {"trigger_id": self._trigger(), "response_url": self._response_url(channel)}
        if self.slack.enterprise_id:
            body["enterprise_id"] = self.slack.enterprise_id
        await self.slack.sender.send(delivery := Delivery("slash_commands", body)).wait()
        if delivery.payload.get("response_type") == "in_channel":
            self.slack.add(Message([Content(line, [])], channel, self.slack.new_ts(), self))
        if delivery.payload.get("text") or delivery.payload.get("blocks"):
            chat.respond(self.slack, Grant(self, time.monotonic(), channel), delivery.payload)
        return delivery

    async def shortcut(self, message: Message, name: str) -> Delivery:
        """Run a message shortcut, by its name or callback id."""
        known = {each["name"]: each["callback_id"] for each in self.slack.install.shortcuts}
        self._need_feature(callback_id := known.get(name, name), list(known.values()))
        body = {"type": "message_action", "callback_id": callback_id, "action_ts": self.slack.new_ts()}
        where = {
            "channel": _channel_field(message.channel),
            "message": message.wire(),
            "message_ts": message.ts,
        }
        return await self._interact({**body, **where, "response_url": self._response_url(message.channel)})

    def _need_feature(self, name: str, declared: list[str]) -> None:
        install = self.slack.install
        if self.role == "external":
            raise CannotDo("People from other organisations cannot run the app's commands or shortcuts")
        if "commands" not in install.scopes or (install.manifest is not None and name not in declared):
            raise CannotDo(f"The app has no {name}")

    async def click(
        self, where: Message | View | None, name: str | Control, *, value: str | None = None
    ) -> Delivery:
        """Press a button, by its label or action id. Giving a `value` forges it.

        If a message has no such button, the newest one in its thread that this person sees is pressed.
        """
        shown, control = self._find(where, name)
        action: Json = {
            "type": control.element["type"],
            "text": {"type": "plain_text", "text": control.label},
        }
        if (value := control.value if value is None else value) is not None:
            action["value"] = value
        return await self._act(shown, control.block_id, control.action_id, action)

    async def forge_click(self, where: Message | View, action_id: str, value: str) -> Delivery:
        """Send a click on a button that is gone, hidden from this person, or never existed."""
        return await self._act(where, "forged", action_id, {"type": "button", "value": value})

    async def choose(
        self, where: Message | View | None, name: str | Control, value: Any, *, forged: bool = False
    ) -> Delivery:
        """Pick from a menu that tells the app at once."""
        shown, control = self._find(where, name)
        state = forms.entered(control, value, forged=forged)
        if isinstance(shown, View):
            shown.values[control.block_id, control.action_id] = state
        return await self._act(shown, control.block_id, control.action_id, state)

    def _find(self, where: Message | View | None, name: str | Control) -> tuple[Message | View, Control]:
        places: list[Message | View] = []
        if isinstance(where, Message):
            places += sorted(
                self.sees(where), key=lambda message: (message is where, message.ts), reverse=True
            )
        elif where and where in (self.dialog, self.home):
            places.append(where)
        found = [(place, control) for place in places for control in place.controls]
        found = [(p, c) for p, c in found if self.id in c.element.get("visible_to_user_ids", [self.id])]
        for place, control in found:
            if control.goes_by(name):
                return place, control
        raise CannotDo(f"{self} sees no {name!r} at {where}, only {[c.label for _, c in found]}")

    async def _act(self, where: Message | View, block_id: str, action_id: str, action: Json) -> Delivery:
        ids = {"block_id": block_id, "action_id": action_id, "action_ts": self.slack.new_ts()}
        body: Json = {"type": "block_actions", "actions": [action | ids]}
        if isinstance(where, View):
            container: Json = {"type": "view", "view_id": where.id}
            return await self._interact(body | {"container": container, "view": forms.wire(where)})
        container = {"type": "message", "message_ts": where.ts, "channel_id": where.channel.id}
        container["is_ephemeral"] = bool(where.only_for)
        if where.parent:
            container["thread_ts"] = where.parent.ts
        if not where.only_for:
            body["message"] = where.wire()
        body |= {"container": container, "channel": _channel_field(where.channel), "state": {"values": {}}}
        return await self._interact(body | {"response_url": self._response_url(where.channel, where)})

    def fill(self, values: Mapping[str, Any], *, forged: bool = False) -> View:
        """Enter values in the open dialog, by each field's label, action id or block id."""
        if not (view := self.dialog):
            raise CannotDo(f"{self} has no dialog open")
        for name, value in values.items():
            _, control = self._find(view, name)
            view.values[control.block_id, control.action_id] = forms.entered(control, value, forged=forged)
        return view

    async def submit(self, values: Mapping[str, Any] = {}, *, forged: bool = False) -> Delivery:
        """Fill in the open dialog and submit it. The app's objections end up in `dialog.errors`."""
        view = self.fill(values, forged=forged)
        if "submit" not in view.definition:
            raise CannotDo(f"{view} has no submit button")
        if (empty := forms.left_empty(view)) and not forged:
            raise CannotDo(f"Please complete: {', '.join(control.label for control in empty)}")
        delivery = await self._interact(
            {"type": "view_submission", "view": forms.wire(view), "response_urls": []}
        )
        if delivery.acked:
            views.answer_submission(self.slack, view, delivery.payload)
            self.slack.changed()
        return delivery

    async def close_dialog(self) -> None:
        view = self.fill({})
        body = {"type": "view_closed", "view": forms.wire(view), "is_cleared": False}
        del self.dialogs[0 if view.definition.get("clear_on_close") else -1 :]
        self.slack.changed()
        if view.definition.get("notify_on_close"):
            await self._interact(body)

    async def _interact(self, body: Json) -> Delivery:
        if not self.slack.install.has("settings.interactivity.is_enabled"):
            raise CannotDo("The app's interactivity is off")
        grid = self.slack.enterprise_id
        common = {
            "user": {"id": self.id, "username": self.handle, "name": self.handle, "team_id": self.team_id},
            "team": {"id": TEAM_ID, "domain": "sandbox"},
            "enterprise": {"id": grid, "name": "Sandbox"} if grid else None,
            "is_enterprise_install": False,
            "api_app_id": APP_ID,
            "trigger_id": self._trigger(),
        }
        await self.slack.sender.send(delivery := Delivery("interactive", body | common)).wait()
        return delivery

    def _trigger(self) -> str:
        self.slack.triggers[key := f"{self.slack.new_ts()}.{self.id}"] = Grant(self, time.monotonic())
        return key

    def _response_url(self, channel: Channel, message: Message | None = None) -> str:
        self.slack.response_urls[key := self.slack.new_id("R")] = Grant(
            self, time.monotonic(), channel, message
        )
        return f"{self.slack.url}/respond/{key}"


def _name_in_payloads(channel: Channel) -> str:
    return {"im": "directmessage", "private": "privategroup"}.get(channel.kind, channel.name)


def _channel_field(channel: Channel) -> Json:
    return {"id": channel.id, "name": _name_in_payloads(channel)}
