"""The workspaces: the default one from `DATABRICKS_*`, and the `[workspaces.NAME]` tables."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, SecretStr

from bot.model import DEFAULT_WORKSPACE
from bot.settings import tables, values

# The keys that name a variable, each with the key of the secret that the variable holds.
VARIABLE_KEYS = {
    "token_env": "token",
    "client_secret_env": "client_secret",
    "oauth_client_secret_env": "oauth_client_secret",
}
PASTED_SECRET = re.compile(r"(dapi|dose|dkea)[0-9a-f]{8}|.*[0-9a-f]{24}", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class WorkspaceConfig:
    name: str
    host: str
    workspace_id: str | None = None
    token: SecretStr | None = None
    client_id: str | None = None
    client_secret: SecretStr | None = None
    scopes: str | None = None
    oauth_client_id: str | None = None  # Set if it has an app connection of its own.
    oauth_client_secret: SecretStr | None = None
    discover: bool = False
    # For each of the default workspace's variables, where this workspace has that setting.
    setting_names: dict[str, str] = field(default_factory=dict)

    def reword(self, advice: str) -> str:
        """Make advice that names the default workspace's variables name this workspace's settings."""
        return re.sub(r"\b[A-Z_]{9,}\b", lambda found: self.setting_names.get(found[0], found[0]), advice)


def _variable(text: str) -> str:
    name = re.sub(r"^\$\{?|\}$", "", text.strip())
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or PASTED_SECRET.match(name):
        raise ValueError('should be the name of a variable, such as "EU_TOKEN". Put the secret in that')
    if name.upper().startswith(("SLACK_", "GENIEBOT_SECRET_KEY", "GENIEBOT_DATABASE_URL", "PGPASS")):
        raise ValueError("names a secret that is not for Databricks. Use a variable of its own")
    return name


def _number_as_text(given: object) -> object:
    return str(given) if type(given) is int else given


def _list_as_text(given: object) -> object:
    return " ".join(map(str, given)) if isinstance(given, list) else given


Word = Annotated[str, AfterValidator(str.strip), AfterValidator(values.credential)]
Variable = Annotated[str, AfterValidator(_variable)]


class WorkspaceTable(BaseModel):
    """One `[workspaces.NAME]` table."""

    host: Annotated[str, AfterValidator(str.strip), AfterValidator(values.workspace)] = ""
    workspace_id: Annotated[Word, BeforeValidator(_number_as_text)] | None = None
    token_env: Variable | None = None
    client_id: Word | None = None
    client_secret_env: Variable | None = None
    scopes: Annotated[str, BeforeValidator(_list_as_text), AfterValidator(values.scopes)] | None = None
    oauth_client_id: Word | None = None
    oauth_client_secret_env: Variable | None = None
    discover: bool = False

    @property
    def variables(self) -> dict[str, str]:
        return {key: name for key in VARIABLE_KEYS if (name := getattr(self, key))}


KEYS = tuple(WorkspaceTable.model_fields)


def entries(section: object, problems: list[str]) -> dict[str, WorkspaceTable | None]:
    """Read the tables. One that is at fault is None."""
    if not isinstance(section, dict):
        problems.append("workspaces should hold a table for each one, such as [workspaces.eu].")
        return {}
    found = tables.named("workspaces", section, problems)
    return {name: _entry(name, table, problems) for name, table in found}


def _entry(name: str, table: dict[str, Any], problems: list[str]) -> WorkspaceTable | None:
    prefix, before = f"workspaces.{name}.", len(problems)
    secrets = [key for key in table if key in VARIABLE_KEYS.values()]
    problems.extend(
        f"{prefix}{key} would put a secret in this file. Set a variable to it, and name that in {key}_env."
        for key in secrets
    )
    problems.extend(tables.unknown_keys(prefix, [key for key in table if key not in secrets], KEYS))
    if "host" not in table and (name != DEFAULT_WORKSPACE or table.keys() & set(KEYS) - {"discover"}):
        problems.append(f"{prefix}host is missing. Paste the workspace's address from the browser.")
    entry = tables.validated(WorkspaceTable, prefix, table, problems)
    if entry is None or len(problems) > before:
        return None
    entry.workspace_id = entry.workspace_id or values.workspace_id(table.get("host", ""))
    return entry


def configure(
    entries: Mapping[str, WorkspaceTable | None], given: Mapping[str, str], problems: list[str]
) -> dict[str, WorkspaceConfig]:
    """Give each table that has a host its secrets, from the variables that it names."""
    configs = {}
    for name, entry in entries.items():
        if entry and entry.host:
            prefix = f"workspaces.{name}."
            problems.extend(_credential_faults(prefix, entry, "GENIEBOT_OAUTH_CLIENT_ID" in given))
            secrets: dict[str, Any] = {
                VARIABLE_KEYS[key]: _secret(prefix + key, variable, given, problems)
                for key, variable in entry.variables.items()
            }
            rest = entry.model_dump(exclude=set(VARIABLE_KEYS))
            configs[name] = WorkspaceConfig(
                name, **rest | secrets, setting_names=_setting_names(prefix, entry)
            )
    return configs


def _credential_faults(prefix: str, entry: WorkspaceTable, is_personal: bool) -> Iterator[str]:
    if entry.token_env and (entry.client_id or entry.client_secret_env):
        yield f"{prefix}token_env and a service principal are both set. Remove one."
    elif bool(entry.client_id) != bool(entry.client_secret_env):
        missing = "client_secret_env" if entry.client_id else "client_id"
        yield f"{prefix}{missing} is missing. A service principal needs its id and OAuth secret."
    elif not (entry.token_env or entry.client_id or is_personal):
        yield (
            f"{prefix}token_env is missing. Name the variable that holds this workspace's access token, "
            "or set client_id and client_secret_env for a service principal."
        )
    if entry.oauth_client_secret_env and not entry.oauth_client_id:
        yield f"{prefix}oauth_client_id is missing. Set it too, or remove oauth_client_secret_env."
    if entry.oauth_client_id and not is_personal:
        yield f"{prefix}oauth_client_id needs GENIEBOT_OAUTH_CLIENT_ID. Set that too, or remove it."


def _secret(key: str, variable: str, given: Mapping[str, str], problems: list[str]) -> SecretStr | None:
    value = given.get(variable) or given.get(variable.upper())  # The names in `.env` are read as upper case.
    shown = variable if variable.isupper() or variable.islower() else "a variable"  # It may be a password.
    try:
        if value is None:
            raise ValueError("is not set. Set it in the environment or in .env")
        return SecretStr(values.credential(value))
    except ValueError as error:
        problems.append(f"{key} names {shown}, which {error}.")
        return None


def _setting_names(prefix: str, entry: WorkspaceTable) -> dict[str, str]:
    keys = ("host", "workspace_id", "token_env", "client_id", "client_secret_env", "scopes")
    variables = {f"DATABRICKS_{key.removesuffix('_env').upper()}": key for key in keys}
    if entry.oauth_client_id:
        variables["GENIEBOT_OAUTH_CLIENT_ID"] = "oauth_client_id"
        variables["GENIEBOT_OAUTH_CLIENT_SECRET"] = "oauth_client_secret_env"
    return {variable: entry.variables.get(key, prefix + key) for variable, key in variables.items()}


def tokens_used_twice(configs: Mapping[str, WorkspaceConfig]) -> Iterator[str]:
    """An access token is one workspace's. A service principal is the account's, and may serve several."""
    for one, other in combinations(configs.values(), 2):
        if one.token and one.token == other.token and one.host != other.host:
            yield (
                f"The workspaces {one.name} and {other.name} have the same access token, "
                "which would be sent to a host that it is not for. Give each its own."
            )
