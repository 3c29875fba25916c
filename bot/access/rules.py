"""Who may ask, who may read, and where an answer may appear.

Each check raises SlackError if it cannot be made. Callers then fail closed.
"""

from contextlib import suppress

from bot.access.controls import Controls, Mode
from bot.agents.catalog import Agents
from bot.model import AgentConfig, Allow, Failure, Run, Terms
from bot.settings import Settings
from bot.slack.directory import Channel, Directory, Standing
from bot.slack.errors import SlackError

PAUSED = Failure(
    "paused", "An admin has paused me, so I am not taking questions. Try again later.", retry=True
)
OFF = Failure("channel_off", "An admin has turned me off in this channel. Ask me somewhere else.")
NOT_A_MEMBER = Failure(
    "not_a_member",
    "Sorry, I only answer full members of this workspace, not guests or people from other organisations. "
    "Your contact here may be able to help.",
)
NOT_ALLOWED = Failure("not_allowed", "I am not set up to answer you here yet. Ask an admin for access.")
SIGN_IN_TO_LIST = Failure(
    "sign_in", "Sign in to Databricks first, so that I can find your agents.", sign_in=True, asks_asker=True
)
UNCHECKED = Failure(
    "access_unchecked",
    "I could not check your access with Slack, so I did nothing. Try again; "
    "if it keeps happening, tell an admin.",
    retry=True,
    for_operator="Slack did not answer the look-ups that check a person's access. Run `geniebot doctor`.",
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
ANY_DM = "D"  # No allow list names a DM, so one stands for all.


def agent_gone(agent: str) -> Failure:
    return Failure("agent_gone", f"The agent “{agent}” is no longer set up. Ask in a new thread.")


def allow_lists_of(settings: Settings, config: AgentConfig | None) -> tuple[Allow, ...]:
    own = NOBODY if config is None else config.allow
    return (settings.allow, own) if own else (settings.allow,)


class Access:
    """Each decision begins by catching up with the settings and events that other replicas have heard."""

    def __init__(self, settings: Settings, agents: Agents, directory: Directory, controls: Controls) -> None:
        self._settings = settings
        self._agents = agents
        self._directory = directory
        self._controls = controls

    async def is_member(self, user: str) -> bool:
        await self._controls.refresh()
        return await self._is_member(user)

    async def is_admin(self, user: str) -> bool:
        return await self.is_member(user) and (
            user in self._settings.admins or (await self._directory.person(user)).is_admin
        )

    async def is_in(self, user: str, channel: str) -> bool:
        await self._controls.refresh()
        return await self._is_in(user, channel)

    async def refusal(self, user: str, channel: str, agent: str, *, present: bool) -> Failure | None:
        """Say why a person may not ask now. `present` means that they have just acted in the channel."""
        if missing := await self.missing_right(user, channel, agent, present=present):
            return missing
        if self._controls.mode(channel) is Mode.OFF:
            return OFF
        return PAUSED if self._controls.paused else None

    async def missing_right(self, user: str, channel: str, agent: str, *, present: bool) -> Failure | None:
        """Say why a person has no right to an agent's answers, whether or not it is taking questions."""
        if not await self.is_member(user):
            return NOT_A_MEMBER
        if agent not in self._agents:
            return agent_gone(agent)
        return None if await self._is_listed(user, channel, self.terms(agent), present) else NOT_ALLOWED

    async def may_ask(self, user: str, channel: str, agent: str, *, present: bool) -> bool:
        return await self.missing_right(user, channel, agent, present=present) is None

    async def may_ask_discovered(self, user: str, channel: str) -> bool:
        """Tell whether a person could ask any agent that is discovered. Those have no list of their own."""
        await self._controls.refresh()
        return await self._is_listed(user, channel, Terms(False, (self._settings.allow,)), True)

    async def agents_for(self, user: str, channel: str) -> list[str]:
        await self._controls.refresh()
        return [
            name
            for name in self._agents.offered_to(user)
            if await self._is_listed(user, channel, self.terms(name), True)
        ]

    async def agents_anywhere(self, user: str) -> dict[str, list[str]]:
        """List the agents that a person may ask, each with its channels unless they may ask it everywhere."""
        everywhere, found = set(await self.agents_for(user, ANY_DM)), {}
        for name in self._agents.offered_to(user):
            terms, channels = self.terms(name), []
            listed = {self._controls.current_id(id) for allow in terms.allow for id in allow.channels}
            for channel in () if name in everywhere else sorted(listed):
                with suppress(SlackError):  # A channel that cannot be read is left out.
                    channels += [channel] if await self._is_listed(user, channel, terms, False) else []
            if channels or name in everywhere:
                found[name] = channels
        return found

    def terms(self, agent: str, then: Terms | None = None) -> Terms:
        """Give today's terms for an agent, narrowed by those that a run was asked under."""
        lists = (*allow_lists_of(self._settings, self._agents.get(agent)), *(then.allow if then else ()))
        return Terms(
            self._settings.personal or bool(then and then.personal),
            tuple(dict.fromkeys(lists)),
            workspace=then.workspace if then else self._agents.workspace_key(agent),
        )

    async def reason_for_privacy(self, channel_id: str, terms: Terms) -> str | None:
        """Say why an answer may not appear in a channel, or None if it may."""
        await self._controls.refresh()
        channel = await self._channel(channel_id)
        if reason := self._reason_in_settings(channel, terms):
            return reason
        if await self._directory.has_outsider(channel.id):
            return HAS_GUEST
        # The channel may have been shared, or set to private, while its members were checked.
        return self._reason_in_settings(await self._channel(channel_id), terms)

    async def reason_not_to_show(self, user: str, channel_id: str) -> str | None:
        """Say why a person may not choose to show their own answer in a channel."""
        await self._controls.refresh()
        if self._controls.paused:
            return "an admin has paused me"
        channel = await self._channel(channel_id)
        if obstacle := self._obstacle(channel):
            return obstacle
        if channel.is_im or user not in await self._directory.members(channel.id):
            return NOT_IN_CHANNEL
        return None

    async def may_read(self, user: str, run: Run) -> bool:
        """Tell whether a person may see a report's evidence, by today's terms and by the run's own."""
        if run.place is None or run.was_never_shown:
            return False
        await self._controls.refresh()
        standing = (await self._directory.person(user)).standing
        if standing is not Standing.MEMBER and not (run.is_copy and standing is Standing.GUEST):
            return False
        terms = self.terms(run.agent, run.terms)
        # Where no answer may go any more, the evidence of earlier ones is their asker's alone.
        is_private = run.private or run.request.private
        if is_private or self._obstacle(channel := await self._channel(run.place.channel)):
            return user == run.user and await self._is_listed(user, run.origin, terms, False)
        is_closed = channel.is_private or channel.is_mpim or standing is Standing.GUEST
        if is_closed and user not in await self._directory.members(channel.id):
            return False
        if run.is_copy:
            return True
        if self._controls.mode(channel.id) is Mode.OPEN:
            return run.agent in self._agents
        if terms.personal and user != run.user:
            return False
        return await self._is_listed(user, channel.id, terms, True)

    async def _is_member(self, user: str) -> bool:
        return await self._directory.standing(user) is Standing.MEMBER

    async def _is_in(self, user: str, channel_id: str) -> bool:
        channel = await self._channel(channel_id)
        can_be_listed = channel.is_member or not channel.is_private
        return can_be_listed and user in await self._directory.members(channel.id)

    async def _channel(self, id: str) -> Channel:
        return await self._directory.channel(self._controls.current_id(id))

    def _reason_in_settings(self, channel: Channel, terms: Terms) -> str | None:
        if obstacle := self._obstacle(channel):
            return obstacle
        all_may_ask = all(allow.everyone or self._names(allow, channel.id) for allow in terms.allow)
        if self._controls.mode(channel.id) is not Mode.OPEN and (terms.personal or not all_may_ask):
            return NOT_EVERYONE
        return None

    def _obstacle(self, channel: Channel) -> str | None:
        if channel.is_external:
            return SHARED_OUTSIDE
        if not channel.is_member or channel.is_archived:
            return ABSENT
        return KEPT_PRIVATE if self._controls.mode(channel.id) in (Mode.PRIVATE, Mode.OFF) else None

    def _names(self, allow: Allow, channel: str) -> bool:
        return self._controls.current_id(channel) in map(self._controls.current_id, allow.channels)

    async def _is_listed(self, user: str, channel: str, terms: Terms, present: bool) -> bool:
        if not await self._is_member(user):
            return False
        return all([await self._admits(allow, user, channel, present) for allow in terms.allow])

    async def _admits(self, allow: Allow, user: str, channel: str, present: bool) -> bool:
        if allow.everyone or user in allow.users:
            return True
        if self._names(allow, channel) and (present or await self._is_in(user, channel)):
            return True
        for group in allow.groups:
            if user in await self._directory.group(group):
                return True
        return False
