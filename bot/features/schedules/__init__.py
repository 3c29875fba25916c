"""Questions that are asked again by the clock."""

from bot.features.schedules.clock import Clock
from bot.features.schedules.dialog import ScheduleDialog, add_button
from bot.features.schedules.kind import ScheduledKind
from bot.features.schedules.listeners import ScheduleList
from bot.features.schedules.views import DELETE, PAUSE, RESUME, RUN_NOW, SCHEDULE
from bot.inbox.feature import Feature
from bot.inbox.replies import after_ack
from bot.services import Services


def build(s: Services) -> Feature:
    kind = ScheduledKind(s.question_steps, s.database, s.workflows, s.stopper, s.slack, s.outbox)
    clock = Clock(s.database, s.submitter, s.identities)
    dialog = ScheduleDialog(s.database, s.clicked, s.dialogs, s.access, s.directory, s.agents, s.settings)
    listed = ScheduleList(s.database, s.access, clock, kind, s.home_tab, s.replies, s.settings.timers)
    return Feature(
        events={"channel_id_changed": listed.on_channel_id_changed},
        clicks={
            SCHEDULE: after_ack(dialog.on_schedule),
            RUN_NOW: listed.on_run_now,
            **dict.fromkeys((PAUSE, RESUME, DELETE), listed.on_change),
        },
        dialogs={SCHEDULE: dialog.on_submit},
        frame=add_button,
        home_section=listed.home_section,
        help=["• *Schedule*, in the ⋯ menu under a report, repeats it. Manage schedules on my *Home* tab."],
        kinds=[kind],
        jobs={"tell_owner": kind.tell_owner},
        on_tick=clock.submit_due,
    )
