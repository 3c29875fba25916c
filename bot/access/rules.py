"""Who may ask, who may read, and where an answer may appear.

Each check raises SlackError if it cannot be made. Callers then fail closed.
"""

from bot.access.controls import Controls, Mode
from bot.model import Allow, Failure, Terms
from bot.settings import Settings
from bot.slack.directory import Channel, Directory, Standing
from bot.store.runs import Run

PAUSED = Failure(
    "paused", "An admin has paused me, so I am not taking questions. Try again later.", retry=True
)
OFF = Failure("channel_off", "An admin has turned me off in this channel. Ask me somewhere else.")
NOT_A_MEMBER = Failure(
    "not_a_member",
    "I only answer full members of this workspace, not guests or people from other organisations.",
)
NOT_ALLOWED = Failure(
    "not_allowed", "You are not among the people who may ask me here. Ask a workspace admin for access."
)
UNCHECKED = Failure(
    "access_unchecked",
    "I could not check your access with Slack, so I did nothing. Try again; "
    "if it keeps happening, tell a workspace admin.",
    retry=True,
)

# Why an answer goes to the asker's DM.
ASKED_TO = "a private answer was asked for"
PERHAPS_ASKED_TO = "the question may be asking for a private answer"
ABSENT = "I am not a member of that channel"
SHARED_OUTSIDE = "that channel is shared with another organisation"
KEPT_PRIVATE = "an admin keeps answers out of that channel"
NOT_EVERYONE = "not everyone in that channel may see this data"
NOT_IN_CHANNEL = "you are not a member of that channel"
HAS_GUEST = "that channel has a guest in it"
AUDIENCE_UNCHECKED = "I could not check who can read that channel"

NOBODY = Allow()


class Access:
    def __init__(self, settings: Settings, directory: Directory, controls: Controls) -> None:
        self._settings = settings
        self._directory = directory
        self._controls = controls

    async def is_member(self, user: str) -> bool:
        return (await self._directory.person(user)).standing is Standing.MEMBER

    async def is_in(self, user: str, channel_id: str) -> bool:
        channel = await self._channel(channel_id)
        can_be_listed = channel.is_member or not channel.is_private
        return can_be_listed and user in await self._directory.members(channel.id)

    async def is_admin(self, user: str) -> bool:
        person = await self._directory.person(user)
        return person.standing is Standing.MEMBER and (person.is_admin or user in self._settings.admins)

    async def refusal(self, user: str, channel: str, agent: str, *, present: bool) -> Failure | None:
        """Say why a person may not ask now. `present` means that they have just acted in the channel."""
        if bar := await self.bar(user, channel, agent, present=present):
            return bar
        if self._controls.mode(channel) is Mode.OFF:
            return OFF
        return PAUSED if self._controls.paused else None

    async def bar(self, user: str, channel: str, agent: str, *, present: bool) -> Failure | None:
        """Say why a person has no right to an agent's answers, whether or not it is taking questions."""
        if not await self.is_member(user):
            return NOT_A_MEMBER
        if agent not in self._settings.agents:
            return Failure("agent_gone", f"The agent “{agent}” is no longer set up. Ask in a new thread.")
        return None if await self.may_ask(user, channel, agent, present=present) else NOT_ALLOWED

    async def may_ask(self, user: str, channel: str, agent: str, *, present: bool) -> bool:
        return await self._is_listed(user, channel, self.terms(agent), present)

    def terms(self, agent: str, then: Terms | None = None) -> Terms:
        """Give today's terms for an agent, narrowed by those that a run was asked under."""
        config = self._settings.agents.get(agent)
        own = NOBODY if config is None else config.allow
        lists = (self._settings.allow, *filter(None, [own]), *(then.allow if then else ()))
        return Terms(self._settings.personal or bool(then and then.personal), tuple(dict.fromkeys(lists)))

    async def agents_for(self, user: str, channel: str) -> list[str]:
        agents = self._settings.agents
        return [name for name in agents if await self.may_ask(user, channel, name, present=True)]

    async def reason_for_privacy(self, channel_id: str, terms: Terms) -> str | None:
        """Say why an answer may not appear in a channel, or None if it may."""
        channel = await self._channel(channel_id)
        if obstacle := self._obstacle(channel):
            return obstacle
        all_may_ask = all(allow.everyone or self._names(allow, channel.id) for allow in terms.allow)
        if self._controls.mode(channel.id) is not Mode.OPEN and (terms.personal or not all_may_ask):
            return NOT_EVERYONE
        return HAS_GUEST if await self._directory.has_outsider(channel.id) else None

    async def reason_not_to_share(self, user: str, channel_id: str) -> str | None:
        if self._controls.paused:
            return "an admin has paused me"
        channel = await self._channel(channel_id)
        if obstacle := self._obstacle(channel):
            return obstacle
        if channel.is_im or user not in await self._directory.members(channel.id):
            return NOT_IN_CHANNEL
        return None

    async def may_read(self, user: str, run: Run) -> bool:
        """Tell whether a person may, as things stand now, see a report's evidence."""
        if run.place is None or run.was_never_shown:
            return False
        standing = (await self._directory.person(user)).standing
        is_shared = run.request.shares is not None
        if standing is not Standing.MEMBER and not (is_shared and standing is Standing.GUEST):
            return False
        terms = self.terms(run.agent, run.terms)
        # Where no answer may go any more, the evidence of earlier ones is their asker's alone.
        if run.private or self._obstacle(channel := await self._channel(run.place.channel)):
            return user == run.user and await self._is_listed(user, run.origin, terms, present=False)
        is_closed = channel.is_private or channel.is_mpim or standing is Standing.GUEST
        if is_closed and user not in await self._directory.members(channel.id):
            return False
        if is_shared:
            return True
        if self._controls.mode(channel.id) is Mode.OPEN:
            return run.agent in self._settings.agents
        if terms.personal and user != run.user:
            return False
        return await self._is_listed(user, channel.id, terms, present=True)

    async def _channel(self, id: str) -> Channel:
        return await self._directory.channel(self._controls.current_id(id))

    def _obstacle(self, channel: Channel) -> str | None:
        if channel.is_external:
            return SHARED_OUTSIDE
        if not channel.is_member or channel.is_archived:
            return ABSENT
        return KEPT_PRIVATE if self._controls.mode(channel.id) in (Mode.PRIVATE, Mode.OFF) else None

    def _names(self, allow: Allow, channel: str) -> bool:
        return self._controls.current_id(channel) in map(self._controls.current_id, allow.channels)

    async def _is_listed(self, user: str, channel: str, terms: Terms, present: bool) -> bool:
        if not await self.is_member(user):
            return False
        return all([await self._admits(allow, user, channel, present) for allow in terms.allow])

    async def _admits(self, allow: Allow, user: str, channel: str, present: bool) -> bool:
        if allow.everyone or user in allow.users:
            return True
        if self._names(allow, channel) and (present or await self.is_in(user, channel)):
            return True
        for group in allow.groups:
            if user in await self._directory.group(group):
                return True
        return False
