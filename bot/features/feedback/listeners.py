"""Thumbs up and down, the reasons for them, and the list of those for admins and owners."""

import asyncio
from dataclasses import dataclass

from bot.access.identity import Identities
from bot.access.rules import Access
from bot.agents.catalog import Agents
from bot.features.feedback import store, views
from bot.features.feedback.store import Vote
from bot.inbox.clicked_runs import ClickedRuns
from bot.inbox.dialogs import Dialogs, NotOpened, replace_with
from bot.inbox.payloads import Click, Json, Refused, Submission
from bot.inbox.replies import Reply, or_reason
from bot.inbox.speakers import require_admin
from bot.model import Frame, Report, Run
from bot.render.blocks import Block, Message, actions, button, notice
from bot.render.footer import buttons_for_doubts
from bot.render.home import Home
from bot.render.report_dialog import report_dialog
from bot.runs.kinds import Registry
from bot.store import audit
from bot.store.database import Database
from bot.tasks import Tasks

ADD_REASON = "add_reason"
PAGE_SIZE = 4


@dataclass(frozen=True)
class Votes:
    database: Database
    clicked: ClickedRuns
    dialogs: Dialogs
    access: Access
    agents: Agents
    identities: Identities
    registry: Registry
    tasks: Tasks

    async def on_vote(self, click: Click) -> Reply:
        run, _ = await self.clicked.readable(click.user, click.value)
        positive = click.detail == "up"
        if is_new := await self.database.write(store.cast, run.id, click.user, run.agent, positive=positive):
            self.tasks.spawn(
                self._pass_on(run, click.user, Vote(positive, None, shows_answer=False)), run=run.id
            )
        if positive:
            return _offer_reason("Thanks for the feedback.", run)
        return self._after_vote_down(run, click, is_new=is_new)

    async def on_add_reason(self, click: Click) -> Message | None:
        run, _ = await self.clicked.readable(click.user, click.value)
        return await self._ask_for_reason(run, click)

    async def on_reason(self, submission: Submission) -> Json | None:
        async def save() -> None:
            user, values = submission.user, submission.values
            run, _ = await self.clicked.readable(user, submission.state)
            reason, shows = (
                (values.get("reason") or "").strip(),
                user == run.user and bool(values.get("show")),
            )
            if vote := await self.database.write(store.explain, run.id, user, reason, shows_answer=shows):
                self.tasks.spawn(self._pass_on(run, user, vote), run=run.id)

        refusal = await or_reason(save())
        return replace_with(views.TITLE, refusal) if refusal else None

    async def on_read(self, click: Click) -> None:
        """Show an admin an answer that its asker sent with a vote."""
        await require_admin(self.access, click.user, "read that")
        run = await self.clicked.any(click.value)
        if not isinstance(run.outcome, Report) or not await self.database.read(store.shows_answer, run.id):
            raise Refused("The person who asked has not chosen to show that answer to admins.")
        await self.database.write(audit.record, "read_feedback", click.user, run.origin, run.id)
        view = await asyncio.to_thread(
            report_dialog,
            "Answer voted down",
            views.SHOWN_TO_ADMINS,
            run.question or "",
            run.outcome,
            self.agents.link_host(run),
        )
        await self.dialogs.open(click.trigger_id, view)

    async def home_section(self, home: Home) -> list[Block]:
        if not home.oversees_any:
            return []
        found = await self.database.read(
            store.feedback, home.overseen, skip=home.skip("reasons", PAGE_SIZE), limit=PAGE_SIZE + 1
        )
        return home.paged(
            "Reasons for votes",
            "reasons",
            PAGE_SIZE,
            [views.reason(home, each) for each in found],
            "None yet.",
        )

    async def _after_vote_down(self, run: Run, click: Click, *, is_new: bool) -> Message | None:
        instead = await self._ask_for_reason(run, click)
        offers = buttons_for_doubts(self.registry.frame(run, Frame(run.id, run.agent, "", 0, "")))
        if not (offers and is_new and click.user == run.user):
            return instead
        if instead:
            return Message(instead.text, (*instead.blocks, actions(*offers)))
        return notice("If you doubt that report, you can have it checked.", *offers)

    async def _ask_for_reason(self, run: Run, click: Click) -> Message | None:
        """Open the form on the vote that stands, which may be newer than the button that was pressed."""
        if not (vote := await self.database.read(store.get, run.id, click.user)):
            raise Refused("To add a reason, first give the report a thumbs up or down.")
        try:
            await self.dialogs.open(
                click.trigger_id, views.reason_form(run.id, vote, is_asker=click.user == run.user)
            )
        except NotOpened as failure:
            return _offer_reason(f"Your vote is counted. {failure}", run)
        return None

    async def _pass_on(self, run: Run, user: str, vote: Vote) -> None:
        """Genie keeps one rating for a message, and takes it only from the conversation's owner."""
        agent = self.agents.client_of(run)
        if (
            user == run.user
            and run.handle
            and agent
            and (identity := await self.identities.of(user, run.agent))
        ):
            await agent.rate(run.handle, identity.caller, positive=vote.positive, comment=vote.reason or "")


def _offer_reason(words: str, run: Run) -> Message:
    return notice(words, button("Add a reason", ADD_REASON, run.id))
