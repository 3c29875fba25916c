"""What a verdict means for a report's question: Verify can keep it, and Correct retires it."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection

from bot.agents.catalog import Agents
from bot.agents.stored_sql.execution import has_warehouse, read_sql
from bot.features.review.extension import Extension
from bot.features.review.trail import ORIGINAL, VERIFIED, report_id_of
from bot.features.review.verdicts import Verdict
from bot.features.review.verified import meaning, store, views
from bot.features.review.verified.store import Verified
from bot.features.review.verified.views import MAX_WORDING_CHARS
from bot.model import Query, Report, Request, Run
from bot.render.attached import queries_to_attach
from bot.render.blocks import Block, context, plain
from bot.render.citations import is_tool_result
from bot.runs import find
from bot.runs.workflows import Workflows
from bot.store import conversations
from bot.store.database import Database

SETTLE_DRAFT = "settle_verified_draft"  # The name of a job.
MAX_QUERIES = 8
MAX_SQL_CHARS = 20_000  # An asker who is to agree must be shown all of it, in one message.


def stands_alone(request: Request) -> bool:
    """Tell whether a question's words are all that it means: no file, quote or thread comes with it."""
    opens_thread = request.thread_ts in (None, request.message_ts)
    return opens_thread and not (request.files or request.about or request.has_links)


def _needs_no_wording(asked: Run) -> bool:
    """An edit may have taken words out of a question on purpose, so its first wording is not kept unseen."""
    return stands_alone(asked.request) and asked.edited_text is None


def cited_queries(report: Report) -> tuple[Query, ...]:
    """List the queries that a report rests on, without their rows. Its others were steps on the way."""
    cited = (each for each in queries_to_attach(report) if each.sql.strip() and not is_tool_result(each))
    return tuple(Query(each.id, each.title, each.sql) for each in cited)


async def objection_to(verified: Verified) -> str:
    """Say why these words must not run this SQL, or nothing."""
    for query in verified.queries:
        reading = await read_sql(query.sql)
        if reading.refusal:
            return f"I would not run its SQL: {reading.refusal}."
        if mismatch := meaning.mismatch(verified.question, query.sql, reading.fixed):
            return mismatch
    return ""


def reworded(verified: Verified, question: str) -> Verified:
    """New words are the owner's, so the asker of a public answer then has no part in it."""
    is_askers = verified.is_private or store.key_of(question) == store.key_of(verified.question)
    return replace(verified, question=question, asker=verified.asker if is_askers else "")


@dataclass(frozen=True)
class Keeping(Extension):
    database: Database
    agents: Agents
    workflows: Workflows

    async def verify_fields(self, run: Run, owner: str) -> list[Block]:
        def fields(connection: Connection) -> list[Block]:
            if kept := store.get(connection, report_id_of(run)):
                return views.kept_fields(kept.question)
            if isinstance(asked := self._keepable(connection, run), str):
                return [context(plain(f"It will not be kept as a verified question, because {asked}."))]
            return views.keep_fields(asked.question or "", ticked=_needs_no_wording(asked))

        return await self.database.read(fields)

    def also_mistaken(self, connection: Connection, run: Run) -> set[int]:
        """Everyone who ran a verified question got the same SQL, even if it has been retired since."""
        judged = find.by_id(connection, report_id_of(run))
        ran = {judged.details[ORIGINAL]} if judged and judged.kind == VERIFIED else set()
        return ran | {each.report_id for each in self._behind(connection, run)}

    def on_verdict(
        self, connection: Connection, run: Run, verdict: Verdict, values: Mapping[str, Any]
    ) -> None:
        if verdict.is_correction or views.KEEP in values:
            store.take_draft(connection, verdict.report_id)
        elif store.get_draft(connection, verdict.report_id):  # Its asker has yet to answer, and still may.
            return
        kept, wording = store.get(connection, verdict.report_id), views.wording_in(values)
        if verdict.is_correction:
            for each in [kept] if kept else self._behind(connection, run):
                store.retire(connection, each, verdict.user, "corrected")
        elif views.KEEP in values and not values[views.KEEP]:
            if kept:
                store.retire(connection, kept, verdict.user, "not_kept")
        elif kept:
            kept = replace(kept, owner=verdict.user, owner_name=verdict.name, date=verdict.date)
            store.save(connection, kept, "keep_question", verdict.user)
        elif isinstance(asked := self._keepable(connection, run), Run):
            self._draft(connection, asked, verdict, wording, is_typed=views.KEEP not in values)

    def _draft(
        self, connection: Connection, asked: Run, verdict: Verdict, wording: str, *, is_typed: bool
    ) -> None:
        """A typed verdict has no wording, so it keeps only a question that needs none."""
        assert isinstance(asked.outcome, Report)
        question = " ".join((asked.question or "").split())
        if not wording and (len(question) > MAX_WORDING_CHARS or (is_typed and not _needs_no_wording(asked))):
            return
        draft = Verified(
            report_id=asked.id,
            agent=asked.agent,
            space=store.space_of(self.agents[asked.agent]),
            question=wording or question,
            queries=cited_queries(asked.outcome),
            owner=verdict.user,
            owner_name=verdict.name,
            date=verdict.date,
            asker=asked.user,
            is_private=asked.private or asked.request.private,
        )
        store.save_draft(connection, draft)
        self.workflows.add_job(connection, SETTLE_DRAFT, f"{asked.id}:{time.time()}", asked.id)

    def _keepable(self, connection: Connection, run: Run) -> Run | str:
        """Give the run in which the agent wrote a report, or why its question cannot be kept."""
        asked, config = find.by_id(connection, report_id_of(run)), self.agents.get(run.agent)
        if not (asked and isinstance(report := asked.outcome, Report)):
            return "the original report has expired"
        if run.terms and not run.terms.with_evidence:  # The owner would vouch for a query they cannot see.
            return "this copy was shared without its SQL"
        if not (config and has_warehouse(config)) or report.hides_queries:
            return "I cannot run this agent’s SQL by myself"
        if not report.is_generated:
            return "it only runs an earlier report’s SQL again"
        address = conversations.address_of(connection, asked.conversation or "")
        if not address or store.space_of(address) != store.space_of(config):
            return "the agent has changed since it was asked"
        if find.rests_on_files(connection, asked):
            return "it may rest on a file"
        if not (queries := cited_queries(report)):
            return "it rests on no query"
        if len(queries) > MAX_QUERIES or sum(len(each.title + each.sql) for each in queries) > MAX_SQL_CHARS:
            return f"it has more than {MAX_QUERIES} queries, or {MAX_SQL_CHARS:,} characters of SQL"
        return asked

    def _behind(self, connection: Connection, run: Run) -> list[Verified]:
        """Find the questions whose SQL a report only ran again, as a verified answer or a refresh does."""
        report = (find.by_id(connection, report_id_of(run)) or run).outcome
        if not isinstance(report, Report) or report.is_generated or run.agent not in self.agents:
            return []
        ran = {query.sql for query in report.queries}
        questions = store.of_agents(connection, [self.agents[run.agent]])
        return [each for each in questions if {query.sql for query in each.queries} <= ran]
