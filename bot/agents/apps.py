"""An agent's Databricks App: finding it, and wording its errors."""

from bot.agents import failures
from bot.agents.failures import NO_ACCESS, TELL_AN_ADMIN, Failed
from bot.databricks.client import Caller, segment
from bot.databricks.errors import DatabricksError, NotFound, Redirected, SignInNeeded
from bot.databricks.tokens import TokenSource
from bot.databricks.wire import Wire
from bot.model import AgentConfig, Failure

NOT_SET_UP = f"My connection to this agent is not set up correctly. {TELL_AN_ADMIN}"
OAUTH_NEEDED = Failure(
    "oauth_needed",
    NOT_SET_UP,
    for_operator="Databricks Apps need OAuth, and do not take a personal access token. "
    "Set DATABRICKS_CLIENT_ID and DATABRICKS_CLIENT_SECRET in place of DATABRICKS_TOKEN.",
)


class _State(Wire):
    state: str = ""


class _AppRecord(Wire):
    url: str = ""
    description: str = ""
    app_status: _State = _State()
    compute_status: _State = _State()


class App:
    def __init__(self, config: AgentConfig) -> None:
        self.name = config.app or config.name
        self.description = ""
        self._config = config

    async def caller_for(self, caller: Caller) -> Caller:
        """Give a caller for the app. Its state is read each time, as a stopped app looks like an outage."""
        if self._config.url:
            return caller.at_app(self._config.url)
        record = _AppRecord.model_validate(await caller.get(f"/api/2.0/apps/{segment(self.name)}"))
        if not record.url or record.compute_status.state == "STOPPED" or record.app_status.state == "CRASHED":
            message = f"This agent is not running just now. {TELL_AN_ADMIN}"
            advice = f"The app {self.name} is not running. Have its owner deploy and start it."
            raise Failed(Failure("app_not_running", message, retry=True, for_operator=advice))
        self.description = record.description
        return caller.at_app(record.url)

    def explain(self, error: DatabricksError, caller: Caller) -> Failure:
        is_refused = type(error) in (Redirected, SignInNeeded)
        if is_refused and not caller.tokens.is_oauth:
            return OAUTH_NEEDED
        if type(error) is Redirected:
            return self._login_page(caller.tokens)
        if isinstance(error, NotFound) and error.message == "Not Found":
            advice = (
                f"The app {self.name} does not serve a {self._config.kind} agent. Check the agent's kind."
            )
            return Failure("wrong_kind", NOT_SET_UP, for_operator=advice)
        return failures.explain(error, caller, subject=f"The app {self.name}", grant="CAN USE")

    def _login_page(self, tokens: TokenSource) -> Failure:
        """An app answers with one both to an identity without CAN USE and to a token with too few scopes."""
        if tokens.is_personal:
            message = (
                f"This agent did not let {tokens.label} in. "
                "Ask the agent's owner to share it with you. If they have, tell an admin."
            )
            remedy = "If the person who asked has CAN USE on it, add all-apis to GENIEBOT_OAUTH_SCOPES."
        else:
            message = NO_ACCESS
            remedy = (
                f"Have its owner grant CAN USE to {tokens.label}. "
                "If that is granted, give the bot a credential with the all-apis scope."
            )
        advice = f"The app {self.name} answered with a login page. {remedy}"
        return Failure("redirected", message, retry=True, for_operator=advice)
