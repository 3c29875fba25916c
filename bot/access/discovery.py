"""Keeping the discovered agents up to date. No question waits for a listing.

The bot's own identity is listed all the time. A person's is listed at sign-in, and while they use the bot.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from typing import Any

import structlog
from sqlalchemy import Connection

from bot.access.controls import Controls
from bot.access.identity import Identities
from bot.access.signin import Confirmed
from bot.agents.catalog import Agents
from bot.agents.genie.listing import Listed, list_agents, name_for
from bot.databricks.errors import DatabricksError
from bot.databricks.workspaces import Workspace
from bot.locks import Locks
from bot.settings import Settings
from bot.store import controls, listings
from bot.store.database import Database
from bot.store.listings import SHARED, Found, Listing
from bot.tasks import Tasks

CHANGE = "listing"  # The type of the change that tells other replicas.
MAX_AT_ONCE = 4  # For each workspace, so that many people's listings leave room for their questions.

log = structlog.get_logger()


class AgentDiscovery:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        agents: Agents,
        identities: Identities,
        controls: Controls,
        tasks: Tasks,
    ) -> None:
        self._settings = settings
        self._database = database
        self._agents = agents
        self._identities = identities
        self._tasks = tasks
        self._workspaces = agents.workspaces.discovering
        self._slots = {each.name: asyncio.Semaphore(MAX_AT_ONCE) for each in self._workspaces}
        self._due_at: dict[tuple[str, str], float] = {}
        self._storing = Locks()
        controls.followers[CHANGE] = self._follow

    async def start(self) -> None:
        """Begin with what was stored. On the very first start, give the workspaces a moment to answer."""
        if not self._workspaces:
            return
        found, stored = await self._database.read(listings.everything)
        self._agents.take_in(found, stored)
        if (first := self._begin_those_due()) and not stored:
            await asyncio.wait(first, timeout=self._settings.timers.optional_look_up)

        async def look() -> None:
            self._begin_those_due()

        self._tasks.repeat(look, self._settings.timers.tick)

    @asynccontextmanager
    async def signing_in(self, new: Confirmed) -> AsyncIterator[None]:
        """List with a new sign-in before it is stored, since a waiting question may need an agent from it."""
        async with self._storing(new.user, new.workspace.key):
            if new.workspace.config.discover:
                listed: list[Listed] = []  # The last listing may have been another account's.
                self._due_at.pop((new.user, new.workspace.name), None)
                with suppress(DatabricksError, TimeoutError):  # The next look tries again, and logs why not.
                    async with asyncio.timeout(self._settings.timers.sign_in_listing):
                        listed = await list_agents(new.caller)
                await self._store(new.user, new.workspace, listed)
            yield

    async def on_sign_out(self, user: str, only: Workspace | None) -> None:
        for workspace in self._workspaces:
            if only in (None, workspace):
                async with self._storing(user, workspace.key):
                    await self._store(user, workspace, [])

    def _begin_those_due(self) -> list[asyncio.Task[None]]:
        now, wanted_at, begun = time.monotonic(), self._agents.wanted_at, []
        for user, at in list(wanted_at.items()):
            if now - at > self._settings.timers.discovery_interest:
                del wanted_at[user]
        for user in list(wanted_at) if self._settings.personal else [SHARED]:
            for workspace in self._workspaces:
                if self._due_at.get((user, workspace.name), now) <= now:
                    self._due_at[user, workspace.name] = float("inf")  # Until this listing has ended.
                    begun.append(self._tasks.spawn(self._refresh(user, workspace)))
        return begun

    async def _refresh(self, user: str, workspace: Workspace) -> None:
        timers = self._settings.timers
        pause = min(timers.discovery, timers.databricks_retry_max)
        try:
            async with self._slots[workspace.name]:
                identity = await self._identities.at(user, workspace)
                listed = await list_agents(identity.caller) if identity else []
            async with self._storing(user, workspace.key):
                now = await self._identities.at(user, workspace)
                if (now and now.key) == (identity and identity.key):  # Else they signed in or out meanwhile.
                    await self._store(user, workspace, listed)
            pause = timers.discovery if identity else pause
        except DatabricksError as error:  # The last listing stands.
            log.warning(
                "listing_failed",
                workspace=workspace.name,
                user=user,
                error=type(error).__name__,
                status=error.status,
            )
        finally:
            self._due_at[user, workspace.name] = time.monotonic() + pause

    async def _store(self, user: str, workspace: Workspace, listed: Sequence[Listed]) -> None:
        listing = Listing(user, workspace.key, frozenset(each.id for each in listed))

        def store(connection: Connection) -> list[Found]:
            changed = self._name(connection, workspace, listed) if listed else []
            is_changed = listings.save(connection, listing, changed)
            if (is_changed or changed) and not self._database.is_sqlite:
                whose = {"user": user, "workspace": workspace.key, "ids": sorted(listing.ids)}
                controls.publish(connection, {"type": CHANGE, "found": list(map(asdict, changed)), **whose})
            return changed

        if listed or self._agents.lists_any(user, workspace):
            self._agents.take_in(await self._database.write(store), [listing])

    def _name(self, connection: Connection, workspace: Workspace, listed: Sequence[Listed]) -> list[Found]:
        """Give the agents that are new or different. A name lasts, unless a configured agent takes it."""
        listings.hold_names(connection)
        configured, stored = self._settings.agents, listings.found(connection)
        known = {each.id: each for each in stored if each.workspace == workspace.key}
        names = {id: each.name for id, each in known.items() if each.name not in configured}
        configured_ids = {config.id for config in configured.values()}
        wanted = [each for each in listed if each.id not in configured_ids]
        if unnamed := [each for each in wanted if each.id not in names]:
            # An agent that has been removed must not pass its threads and reports on to a namesake.
            taken = {*configured, *(each.name for each in stored), *listings.names_in_runs(connection)}
            for agent in unnamed:
                names[agent.id] = name_for(agent, workspace.label, taken)
                taken.add(names[agent.id])
        found = (Found(workspace.key, each.id, names[each.id], each.description) for each in wanted)
        return [each for each in found if each != known.get(each.id)]

    def _follow(self, change: dict[str, Any]) -> None:
        listing = Listing(change["user"], change["workspace"], frozenset(change["ids"]))
        self._agents.take_in([Found(**each) for each in change["found"]], [listing])
