"""Why stored SQL did not run, in words for the person and for the operator. Each cause opens with "sql_"."""

from bot.agents import failures
from bot.agents.failures import TELL_AN_ADMIN, with_reason
from bot.databricks import errors
from bot.databricks.client import Caller
from bot.databricks.errors import DatabricksError
from bot.databricks.tokens import RESTRICTED_QUERY
from bot.model import Failure

NO_WAREHOUSE = Failure(
    "sql_no_warehouse", "I cannot run this agent's SQL by myself: it names no SQL warehouse."
)
NO_ROWS = Failure("sql_no_rows", "The query ran, but Databricks gave me none of its rows.", retry=True)
CANCELLED = Failure("sql_cancelled", "The query was cancelled in Databricks.", retry=True)
WAREHOUSE_GRANT = "CAN USE on the agent's SQL warehouse"
TABLES_GRANT = "SELECT on the query's tables"


def refused(reason: str) -> Failure:
    return Failure("sql_refused", f"I did not run the query, because {reason}.")


def too_slow(seconds: float, *, was_cancelled: bool) -> Failure:
    fate = "I cancelled it" if was_cancelled else "I stopped waiting. It may still be running"
    return Failure(
        "sql_deadline", f"The query had not finished after {seconds / 60:g} minutes, so {fate}.", retry=True
    )


def of_statement(message: str, caller: Caller) -> Failure:
    """Word the error of a statement that Databricks took and could not finish."""
    # Databricks refuses a write under `sql:restricted-query` in either of two ways.
    if "OP_NOT_SUPPORTED_READ_ONLY" in message or "42KD1" in message or RESTRICTED_QUERY in message:
        return Failure(
            "sql_not_read_only",
            "I run queries in Databricks' read-only mode, which refused this one. It may call a function.",
        )
    if "INSUFFICIENT_PERMISSIONS" in message or "PERMISSION_DENIED" in message:
        return _missing("sql_no_select", TABLES_GRANT, caller)
    if any(code in message for code in ("TABLE_OR_VIEW_NOT_FOUND", "UNRESOLVED_COLUMN", "SCHEMA_NOT_FOUND")):
        return Failure("sql_outdated", "The query no longer runs: a table or a column that it reads is gone.")
    return Failure("sql_failed", with_reason("The query failed in Databricks", message), retry=True)


def of_request(error: DatabricksError, caller: Caller) -> Failure:
    """Word the error of a request to the Statement Execution API."""
    tokens = caller.tokens
    if isinstance(error, errors.ScopeMissing):
        # Not a reason to sign in again: a new sign-in would get the same scopes.
        setting = "GENIEBOT_OAUTH_SCOPES" if tokens.is_personal else "the bot's Databricks credential"
        return Failure(
            "sql_no_scope",
            f"I may not run the query by myself: that needs the scope {RESTRICTED_QUERY}. {TELL_AN_ADMIN}",
            for_operator=f"Running a query again needs the scope sql:read:restricted-query, or sql. "
            f"Add one to {setting}.",
        )
    if type(error) is errors.Forbidden and "warehouse" in error.message.lower():
        return _missing("sql_no_warehouse_grant", WAREHOUSE_GRANT, caller)
    if type(error) is DatabricksError:
        return Failure("sql_failed", with_reason("Databricks did not take the query", error.message))
    grant = f"CAN VIEW on the agent and {WAREHOUSE_GRANT}"
    return failures.explain(error, caller, subject="The Genie agent's SQL warehouse", grant=grant)


def _missing(cause: str, grant: str, caller: Caller) -> Failure:
    """Name the grant to the person as well, since asking Genie again may work without it."""
    lead = f"I could not run the query, because that needs {grant}"
    if caller.tokens.is_personal:
        return Failure(cause, f"{lead}, which you lack. A Databricks admin can grant it.", retry=True)
    advice = f"To run a query again without the model, {caller.tokens.label} needs {grant}."
    return Failure(cause, f"{lead}, which I lack. {TELL_AN_ADMIN}", retry=True, for_operator=advice)
