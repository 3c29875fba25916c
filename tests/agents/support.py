"""Driving an agent as its caller does."""

import asyncio
import json
import re
import uuid
from contextlib import aclosing
from dataclasses import asdict, dataclass, replace

from bot.agents.kinds import build
from bot.model import Handle, Outcome, Prose, Question, Report, Step, StepState

# What a salesperson should never have to read: grants, settings, codes, ids and the like.
JARGON = re.compile(
    r"CAN [A-Z]+|SELECT|HTTP|[A-Z]+_[A-Z]+|[0-9a-f]{8}-|MiB|bytes"
    r"|(?i:grant|scope|principal|token|oauth|credential|entitlement|operator|endpoint|certificate)"
)


def question(text, **fields):
    return Question(
        **{"key": str(uuid.uuid4()), "session": str(uuid.uuid4()), "actor": "U1"} | fields, text=text
    )


def stored(value):
    """Give a copy that has been through the database."""
    return json.loads(json.dumps(value))


@dataclass
class Turn:
    question: Question
    updates: list

    @property
    def outcome(self):
        return self.updates[-1]

    @property
    def handles(self):
        return [Handle(**stored(asdict(update))) for update in self.updates if isinstance(update, Handle)]

    @property
    def handle(self):
        return self.handles[-1]

    @property
    def steps(self):
        return list({update.id: update for update in self.updates if isinstance(update, Step)}.values())

    @property
    def text(self):
        assert isinstance(self.outcome, Report), self.outcome
        return "\n\n".join(part.markdown for part in self.outcome.parts if isinstance(part, Prose))

    def then(self, text, **fields):
        """Write the next question of this conversation."""
        return replace(self.question, key=str(uuid.uuid4()), text=text, previous=self.handle, **fields)


class Driver:
    def __init__(self, config, caller):
        self.config, self.caller, self.paced = config, caller, 0
        self.restart()

    def restart(self):
        self.agent = build(self.config, self.caller.databricks.timers, self._pace)

    async def _pace(self):
        self.paced += 1

    async def ask(self, asked, on=None):
        asked = question(asked) if isinstance(asked, str) else asked
        return await self._finish(Turn(asked, []), self.agent.start(asked, self.caller), on)

    async def attach(self, turn, on=None):
        """Carry a turn on in a new process."""
        self.restart()
        updates = self.agent.attach(turn.question, turn.handle, self.caller)
        return await self._finish(Turn(turn.question, [turn.handle]), updates, on)

    async def abandon(self, asked, when):
        """Ask, and cancel the reading task once `when(turn)` is true, as a Stop or a crash would."""
        turn = Turn(question(asked) if isinstance(asked, str) else asked, [])
        task = asyncio.create_task(self._finish(turn, self.agent.start(turn.question, self.caller), None))
        async with asyncio.timeout(30):
            while not (turn.handles and when(turn)):
                assert not task.done(), turn.updates
                await asyncio.wait([task], timeout=0.002)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        return turn

    async def _finish(self, turn, updates, on):
        async with asyncio.timeout(60), aclosing(updates):
            async for update in updates:
                turn.updates.append(update)
                if on:
                    on(update)
        assert [update for update in turn.updates if isinstance(update, Outcome)] == [turn.outcome]
        assert all(step.state is not StepState.RUNNING for step in turn.steps)
        return turn


def on_wait(action):
    """Act when the agent says that it is waiting."""
    return lambda update: action() if isinstance(update, Step) and update.kind == "wait" else None
