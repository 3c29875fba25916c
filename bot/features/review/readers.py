"""Who may judge a report, and who may read a correction's words.

The words can hold figures, and nobody chose to share them. So they follow the rules for an ordinary answer,
even where the report is a shared copy. Each check raises SlackError if it cannot be made.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

from bot.access.owners import Owners
from bot.access.rules import Access
from bot.features.review import requests
from bot.features.review.trail import report_id_of
from bot.features.review.verdicts import Verdict
from bot.inbox.payloads import Refused
from bot.inbox.speakers import require_member
from bot.model import Report, Run
from bot.runs import find
from bot.slack.errors import SlackError
from bot.slack.names import Names
from bot.store import audit
from bot.store.database import Database

MAX_NAMED = 8
CANNOT_READ = (
    "Being an owner gives no right to read that report, so you cannot verify or correct it. "
    "Its asker can send it to you with Ask an expert."
)


@dataclass(frozen=True)
class Readers:
    database: Database
    access: Access
    owners: Owners
    names: Names

    async def was_sent(self, user: str, run: Run) -> bool:
        """Tell whether the asker has sent a report to its owners, and this person is one of them now."""
        is_requested = await self.database.read(requests.get, run.id) is not None
        return is_requested and await self.owners.owns(user, run.agent)

    async def let_look(self, user: str, run: Run) -> bool:
        """Like `was_sent`, and record that they looked."""
        if may_look := await self.was_sent(user, run):
            await self.database.write(audit.record, "read_request", user, run.origin, run.id)
        return may_look

    async def require_judge(self, user: str, run: Run) -> None:
        await require_member(self.access, user)
        if not await self.owners.owns(user, run.agent):
            raise Refused(
                f"Only an owner of {run.agent} can verify or correct its reports: "
                f"{await self.owners_in_words(run.agent)}. "
                "Whoever asked can send it to them with Ask an expert, in the ⋯ menu under the report."
            )
        may_read = await self.access.may_read(user, run) or await self.was_sent(user, run)
        if not (may_read and isinstance(run.outcome, Report)):
            raise Refused(CANNOT_READ)

    async def owners_in_words(self, agent: str) -> str:
        if not (config := self.owners.agents.get(agent)):
            return "nobody, since it is no longer set up"
        if not (named := config.owners):
            return "the admins of this workspace and of the bot"
        names = [await self.names.of(user, user) for user in sorted(named.users)[:MAX_NAMED]]
        names += [f"the group {await self._group_name(id)}" for id in sorted(named.groups)[:MAX_NAMED]]
        rest = len(named.users) + len(named.groups) - len(names)
        return ", ".join(names) + (f" and {rest} more" if rest else "")

    async def person_may_read(self, user: str, run: Run, verdict: Verdict) -> bool:
        """Tell whether a person who has got this run's report may read a verdict's words."""
        if user == verdict.user:
            return await self.access.is_member(user)
        if report_id_of(run) == verdict.report_id and await self.access.may_read(user, _as_unshared(run)):
            return True
        judged = await self.database.read(find.by_id, verdict.report_id)
        return bool(
            judged and (await self.access.may_read(user, judged) or await self.was_sent(user, judged))
        )

    async def thread_may_read(self, run: Run, verdict: Verdict) -> bool:
        """Tell whether a verdict's words may appear in a run's thread."""
        if run.private:
            return await self.person_may_read(run.user, run, verdict)
        if run.place is None or run.request.private:
            return False
        if report_id_of(run) != verdict.report_id:  # The words are about another report than this thread's.
            judged = await self.database.read(find.by_id, verdict.report_id)
            if not (judged and judged.place and judged.place.channel == run.place.channel):
                return False
        terms = self.access.terms(run.agent, run.terms)
        return await self.access.reason_for_privacy(run.place.channel, terms) is None

    async def _group_name(self, id: str) -> str:
        with suppress(SlackError):
            return await self.owners.directory.group_name(id) or id
        return id


def _as_unshared(run: Run) -> Run:
    return replace(run, terms=run.terms and replace(run.terms, for_channel=False))
