"""What the dialog and the looks share: the plan for a watch's query, and reading its stored rows."""

import asyncio
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.access import rules
from bot.access.identity import Identities
from bot.agents.catalog import Agents
from bot.features.watches.judging import Result
from bot.features.watches.rule import Subject
from bot.model import Failure, Run
from bot.render.numerals import Numerals, numerals_of
from bot.runs.stored_sql import Plan, asked_in
from bot.store import evidence
from bot.store.database import Database


@dataclass(frozen=True)
class Reader:
    database: Database
    agents: Agents
    identities: Identities

    async def plan(self, subject: Subject) -> Plan | Failure:
        config = self.agents.get(subject.address.name)
        # The fast and slow modes of one agent read the same tables.
        if config is None or replace(config.address(), mode=subject.address.mode) != subject.address:
            return rules.agent_gone(subject.address.name)
        queries = (subject.query,)
        return Plan(queries, subject.terms, await self.database.read(asked_in, subject.report, queries))

    async def result(self, run: Run, subject: Subject, zone: str) -> Result | None:
        def read(connection: Connection) -> Result | None:
            if not (head := evidence.heads(connection, run.id).get(subject.query.id)):
                return None
            return Result(
                head, evidence.packed_rows(connection, run.id, subject.query.id), run.created_at, zone
            )

        return await self.database.read(read)

    async def identity(self, user: str, agent: str) -> str:
        """Name the Databricks account that a person's looks run as. Empty if they are signed out."""
        identity = await self.identities.of(user, agent)
        return identity.key if identity else ""


async def numerals_for(subject: Subject) -> Numerals:
    return await asyncio.to_thread(numerals_of, subject.locale)
