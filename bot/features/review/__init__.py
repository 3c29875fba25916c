"""Review: an agent's owners verify or correct its reports, and a correction follows the report."""

from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from bot.features.review import judging, problems, request_jobs, request_views, stamps, verified
from bot.features.review.readers import Readers
from bot.features.review.request_dialogs import RequestDialogs
from bot.features.review.sending import through_outages
from bot.features.review.to_agent import ToAgent
from bot.features.review.travel import Travel
from bot.features.review.typed_verdicts import TypedVerdicts
from bot.features.review.verdict_dialogs import CORRECT, VERIFY, VerdictDialogs
from bot.features.review.verified.keeping import Keeping
from bot.inbox.feature import Feature
from bot.inbox.replies import after_ack
from bot.model import Button, Frame, Run
from bot.runs.workflows import Job
from bot.services import Services

HELP = (
    "• *Ask an expert*, in the ⋯ menu under a report, sends it to the agent’s owners to check.",
    "• An agent’s owner can mention me under a report with `verify`, or `correct` and what is wrong.",
)


def add_buttons(run: Run, frame: Frame) -> Frame:
    ask = [] if run.is_copy else [Button("Ask an expert", request_views.ASK, in_menu=True, for_doubts=True)]
    judge = (Button("Verify", VERIFY, in_menu=True), Button("Correct", CORRECT, in_menu=True))
    return replace(frame, buttons=(*frame.buttons, *ask, *judge))


def build(s: Services) -> Feature:
    extension = Keeping(s.database, s.agents, s.workflows)
    readers = Readers(s.database, s.access, s.owners, s.names)
    judge = judging.Judging(s.workflows, extension)
    forms = VerdictDialogs(
        s.database, s.clicked, s.dialogs, s.directory, readers, judge, extension, s.home_tab, s.tasks
    )
    asking = RequestDialogs(
        s.database,
        s.clicked,
        s.dialogs,
        s.directory,
        readers,
        s.agents,
        s.outbox,
        s.registry,
        s.workflows,
        extension,
    )
    sending = request_jobs.RequestJobs(s.database, s.owners, s.names, s.outbox, s.messenger, s.workflows)
    travel = Travel(s.database, readers, s.outbox, s.messenger, s.slack, s.directory)
    to_agent = ToAgent(s.database, readers, s.access, s.agents, s.identities)
    failures = problems.Problems(s.database, s.owners, s.outbox, s.messenger, s.workflows)

    def on_delivery(connection: Connection, run: Run) -> None:
        judge.on_delivery(connection, run)
        failures.on_delivery(connection, run)

    jobs: dict[str, Job] = {
        request_jobs.SEND: sending.send,
        judging.SETTLE: sending.settle,
        judging.STAMP: travel.stamp,
        judging.TELL: travel.tell,
        judging.COMMENT: to_agent.comment,
        problems.TELL: failures.tell,
    }
    review = Feature(
        clicks={
            request_views.ASK: after_ack(asking.on_ask),
            request_views.READ: after_ack(asking.on_read),
            stamps.READ_WORDS: after_ack(forms.on_read_words),
            **dict.fromkeys((VERIFY, CORRECT), after_ack(forms.on_button)),
        },
        dialogs={
            request_views.ASK: asking.on_submit,
            **{action: partial(forms.on_submit, action) for action in (VERIFY, CORRECT)},
        },
        on_addressed=TypedVerdicts(s.database, s.directory, s.names, readers, judge, s.replies).on_addressed,
        material=to_agent.material,
        frame=add_buttons,
        remarks=travel.first_stamps,
        is_shown_to=readers.let_look,
        export_remarks=travel.remarks_for_export,
        on_delivery=on_delivery,
        home_section=asking.home_section,
        help=HELP,
        jobs={name: through_outages(job, s.settings.timers) for name, job in jobs.items()},
        on_tick=sending.remind,
    )
    return verified.add_to(review, s)
