"""What a run puts to its agent: its words, its conversation, and the thread so far."""

import uuid
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.access.identity import Identity
from bot.access.rules import Access
from bot.model import AgentConfig, Exchange, Failure, Place, Question, Report, Run
from bot.render.report import as_markdown
from bot.runs import find
from bot.runs.context import ThreadContext
from bot.runs.kinds import Registry, Turn
from bot.runs.state import Provenance
from bot.slack.names import Names
from bot.store import conversations, threads
from bot.store.conversations import Conversation
from bot.store.database import Database
from bot.store.threads import Thread


@dataclass(frozen=True)
class Composer:
    database: Database
    context: ThreadContext
    access: Access
    names: Names
    registry: Registry

    async def compose(
        self, run: Run, config: AgentConfig, identity: Identity, *, with_history: bool
    ) -> tuple[Question, Provenance] | Failure:
        """Give the question, and what must be stored to make it the same one after a restart."""
        turn = Turn(
            run.conversation or _conversation_id(run, config, identity), actor_of(run), [], run.prompt
        )
        thread, conversation = None, Conversation(turn.conversation)
        if run.root != run.source or run.request.message_ts not in (None, run.request.thread_ts):
            thread, conversation, earlier = await self.database.read(_surroundings, run, turn.conversation)
            if not run.conversation and (begun := _begun_before_thread(run, config, identity, earlier)):
                conversation = await self.database.read(conversations.first_open, begun)
            turn = replace(turn, conversation=conversation.id, earlier=earlier)
            for wait in self.registry.waits.values():
                if isinstance(adjusted := await wait.before_turn(run, turn), Failure):
                    return adjusted
                turn = adjusted
            if turn.conversation != conversation.id:
                look_up = conversations.get if turn.decision else conversations.first_open
                conversation = await self.database.read(look_up, turn.conversation)
                turn = replace(turn, conversation=conversation.id)
        prompt, notes = turn.prompt, tuple[str, ...]()
        if prompt is None:
            if isinstance(written := await self.context.prompt_for(run, thread, conversation, turn), Failure):
                return written
            prompt, notes = written
        question = Question(
            key=run.key,
            text="" if turn.is_only_decision else prompt,
            session=turn.conversation,
            actor=turn.actor,
            previous=conversation.handle,
            history=_history(turn) if with_history else (),
            decision=turn.decision,
            quick=run.request.quick,
        )
        terms = run.terms or self.access.terms(run.agent)
        whose = f"{await self.names.of(run.user, 'the asker')}’s" if terms.personal else "the bot’s own"
        access = run.access or f"{whose} access"
        return question, Provenance(
            turn.conversation, prompt, access, terms, (*run.notes, *notes, *turn.notes)
        )


def actor_of(run: Run) -> str:
    """Name the asker for an agent's long-term memory, so that private talks stay out of channels."""
    return run.user if run.private and not run.has_moved else f"{run.user}-in-{run.origin}"


def _surroundings(
    connection: Connection, run: Run, conversation: str
) -> tuple[Thread | None, Conversation, list[Run]]:
    look_up = conversations.get if run.conversation else conversations.first_open
    earlier = [other for other in find.of_root(connection, run.root) if other.id != run.id]
    return threads.get(connection, run.request.place), look_up(connection, conversation), earlier


def _conversation_id(run: Run, config: AgentConfig, identity: Identity) -> str:
    agent = (config.name, config.kind, config.id, config.app, config.url, config.endpoint, config.mode)
    private_to = (run.user, run.place.channel, run.place.thread_ts) if run.private and run.place else ()
    workspace = (config.workspace_key,) if config.workspace_key else ()  # The first one's keys have none.
    key = "|".join(map(str, (run.root, *agent, identity.key, *private_to, *workspace)))
    return str(uuid.uuid5(uuid.NAMESPACE_URL, key))


def _begun_before_thread(run: Run, config: AgentConfig, identity: Identity, earlier: list[Run]) -> str | None:
    """Find a private conversation whose thread was started after its first answer, and is not in its key."""
    if not (run.private and run.place):
        return None
    begun = _conversation_id(replace(run, place=Place(run.place.channel)), config, identity)
    return begun if any(other.conversation == begun for other in earlier) else None


def _history(turn: Turn) -> tuple[Exchange, ...]:
    return tuple(
        Exchange(other.prompt or "", as_markdown(other.outcome))
        for other in reversed(turn.earlier)
        if other.conversation == turn.conversation and isinstance(other.outcome, Report)
    )
