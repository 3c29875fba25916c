"""Settling what an owner wants kept. A question that was not asked in public needs its asker's consent."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.features.review.sending import passes, unless_refused
from bot.features.review.verified import store, views
from bot.features.review.verified.keeping import objection_to, reworded
from bot.features.review.verified.store import Verified
from bot.inbox.home_tab import HomeTab
from bot.inbox.payloads import Click, Refused, number
from bot.model import Run
from bot.outbox.outbox import Outbox
from bot.render.blocks import Message, notice
from bot.runs import find
from bot.runs.messenger import Messenger
from bot.slack.directory import Directory
from bot.store import audit
from bot.store.database import Database

NOT_OPEN = "That is no longer waiting for your answer."


@dataclass(frozen=True)
class Consent:
    database: Database
    directory: Directory
    outbox: Outbox
    messenger: Messenger
    home_tab: HomeTab

    async def settle(self, report_id: int) -> None:
        draft = await self.database.read(store.get_draft, report_id)
        if not (draft and (asked := await self.database.read(find.by_id, report_id))):
            return
        if objection := await objection_to(draft):
            await self._send(draft, f"not-kept:{draft.owner}", draft.owner, views.cannot_keep(objection))
            await self.database.write(_take, draft)
            return
        is_public = not draft.is_private and await passes(self._is_public(asked))
        if is_public or draft.owner == draft.asker:
            own_words = replace(draft, question=asked.question or "", is_private=not is_public)
            await self.database.write(_keep, draft, reworded(own_words, draft.question), draft.owner)
            await self.home_tab.publish(draft.owner)
        else:
            await self._send(draft, "consent", draft.asker, views.consent(draft))

    async def on_agree(self, click: Click) -> Message:
        draft = await self.database.read(store.get_draft, number(click.value.partition(":")[0]))
        # They agree to the words that they were shown, which an owner may have changed since.
        if not draft or (draft.asker, views.version_of(draft)) != (click.user, click.detail):
            raise Refused(NOT_OPEN)
        if not await self.database.write(_keep, draft, replace(draft, is_private=True), click.user):
            raise Refused(NOT_OPEN)
        return notice("Thank you. It is a verified question now. To take that back, press Do not keep it.")

    async def on_decline(self, click: Click) -> Message:
        await self.database.write(_decline, number(click.value.partition(":")[0]), click.user)
        return notice("It is not kept.")

    async def _is_public(self, asked: Run) -> bool:
        assert asked.place
        channel = await self.directory.channel(asked.place.channel)
        return not (channel.is_private or channel.is_im or channel.is_mpim)

    async def _send(self, draft: Verified, name: str, user: str, message: Message) -> None:
        with unless_refused():
            name = f"{name}:{views.version_of(draft)}"
            await self.outbox.post(draft.report_id, name, await self.messenger.dm(user), message)


def _take(connection: Connection, draft: Verified) -> bool:
    """Take a draft, unless a later verdict has withdrawn or changed it."""
    if (taken := store.take_draft(connection, draft.report_id)) and taken != draft:
        store.save_draft(connection, taken)
    return taken == draft


def _keep(connection: Connection, draft: Verified, verified: Verified, user: str) -> bool:
    if is_taken := _take(connection, draft):
        store.save(connection, verified, "keep_question", user)
    return is_taken


def _decline(connection: Connection, report_id: int, user: str) -> None:
    if (kept := store.get(connection, report_id)) and kept.asker == user:
        store.retire(connection, kept, user, "consent_withdrawn")
    elif (draft := store.get_draft(connection, report_id)) and draft.asker == user:
        store.take_draft(connection, report_id)
        audit.record(connection, "decline_question", user, None, report_id, agent=draft.agent)
    else:
        raise Refused("It is not kept.")
