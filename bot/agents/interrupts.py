"""A durable agent's pauses for a person, and the values that resume them. No I/O."""

import re
from collections.abc import Sequence
from typing import Any

from bot.agents.transcript import tool_call
from bot.databricks.wire import Json, Wire
from bot.model import Approval, Failure

REJECTION = "The person who asked rejected this call."
UNSUPPORTED = Failure(
    "unsupported_pause",
    "The agent asked for something that I cannot pass on to you. Try other words in a new thread, "
    "or tell the agent's owner.",
    for_operator="The agent paused for a kind of input that the bot cannot give: "
    "it can only approve or reject tool calls. Tell the agent's owner.",
)

_LANGGRAPH_ID = re.compile(r"[0-9a-f]{32}")


class _Action(Wire):
    name: str = ""
    args: Any = None
    description: str = ""
    call_id: str = ""


class _Value(Wire):
    action_requests: tuple[_Action, ...] = ()
    review_configs: tuple[Any, ...] = ()


class Interrupt(Wire):
    id: str = ""
    value: _Value = _Value()

    @property
    def is_langgraph(self) -> bool:
        if any(action.call_id for action in self.value.action_requests):
            return False
        return bool(self.id and self.value.review_configs) or bool(_LANGGRAPH_ID.fullmatch(self.id))


def approval(interrupts: Sequence[Interrupt], text: str, actor: str) -> Approval | Failure:
    if not interrupts or not all(interrupt.value.action_requests for interrupt in interrupts):
        return UNSUPPORTED
    actions = [action for interrupt in interrupts for action in interrupt.value.action_requests]
    state = {
        "actor": actor,  # A resume under another actor fails.
        "keyed": all(interrupt.is_langgraph for interrupt in interrupts),
        "calls": [
            [pause.id, action.call_id] for pause in interrupts for action in pause.value.action_requests
        ],
    }
    return Approval(tuple(tool_call(a.name, a.args or {}, a.description) for a in actions), text, state)


def resume(approval: Approval, *, approved: bool) -> Json:
    """Write the input that decides every call of a pause.

    Each decision names its interrupt or its call, or LangGraph could apply it to a newer pause.
    """
    verdict = {"type": "approve"} if approved else {"type": "reject", "message": REJECTION}
    value: Json = {}
    for interrupt_id, call_id in approval.state["calls"]:
        target = value.setdefault(interrupt_id, {}) if approval.state["keyed"] else value
        target.setdefault("decisions", []).append(verdict | ({"call_id": call_id} if call_id else {}))
    return {"actor": approval.state["actor"], "resume": value}
