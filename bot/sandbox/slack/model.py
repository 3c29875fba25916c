"""The things in a workspace, and how each looks on the wire."""

import json
from dataclasses import dataclass, field
from typing import Literal

from bot.sandbox.slack.content import Shown
from bot.sandbox.slack.shapes import Json

APP_ID = "A0SANDBOX01"
BOT_ID = "B0SANDBOX01"
BOT_USER_ID = "U0SANDBOT01"
TEAM_ID = "T0SANDBOX01"
SIBLING_TEAM_ID = "T0SIBLING01"
PARTNER_TEAM_ID = "T0PARTNER01"
ENTERPRISE_ID = "E0SANDBOX01"
WORKSPACE_URL = "https://sandbox.slack.example/"

Role = Literal["member", "admin", "owner", "guest", "single_channel_guest", "external", "colleague", "bot"]
"""An external is from another organisation; a colleague, from another workspace of the same Grid."""
ChannelKind = Literal["public", "private", "im", "mpim"]
Sharing = Literal["external", "pending", "org"]


class Refusal(Exception):
    """Slack's `ok: false`."""

    def __init__(self, error: str, details: list[str] | None = None, **extra: str) -> None:
        super().__init__(error)
        self.body: Json = {"ok": False, "error": error, **extra}
        if details:
            messages = [f"[ERROR] {detail}" for detail in details]
            self.body |= {"errors": details, "response_metadata": {"messages": messages}}


@dataclass
class Timing:
    """Slack's clocks, in seconds. Any of them may be changed at any time."""

    ack: float = 3
    retries: tuple[float, ...] = (0, 60, 300)
    trigger: float = 3
    response_url: float = 1800
    processing: float = 3600
    hello: float = 0
    """How long a new socket waits for its greeting. Payloads may be sent to it meanwhile."""
    disconnect_warning: float = 10
    minute: float = 60
    """The window of the rate limits."""
    file_share: float = 0.1
    file_ready: float = 0.2
    """How long an uploaded image is an `invalid slack file`, with no `mimetype`. It can be 10 s or more."""


@dataclass(eq=False)
class Delivery:
    """A payload sent to the app, and the app's acknowledgement."""

    kind: Literal["events_api", "slash_commands", "interactive"]
    body: Json = field(repr=False)
    attempts: int = 0
    sent_at: float = 0
    """When the first attempt began, by `time.monotonic()`."""
    seconds: float | None = None
    """From the attempt that was acknowledged to its acknowledgement."""
    payload: Json = field(default_factory=dict)

    @property
    def acked(self) -> bool:
        return self.seconds is not None


@dataclass(eq=False, repr=False)
class User:
    id: str
    name: str
    role: Role = "member"
    email: str | None = None
    tz: str = "UTC"
    locale: str = "en-US"
    deleted: bool = False
    ephemerals: list["Message"] = field(default_factory=list)
    """The ephemeral messages now on this person's screen."""
    dialogs: list["View"] = field(default_factory=list)
    home: "View | None" = None
    views: list["View"] = field(default_factory=list)
    """Every dialog and Home tab ever shown to this person."""

    @property
    def team_id(self) -> str:
        return {"external": PARTNER_TEAM_ID, "colleague": SIBLING_TEAM_ID}.get(self.role, TEAM_ID)

    @property
    def handle(self) -> str:
        return self.name.lower().replace(" ", ".")

    @property
    def dialog(self) -> "View | None":
        return self.dialogs[-1] if self.dialogs else None

    def __repr__(self) -> str:
        return f"<{self.name} {self.id}>"


@dataclass(eq=False, repr=False)
class Channel:
    id: str
    name: str
    kind: ChannelKind
    members: dict[str, User]
    sharing: Sharing | None = None
    archived: bool = False
    log: dict[str, "Message"] = field(default_factory=dict)
    """By ts, all that was ever posted here: replies, ephemerals and deleted messages too."""
    roots: list["Message"] = field(default_factory=list)
    suggested_prompts: list[Json] = field(default_factory=list)

    @property
    def messages(self) -> list["Message"]:
        """What stands at channel level, for all members."""
        return [message for message in self.roots if message.exists]

    @property
    def has_bot(self) -> bool:
        return BOT_USER_ID in self.members

    @property
    def event_type(self) -> str:
        return {"public": "channel", "private": "group"}.get(self.kind, self.kind)

    @property
    def scope_family(self) -> str:
        return {"public": "channels", "private": "groups"}.get(self.kind, self.kind)

    def wire(self) -> Json:
        common = {"id": self.id, "is_archived": self.archived, "is_im": self.kind == "im"}
        common |= {"is_ext_shared": self.sharing == "external", "is_org_shared": self.sharing == "org"}
        common |= {"is_shared": self.sharing in ("external", "org"), "context_team_id": TEAM_ID}
        if self.kind == "im":
            return common | {"user": next(iter(self.members))}
        return common | {
            "name": self.name,
            "is_channel": True,
            "is_group": False,
            "is_mpim": self.kind == "mpim",
            "is_private": self.kind != "public",
            "is_member": self.has_bot,
            "is_pending_ext_shared": self.sharing == "pending",
        }

    def __repr__(self) -> str:
        return f"<#{self.name} {self.id}>"


@dataclass(eq=False)
class File:
    id: str
    name: str
    length: int
    title: str = ""
    data: bytes = field(default=b"", repr=False)
    ready_at: float | None = None
    """Unset until the upload is completed."""
    shares: list["Message"] = field(default_factory=list, repr=False)
    user: str = BOT_USER_ID
    host: str = WORKSPACE_URL
    """Where its bytes are. A file that is only linked, as from a cloud drive, names another host."""
    is_external: bool = False
    needs_check: bool = False
    """In Slack Connect a message gives only the file's id, and files.info the rest."""
    moved_to: str = ""
    """A download is redirected to this address."""

    @property
    def text(self) -> str:
        return self.data.decode("utf-8-sig", errors="replace")

    @property
    def is_image(self) -> bool:
        return self.data.startswith((b"\x89PNG", b"\xff\xd8\xff", b"GIF8"))

    def in_message(self) -> Json:
        return {"id": self.id, "file_access": "check_file_info"} if self.needs_check else self.wire()

    def wire(self) -> Json:
        return {
            "id": self.id,
            "name": self.name,
            "user": self.user,
            "is_external": self.is_external,
            "title": self.title or self.name,
            "size": self.length,
            "permalink": f"{WORKSPACE_URL}files/{self.id}",
            "url_private": f"{self.host}files-pri/{self.id}",
        }


@dataclass
class Session:
    """The agent session of a thread."""

    title: str
    status: str = "active"
    set_at: float = 0


@dataclass(eq=False, repr=False)
class Message(Shown):
    channel: Channel
    ts: str
    author: User
    parent: "Message | None" = None
    only_for: User | None = None
    """Set on an ephemeral message."""
    invisible: bool = False
    """An ephemeral message in a thread with no replies is never drawn."""
    subtype: str | None = None
    through_app: bool = False
    """A person posted it through another app, whose ids Slack then puts on it."""
    metadata: Json | None = None
    files: list[File] = field(default_factory=list)
    attachments: list[Json] = field(default_factory=list)
    """Where Slack puts a forwarded message or a pasted table."""
    deleted: bool = False
    children: list["Message"] = field(default_factory=list)
    session: Session | None = None
    notified: set[str] = field(default_factory=set)
    """Ids of those whom posting it alerted: by a mention, or as part of the thread or DM."""
    unfurled: set[str] = field(default_factory=set)
    """Addresses that Slack's servers would have fetched. A link added by an edit counts."""
    deliveries: list[Delivery] = field(default_factory=list)
    """The events that a person's message gave rise to."""

    @property
    def root(self) -> "Message":
        return self.parent or self

    @property
    def from_bot(self) -> bool:
        return self.author.id == BOT_USER_ID

    @property
    def replies(self) -> list["Message"]:
        return [child for child in self.children if not child.deleted and not child.only_for]

    @property
    def answers(self) -> list["Message"]:
        """The bot's messages in this message's thread that came after it."""
        return [reply for reply in self.root.replies if reply.from_bot and reply.ts > self.ts]

    @property
    def exists(self) -> bool:
        """A deleted message with replies stays, as a tombstone."""
        return not self.only_for and (not self.deleted or bool(self.replies))

    @property
    def mentions(self) -> set[str]:
        return {mention for version in self.versions for mention in version.mentions}

    @property
    def permalink(self) -> str:
        query = f"?thread_ts={self.parent.ts}&cid={self.channel.id}" if self.parent else ""
        return f"{WORKSPACE_URL}archives/{self.channel.id}/p{self.ts.replace('.', '')}{query}"

    def meant_for(self, user: User) -> bool:
        """Say whether it is, or was, on this person's screen."""
        if self.only_for:
            return self.only_for is user and not self.invisible
        browses = self.channel.kind == "public" and user.role in ("member", "admin", "owner")
        return browses or user.id in self.channel.members

    def wire(self, *, all_metadata: bool = True) -> Json:
        body: Json = {"type": "message", "ts": self.ts}
        if self.parent:
            body |= {"thread_ts": self.parent.ts, "parent_user_id": self.parent.author.id}
        elif replies := self.replies:
            body |= {"thread_ts": self.ts, "reply_count": len(replies), "latest_reply": replies[-1].ts}
        if self.deleted and self.replies:
            return body | {"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted."}
        body |= {"user": self.author.id, "team": self.author.team_id, "text": self.content.fallback}
        if self.author.role == "bot" or self.through_app:
            body |= (
                {"bot_id": BOT_ID, "app_id": APP_ID}
                if self.from_bot
                else {"bot_id": f"B{self.author.id[1:]}"}
            )
        if self.subtype == "bot_message":  # From a webhook, which has a name and no user.
            body["username"] = self.author.name
            del body["user"]
        if self.metadata:
            body["metadata"] = self.metadata if all_metadata else {"event_type": self.metadata["event_type"]}
        if len(self.versions) > 1:
            body["edited"] = {"user": self.author.id, "ts": self.ts}
        optional = {"blocks": self.blocks, "subtype": self.subtype, "attachments": self.attachments}
        optional["files"] = [file.in_message() for file in self.files]
        return body | {key: value for key, value in optional.items() if value}

    def __repr__(self) -> str:
        notes = [f"in {self.parent.ts}"] if self.parent else []
        notes += [f"only for {self.only_for.name}"] if self.only_for else []
        notes += [name for name in ("invisible", "deleted") if getattr(self, name)]
        notes += [file.name for file in self.files]
        where = " ".join([f"#{self.channel.name}", self.ts, *notes])
        return f"<{where} {self.author.name}: {json.dumps(self.text[:300], ensure_ascii=False)}>"


@dataclass(eq=False, repr=False)
class View(Shown):
    """A dialog or a Home tab."""

    id: str
    user: User
    definition: Json
    values: dict[tuple[str, str], Json] = field(default_factory=dict)
    """What has been entered, by block id and action id."""
    errors: dict[str, str] = field(default_factory=dict)
    """What the app said of the last submission, by block id."""

    @property
    def title(self) -> str:
        return str(self.definition.get("title", {}).get("text", ""))

    @property
    def hash(self) -> str:
        return f"{self.id}.{len(self.versions)}"

    def __repr__(self) -> str:
        return f"<{self.definition['type']} {self.title!r} for {self.user.name}: {self.text[:300]!r}>"
