"""Who is a full member and who an outsider, learnt by whichever is cheaper: look-ups, or one listing."""

import asyncio
import itertools
import sys
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.slack.cache import Cache
from bot.slack.client import Slack, pages
from bot.slack.errors import SlackError
from bot.slack.profiles import Person, Standing, is_admin, read_person, read_standing
from bot.timers import Timers
from bot.urgency import Urgency, no_sooner_than, urgency

OUTSIDERS = (Standing.GUEST, Standing.EXTERNAL)
WORKSPACE = ""  # The key in a cache that holds one value.
# users.info gives 100 people a minute, and users.list 20,000, but only from the start of the workspace.
FEW = 20  # So many are looked up at a time, and are not worth a listing.
MANY = 80  # More than this cannot be looked up without waiting for the budget.


@dataclass(slots=True)
class Roster:
    """The whole workspace, as sets that a large channel can be compared with quickly."""

    people: dict[Standing, set[str]] = field(default_factory=lambda: {each: set() for each in Standing})
    admins: set[str] = field(default_factory=set)

    def forget_if_changed(self, user: str, claimed: Standing) -> None:
        for standing, people in self.people.items():
            if standing is not claimed:
                people.discard(user)


class Sorted(NamedTuple):
    outsiders: Set[str]
    unknown: Set[str]


class Standings:
    """`since` is as for `Cache`. Nothing here is stored, since anyone may become a guest at any time."""

    def __init__(self, slack: Slack, timers: Timers) -> None:
        self._slack = slack
        self._timers = timers
        self.people = Cache(self._fetch_person, timers, 20_000)
        self.rosters = Cache(self._fetch_roster, timers, 1)

    async def roster(self, since: float) -> Roster:
        with no_sooner_than(Urgency.LATER):  # With one urgency, all callers share one listing.
            return await self.rosters.get(WORKSPACE, since)

    async def of(self, user: str, since: float) -> Standing:
        """The clock may ask about thousands, so it uses the roster. A person is always looked up."""
        if urgency.get() is Urgency.LATER and not self.people.cached(user, since):
            if self._slack.has_queue("users.info"):
                with suppress(SlackError):
                    await self.roster(since)
            roster = self.rosters.cached(WORKSPACE, since)
            if roster and user in roster.people[Standing.MEMBER]:
                return Standing.MEMBER
        return (await self.people.get(user, since)).standing

    def sort(self, people: Set[str], since: float) -> Sorted:
        """Say what is known at this moment, without waiting for Slack."""
        outsiders, rest = set[str](), people - {self._slack.me.user_id}
        if roster := self.rosters.cached(WORKSPACE, since):
            outsiders.update(*(rest & roster.people[standing] for standing in OUTSIDERS))
            for listed in roster.people.values():
                rest -= listed
        # The roster lacks newcomers, other organisations, and colleagues from other Grid workspaces.
        known = {id: person for id in rest if (person := self.people.cached(id, since))}
        outsiders.update(id for id, person in known.items() if person.standing in OUTSIDERS)
        return Sorted(outsiders, rest - known.keys())

    async def learn(self, people: Set[str], since: float) -> None:
        """Find out about people, until all are known or one is an outsider."""
        if len(people) > FEW or self._slack.has_queue("users.info"):
            # A small workspace is listed in a moment. In a large one, a person's look-ups do not wait for it.
            can_wait = len(people) > MANY or urgency.get() is Urgency.LATER
            with suppress(TimeoutError):
                async with asyncio.timeout(None if can_wait else self._timers.quick_listing):
                    await self.roster(since)
        found = self.sort(people, since)
        with no_sooner_than(Urgency.LATER if len(found.unknown) > MANY else Urgency.SOON):
            while found.unknown and not found.outsiders:
                batch = itertools.islice(found.unknown, FEW)
                await asyncio.gather(*(self.people.get(id, since) for id in batch))
                found = self.sort(found.unknown, since)

    def doubt(self, user: str, claimed: Standing) -> None:
        self.rosters.patch(WORKSPACE, lambda roster: roster.forget_if_changed(user, claimed))

    async def _fetch_person(self, id: str) -> Person:
        try:
            reply = await self._slack.ask("users.info", user=id, include_locale=True)
            person = read_person(reply["user"], self._slack.me)
        except SlackError as error:
            if error.code not in ("user_not_found", "user_not_visible"):
                raise
            person = Person(id, id, None, None, is_admin=False, standing=Standing.EXTERNAL)
        self.doubt(id, person.standing)
        return person

    async def _fetch_roster(self, _: str) -> Roster:
        roster, me = Roster(), self._slack.me
        for team in await self._slack.workspaces():
            async for page in pages(self._slack.ask, "users.list", "members", team_id=team):
                for user in page:
                    roster.people[read_standing(user, me)].add(sys.intern(user["id"]))
                    if is_admin(user, me):
                        roster.admins.add(user["id"])
        return roster
