"""What each of Genie's errors means to the person who asked."""

from bot.agents.failures import over_budget, sentence
from bot.model import MAX_PROMPT_BYTES, Failure

TOO_LONG = "context_length_exceeded"
GONE = "not_found"

# Each code's message, and whether asking again can help. {who} is the identity in use.
_WORDING: dict[str, tuple[str, bool]] = {
    "internal_error": (
        "Genie reported an internal error. A likely cause is table permissions: check that {who} can "
        "SELECT from the agent's tables. If so, try again.",
        True,
    ),
    "sql_execution_error": ("Genie's SQL failed to run. Try again, or reword the question.", True),
    "upstream_unavailable": ("A service that Genie relies on is down. Try again in a few minutes.", True),
    "timeout": ("Genie ran out of time. Try again, or ask a narrower question.", True),
    "model_unavailable": ("Genie's model is unavailable. Try again in a few minutes.", True),
    TOO_LONG: ("This is more than Genie can take in at once. Ask a shorter or narrower question.", False),
    "content_filtered": ("Databricks' content filter blocked this. Reword the question.", False),
    "rate_limit_exceeded": ("Genie has too many questions at once. Try again in a minute.", True),
    "warehouse_access_denied": (
        "The agent's SQL warehouse is closed to {who}. Ask the agent's owner to grant CAN USE on it.",
        False,
    ),
    "no_tables_available": (
        "The agent has no tables that {who} can query. Ask its owner to add tables or to grant SELECT.",
        False,
    ),
    "invalid_request": ("Genie could not accept this question. Reword it and ask again.", False),
    "permission_denied": (
        "Access to the agent was withdrawn from {who} while it worked. Ask its owner to grant CAN VIEW.",
        False,
    ),
    "conflict": ("Genie was busy with another question in this conversation. Try again.", True),
    "warehouse_not_found": (
        "The agent's SQL warehouse no longer exists. Ask the agent's owner to choose another.",
        False,
    ),
    GONE: (
        "The agent, or something that it uses, was not found, or not shared with {who}. "
        "Ask its owner to check it.",
        False,
    ),
}

# Chat mode's names for the same errors.
_SYNONYMS = {
    "SQL_EXECUTION_EXCEPTION": "sql_execution_error",
    "WAREHOUSE_ACCESS_MISSING_EXCEPTION": "warehouse_access_denied",
    "WAREHOUSE_NOT_FOUND_EXCEPTION": "warehouse_not_found",
    "NO_TABLES_TO_QUERY_EXCEPTION": "no_tables_available",
    "CONTENT_FILTER_EXCEPTION": "content_filtered",
    "CONTEXT_EXCEEDED_EXCEPTION": TOO_LONG,
    "RATE_LIMIT_EXCEEDED_GENERIC_EXCEPTION": "rate_limit_exceeded",
    "RATE_LIMIT_EXCEEDED_SPECIFIED_WAIT_EXCEPTION": "rate_limit_exceeded",
    "UNSUPPORTED_CONVERSATION_TYPE_EXCEPTION": GONE,
}

_VOLUME_ERRORS = ("volume_index_not_ready", "volume_content_search_failed")
_INTERNAL_ERROR_TEXT = "An internal error occurred"  # The items list gives the text, but no code.


def turn_failure(code: str, message: str, who: str, *, error_type: str = "") -> Failure:
    """Word the error that a turn ended in. The list of codes is open, and a code may be left out."""
    code = _SYNONYMS.get(code, code)
    if code not in (*_WORDING, "budget_exceeded"):
        code = _implied_code(code, message, error_type)
    if code == "budget_exceeded":
        return over_budget("Genie", who)
    if code in _WORDING:
        wording, retry = _WORDING[code]
        return Failure(code, wording.format(who=who), retry=retry)
    cause = code.lower() if code.isascii() and code.isidentifier() and len(code) <= 64 else "genie_failed"
    reason = f"Genie could not answer: {sentence(message)}" if message.strip() else "Genie could not answer."
    if code in _VOLUME_ERRORS:
        reason += " Indexing a volume takes about five minutes after each change to its files."
    return Failure(cause, reason if "try again" in reason.lower() else f"{reason} Try again.", retry=True)


def _implied_code(code: str, message: str, error_type: str) -> str:
    """Choose a known code by the error's type, where that says more than Genie's own message would."""
    if error_type == "too_many_requests":
        return "budget_exceeded" if "budget" in f"{code} {message}".lower() else "rate_limit_exceeded"
    if not code and error_type == "not_found":
        return GONE
    if not code and message.startswith(_INTERNAL_ERROR_TEXT):
        return "internal_error"
    return code


def oversized(question: str) -> Failure | None:
    """Refuse a question that is over Genie's limit. Genie's own error would not say why."""
    size = len(question.encode())
    if size <= MAX_PROMPT_BYTES:
        return None
    return Failure(
        "too_long",
        f"That comes to {size:,} bytes, and Genie takes at most {MAX_PROMPT_BYTES:,}. "
        "Shorten the question, or what came with it, and ask again.",
    )
