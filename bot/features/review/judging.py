"""Storing a verdict, with the jobs that carry it wherever the report has gone."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

from bot.features.review import requests, trail, verdicts
from bot.features.review.extension import Extension
from bot.features.review.verdicts import Verdict
from bot.inbox.payloads import Refused
from bot.model import Run
from bot.runs import state
from bot.runs.workflows import Workflows
from bot.slack.profiles import Person
from bot.store import audit
from bot.zones import known_zone, local

STAMP, TELL, COMMENT, SETTLE = "stamp_report", "tell_of_verdict", "comment_on_turn", "settle_request"


class Preceded(Exception):
    """Another verdict came first, which this owner had not seen."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict


@dataclass(frozen=True, slots=True)
class Judgement:
    """What an owner has just said of a report."""

    owner: Person
    words: str | None  # None verifies it.
    seen: int  # The number of the verdict that stood when they spoke, or 0.
    values: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Judging:
    workflows: Workflows
    extension: Extension

    def give(self, connection: Connection, run: Run, said: Judgement) -> Verdict:
        """Store a verdict, and give the one that then stands. A mere repeat changes nothing."""
        report_id, owner, now = trail.report_id_of(run), said.owner, time.time()
        if not (family := trail.family(connection, report_id)):
            raise Refused("That report has just expired.")
        state.lock(connection, family[0])  # Verdicts on one report take turns, across replicas.
        earlier, is_correction, words = (
            verdicts.current(connection, report_id),
            said.words is not None,
            said.words or "",
        )
        is_awaited = bool((request := requests.get(connection, report_id)) and request.is_open)
        saying = (owner.id, is_correction, words)
        if earlier and not is_awaited and (earlier.user, earlier.is_correction, earlier.words) == saying:
            self.extension.on_verdict(connection, run, earlier, said.values)
            return earlier
        if earlier and earlier.number != said.seen:
            raise Preceded(earlier)
        day = local(now, known_zone(owner.tz))
        verdict = Verdict(
            report_id=report_id,
            number=earlier.number + 1 if earlier else 1,
            user=owner.id,
            name=owner.name,
            at=now,
            date=f"{day.day} {day:%b %Y}",
            is_correction=is_correction,
            words=words,
            was_corrected=is_correction or bool(earlier and earlier.was_corrected),
        )
        others = self.extension.also_mistaken(connection, run) if is_correction else set()
        family += (run_id for other in others for run_id in trail.family(connection, other))
        for run_id in sorted({*family, *verdicts.reached_runs(connection, report_id)}):
            verdicts.save(connection, run_id, verdict)
            self._queue_stamp(connection, run_id, verdict)
        for job in (TELL, COMMENT):
            self.workflows.add_job(connection, job, f"{report_id}:{verdict.number}", report_id)
        if request:
            requests.settle(connection, report_id)
            self.workflows.add_job(connection, SETTLE, f"{report_id}:{verdict.number}", report_id)
        details = {"agent": run.agent, "change": earlier is not None} | ({"words": words} if words else {})
        channel = run.place.channel if run.place else None
        audit.record(
            connection, "correct" if is_correction else "verify", owner.id, channel, report_id, **details
        )
        self.extension.on_verdict(connection, run, verdict, said.values)
        return verdict

    def on_delivery(self, connection: Connection, run: Run) -> None:
        """Give a new copy or refresh the verdicts of the report that it came of."""
        if run.report_ts and (original := trail.inherits_from(run)):
            for verdict in verdicts.of_run(connection, original):
                if verdicts.inherit(connection, run.id, verdict):
                    self._queue_stamp(connection, run.id, verdict)

    def _queue_stamp(self, connection: Connection, run_id: int, verdict: Verdict) -> None:
        self.workflows.add_job(connection, STAMP, f"{run_id}:{verdict.report_id}:{verdict.number}", run_id)
