"""Verified questions: kept with their SQL, answered with no model, and asked again to find regressions."""

from dataclasses import replace
from functools import partial

from bot.features.review.sending import through_outages
from bot.features.review.verified import kinds, owner_tools, views
from bot.features.review.verified.consent import Consent
from bot.features.review.verified.keeping import SETTLE_DRAFT
from bot.features.review.verified.listing import Listing
from bot.inbox.feature import Feature
from bot.inbox.replies import after_ack
from bot.render.blocks import Block
from bot.render.home import Home
from bot.runs.workflows import Job
from bot.services import Services

HELP = (
    "• My Home tab lists any *verified questions*. Those are answered at once, by SQL that an owner checked."
)


def add_to(review: Feature, s: Services) -> Feature:
    consent = Consent(s.database, s.directory, s.outbox, s.messenger, s.home_tab)
    kind = kinds.VerifiedKind(s.question_steps, s.sql_runner, s.database, s.agents, s.submitter, s.clicked)
    perhaps = kinds.PerhapsVerifiedKind(s.question_steps, s.database, s.agents, s.submitter)
    listing = Listing(
        s.database, s.agents, s.access, s.owners, s.directory, s.submitter, s.dialogs, s.home_tab, s.tasks
    )
    tools = owner_tools.OwnerTools(
        s.database,
        s.agents,
        s.access,
        s.controls,
        s.owners,
        s.identities,
        s.sql_runner.warehouses,
        s.directory,
        s.outbox,
        s.messenger,
        s.workflows,
        s.settings,
    )

    async def home_section(home: Home) -> list[Block]:
        requests = await review.home_section(home) if review.home_section else []
        return [*requests, *await listing.home_section(home)]

    jobs: dict[str, Job] = {
        SETTLE_DRAFT: consent.settle,
        owner_tools.CHECK_NEXT: tools.check_next,
        owner_tools.SEND_EXPORT: tools.send_export,
    }
    return replace(
        review,
        clicks={
            **review.clicks,
            views.AGREE: consent.on_agree,
            views.DECLINE: consent.on_decline,
            views.ASK: listing.on_ask,
            views.EDIT: after_ack(listing.on_edit),
            views.RETIRE: listing.on_retire,
            views.EVAL: tools.on_eval,
            views.EXPORT: tools.on_export,
            kinds.ASK_AGENT: kind.on_ask_agent,
        },
        dialogs={**review.dialogs, views.EDIT: listing.on_reword},
        choose_kind=partial(kinds.choose_kind, s.agents),
        suggested_questions=listing.suggested,
        home_section=home_section,
        help=[*review.help, HELP],
        kinds=[*review.kinds, kind, perhaps],
        jobs={**review.jobs, **{name: through_outages(job, s.settings.timers) for name, job in jobs.items()}},
    )
