"""What each of Genie's errors means to the person who asked, and to whoever runs the bot."""

import math

from bot.agents.failures import IF_IT_LASTS, TELL_AN_ADMIN, lacking_access, over_budget, with_reason
from bot.databricks.tokens import TokenSource
from bot.model import MAX_PROMPT_BYTES, Failure

TOO_LONG = "context_length_exceeded"
GONE = "not_found"

# Each code's message, and whether asking again can help.
_WORDING: dict[str, tuple[str, bool]] = {
    "sql_execution_error": ("Genie's query did not work. Try again, or reword the question.", True),
    "upstream_unavailable": ("A service that Genie relies on is down. Try again in a few minutes.", True),
    "timeout": ("Genie ran out of time. Try again, or ask a narrower question.", True),
    "model_unavailable": ("Genie is unavailable just now. Try again in a few minutes.", True),
    TOO_LONG: ("This is more than Genie can take in at once. Ask a shorter or narrower question.", False),
    "content_filtered": ("Databricks' content filter blocked this. Try asking it in other words.", False),
    "rate_limit_exceeded": ("Genie has too many questions at once. Try again in a minute.", True),
    "invalid_request": ("Genie could not accept this question. Reword it and ask again.", False),
    "conflict": ("Genie was busy with another question in this conversation. Try again.", True),
}

# A missing permission, in words for an asker who lacks it, and for the operator if the bot lacks it.
_ACCESS_WORDING: dict[str, tuple[str, str]] = {
    "warehouse_access_denied": (
        "{who} may not run this agent's queries. Ask the agent's owner to let you use its SQL warehouse.",
        "The agent's SQL warehouse is closed to {who}. Have the agent's owner grant CAN USE on it.",
    ),
    "no_tables_available": (
        "{who} cannot read any of this agent's data. Ask the agent's owner for access to its tables.",
        "The agent has no tables that {who} can query. Have its owner add tables, or grant SELECT.",
    ),
    "permission_denied": (
        "{who} lost access to this agent while it worked. Ask the agent's owner to share it with you again.",
        "Access to the agent was withdrawn from {who} while it worked. Have its owner grant CAN VIEW.",
    ),
    GONE: (
        "{who} cannot find this agent, or something that it uses. "
        "Ask the agent's owner to check that all of it is shared with you.",
        "The agent, or something that it uses, was not found, or not shared with {who}. "
        "Have its owner check it.",
    ),
}
_NO_WAREHOUSE = Failure(
    "warehouse_not_found",
    f"This agent is not set up to run queries just now. {TELL_AN_ADMIN}",
    for_operator="The agent's SQL warehouse no longer exists. Have the agent's owner choose another.",
)
_KNOWN = {*_WORDING, *_ACCESS_WORDING, _NO_WAREHOUSE.cause, "budget_exceeded", "internal_error"}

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


def turn_failure(code: str, message: str, tokens: TokenSource, *, error_type: str = "") -> Failure:
    """Word the error that a turn ended in. The list of codes is open, and a code may be left out."""
    code = _SYNONYMS.get(code, code)
    if code not in _KNOWN:
        code = _implied_code(code, message, error_type)
    if code == "budget_exceeded":
        return over_budget("Genie", tokens)
    if code == "internal_error":
        return _internal_error(tokens)
    if code == _NO_WAREHOUSE.cause:
        return _NO_WAREHOUSE
    if code in _ACCESS_WORDING:
        own, advice = _ACCESS_WORDING[code]
        return lacking_access(code, tokens, own=own, for_operator=advice.format(who=tokens.label))
    if code in _WORDING:
        wording, retry = _WORDING[code]
        return Failure(code, wording, retry=retry)
    return _unlisted_error(code, message)


def _internal_error(tokens: TokenSource) -> Failure:
    """Genie says no more than this when the identity may not read its tables."""
    if tokens.is_personal:
        message = (
            f"Genie ran into a problem, perhaps because {tokens.label} cannot read this agent's data. "
            "Try again. If it keeps happening, ask the agent's owner for access to its tables."
        )
        return Failure("internal_error", message, retry=True)
    return Failure(
        "internal_error",
        f"Genie ran into a problem. Try again. {IF_IT_LASTS}",
        retry=True,
        for_operator="Genie reported an internal error. A likely cause is table permissions: "
        f"check that {tokens.label} can SELECT from the agent's tables.",
    )


def _unlisted_error(code: str, message: str) -> Failure:
    cause = code.lower() if code.isascii() and code.isidentifier() and len(code) <= 64 else "genie_failed"
    reason = with_reason("Genie could not answer", message)
    advice = (
        f"Genie ended with an error that the bot does not know ({cause}). "
        "The agent's managers can look at the conversation in Databricks."
    )
    if code in _VOLUME_ERRORS:
        reason += " It needs about five minutes to read its files after each change to them."
        advice = ""
    words = reason if "try again" in reason.lower() else f"{reason} Try again."
    return Failure(cause, words, retry=True, for_operator=advice)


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
    excess = math.ceil(100 * (size - MAX_PROMPT_BYTES) / size)
    return Failure(
        "too_long",
        "That is more than Genie can read at once. "
        f"Shorten the question, or what came with it, by about {excess}% and ask again.",
    )
