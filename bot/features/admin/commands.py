"""The commands that set where answers go in a channel, and that pause the bot."""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial

from bot.access.controls import Controls, Mode
from bot.access.rules import Access
from bot.inbox.feature import Command, Speaker
from bot.inbox.payloads import Refused
from bot.inbox.speakers import require_admin, require_member
from bot.model import is_dm
from bot.render.blocks import Message, notice
from bot.runs.choice import is_auto
from bot.runs.submit import Submitter
from bot.slack.directory import Directory

MODES = {
    Mode.DEFAULT: "Answers appear here only if everyone who can read this channel could have asked for them.",
    Mode.OPEN: (
        "This channel is open: answers appear here for all its full members, whoever asked. "
        "If a guest joins, they go to the asker’s DM."
    ),
    Mode.PRIVATE: "This channel is private: answers go to the asker’s DM, and cannot be shared here.",
    Mode.OFF: "I am off in this channel: I take no questions here, and nothing can be shared here.",
}
NOT_MODES = ("on", "public", "close", "closed")


@dataclass(frozen=True)
class AdminCommands:
    access: Access
    controls: Controls
    directory: Directory
    submitter: Submitter

    def find(self, words: list[str], in_thread: bool) -> Command | None:
        """In a thread, words that could answer the agent, such as "open", are left for it."""
        match words:
            case ["channel"] if not in_thread:
                return self._show_channel
            case ["channel", mode] if mode in MODES:
                return partial(self._set_channel, Mode(mode))
            case ["channel", mode] if mode in NOT_MODES or get_close_matches(mode, list(MODES), 1, 0.75):
                return _explain_modes
            case [mode] | [mode, "channel"] if mode in MODES and not in_thread:
                return _explain_modes
            case ["pause" | "resume" | "unpause" as word, "everywhere"]:
                return partial(self._pause, word == "pause")
            case ["pause"] if not in_thread:
                return self._pause_if_meant
            case ["resume" | "unpause"] if not in_thread:
                return partial(self._pause, False)
        return None

    async def _show_channel(self, speaker: Speaker) -> Message:
        await require_member(self.access, speaker.user)
        _require_channel(speaker)
        agent, mode = (
            self.submitter.default_agent(speaker.user, speaker.channel),
            self.controls.mode(speaker.channel),
        )
        if mode is Mode.OFF:
            return notice(MODES[mode])
        self.directory.recheck_channel(speaker.channel)
        names, whose = [agent], f"Its agent is {agent}."
        if is_auto(agent, self.submitter.agents):
            names = await self.access.agents_for(speaker.user, speaker.channel) or names
            whose = "I choose an agent for each new thread."
        terms = dict.fromkeys(map(self.access.terms, names))
        reasons = [await self.access.reason_for_privacy(speaker.channel, each) for each in terms]
        if self.controls.paused:
            now = "Right now an admin has paused me, so I take no questions."
        elif reason := next(filter(None, reasons), None):
            which = "answers" if all(reasons) else "some agents’ answers"
            now = f"Right now {which} go to the asker’s DM, because {reason}."
        else:
            now = "Right now answers appear here."
        return notice(f"{MODES[mode]} {now} {whose}")

    async def _set_channel(self, mode: Mode, speaker: Speaker) -> Message:
        _require_channel(speaker)
        what = "change a channel’s setting. To ask privately, add --private to a question"
        await require_admin(self.access, speaker.user, what)
        if mode is Mode.OPEN:
            self.directory.forget_channel(speaker.channel)
            channel = await self.directory.channel(speaker.channel)
            if channel.is_external:
                raise Refused(
                    "A channel that is shared with another organisation cannot be opened. "
                    "Its answers go to the asker’s DM."
                )
            if not channel.is_member:
                raise Refused("Invite me to this channel first, so that I can see who reads it.")
        await self.controls.set("mode", speaker.channel, mode.value, by=speaker.user)
        return await self._show_channel(speaker)

    async def _pause_if_meant(self, speaker: Speaker) -> Message:
        """Take a bare "pause" from the slash command only: in a message it may be about one question."""
        if not speaker.command.startswith("/"):
            raise Refused(
                "To end one question, press Stop. An admin can stop all new ones with “pause everywhere”."
            )
        return await self._pause(True, speaker)

    async def _pause(self, paused: bool, speaker: Speaker) -> Message:
        await require_admin(self.access, speaker.user, "pause or resume me")
        await self.controls.set("paused", "", "yes" if paused else None, by=speaker.user)
        if not paused:
            return notice("I am taking questions again.")
        return notice(
            "I am paused everywhere. I will finish the questions under way, "
            f"and take new ones after {speaker.command} resume."
        )


async def _explain_modes(speaker: Speaker) -> Message:
    return notice(
        f"Nothing has changed. To ask privately, type {speaker.command} --private and your question. "
        f"An admin sets a channel with {speaker.command} channel open, private, off or default."
    )


def _require_channel(speaker: Speaker) -> None:
    if is_dm(speaker.channel):
        raise Refused("That command works only in a channel. Type it in the one that you have in mind.")
