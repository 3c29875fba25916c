"""An agent's request to use a tool. It belongs to its asker, is decided once, and stays as it was decided."""

from bot.features.approvals.listeners import Decisions
from bot.features.approvals.views import APPROVE, REJECT
from bot.features.approvals.wait import ApprovalWait, DecisionKind
from bot.inbox.feature import Feature
from bot.services import Services


def build(s: Services) -> Feature:
    wait = ApprovalWait(s.database, s.workflows, s.audience, s.outbox, s.agents)
    decisions = Decisions(
        s.database, s.clicked, s.access, wait, s.submitter, s.stopper, s.replies, s.settings.timers
    )
    return Feature(
        clicks={APPROVE: decisions.on_click, REJECT: decisions.on_click},
        on_reply=decisions.on_reply,
        help=["• If an agent asks before it acts, press *Approve* or *Reject*, or reply with that word."],
        kinds=[DecisionKind(s.question_steps, s.agents)],
        waits=[wait],
        jobs={"show_decision": wait.show_decision},
    )
