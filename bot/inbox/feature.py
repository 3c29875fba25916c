"""All that a feature can add to the bot."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from aiohttp import web
from sqlalchemy import Connection

from bot.inbox.payloads import Click, Json, Submission
from bot.inbox.replies import Reply
from bot.model import Remark, Request, Run
from bot.render.blocks import Block, Message
from bot.render.home import Home
from bot.runs.kinds import RunHooks
from bot.runs.workflows import Job
from bot.store.threads import Thread


@dataclass(frozen=True, slots=True)
class Speaker:
    """Someone who has typed a command."""

    user: str
    channel: str
    command: str  # How they address the bot, such as "/genie".


@dataclass(frozen=True, slots=True)
class Offer:
    """A button that a typed message gets in place of an answer. Ask this stands beside it."""

    words: str  # Plain text.
    label: str
    action: str  # Its listener gets the message back from `OfferedMessages`.


Command = Callable[[Speaker], Awaitable[Message]]
Listener = Callable[[Json], Awaitable[None]]


@dataclass(frozen=True, kw_only=True)
class Feature(RunHooks):
    """What a feature adds to Slack and to other features. `RunHooks` has what it adds to the life of a run.

    Slack gets its ack when a listener returns, so a listener stores, and leaves slow work for later.
    """

    # Events by their type. The listener gets the whole envelope. Several features may listen to one type.
    events: Mapping[str, Listener] = field(default_factory=dict)
    # Buttons by their action id, up to any colon. What the listener returns is told to the clicker.
    clicks: Mapping[str, Callable[[Click], Awaitable[Reply]]] = field(default_factory=dict)
    # Dialogs by their callback id. What the listener returns goes in the ack.
    dialogs: Mapping[str, Callable[[Submission], Awaitable[Json | None]]] = field(default_factory=dict)
    shortcuts: Mapping[str, Listener] = field(default_factory=dict)
    slash_command: Listener | None = None
    web_routes: Sequence[web.RouteDef] = ()

    # Given the words of a whole message, and whether it is in a thread of the bot's, gives their command.
    find_command: Callable[[list[str], bool], Command | None] | None = None
    # Its commands as they are typed, such as "pause everywhere". A near miss gets "Did you mean".
    commands: Sequence[str] = ()
    # Given what would be asked, and whether it is in a thread of the bot's, gives a button to offer instead.
    offer: Callable[[str, bool], Offer | None] | None = None
    # Given a message and whether it is a mention or else a DM, may act on it in place of asking it.
    # It returns True if it did.
    on_addressed: Callable[[Request, bool], Awaitable[bool]] | None = None
    # Acts on a reply from someone who has asked in its thread, and says whether it did.
    on_reply: Callable[[Request, Thread], Awaitable[bool]] | None = None
    # A reply of just this word presses the button of that name, if the thread's last answer passes the test.
    reply_words: Mapping[str, Callable[[Run], bool]] = field(default_factory=dict)

    # Given the names of agents, gives questions to suggest for each, ahead of its samples.
    suggested_questions: Callable[[Sequence[str]], Awaitable[Mapping[str, Sequence[str]]]] | None = None

    # Given a report's run, a reader of its evidence and their locale, gives the blocks that open Sources.
    sources_section: Callable[[Run, str, str], Awaitable[list[Block]]] | None = None
    # Given a run, the id of a copy that is being made of it, and the queries whose rows go with the copy.
    on_copy: Callable[[Run, int, Collection[str]], Awaitable[None]] | None = None
    # Given the ids of runs, gives those whose reports someone has found fault with, as by a vote down.
    disputed: Callable[[Connection, Collection[int]], Collection[int]] | None = None
    # Tells whether a report's asker has chosen to show it, and its evidence, to this person.
    is_shown_to: Callable[[str, Run], Awaitable[bool]] | None = None
    # Given a report's run and who is exporting it, gives what they must be told with the file.
    export_remarks: Callable[[Run, str], Awaitable[Sequence[Remark]]] | None = None

    home_section: Callable[[Home], Awaitable[list[Block]]] | None = None
    # Lines of mrkdwn, in which `{command}` is how the reader addresses the bot.
    help: Sequence[str] = ()
    admin_help: Sequence[str] = ()

    # Work that survives a crash, queued with `Workflows.add_job`. The names are stored, so they must stay.
    jobs: Mapping[str, Job] = field(default_factory=dict)
    # Called about once a minute, on one replica.
    on_tick: Callable[[], Awaitable[None]] | None = None
