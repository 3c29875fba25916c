"""Every setting, with its variable, type and default. docs/settings.md says what each one means."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr

from bot.model import DEFAULT_WORKSPACE, AgentConfig, Allow
from bot.settings import values
from bot.settings.workspaces import WorkspaceConfig
from bot.timers import Timers

Credential = Annotated[SecretStr, BeforeValidator(values.credential)]
Count = Annotated[int, Field(ge=1, le=10**9), BeforeValidator(values.whole_number)]
Port = Annotated[int, Field(le=65_535), BeforeValidator(values.whole_number)]
Amount = Annotated[float, Field(gt=0, le=10**6)]
LowerCase = BeforeValidator(str.lower)


def _variable(field: str) -> str:
    return field.upper() if field.startswith(("slack_", "databricks_")) else f"GENIEBOT_{field.upper()}"


def _timers(text: str) -> Timers:
    try:
        return Timers.model_validate_json(text)
    except ValueError:
        names = ", ".join(Timers.model_fields)
        raise ValueError(f'should be JSON such as {{"sweep": 5}}, with seconds for any of: {names}') from None


def _folder(path: Path) -> Path:
    try:
        return path.expanduser().absolute()
    except RuntimeError:
        raise ValueError("starts with a ~ that is nobody's home folder. Write the whole path") from None


class Settings(BaseModel):
    """Made by `load`, which also sees to what is required and to defaults that depend on other settings."""

    model_config = ConfigDict(frozen=True, alias_generator=_variable, hide_input_in_errors=True)

    slack_bot_token: Annotated[SecretStr, BeforeValidator(values.bot_token)] = SecretStr("")
    slack_app_token: Annotated[SecretStr, BeforeValidator(values.app_token)] | None = None
    slack_signing_secret: Credential | None = None
    slack_api_url: Annotated[str, AfterValidator(values.slack_api_url)] = "https://slack.com/api/"

    databricks_host: Annotated[str, AfterValidator(values.workspace)] = ""
    databricks_workspace_id: Annotated[str, AfterValidator(values.credential)] | None = None
    databricks_token: Credential | None = None
    databricks_client_id: Annotated[str, AfterValidator(values.credential)] | None = None
    databricks_client_secret: Credential | None = None
    databricks_scopes: Annotated[str, AfterValidator(values.scopes)] | None = None

    # These come from the file of agents, and have no variable of their own.
    agents: dict[str, AgentConfig] = Field({}, alias="agents")  # The running bot reads `Agents` instead.
    default_agent: str = Field("", alias="default_agent")  # With "auto", the file's first agent, if any.
    workspaces: dict[str, WorkspaceConfig] = Field({}, alias="workspaces")
    chooses_agent: bool = Field(False, alias="chooses_agent")  # The file says default_agent = "auto".

    allow: Annotated[Allow, BeforeValidator(values.allow)] = Allow()
    admins: Annotated[frozenset[str], BeforeValidator(values.user_ids)] = frozenset()
    owners: Annotated[Allow, BeforeValidator(values.owners)] | None = None

    oauth_client_id: Annotated[str, AfterValidator(values.credential)] | None = None
    oauth_client_secret: Credential | None = None
    # `sql` is for the later chunks of a long result, which are not served from a Genie path.
    oauth_scopes: Annotated[str, AfterValidator(values.scopes)] = "genie sql offline_access"
    public_url: Annotated[str, AfterValidator(values.base_url)] | None = None
    secret_keys: Annotated[tuple[SecretStr, ...], BeforeValidator(values.secret_keys)] = Field(
        (), alias="GENIEBOT_SECRET_KEY"
    )

    database_url: Annotated[str, AfterValidator(values.database_url)] = Field("", repr=False)
    data_dir: Annotated[Path, AfterValidator(_folder)] = Field(Path("data"), validate_default=True)
    lakebase_endpoint: Annotated[str, AfterValidator(values.lakebase_endpoint)] | None = None
    retention_days: Amount = 30
    audit_retention_days: Amount = 400

    host: str = "127.0.0.1"
    port: Port = 3000
    metrics_port: Port | None = None

    max_runs: Count = 50
    questions_per_minute: Amount | None = None
    run_deadline_minutes: Amount = 90
    daily_limit: Count = 100
    max_backlog: Count = 5000
    max_schedules: Count = 10
    max_watches: Count = 10
    daily_sql_limit: Count = 500

    log_level: Annotated[Literal["debug", "info", "warning", "error"], LowerCase] = "info"
    log_format: Annotated[Literal["console", "json"], LowerCase] = "json"
    timers: Annotated[Timers, BeforeValidator(_timers)] = Timers()

    @property
    def default_workspace(self) -> WorkspaceConfig:
        """The one that `DATABRICKS_*` describe, which is also where Lakebase is."""
        return WorkspaceConfig(
            DEFAULT_WORKSPACE,
            self.databricks_host,
            self.databricks_workspace_id,
            self.databricks_token,
            self.databricks_client_id,
            self.databricks_client_secret,
            self.databricks_scopes,
        )

    @property
    def personal(self) -> bool:
        """Whether each person asks as themselves."""
        return self.oauth_client_id is not None


_ALIASES = {str(field.alias) for field in Settings.model_fields.values()}
VARIABLES = frozenset({*filter(str.isupper, _ALIASES), "GENIE_AGENT_ID", "GENIEBOT_CONFIG"})
