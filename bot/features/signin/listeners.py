"""Signing in and out, by command and on the Home tab."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from functools import partial

from bot.access.discovery import AgentDiscovery
from bot.access.rules import Access
from bot.access.signin import SignIns
from bot.agents.catalog import Agents
from bot.databricks.workspaces import Workspace
from bot.features.signin.wait import SignInWait
from bot.inbox.feature import Command, Speaker
from bot.inbox.home_tab import HomeTab
from bot.inbox.payloads import Click, Refused
from bot.inbox.replies import Reply
from bot.inbox.speakers import require_member
from bot.outbox.outbox import Outbox
from bot.render.blocks import Block, Message, button, context, notice, plain, section
from bot.render.home import Home
from bot.runs.messenger import Messenger
from bot.tasks import Tasks

# The value of each is "in:" or "out:" and then the workspace's name. Older buttons have no name.
SIGN_IN = "home_sign_in"
SIGN_OUT = "home_sign_out"

# Given the name of the workspace that was typed, or an empty one.
InWorkspace = Callable[[str, Speaker], Awaitable[Message]]


def find_command(
    login: InWorkspace,
    logout: InWorkspace,
    whoami: InWorkspace,
    names: Collection[str],
    words: list[str],
    in_thread: bool,
) -> Command | None:
    """A last word counts only if it is a workspace's name: "login failures" is a question."""
    name = words[-1] if len(words) > 1 and words[-1] in names else ""
    match words[:-1] if name else words:
        case ["login" | "signin"] | ["log" | "sign", "in"] | ["login", "to"] | ["log" | "sign", "in", "to"]:
            return partial(login, name)
        case ["logout" | "signout"] | ["log" | "sign", "out"] | ["log" | "sign", "out", "of"]:
            return partial(logout, name)
        case ["whoami" | "whoami?"] | ["who", "am", "i" | "i?"]:
            return partial(whoami, name)
    return None


async def explain_shared_identity(name: str, speaker: Speaker) -> Message:
    return notice("There is nothing to sign in to: I use my own Databricks account, so you can just ask.")


async def shared_identity_section(home: Home) -> list[Block]:
    words = "You need no sign-in: I use my own Databricks account to answer you."
    return [context(plain(words))] if home.agents else []


@dataclass(frozen=True)
class SignInListeners:
    sign_ins: SignIns
    wait: SignInWait
    access: Access
    agents: Agents
    discovery: AgentDiscovery
    messenger: Messenger
    outbox: Outbox
    home_tab: HomeTab
    tasks: Tasks

    async def login(self, name: str, speaker: Speaker) -> Message:
        await require_member(self.access, speaker.user)
        workspaces = await self._to_sign_in_to(speaker.user, name)
        lead = "Sign in, and I will answer from the data that you can see in Databricks."
        link = await self.wait.links(speaker.user, workspaces, lead)
        await self.outbox.say(await self.messenger.dm(speaker.user), link)
        sent = "a sign-in link" if len(workspaces) == 1 else "sign-in links"
        return notice(f"I have sent you {sent} by direct message.")

    async def logout(self, name: str, speaker: Speaker) -> Message:
        only = self.agents.workspaces.get(name)
        was_in = await self._sign_out(speaker.user, only)
        self.tasks.spawn(self.home_tab.publish(speaker.user))
        if not was_in:
            return notice(f"You were not signed in to {only.title}." if only else "You were not signed in.")
        if only or len(self.agents.workspaces) == 1:
            where = f" of {only.title}" if only else ""
            return notice(f"You are signed out{where}, and I have deleted your sign-in.")
        return notice("You are signed out of every workspace, and I have deleted your sign-ins.")

    async def whoami(self, name: str, speaker: Speaker) -> Message:
        await require_member(self.access, speaker.user)
        usable, lines = self._usable(await self.access.agents_anywhere(speaker.user)), []
        for workspace in self.agents.workspaces.values():
            if signin := await self.sign_ins.of(speaker.user, workspace):
                lines.append(f"You are signed in to {workspace.title} as {signin.account_name}.")
            elif workspace in usable:
                lines.append(f"You are not signed in to {workspace.title}.")
        return notice("\n".join(lines) or "You are not signed in to Databricks.")

    async def on_sign_in(self, click: Click) -> Message:
        await require_member(self.access, click.user)
        workspaces = await self._to_sign_in_to(click.user, self._name_in(click))
        return await self.wait.links(click.user, workspaces, "This opens Databricks in your browser.")

    async def on_sign_out(self, click: Click) -> Reply:
        await self._sign_out(click.user, self.agents.workspaces.get(self._name_in(click)))
        return self.home_tab.publish(click.user)

    async def home_section(self, home: Home) -> list[Block]:
        usable, blocks = self._usable(home.agents), []
        for name, workspace in self.agents.workspaces.items():
            # Even someone who may no longer ask can sign out.
            if signin := await self.sign_ins.of(home.user, workspace):
                words = (
                    f"You are signed in to {workspace.title} as {signin.account_name}. "
                    "I answer from the data that you can see there."
                )
                blocks.append(section(plain(words), button("Sign out", SIGN_OUT, f"out:{name}")))
            elif workspace in usable and await self.access.is_member(home.user):
                there = " there" if workspace.label else ""
                words = (
                    f"You are not signed in to {workspace.title}. "
                    f"Your questions and schedules{there} wait until you are."
                )
                more = " Sign in to see your agents there." if workspace.config.discover else ""
                blocks.append(
                    section(plain(words + more), button("Sign in", SIGN_IN, f"in:{name}", style="primary"))
                )
        return blocks

    async def _sign_out(self, user: str, only: Workspace | None) -> bool:
        was_in = await self.sign_ins.sign_out(user, only)
        await self.discovery.on_sign_out(user, only)
        return was_in

    async def _to_sign_in_to(self, user: str, name: str) -> list[Workspace]:
        """Choose the workspace that was named, or else those that the person lacks a sign-in to."""
        if name:
            return [self.agents.workspaces[name]]
        usable = list(self.agents.workspaces.values())
        if len(usable) > 1:
            usable = self._usable(await self.access.agents_anywhere(user)) or usable
        return [each for each in usable if not await self.sign_ins.of(user, each)] or usable

    def _usable(self, agents: Collection[str]) -> list[Workspace]:
        """List the workspaces that hold one of these agents, or that may list more."""
        names = {self.agents[name].workspace for name in agents}
        return [
            each for each in self.agents.workspaces.values() if each.name in names or each.config.discover
        ]

    def _name_in(self, click: Click) -> str:
        if (name := click.value.partition(":")[2]) and name not in self.agents.workspaces:
            raise Refused("That workspace is no longer set up. Reopen my Home tab.")
        return name
