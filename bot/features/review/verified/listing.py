"""Verified questions on Home and as suggested prompts: choosing one, and an owner's changes to them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.access.owners import Owners
from bot.access.rules import ANY_DM, Access
from bot.agents.catalog import Agents
from bot.features.review.verified import evals, store, views
from bot.features.review.verified.keeping import objection_to, reworded
from bot.features.review.verified.store import Verified
from bot.inbox.dialogs import Dialogs, objections, replace_with, saying
from bot.inbox.home_tab import HomeTab
from bot.inbox.payloads import Click, Json, Refused, Submission, number
from bot.inbox.replies import or_reason
from bot.model import AgentConfig, Failure, Request
from bot.render.blocks import Block, Message, escape, notice
from bot.render.home import Home
from bot.runs.kinds import NewRun
from bot.runs.submit import Submitter
from bot.slack.directory import Directory
from bot.store.database import Database
from bot.tasks import Tasks

PAGE_SIZE = 4
MAX_SUGGESTED = 4  # Slack shows no more.
GONE = "That is no longer a verified question."


@dataclass(frozen=True)
class Listing:
    database: Database
    agents: Agents
    access: Access
    owners: Owners
    directory: Directory
    submitter: Submitter
    dialogs: Dialogs
    home_tab: HomeTab
    tasks: Tasks

    async def home_section(self, home: Home) -> list[Block]:
        def draw(connection: Connection) -> list[Block]:
            skip, configs = home.skip("verified", PAGE_SIZE), self._configs({*home.agents, *home.owned})
            found = store.of_agents(connection, configs, skip=skip, limit=PAGE_SIZE + 1)
            if not (found or skip):
                return []
            items = [views.on_home(home, each) for each in found]
            blocks = home.paged("Verified questions", "verified", PAGE_SIZE, items, "No more.")
            if counts := store.counts(connection, self._configs(home.owned)):
                done = evals.progress(connection)
                sets = [views.set_on_home(name, count, done.get(name)) for name, count in counts.items()]
                blocks += home.paged(
                    "Your verified sets", "sets", 2, sets[home.skip("sets", 2) :], "No more."
                )
            return blocks

        return await self.database.read(draw)

    async def suggested(self, names: Sequence[str]) -> dict[str, list[str]]:
        found = await self.database.read(store.of_agents, self._configs(names), limit=MAX_SUGGESTED)
        return {name: [each.question for each in found if each.agent == name] for name in names}

    async def on_ask(self, click: Click) -> Message:
        verified = await self._get(click.value)
        if verified.agent not in await self.access.agents_for(click.user, ANY_DM):
            raise Refused(GONE)
        if refusal := await self.access.refusal(click.user, ANY_DM, verified.agent, present=True):
            raise Refused(refusal.message)
        dm = await self.directory.dm(click.user)
        request = Request(click.user, escape(verified.question), dm, agent=verified.agent)
        run = await self.submitter.submit(NewRun(f"home:{click.trigger_id}", request))
        if run and isinstance(run.outcome, Failure):
            raise Refused(run.outcome.message)
        return notice("I am running it. You will find the answer in the Messages tab.")

    async def on_edit(self, click: Click) -> None:
        await self.dialogs.open(click.trigger_id, views.edit_form(await self._own(click.user, click.value)))

    async def on_retire(self, click: Click) -> None:
        await self.database.write(store.retire, await self._own(click.user, click.value), click.user, "owner")
        self.tasks.spawn(self.home_tab.publish(click.user))
        if click.view:
            retired = saying(views.EDIT_TITLE, "It is retired. Those words now go to the agent.")
            self.tasks.spawn(self.dialogs.update(click.view["id"], retired))

    async def on_reword(self, submission: Submission) -> Json | None:
        answer = await or_reason(self._reword(submission))
        return replace_with(views.EDIT_TITLE, answer) if isinstance(answer, Message) else answer

    async def _reword(self, submission: Submission) -> Json | None:
        own = await self._own(submission.user, submission.state)
        if not (wording := views.wording_in(submission.values)):
            return objections(wording="Write the question in words.")
        if objection := await objection_to(reworded(own, wording)):
            return objections(wording=objection)

        def reword(connection: Connection) -> Json | None:
            if not (verified := store.get(connection, own.report_id)):
                raise Refused(GONE)
            if store.rival_of(connection, changed := reworded(verified, wording)):
                return objections(wording="Another verified question of this agent has those words.")
            store.save(connection, changed, "reword_question", submission.user)
            return None

        objected = await self.database.write(reword)
        self.tasks.spawn(self.home_tab.publish(submission.user))
        return objected

    async def _get(self, value: str) -> Verified:
        verified = await self.database.read(store.get, number(value))
        if not (verified and store.belongs_to(verified, self.agents.get(verified.agent))):
            raise Refused(GONE)
        return verified

    async def _own(self, user: str, value: str) -> Verified:
        verified = await self._get(value)
        if not await self.owners.owns(user, verified.agent):
            raise Refused("Only an owner of the agent can change its verified questions.")
        return verified

    def _configs(self, names: Iterable[str]) -> list[AgentConfig]:
        return list(filter(None, map(self.agents.get, names)))
