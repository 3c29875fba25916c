"""The jobs that carry a verdict: to each thread that shows the report, and to people's DMs.

Each job reads the verdicts again when it is done, so the latest one ends up standing, in whatever order
the jobs ran.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from bot.features.review import requests, stamps, trail, verdicts
from bot.features.review.readers import Readers
from bot.features.review.sending import passes, unless_refused
from bot.features.review.verdicts import Verdict
from bot.locks import Locks
from bot.model import Frame, Place, Remark, Run
from bot.outbox.outbox import Outbox
from bot.render.blocks import without
from bot.render.home import permalink
from bot.runs import find
from bot.runs.audience import Exposed
from bot.runs.messenger import Messenger
from bot.slack.client import Slack
from bot.slack.directory import Directory, Standing
from bot.slack.errors import SlackError
from bot.store.database import Database

# A message's name is one of these, the report's id, the verdict's number and the message's channel.
IN_THREAD, IN_DM = "verdict", "verdict-dm"


@dataclass(frozen=True)
class Travel:
    database: Database
    readers: Readers
    outbox: Outbox
    messenger: Messenger
    slack: Slack
    directory: Directory
    _locks: Locks = field(default_factory=Locks)

    async def stamp(self, run_id: int) -> None:
        """Make a run's thread show the verdicts that stand."""
        with suppress(LookupError):  # The run has expired or been erased.
            run = await find.wait_for(self.database, run_id, find.is_delivered)
            async with self._locks(IN_THREAD, run_id):
                shown: list[Verdict] = []
                while (standing := await self.database.read(verdicts.of_run, run_id)) != shown:
                    with suppress(Exposed):  # Its readers have just changed, so it is drawn again.
                        if run.place and run.report_ts:
                            await self._stamp(run, run.place, standing)
                        shown = standing

    async def tell(self, report_id: int) -> None:
        """Tell the asker, and everyone who has the report in a file."""
        async with self._locks(IN_DM, report_id):
            told = None
            while (verdict := await self.database.read(verdicts.current, report_id)) and verdict != told:
                family = await self.database.read(verdicts.reached_runs, report_id)
                for user, run_id in (await self._recipients(family, verdict)).items():
                    with unless_refused():
                        await self._tell(user, run_id, verdict)
                await self._mark_replaced(family, IN_DM, verdict)
                told = verdict

    async def first_stamps(self, run: Run, _: Frame) -> list[Remark]:
        """Mark a copy or refresh as corrected from its first moment. `stamp` adds the words later."""
        if run.report_ts or trail.ORIGINAL not in run.details:
            return []
        found = await self.database.read(verdicts.of_runs, [run.id, trail.inherits_from(run) or run.id])
        headings = dict.fromkeys(stamps.heading(verdict) for _id, verdict in found if verdict.is_correction)
        return [Remark(each, (stamps.FOLLOWS,), is_stamp=True) for each in headings]

    async def remarks_for_export(self, run: Run, user: str) -> list[Remark]:
        found = await self.database.read(verdicts.of_run, run.id)
        said = [await self._as_told(user, run, verdict) for verdict in found]
        return [each for each in said if each]

    async def _stamp(self, run: Run, place: Place, standing: list[Verdict]) -> None:
        readable = [
            each for each in standing if each.words and await passes(self.readers.thread_may_read(run, each))
        ]
        said = {
            verdict: remark
            for verdict in standing
            if (remark := stamps.stamp(verdict, run, with_words=verdict in readable or not verdict.words))
        }

        async def check() -> None:
            if not all([await passes(self.readers.thread_may_read(run, each)) for each in readable]):
                raise Exposed

        is_in_report = bool(said) and await self.outbox.stamp(run.id, list(said.values()), before_edit=check)
        if not is_in_report and readable:  # The words may be what made it too long.
            await self.outbox.stamp(
                run.id, [replace(each, items=(stamps.IN_A_REPLY,)) for each in said.values()]
            )
        for verdict, remark in said.items():
            is_withheld = bool(verdict.words) and verdict not in readable
            if is_withheld or not is_in_report or await self._is_news(run, verdict):
                reply = stamps.message(
                    stamps.pointer(verdict, run) if is_in_report else remark,
                    self._url(run),
                    offer=stamps.read_button(run, verdict) if is_withheld else None,
                )
                name = _name(IN_THREAD, verdict, place)
                with unless_refused():
                    await self.outbox.post_drawn(
                        run.id, name, place, partial(without, reply), before_post=check
                    )
            await self._mark_replaced([run.id], IN_THREAD, verdict)

    async def _is_news(self, run: Run, verdict: Verdict) -> bool:
        """Tell whether a thread must be notified. A private thread is how its asker hears of a verdict."""
        if run.created_at > verdict.at:
            return False
        if run.id != verdict.report_id:  # One notice is enough for a thread.
            source = await self.database.read(find.by_id, run.details.get(trail.ORIGINAL, verdict.report_id))
            if source and source.place == run.place:
                return False
        return verdict.was_corrected or (run.private and await self._was_requested(run.id))

    async def _recipients(self, family: list[int], verdict: Verdict) -> dict[str, int]:
        """Give each person to tell, with the run through which they got the report."""
        found: dict[str, int] = {}
        if verdict.was_corrected:
            found = await self.database.read(trail.exporters, family, before=verdict.at)
        if judged := await self.database.read(find.by_id, verdict.report_id):
            if judged.private:  # Its thread is in their DM already.
                found.pop(judged.user, None)
            elif verdict.was_corrected or await self._was_requested(judged.id):
                found[judged.user] = judged.id
        found.pop(verdict.user, None)
        return found

    async def _tell(self, user: str, run_id: int, verdict: Verdict) -> None:
        run = await self.database.read(find.by_id, run_id)
        if not run or (await self.directory.person(user)).standing not in (Standing.MEMBER, Standing.GUEST):
            return
        may_read = await passes(self.readers.person_may_read(user, run, verdict))
        if said := stamps.stamp(verdict, run, with_words=may_read):
            why = "You asked for this report." if user == run.user else "You exported this report."
            question = (run.question or "") if may_read and run.edited_text is None else ""
            message = stamps.message(
                replace(said, items=(*said.items, why)), self._url(run), question=question
            )
            dm = await self.messenger.dm(user)
            await self.outbox.post(run.id, _name(IN_DM, verdict, dm), dm, message)

    async def _as_told(self, user: str, run: Run, verdict: Verdict) -> Remark | None:
        with suppress(SlackError):
            return stamps.stamp(
                verdict, run, with_words=await self.readers.person_may_read(user, run, verdict)
            )
        return stamps.stamp(verdict, run, with_words=False)

    async def _mark_replaced(self, run_ids: list[int], kind: str, verdict: Verdict) -> None:
        for sent in await self.database.read(trail.sent, run_ids, f"{kind}:{verdict.report_id}:"):
            if int(sent.name.split(":")[2]) < verdict.number:
                with unless_refused():
                    await self.outbox.edit(sent.run_id, sent.name, stamps.REPLACED)

    async def _was_requested(self, run_id: int) -> bool:
        return await self.database.read(requests.get, run_id) is not None

    def _url(self, run: Run) -> str:
        return permalink(self.slack.me.url, run.place, run.report_ts) if run.place else self.slack.me.url


def _name(kind: str, verdict: Verdict, place: Place) -> str:
    return f"{kind}:{verdict.report_id}:{verdict.number}:{place.channel}"
