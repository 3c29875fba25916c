"""Share: the asker shows a private answer in a channel."""

from bot.features.sharing.dialogs import CHOOSE, CONFIRM, SHARE, ShareDialogs, add_button
from bot.features.sharing.kind import CopyKind
from bot.inbox.feature import Feature
from bot.inbox.replies import after_ack
from bot.services import Services


def build(s: Services) -> Feature:
    timers = s.settings.timers
    dialogs = ShareDialogs(
        s.database, s.clicked, s.dialogs, s.access, s.slack, s.directory, s.submitter, s.tasks, timers
    )
    kind = CopyKind(
        s.database,
        s.access,
        s.audience,
        s.placement,
        s.evidence,
        s.registry,
        s.messenger,
        s.outbox,
        s.features,
    )
    return Feature(
        clicks={SHARE: after_ack(dialogs.on_share)},
        dialogs={CHOOSE: dialogs.on_choice, CONFIRM: dialogs.on_confirmation},
        frame=add_button,
        help=[
            "• If not everyone in a channel may see an answer, it goes to your DM, where you can *Share* it."
        ],
        kinds=[kind],
    )
