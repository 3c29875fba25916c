"""The few words that are commands and not questions, such as `help` and `use sales`."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial

from bot.access import rules
from bot.access.controls import Mode
from bot.features.asking import help
from bot.features.home import listeners as home
from bot.inbox import options
from bot.inbox.payloads import Refused
from bot.model import is_dm
from bot.render.blocks import Message, notice
from bot.runs.deliver import send_sign_in_link
from bot.runs.services import Bot
from bot.runs.submit import default_agent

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
NO_SIGN_IN = (
    "There is nothing to sign in to: here, every question runs under the bot’s own Databricks identity."
)


@dataclass(frozen=True, slots=True)
class Speaker:
    user: str
    channel: str
    command: str  # How they address the bot, such as "/genie".


Word = Callable[[Bot, Speaker], Awaitable[Message]]


def find(text: str, *, in_thread: bool = False) -> Word | None:
    """Recognise a command only if it is the whole text: "help me find churn" is a question.

    In a thread, words that could answer the agent, such as "open" or "use euros", are left for it.
    """
    match text.casefold().strip().rstrip(".!").split():
        case ["help" | "help?" | "?" | "--help" | "—help" | "-h"]:
            return _help
        case ["agents" | "agents?"] if not in_thread:
            return _agents
        case ["use", name] if not in_thread:
            return partial(_use, options.agent_name(name))
        case ["login" | "signin"] | ["log" | "sign", "in"]:
            return _login
        case ["logout" | "signout"] | ["log" | "sign", "out"]:
            return _logout
        case ["channel"] if not in_thread:
            return _show_channel
        case ["channel", mode] if mode in MODES:
            return partial(_set_channel, Mode(mode))
        case ["channel", mode] if mode in NOT_MODES or get_close_matches(mode, list(MODES), 1, 0.75):
            return _explain_modes
        case [mode] | [mode, "channel"] if mode in MODES and not in_thread:
            return _explain_modes
        case ["stop" | "cancel"] if not in_thread:
            return _explain_stop
        case ["pause" | "resume" | "unpause" as word, "everywhere"]:
            return partial(_pause, word == "pause")
        case ["pause"] if not in_thread:
            return _pause_if_meant
        case ["resume" | "unpause"] if not in_thread:
            return partial(_pause, False)
    return None


async def answer(bot: Bot, word: Word, speaker: Speaker) -> Message:
    await bot.controls.refresh()
    if word is not _logout and not await bot.access.is_member(speaker.user):
        raise Refused(rules.NOT_A_MEMBER.message)
    return await word(bot, speaker)


async def _help(bot: Bot, speaker: Speaker) -> Message:
    is_admin = await bot.access.is_admin(speaker.user)
    return help.guide(speaker.command, personal=bot.settings.personal, is_admin=is_admin)


async def _agents(bot: Bot, speaker: Speaker) -> Message:
    if not (names := await bot.access.agents_for(speaker.user, speaker.channel)):
        raise Refused(rules.NOT_ALLOWED.message)
    current = default_agent(bot, speaker.user, speaker.channel)
    return help.agents([bot.settings.agents[name] for name in names], current, speaker.command)


async def _use(name: str, bot: Bot, speaker: Speaker) -> Message:
    is_reset = name == "default" and name not in bot.settings.agents
    agent = None if is_reset else options.known_agent(name, bot.settings.agents)
    in_dm = is_dm(speaker.channel)
    if not in_dm:
        await _require_admin(bot, speaker, "choose a channel’s agent. For one question, add --agent NAME")
    elif agent and not await bot.access.may_ask(speaker.user, speaker.channel, agent, present=True):
        raise Refused(rules.NOT_ALLOWED.message)
    await bot.controls.set("agent", speaker.user if in_dm else speaker.channel, agent, by=speaker.user)
    where = "your direct messages" if in_dm else "this channel"
    return notice(f"New threads in {where} now go to {agent or bot.settings.default_agent}.")


async def _login(bot: Bot, speaker: Speaker) -> Message:
    if not bot.sign_ins:
        return notice(NO_SIGN_IN)
    await send_sign_in_link(
        bot, speaker.user, "Sign in, and your questions run with your own Databricks permissions."
    )
    return notice("I have sent you a sign-in link by direct message.")


async def _logout(bot: Bot, speaker: Speaker) -> Message:
    if not bot.sign_ins:
        return notice(NO_SIGN_IN)
    was_in = await bot.sign_ins.sign_out(speaker.user)
    bot.tasks.spawn(home.publish(bot, speaker.user))
    return notice(
        "You are signed out, and I have deleted your tokens." if was_in else "You were not signed in."
    )


async def _show_channel(bot: Bot, speaker: Speaker) -> Message:
    _require_channel(speaker)
    agent, mode = default_agent(bot, speaker.user, speaker.channel), bot.controls.mode(speaker.channel)
    if mode is Mode.OFF:
        return notice(MODES[mode])
    bot.directory.recheck_channel(speaker.channel)
    if bot.controls.paused:
        now = "Right now an admin has paused me, so I take no questions."
    elif reason := await bot.access.reason_for_privacy(speaker.channel, bot.access.terms(agent)):
        now = f"Right now answers go to the asker’s DM, because {reason}."
    else:
        now = "Right now answers appear here."
    return notice(f"{MODES[mode]} {now} Its agent is {agent}.")


async def _explain_modes(bot: Bot, speaker: Speaker) -> Message:
    return notice(
        f"I have changed nothing. To ask privately, type {speaker.command} --private and your question. "
        f"An admin sets a channel with {speaker.command} channel open, private, off or default."
    )


async def _explain_stop(bot: Bot, speaker: Speaker) -> Message:
    return notice("I have stopped nothing. Press Stop in the question’s thread, or reply “stop” there.")


async def _set_channel(mode: Mode, bot: Bot, speaker: Speaker) -> Message:
    _require_channel(speaker)
    await _require_admin(
        bot, speaker, "change a channel’s setting. To ask privately, add --private to a question"
    )
    if mode is Mode.OPEN:
        bot.directory.forget_channel(speaker.channel)
        channel = await bot.directory.channel(speaker.channel)
        if channel.is_external:
            raise Refused("A channel that is shared with another organisation cannot be opened.")
        if not channel.is_member:
            raise Refused("Invite me to this channel first, so that I can see who reads it.")
    await bot.controls.set("mode", speaker.channel, mode.value, by=speaker.user)
    return await _show_channel(bot, speaker)


async def _pause_if_meant(bot: Bot, speaker: Speaker) -> Message:
    """Take a bare "pause" from the slash command only: in a message it may be about one question."""
    if not speaker.command.startswith("/"):
        raise Refused(
            "To end one question, press Stop. An admin can stop all new ones with “pause everywhere”."
        )
    return await _pause(True, bot, speaker)


async def _pause(paused: bool, bot: Bot, speaker: Speaker) -> Message:
    await _require_admin(bot, speaker, "pause or resume me")
    await bot.controls.set("paused", "", "yes" if paused else None, by=speaker.user)
    if paused:
        return notice(
            "I am paused everywhere. Running questions finish; "
            f"new ones are refused until {speaker.command} resume."
        )
    return notice("I am taking questions again.")


def _require_channel(speaker: Speaker) -> None:
    if is_dm(speaker.channel):
        raise Refused("That is a setting of a channel. Type it in the channel that you mean.")


async def _require_admin(bot: Bot, speaker: Speaker, what: str) -> None:
    if not await bot.access.is_admin(speaker.user):
        raise Refused(f"Only an admin can {what}.")
