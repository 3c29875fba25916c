"""Questions that are asked again by the clock."""

from bot.features.schedules import sentences
from bot.features.schedules.clock import Clock
from bot.features.schedules.dialog import ScheduleDialog
from bot.features.schedules.digest import Digests
from bot.features.schedules.edit import EditDialog
from bot.features.schedules.endings import TELL_OWNER, Endings
from bot.features.schedules.entries import Entries
from bot.features.schedules.kind import ScheduledKind
from bot.features.schedules.last_answer import LastAnswers
from bot.features.schedules.listeners import ScheduleList
from bot.features.schedules.views import DELETE, EDIT, PAUSE, RESUME, RUN_NOW, SCHEDULE, SCHEDULE_TYPED, STOP
from bot.inbox.feature import Feature
from bot.inbox.replies import after_ack
from bot.recurring.form import RepeatForm
from bot.services import Services


def build(s: Services) -> Feature:
    timers = s.settings.timers
    endings = Endings(s.database, s.workflows, s.stopper, s.messenger, s.outbox)
    digests = Digests(s.database, s.outbox, s.audience, s.question_steps.rights, s.registry, timers)
    clock = Clock(s.database, s.submitter, s.identities)
    form = RepeatForm(s.access, s.directory, timers)
    entries = Entries(s.agents, form)
    dialog = ScheduleDialog(
        s.database,
        s.clicked,
        s.offered,
        s.dialogs,
        form,
        entries,
        s.access,
        s.directory,
        s.names,
        s.submitter,
        s.registry,
        s.settings.max_schedules,
    )
    edit = EditDialog(s.database, s.dialogs, form, entries, s.access, s.home_tab, s.tasks)
    listed = ScheduleList(
        s.database, s.access, entries, clock, endings, s.stopper, s.home_tab, s.replies, timers
    )
    return Feature(
        events={"channel_id_changed": listed.on_channel_id_changed},
        clicks={
            SCHEDULE: after_ack(dialog.on_schedule),
            SCHEDULE_TYPED: after_ack(dialog.on_typed),
            EDIT: after_ack(edit.on_edit),
            RUN_NOW: listed.on_run_now,
            **dict.fromkeys((PAUSE, RESUME, STOP, DELETE), listed.on_change),
        },
        dialogs={SCHEDULE: dialog.on_submit, EDIT: edit.on_submit},
        offer=sentences.offer,
        material=LastAnswers(s.database, s.access, s.settings.retention_days).supply,
        frame=dialog.add_button,
        home_section=listed.home_section,
        help=[
            "• *Schedule*, in the ⋯ menu under a report, repeats it. So does "
            "`send me this every Monday at 9`. Manage schedules on my *Home* tab."
        ],
        kinds=[ScheduledKind(s.question_steps, s.database, s.agents, digests, endings)],
        jobs={TELL_OWNER: endings.tell_owner},
        on_tick=clock.submit_due,
    )
