"""Refresh: a report's queries are run again, with no model, to show what moved."""

from bot.features.refresh.buttons import ASK_AGAIN, REFRESH, RefreshButtons, offer_to_ask_again
from bot.features.refresh.kind import RefreshKind
from bot.inbox.feature import Feature
from bot.services import Services


def build(s: Services) -> Feature:
    buttons = RefreshButtons(s.database, s.clicked, s.submitter, s.agents, s.settings.timers)
    return Feature(
        clicks={REFRESH: buttons.on_refresh, ASK_AGAIN: buttons.on_ask_again},
        reply_words={REFRESH: buttons.can_refresh},
        frame=buttons.add_button,
        buttons_after=offer_to_ask_again,
        help=["• *Refresh*, under ⋯ or as a reply, runs a report’s queries again and shows what moved."],
        kinds=[RefreshKind(s.question_steps, s.sql_runner, s.database, s.directory, s.allowance)],
    )
