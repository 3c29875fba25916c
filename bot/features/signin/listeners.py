"""Signing in and out, by command and on the Home tab."""

from dataclasses import dataclass

from bot.access.rules import Access
from bot.access.signin import SignIns
from bot.features.signin.wait import SignInWait
from bot.inbox.feature import Command, Speaker
from bot.inbox.home_tab import HomeTab
from bot.inbox.payloads import Click
from bot.inbox.replies import Reply
from bot.inbox.speakers import require_member
from bot.outbox.outbox import Outbox
from bot.render.blocks import Block, Message, button, context, notice, plain, section
from bot.render.home import Home
from bot.runs.messenger import Messenger
from bot.tasks import Tasks

SIGN_IN = "home_sign_in"
SIGN_OUT = "home_sign_out"


def find_command(login: Command, logout: Command, words: list[str], in_thread: bool) -> Command | None:
    match words:
        case ["login" | "signin"] | ["log" | "sign", "in"]:
            return login
        case ["logout" | "signout"] | ["log" | "sign", "out"]:
            return logout
    return None


async def explain_shared_identity(speaker: Speaker) -> Message:
    return notice("There is nothing to sign in to: I use my own Databricks account, so you can just ask.")


async def shared_identity_section(home: Home) -> list[Block]:
    words = "You need no sign-in: I use my own Databricks account to answer you."
    return [context(plain(words))] if home.agents else []


@dataclass(frozen=True)
class SignInListeners:
    sign_ins: SignIns
    wait: SignInWait
    access: Access
    messenger: Messenger
    outbox: Outbox
    home_tab: HomeTab
    tasks: Tasks

    async def login(self, speaker: Speaker) -> Message:
        await require_member(self.access, speaker.user)
        link = await self.wait.link(
            speaker.user, "Sign in, and I will answer from the data that you can see in Databricks."
        )
        await self.outbox.say(await self.messenger.dm(speaker.user), link)
        return notice("I have sent you a sign-in link by direct message.")

    async def logout(self, speaker: Speaker) -> Message:
        was_in = await self.sign_ins.sign_out(speaker.user)
        self.tasks.spawn(self.home_tab.publish(speaker.user))
        return notice(
            "You are signed out, and I have deleted your sign-in." if was_in else "You were not signed in."
        )

    async def on_sign_in(self, click: Click) -> Message:
        await require_member(self.access, click.user)
        return await self.wait.link(click.user, "This opens Databricks in your browser.")

    async def on_sign_out(self, click: Click) -> Reply:
        await self.sign_ins.sign_out(click.user)
        return self.home_tab.publish(click.user)

    async def home_section(self, home: Home) -> list[Block]:
        if signin := await self.sign_ins.of(home.user):  # Even someone who may no longer ask can sign out.
            words = (
                f"You are signed in to Databricks as {signin.account_name}. "
                "I answer from the data that you can see there."
            )
            return [section(plain(words), button("Sign out", SIGN_OUT, "out"))]
        words = "You are not signed in to Databricks. Your questions and schedules wait until you are."
        return (
            [section(plain(words), button("Sign in", SIGN_IN, "in", style="primary"))] if home.agents else []
        )
