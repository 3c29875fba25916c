"""The wording of the failures that every kind shares.

A failure has two readers. `message` is for whoever asked, and names no grant, scope, setting or status.
`for_operator` is logged and shown to admins, so it holds none of a server's text, which can quote data.
"""

import re

from bot.databricks import errors
from bot.databricks.client import Caller
from bot.databricks.errors import DatabricksError
from bot.databricks.tokens import ALL_APIS, USEFUL_SCOPES, TokenSource
from bot.model import Failure

TELL_AN_ADMIN = "Please tell an admin, who can see what to fix on my Home tab."
IF_IT_LASTS = "If it keeps happening, tell an admin."
CANNOT_CONNECT = f"I cannot connect to Databricks just now. {TELL_AN_ADMIN}"
NO_ACCESS = f"I do not have the access in Databricks that this question needs. {TELL_AN_ADMIN}"

NO_ANSWER = Failure(
    "no_answer", "The agent finished but gave no answer. Try again, or reword the question.", retry=True
)
LOST = Failure(
    "lost",
    "The connection to the agent was lost, and its answer could not be found afterwards. Try again.",
    retry=True,
)

_FIXED_WORDING: dict[type[DatabricksError], Failure] = {
    errors.RateLimited: Failure(
        "rate_limited",
        "Databricks is too busy to take this question just now. Try again in a few minutes.",
        retry=True,
        for_operator="Databricks kept limiting requests (HTTP 429), and waiting did not help. "
        "GENIEBOT_QUESTIONS_PER_MINUTE spaces questions out.",
    ),
    errors.Conflict: Failure(
        "conversation_busy",
        "The agent is still working on an earlier question in this conversation. "
        "Try again later, or ask in a new thread.",
        retry=True,
    ),
    errors.TooLarge: Failure(
        "too_large", "The answer is too large for me to fetch. Ask for less, such as a summary or fewer rows."
    ),
    errors.PrivateLinkOnly: Failure(
        "private_link",
        CANNOT_CONNECT,
        for_operator="The workspace takes requests only over Private Link. Run the bot inside that network.",
    ),
    errors.Redirected: Failure(
        "redirected",
        CANNOT_CONNECT,
        for_operator="Databricks answered with a login page. Check DATABRICKS_HOST.",
    ),
}

# A refusal can echo the request, so only these names are passed on from one.
_SCOPES = {ALL_APIS, "genie:read", *(scope for alternatives in USEFUL_SCOPES for scope in alternatives)}
_ENTITLEMENTS = {"databricks-sql-access", "workspace-access", "workspace-consume"}

_TECHNICAL = re.compile(
    r"[A-Z]{2,}_[A-Z]{2,}"  # An error's code, or a setting.
    r"|\b(?:CAN [A-Z]+|SELECT|USE [A-Z]+|HTTP|SQLSTATE)\b"
    r"|\w(?:Exception|Error)\b|Traceback|[{}]"
    r"|\b[0-9a-f]{8}-[0-9a-f]{4}-|\b[0-9a-f]{16,}\b"  # An id.
    r"|(?i:\b(?:principals?|scopes?|tokens?|oauth|entitlements?|privileges?|grant(?:s|ed)?|status code)\b)"
)


class Failed(Exception):
    """Raise it anywhere inside an agent to end the question with this failure."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.cause)
        self.failure = failure


def sentence(text: str) -> str:
    """Shorten a server's message to one line that ends in a full stop."""
    text = " ".join(text[: errors.MAX_MESSAGE_CHARS].split())
    return text if text.endswith((".", "!", "?", "。")) else f"{text}."


def with_reason(lead: str, server_text: str) -> str:
    """End a sentence with a server's own reason, unless that is written for an engineer."""
    if not server_text.strip() or _TECHNICAL.search(reason := sentence(server_text)):
        return f"{lead}."
    return f"{lead}: {reason}"


def explain(error: DatabricksError, caller: Caller, *, subject: str, grant: str) -> Failure:
    """Word an error. Only operators see `subject`, such as "The Genie agent", and the `grant` it takes."""
    tokens = caller.tokens
    if plain := _FIXED_WORDING.get(type(error)):
        return plain
    match error:
        case errors.ScopeMissing():
            return _missing_scope(error, tokens)
        case errors.SignInNeeded():
            return _unauthenticated(error, tokens)
        case errors.EntitlementMissing():
            named = " or ".join(_names_in(error.message, _ENTITLEMENTS)) or "databricks-sql-access"
            return lacking_access(
                "missing_entitlement",
                tokens,
                own="{who} is not set up to query data. Ask a Databricks admin for access to Databricks SQL.",
                for_operator=f"An entitlement ({named}) is missing for {tokens.label}. "
                "Add it in Databricks, under Settings > Identity and access.",
                retry=True,
            )
        case errors.BudgetExceeded():
            return over_budget(subject, tokens)
        case errors.UntrustedCertificate():
            return Failure("untrusted_certificate", CANNOT_CONNECT, retry=True, for_operator=str(error))
        case errors.Forbidden() if "IP ACL" in error.message or "network access" in error.message:
            advice = "The workspace blocks the bot's network address. Add it to the IP access list."
            return Failure("network_blocked", CANNOT_CONNECT, for_operator=advice)
        case errors.Forbidden():
            return lacking_access(
                "permission_denied",
                tokens,
                own="{who} does not have access to this agent. "
                "Ask the agent's owner to share it, and its data, with you.",
                for_operator=f"{subject} refused access to {tokens.label}. Have its owner grant {grant}.",
                retry=True,
            )
        case errors.NotFound() if tokens.is_personal:
            return Failure(
                "not_found",
                "I cannot find this agent in Databricks, so it may not be shared with you. "
                "Ask its owner to share it. If they have, tell an admin.",
                for_operator=f"{subject} was not found for a person who asked. "
                "Unless it is just not shared with them, check its settings.",
            )
        case errors.NotFound():
            return Failure(
                "not_found",
                f"I cannot find this agent in Databricks. {TELL_AN_ADMIN}",
                for_operator=f"{subject} was not found, or not shared with {tokens.label}. "
                f"Check its settings, or have its owner grant {grant}.",
            )
        case errors.Unavailable(status=500):
            return Failure(
                "server_error",
                "Databricks had a problem on its side. Try again in a few minutes.",
                retry=True,
                for_operator=f"{subject} had an internal error (HTTP 500). Check Databricks' status page.",
            )
        case errors.Unavailable():
            return Failure(
                "unavailable",
                f"The agent could not be reached. Try again in a few minutes. {IF_IT_LASTS}",
                retry=True,
                for_operator=f"{subject} could not be reached: {_status(error)} "
                "Check that it is running, and the network on the way.",
            )
    return bad_request(error, subject)


def lacking_access(
    cause: str, tokens: TokenSource, *, own: str, for_operator: str, retry: bool = False
) -> Failure:
    """Word a missing permission for whoever must ask for it: the asker if it is their own, else an operator.

    In `own`, `{who}` stands for the asker's account at the start of a sentence.
    """
    if tokens.is_personal:
        return Failure(cause, own.format(who=tokens.label[:1].upper() + tokens.label[1:]), retry=retry)
    return Failure(cause, NO_ACCESS, retry=retry, for_operator=for_operator)


def over_budget(subject: str, tokens: TokenSource) -> Failure:
    if tokens.is_personal:
        whose, remedy = "the person who asked", "It may be your own. Ask a Databricks admin to raise it."
    else:
        whose, remedy = tokens.label, TELL_AN_ADMIN
    return Failure(
        "budget_exceeded",
        f"A spending limit in Databricks has been reached. {remedy}",
        for_operator=f"{subject} has used up its budget: the workspace's, or the one for {whose}. "
        "Have a Databricks admin raise it.",
    )


def bad_request(error: DatabricksError, subject: str, server_text: str = "") -> Failure:
    return Failure(
        "bad_request",
        f"{with_reason('The agent could not take this question', server_text)} "
        f"Try other words, or ask in a new thread. {IF_IT_LASTS}",
        for_operator=f"{subject} refused the request: {_status(error)} "
        "If every question fails, `geniebot doctor --ask` shows the server's reason.",
    )


def _unauthenticated(error: DatabricksError, tokens: TokenSource) -> Failure:
    if not tokens.is_personal:
        setting = "DATABRICKS_CLIENT_SECRET" if tokens.is_oauth else "DATABRICKS_TOKEN"
        advice = f"The bot's Databricks credential has expired or was refused. Renew {setting}."
        return Failure("unauthenticated", CANNOT_CONNECT, sign_in=True, for_operator=advice)
    message, advice = "Your Databricks sign-in has expired or was refused. Sign in again.", ""
    if error.code == "invalid_client":
        message = f"I could not renew your Databricks sign-in. Sign in again. {IF_IT_LASTS}"
        advice = (
            "Databricks refused the bot's OAuth client. "
            "Copy GENIEBOT_OAUTH_CLIENT_ID and GENIEBOT_OAUTH_CLIENT_SECRET from the app connection."
        )
    return Failure("unauthenticated", message, sign_in=True, for_operator=advice)


def _missing_scope(error: errors.ScopeMissing, tokens: TokenSource) -> Failure:
    if held := re.search(r"has scope\(s\) \[(.*?)\]", error.message):
        problem, names = "has too narrow a scope for this", held[1]
    else:
        problem, names = "lacks a scope that this needs", error.message.partition("required scopes")[2]
    if scopes := _names_in(names, _SCOPES):
        problem += f" ({', '.join(scopes)})"
    message = NO_ACCESS
    if tokens.is_personal:
        message = f"Your Databricks sign-in does not let me ask this agent. Sign in again. {IF_IT_LASTS}"
        advice = f"A person's sign-in {problem}. Check GENIEBOT_OAUTH_SCOPES and the app connection's scopes."
    elif isinstance(error, errors.ScopeNotAssigned) and not error.status:  # Its words are the bot's own.
        advice = error.message
    elif tokens.is_oauth:
        advice = (
            f"The bot's Databricks credential {problem}. "
            "Make an OAuth secret that allows it, and check DATABRICKS_SCOPES."
        )
    else:
        advice = f"The bot's Databricks credential {problem}. Set DATABRICKS_TOKEN to a token that allows it."
    return Failure("missing_scope", message, sign_in=True, for_operator=advice)


def _names_in(text: str, known: set[str]) -> list[str]:
    return [name for name in dict.fromkeys(re.findall(r"[\w:-]+", text)) if name in known]


def _status(error: DatabricksError) -> str:
    """Describe an error in the bot's own words. Its code is left out, since a custom agent can choose it."""
    return f"HTTP {error.status}." if error.status else sentence(str(error))
