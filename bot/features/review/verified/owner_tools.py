"""An owner's eval and export, from Home. Both end in their DM."""

import asyncio
import uuid
from dataclasses import dataclass, replace

import structlog
from sqlalchemy import Connection

from bot.access import rules
from bot.access.controls import Controls
from bot.access.identity import Identities, Identity
from bot.access.owners import Owners
from bot.access.rules import Access
from bot.agents.catalog import Agents
from bot.agents.stored_sql.execution import Warehouses
from bot.features.review.sending import unless_refused
from bot.features.review.verified import checking, evals, genie_format, results, store
from bot.features.review.verified.checking import Checked, Checker, Turn
from bot.features.review.verified.compare import unknown
from bot.features.review.verified.evals import Progress
from bot.features.review.verified.results import Result
from bot.inbox.payloads import Click, Refused
from bot.model import File
from bot.outbox.outbox import Outbox
from bot.render.blocks import Message, notice
from bot.render.document import counted
from bot.render.home import one_line
from bot.runs import find
from bot.runs.messenger import Messenger
from bot.runs.workflows import Workflows
from bot.settings import Settings
from bot.slack.directory import Directory
from bot.slack.errors import SlackError, Unreachable
from bot.store import audit
from bot.store.database import Database
from bot.zones import known_zone

CHECK_NEXT, SEND_EXPORT = "check_verified_question", "send_verified_set"  # The names of jobs.
NO_RUN = 0  # The outbox files each post under a run. These have none, and go at the next clean-up.
MAX_LISTED = 8
STALE_SECONDS = 3 * 3_600  # Longer than any one question takes.
NOT_AN_OWNER = "Only an owner of the agent can do that."

log = structlog.get_logger()


@dataclass(frozen=True)
class OwnerTools:
    database: Database
    agents: Agents
    access: Access
    controls: Controls
    owners: Owners
    identities: Identities
    warehouses: Warehouses
    directory: Directory
    outbox: Outbox
    messenger: Messenger
    workflows: Workflows
    settings: Settings

    async def on_eval(self, click: Click) -> Message:
        user, agent, key = click.user, click.value, uuid.uuid4().hex
        identity = await self._identity(user, agent)

        def begin(connection: Connection) -> int:
            questions = tuple(each.report_id for each in store.of_agents(connection, [self.agents[agent]]))
            if not questions:
                raise Refused("That agent has no verified questions.")
            if not evals.begin(connection, agent, key, user, Progress(questions), stale=STALE_SECONDS):
                raise Refused("A check of that agent is under way. Whoever started it will get the result.")
            audit.record(connection, "eval", user, agent=agent, count=len(questions), **identity.for_audit)
            self.workflows.add_job(connection, CHECK_NEXT, f"{key}:0", key, user, agent, 0)
            return len(questions)

        count = counted(await self.database.write(begin), "question")
        whose = "your own" if self.settings.personal else "the bot’s own"
        return notice(
            f"I will ask {agent} {count}, one at a time, with {whose} access, and DM you the result."
        )

    async def check_next(self, key: str, user: str, agent: str, index: int) -> None:
        """Check one question, and queue the next. A job for each lets an eval outlast many restarts."""
        progress = await self.database.read(evals.get, key)
        if not progress or len(progress.checked) != index:
            return
        if index == len(progress.questions):
            await self._finish(key, user, agent, progress)
            return
        # People's questions go first.
        while not progress.turn.handle and await self.database.read(find.count_waiting) > 0:
            await asyncio.sleep(self.settings.timers.tick)
        try:
            identity = await self._identity(user, agent)
        except Unreachable:
            raise
        except (Refused, SlackError) as error:
            reason = str(error) if isinstance(error, Refused) else rules.UNCHECKED.message
            await self._send(
                key, user, notice(f"I stopped your check after {counted(index, 'question')}. {reason}")
            )
            await self.database.write(evals.end, key)
            return
        checked = await self._check(key, user, agent, identity, progress)

        def go_on(connection: Connection) -> None:
            checking.record(connection, user, agent, identity, checked)
            evals.update(connection, key, Progress(progress.questions, (*progress.checked, checked)))
            self.workflows.add_job(connection, CHECK_NEXT, f"{key}:{index + 1}", key, user, agent, index + 1)

        await self.database.write(go_on)

    async def on_export(self, click: Click) -> Message:
        if not await self.owners.owns(click.user, click.value):
            raise Refused(NOT_AN_OWNER)
        key = click.trigger_id
        await self.database.write(self.workflows.add_job, SEND_EXPORT, key, key, click.user, click.value)
        return notice("I am sending the file to your DM.")

    async def send_export(self, key: str, user: str, agent: str) -> None:
        if not (config := self.agents.get(agent)):
            return
        content = await asyncio.to_thread(
            genie_format.export, await self.database.read(store.of_agents, [config])
        )
        lead = notice(f"Here are the verified questions of {agent}, as Genie’s benchmarks and example SQL.")
        await self._send(key, user, lead, File("verified-questions.json", "Verified questions", content))
        await self.database.write(audit.record, "export_questions", user, agent=agent)

    async def _identity(self, user: str, agent: str) -> Identity:
        """Give the identity that an owner's own questions run as, or refuse if they may not ask now."""
        if not await self.owners.owns(user, agent):
            raise Refused(NOT_AN_OWNER)
        if agent not in await self.access.agents_anywhere(user):
            raise Refused("A check asks questions as you, and you may not ask that agent.")
        if self.controls.paused:
            raise Refused(rules.PAUSED.message)
        if not (identity := await self.identities.of(user, agent)):
            raise Refused("A check runs with your own access. Sign in to Databricks first, on my Home tab.")
        return identity

    async def _check(
        self, key: str, user: str, agent: str, identity: Identity, progress: Progress
    ) -> Checked:
        async def keep(turn: Turn) -> None:
            await self.database.write(evals.update, key, replace(progress, turn=turn))

        report_id, config = progress.questions[len(progress.checked)], self.agents[agent]
        verified = await self.database.read(store.get, report_id)
        if not (verified and store.belongs_to(verified, config)):
            return Checked(report_id, unknown("It stopped being a question of this agent meanwhile."))
        zone, minutes = known_zone((await self.directory.person(user)).tz), self.settings.run_deadline_minutes
        checker = Checker(self.warehouses, config, self.agents.client(config), identity, minutes, zone)
        try:
            return await checker.check(verified, progress.turn, keep)
        except Exception:  # One question must not cost the owner the results of the others.
            log.exception("eval_failed")
            return Checked(report_id, unknown("Something went wrong on my side. The log says where."))

    async def _finish(self, key: str, user: str, agent: str, progress: Progress) -> None:
        def still_kept(connection: Connection) -> list[Result]:
            return [
                (kept, each) for each in progress.checked if (kept := store.get(connection, each.report_id))
            ]

        if await self.owners.owns(user, agent):
            found = await self.database.read(still_kept)
            differing = results.differing(found)
            lines = [f"• {c.finding.standing.capitalize()}: {one_line(v.question)}" for v, c in differing]
            lines[MAX_LISTED:] = ["The file has both queries for each."] if differing else []
            message = notice("\n".join([f"Verified questions of {agent}: {results.summary(found)}", *lines]))
            file = File("changes.txt", "What changed", results.as_text(found).encode())
            await self._send(key, user, message, file if differing else None)
        await self.database.write(evals.end, key)

    async def _send(self, key: str, user: str, message: Message, file: File | None = None) -> None:
        with unless_refused():
            dm = await self.messenger.dm(user)
            await self.outbox.post(NO_RUN, f"verified:{key}", dm, message)
            if file and not await self.outbox.attach(NO_RUN, f"verified-file:{key}", dm, [file]):
                await self.outbox.post(
                    NO_RUN, f"verified-no-file:{key}", dm, notice("Slack refused the file.")
                )
