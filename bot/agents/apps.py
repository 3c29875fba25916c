"""An agent's Databricks App: finding it, and wording its errors."""

from bot.agents import failures
from bot.agents.failures import Failed
from bot.databricks.client import Caller, segment
from bot.databricks.errors import DatabricksError, NotFound, Redirected, SignInNeeded
from bot.databricks.wire import Wire
from bot.model import AgentConfig, Failure

OAUTH_NEEDED = Failure(
    "oauth_needed",
    "Databricks Apps need OAuth, and do not take a personal access token. Ask the bot's operator to set "
    "DATABRICKS_CLIENT_ID and DATABRICKS_CLIENT_SECRET in place of DATABRICKS_TOKEN.",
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
            message = f"The app {self.name} is not running. Ask its owner to deploy and start it."
            raise Failed(Failure("app_not_running", message, retry=True))
        self.description = record.description
        return caller.at_app(record.url)

    def explain(self, error: DatabricksError, caller: Caller) -> Failure:
        is_refused = type(error) in (Redirected, SignInNeeded)
        if is_refused and not caller.tokens.is_oauth:
            return OAUTH_NEEDED
        if type(error) is Redirected:
            message = (
                f"The app {self.name} answered with a login page. "
                f"Ask its owner to grant CAN USE to {caller.tokens.label}. "
                "If that is granted, ask the bot's operator for a credential with the all-apis scope."
            )
            return Failure("redirected", message, retry=True)
        if isinstance(error, NotFound) and error.message == "Not Found":
            message = (
                f"The app {self.name} does not serve a {self._config.kind} agent. "
                "Ask the bot's operator to check its kind."
            )
            return Failure("wrong_kind", message)
        return failures.explain(error, caller, subject=f"The app {self.name}", grant="CAN USE")
