"""Flash, the fast form of Agent mode. It is chosen when a conversation begins, and stays. No I/O.

A handle's `extra["flash"]` is True if its conversation uses flash, and False if Genie refused that.
"""

from bot.agents.coroutine_agent import NO_QUICK_MODE
from bot.databricks.errors import DatabricksError, FeatureDisabled, Forbidden, NotFound
from bot.model import Failure, Handle, Outcome, Question

ONLY_AT_FIRST = "--quick works only on a thread’s first question, so this was asked in the usual way."


def is_requested(handle: Handle) -> bool:
    """Tell whether this question begins a conversation in flash."""
    return bool(handle.extra.get("flash")) and "after" not in handle.extra


def may_be_off(ending: DatabricksError | Outcome) -> bool:
    """Databricks does not say how flash is refused. If another cause was to blame, it will show again."""
    if isinstance(ending, Failure):
        return ending.cause in ("invalid_request", "feature_disabled", "bad_request")
    return type(ending) in (DatabricksError, FeatureDisabled, Forbidden, NotFound)


def notes(handle: Handle, question: Question) -> list[str]:
    """Say why an answer that was meant to be quick was not. Chat mode is quick anyway."""
    flash = handle.extra.get("flash")
    if flash or handle.extra.get("mode") == "chat":
        return []
    if flash is False and (question.quick or "after" not in handle.extra):
        return [NO_QUICK_MODE]
    return [ONLY_AT_FIRST] if question.quick else []
