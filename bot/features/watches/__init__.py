"""Watch: a report's query, run by the clock in silence until a rule starts to hold."""

from bot.features.watches import dialog_view, home, opening, troubles
from bot.features.watches.clock import Clock
from bot.features.watches.kind import ASK_WHY, REDRAW_HOME, LookKind, LookNowKind
from bot.features.watches.preview import Drafts, PreviewKind
from bot.features.watches.reader import Reader
from bot.features.watches.saving import Saver
from bot.inbox.feature import Feature
from bot.inbox.replies import after_ack
from bot.recurring.form import RepeatForm
from bot.services import Services


def build(s: Services) -> Feature:
    form = RepeatForm(s.access, s.directory, s.settings.timers, offers_hourly=True)
    reader, clock = (
        Reader(s.database, s.agents, s.identities),
        Clock(s.database, s.submitter, s.sql_runner, s.settings),
    )
    told = troubles.Troubles(s.database, s.workflows, s.outbox, s.messenger)
    drafts = Drafts(s.database, reader, form)
    listed = home.WatchList(s.database, s.access, form, reader, clock, s.home_tab)
    saver = Saver(s.database, s.dialogs, drafts, form, s.home_tab, s.tasks, s.settings)
    ways_in = opening.Openings(
        s.database,
        s.clicked,
        s.offered,
        s.dialogs,
        s.directory,
        s.agents,
        s.submitter,
        form,
        listed,
        saver,
        s.settings,
    )
    looks = [
        kind(s.question_steps, s.sql_runner, s.database, s.workflows, reader, told, s.placement, s.outbox)
        for kind in (LookKind, LookNowKind)
    ]
    return Feature(
        events={"channel_id_changed": listed.on_channel_id_changed},
        clicks={
            dialog_view.WATCH: after_ack(ways_in.on_watch),
            dialog_view.QUERY: after_ack(ways_in.on_query),
            dialog_view.CHOICE: after_ack(saver.on_choice),
            opening.TYPED: ways_in.on_typed,
            home.EDIT: after_ack(ways_in.on_edit),
            ASK_WHY: ways_in.on_ask_why,
            **dict.fromkeys((home.PAUSE, home.RESUME, home.DELETE, home.LOOK_NOW), listed.on_change),
        },
        dialogs={dialog_view.WATCH: saver.on_submit},
        offer=opening.offer,
        frame=ways_in.add_button,
        home_section=listed.section,
        help=[
            "• *Watch*, in the ⋯ menu, tells you when a figure crosses a line. "
            "Or reply “tell me when this falls below 500”."
        ],
        kinds=[*looks, PreviewKind(s.question_steps, s.sql_runner, s.database, drafts, s.dialogs)],
        jobs={troubles.TELL: told.tell, REDRAW_HOME: listed.redraw},
        on_tick=clock.submit_due,
    )
