"""The few words that are commands and not questions, such as `help` and `use sales`."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial

from bot.access import rules
from bot.access.controls import Controls
from bot.access.identity import Identities
from bot.access.rules import Access
from bot.agents.catalog import Agents
from bot.features.asking import help
from bot.features.asking.offers import MAX_OFFERED_CHARS
from bot.inbox import options
from bot.inbox.feature import Command, Feature, Offer, Speaker
from bot.inbox.payloads import Refused
from bot.inbox.speakers import require_admin, require_member
from bot.model import is_dm
from bot.render.blocks import Message, notice
from bot.runs.choice import is_auto
from bot.runs.submit import Submitter
from bot.slack import meaning
from bot.slack.text import decode

MAX_COMMAND_WORDS, MAX_COMMAND_CHARS = 3, 60


@dataclass(frozen=True)
class Commands:
    features: Sequence[Feature]
    access: Access
    controls: Controls
    submitter: Submitter
    agents: Agents
    identities: Identities

    def find(self, text: str, *, in_thread: bool = False) -> Command | None:
        """Recognise a command only if it is the whole text: "help me find churn" is a question."""
        words = text.casefold().strip().rstrip(".!").split()
        found = (each.find_command(words, in_thread) for each in self.features if each.find_command)
        return next(filter(None, found), None)

    def offers(self, text: str, *, in_thread: bool = False) -> list[Offer]:
        """List the buttons that features would offer in place of asking a text."""
        if len(text) > MAX_OFFERED_CHARS:
            return []
        try:
            words = decode(options.parse(text, self.agents).text)
        except Refused:
            return []  # Asking it says what is wrong with the option.
        return [offer for each in self.features if each.offer and (offer := each.offer(words, in_thread))]

    def guess(self, text: str) -> list[str] | None:
        """If a text may be a slip for a command, list the commands that it is close to, which may be none."""
        words = text.casefold().strip(" .!").split()
        if not 0 < len(words) <= MAX_COMMAND_WORDS or len(text) > MAX_COMMAND_CHARS:
            return None
        close = [
            command
            for feature in self.features
            for command in feature.commands
            if get_close_matches(words[0], command.split()[:1], 1, 0.8)
        ]
        is_slip = close and not text.endswith("?") and not meaning.names_data(" ".join(words[1:]))
        return close if is_slip or meaning.is_about_the_bot(text) else None

    def find_own(self, words: list[str], in_thread: bool) -> Command | None:
        """In a thread, words that could answer the agent, such as "use euros", are left for it."""
        match words:
            case ["help" | "help?" | "?" | "--help" | "—help" | "-h"]:
                return self._help
            case ["help", "me" | "please" | "pls"] | ["what", "can", "you", "do" | "do?"]:
                return self._help
            case ["agents" | "agents?"] if not in_thread:
                return self._agents
            case ["use", name] if not in_thread:
                return partial(self._use, options.agent_name(name))
        return None

    async def _help(self, speaker: Speaker) -> Message:
        await require_member(self.access, speaker.user)
        is_admin = await self.access.is_admin(speaker.user)
        for_admins = [line for each in self.features for line in each.admin_help if is_admin]
        return help.guide(speaker.command, [line for each in self.features for line in each.help], for_admins)

    async def _agents(self, speaker: Speaker) -> Message:
        await require_member(self.access, speaker.user)
        names = await self.access.agents_for(speaker.user, speaker.channel)
        may_find = await self.access.may_ask_discovered(speaker.user, speaker.channel)
        unlisted = await self.identities.may_find_agents(speaker.user) if may_find else []
        sign_in = [help.sign_in_for_agents(each.label, speaker.command) for each in unlisted]
        if not names:
            raise Refused(" ".join(sign_in) or rules.NOT_ALLOWED.message)
        current = self.submitter.default_agent(speaker.user, speaker.channel)
        configs = [self.agents[name] for name in names]
        return help.agents(
            configs, None if is_auto(current, self.agents) else current, speaker.command, sign_in
        )

    async def _use(self, name: str, speaker: Speaker) -> Message:
        await require_member(self.access, speaker.user)
        is_reset = name == "default" and name not in self.agents
        agent = None if is_reset else name
        is_named = not (is_reset or is_auto(name, self.agents))
        if is_named:
            options.known_agent(name, self.agents)
        in_dm = is_dm(speaker.channel)
        if not in_dm:
            await require_admin(
                self.access, speaker.user, "choose a channel’s agent. For one question, add --agent NAME"
            )
        elif is_named and not await self.access.may_ask(speaker.user, speaker.channel, name, present=True):
            raise Refused(rules.NOT_ALLOWED.message)
        await self.controls.set("agent", speaker.user if in_dm else speaker.channel, agent, by=speaker.user)
        where = "your direct messages" if in_dm else "this channel"
        now = self.submitter.default_agent(speaker.user, speaker.channel)
        whom = "the agent that best fits the question" if is_auto(now, self.agents) else now
        return notice(f"New threads in {where} now go to {whom}.")
