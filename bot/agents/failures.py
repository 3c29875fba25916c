"""The wording of the failures that every kind shares."""

import re

from bot.databricks import errors
from bot.databricks.client import Caller
from bot.databricks.errors import DatabricksError
from bot.model import Failure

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
        "Databricks is limiting requests, and waiting did not help. Try again in a few minutes.",
        retry=True,
    ),
    errors.Conflict: Failure(
        "conversation_busy",
        "The agent is still working on an earlier question in this conversation. "
        "Try again later, or ask in a new thread.",
        retry=True,
    ),
    errors.TooLarge: Failure(
        "too_large",
        "The answer is over the limit of 32 MiB. Ask for less, such as a summary or fewer rows.",
    ),
    errors.PrivateLinkOnly: Failure(
        "private_link",
        "The workspace takes requests only over Private Link. "
        "Ask the bot's operator to run it inside that network.",
    ),
    errors.Redirected: Failure(
        "redirected",
        "Databricks answered with a login page. Ask the bot's operator to check DATABRICKS_HOST.",
    ),
}


class Failed(Exception):
    """Raise it anywhere inside an agent to end the question with this failure."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.cause)
        self.failure = failure


def sentence(text: str) -> str:
    """Shorten a server's message to one line that ends in a full stop."""
    text = " ".join(text[: errors.MAX_MESSAGE_CHARS].split())
    return text if text.endswith((".", "!", "?", "。")) else f"{text}."


def explain(error: DatabricksError, caller: Caller, *, subject: str, grant: str) -> Failure:
    """Word an error about `subject`, such as "The Genie agent", which a caller needs `grant` to use."""
    who = caller.tokens.label
    if plain := _FIXED_WORDING.get(type(error)):
        return plain
    match error:
        case errors.ScopeMissing():
            return Failure("missing_scope", _missing_scope(error, caller), sign_in=True)
        case errors.SignInNeeded() if caller.tokens.is_personal:
            message = "Your Databricks sign-in has expired or was refused. Sign in again."
            return Failure("unauthenticated", message, sign_in=True)
        case errors.SignInNeeded():
            message = (
                "The bot's Databricks credential has expired or was refused. "
                "Ask the bot's operator to renew it."
            )
            return Failure("unauthenticated", message, sign_in=True)
        case errors.EntitlementMissing():
            named = re.search(r"without the ([\w ,-]+?) entitlement", error.message)
            return Failure(
                "missing_entitlement",
                f"An entitlement ({named[1] if named else 'databricks-sql-access'}) is missing for {who}. "
                "Ask a workspace admin to add it, under Settings > Identity and access.",
                retry=True,
            )
        case errors.BudgetExceeded():
            return over_budget(subject, who)
        case errors.UntrustedCertificate():
            message = f"The bot has no secure connection to Databricks. Tell its operator: {error}"
            return Failure("untrusted_certificate", message, retry=True)
        case errors.Forbidden() if "IP ACL" in error.message or "network access" in error.message:
            return Failure(
                "network_blocked",
                "The workspace blocks the bot's network address. "
                "Ask a workspace admin to add it to the IP access list.",
            )
        case errors.Forbidden():
            return Failure(
                "permission_denied",
                f"{subject} refused access to {who}. Ask its owner to grant {grant}.",
                retry=True,
            )
        case errors.NotFound():
            return Failure(
                "not_found",
                f"{subject} was not found, or not shared with {who}. "
                f"Ask the bot's operator to check its settings, or the owner to grant {grant}.",
            )
        case errors.Unavailable(status=500):
            return Failure(
                "server_error", "Databricks had an internal error. Try again in a few minutes.", retry=True
            )
        case errors.Unavailable():
            return Failure(
                "unavailable",
                f"{subject} could not be reached. Try again later; if this lasts, tell the bot's operator.",
                retry=True,
            )
    return Failure(
        "bad_request",
        f"{subject} refused the request: {sentence(str(error))} "
        "Reword the question; if that does not help, tell the bot's operator.",
    )


def over_budget(subject: str, who: str) -> Failure:
    return Failure(
        "budget_exceeded",
        f"{subject} has used up its budget: the workspace's, or the one for {who}. "
        "Ask a Databricks admin to raise it.",
    )


def _missing_scope(error: errors.ScopeMissing, caller: Caller) -> str:
    if held := re.search(r"has scope\(s\) \[(.*?)\]", error.message):
        problem = f"has too narrow a scope for this ({held[1]})"
    elif needed := error.message.partition("required scopes")[2].strip(":. ").partition(" [")[0]:
        problem = f"lacks a scope that this needs ({needed})"
    else:
        problem = "lacks a scope that this needs"
    if caller.tokens.is_personal:
        remedy = "Sign in again; if that does not help, ask the bot's operator to add the scope."
        return f"Your Databricks sign-in {problem}. {remedy}"
    if isinstance(error, errors.ScopeNotAssigned):
        return f"Databricks gives the bot no token. Tell its operator: {sentence(error.message)}"
    remedy = (
        "an OAuth secret that allows it, and to check DATABRICKS_SCOPES"
        if caller.tokens.is_oauth
        else "a token that allows it"
    )
    return f"The bot's Databricks credential {problem}. Ask the bot's operator for {remedy}."
