"""Votes on reports, and the reasons for them."""

from dataclasses import replace

from bot.features.feedback import store, views
from bot.features.feedback.listeners import ADD_REASON, Votes
from bot.inbox.feature import Feature
from bot.inbox.replies import after_ack
from bot.render.blocks import Action
from bot.services import Services


def build(s: Services) -> Feature:
    votes = Votes(s.database, s.clicked, s.dialogs, s.access, s.agents, s.identities, s.registry, s.tasks)
    return Feature(
        clicks={
            Action.VOTE: votes.on_vote,
            ADD_REASON: after_ack(votes.on_add_reason),
            views.READ: after_ack(votes.on_read),
        },
        dialogs={views.DIALOG: votes.on_reason},
        frame=lambda _, frame: replace(frame, has_votes=True),
        disputed=store.voted_down,
        home_section=votes.home_section,
        help=["• Give a report a thumbs up or down, and a reason if you like, to help improve the answers."],
    )
