"""Read the settings, and report every fault at once."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from sqlalchemy import URL

from bot import network
from bot.errors import StartupError
from bot.model import DEFAULT_WORKSPACE, AgentConfig, Allow
from bot.settings import agents, env_file, pasted, placing, rules, values, workspaces
from bot.settings.schema import VARIABLES, Settings
from bot.settings.workspaces import WorkspaceConfig

# Kubernetes describes a service named geniebot to its pods in variables that look like ours.
_SERVICE_LINK = re.compile(r"GENIEBOT\w*(_SERVICE_(HOST|PORT)|_PORT_\d+_TCP|_PORT=tcp://)")


class SettingsError(StartupError):
    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = list(dict.fromkeys(problems))
        super().__init__("\n".join(self.problems))


def environment() -> dict[str, str]:
    """Give the variables of `./.env`, overridden by those of the process."""
    problems: list[str] = []
    given = _given(None, problems)
    if problems:
        raise SettingsError(problems)
    return given


def load(variables: Mapping[str, str] | None = None) -> Settings:
    """Load all that the bot needs: from `variables` alone, or else from the environment and `./.env`."""
    problems: list[str] = []
    given = _given(variables, problems)
    if variables is None:
        problems += network.problems()
    roster = _roster(given)
    in_file: list[str] = []
    named = workspaces.configure(roster.workspaces, given, in_file)
    problems += [*rules.for_the_bot(given, roster), *roster.problems, *_in_file(given, in_file)]
    settings = _validate(given, problems)
    every = _with_default(settings, roster, named)
    derived: dict[str, Any] = {
        "workspaces": every,
        "agents": _placed(given, settings, roster, every),
        "default_agent": roster.default,
        "chooses_agent": roster.chooses_agent,
    }
    if settings.personal and "GENIEBOT_ALLOW" not in given:
        derived["allow"] = Allow(everyone=True)
    kinds = {each.kind for each in roster.agents.values()}
    kinds |= {"genie" for each in every.values() if each.discover}
    if "GENIEBOT_OAUTH_SCOPES" not in given and kinds == {"genie-one"}:
        derived["oauth_scopes"] = "genie offline_access"
    elif "GENIEBOT_OAUTH_SCOPES" not in given and kinds - {"genie", "genie-one"}:
        derived["oauth_scopes"] = "all-apis offline_access"
    return settings.model_copy(update=derived)


def _with_default(
    settings: Settings, roster: agents.AgentRoster, named: dict[str, WorkspaceConfig]
) -> dict[str, WorkspaceConfig]:
    default, entry = settings.default_workspace, roster.workspaces.get(DEFAULT_WORKSPACE)
    if default.host and (settings.personal or default.token or default.client_secret):
        return {DEFAULT_WORKSPACE: replace(default, discover=bool(entry and entry.discover))} | named
    return named


def _placed(
    given: rules.Given, settings: Settings, roster: agents.AgentRoster, every: dict[str, WorkspaceConfig]
) -> dict[str, AgentConfig]:
    placed, problems = {}, list(workspaces.tokens_used_twice(every))
    for name, agent in roster.agents.items():
        try:
            owned = replace(agent, owners=agent.owners or settings.owners)
            placed[name] = placing.place(owned, roster.addresses.get(name, ""), every)
        except ValueError as error:
            problems += _in_file(given, [f"agents.{name}.workspace {error}."])
    if problems:
        raise SettingsError(problems)
    return placed


def _in_file(given: rules.Given, problems: list[str]) -> list[str]:
    return [f"{given['GENIEBOT_CONFIG']}: {problem}" for problem in problems]


def secret_variables(given: Mapping[str, str]) -> set[str]:
    """Name the variables in which the file of agents says that its workspaces' secrets are."""
    return {form for name in _roster(given).variables for form in (name, name.upper())}


def load_storage() -> Settings:
    """Load only what it takes to open the database. The other settings keep their defaults."""
    given = environment()
    is_lakebase = "GENIEBOT_LAKEBASE_ENDPOINT" in given
    wanted = (*rules.STORAGE_VARIABLES, *(("PG", "DATABRICKS_", "GENIE_AGENT_ID") if is_lakebase else ()))
    given = {name: value for name, value in given.items() if name.startswith(wanted)}
    return _validate(given, [*rules.for_storage(given), *(network.problems() if is_lakebase else ())])


def _given(variables: Mapping[str, str] | None, problems: list[str]) -> dict[str, str]:
    if variables is not None:
        return _clean(variables)
    from_file = _clean(_read_dotenv(Path(".env"), problems))
    _share_with_libraries(from_file)
    return from_file | _clean(os.environ)


def _share_with_libraries(from_file: Mapping[str, str]) -> None:
    """Copy the variables that libraries read into the process, where it has no value of its own."""
    for name in filter(rules.is_for_a_library, from_file):
        if not (os.environ.get(name) or os.environ.get(name.lower())):
            os.environ.pop(name.lower(), None)  # To urllib, an empty https_proxy cancels HTTPS_PROXY.
            is_path = name in rules.PATH_VARIABLES
            os.environ[name] = os.path.expanduser(from_file[name]) if is_path else from_file[name]  # noqa: PTH111


def _clean(variables: Mapping[str, str]) -> dict[str, str]:
    """Drop empty values, and the quotes that `docker --env-file` and word processors leave on."""
    bare = {
        name: re.sub(r"""^["'“‘](.*)["'”’]$""", r"\1", pasted.without_invisibles(value).strip()).strip()
        for name, value in variables.items()
    }
    return {
        name: value for name, value in bare.items() if value and not _SERVICE_LINK.match(f"{name}={value}")
    }


def _read_dotenv(path: Path, problems: list[str]) -> dict[str, str]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, IsADirectoryError):  # Some people give that name to a virtual environment.
        return {}
    except OSError as error:
        raise SettingsError([f"{path} cannot be read: {error.strerror}."]) from None
    except UnicodeError:
        raise SettingsError([f"{path} is not UTF-8 text. Save it as UTF-8."]) from None
    if "\0" in text:  # UTF-16 with no byte order mark passes for UTF-8.
        raise SettingsError([f"{path} is not UTF-8 text. Save it as UTF-8."])
    parsed = env_file.parse(path, text)
    problems += parsed.problems
    return parsed.variables


def _roster(given: rules.Given) -> agents.AgentRoster:
    if path := given.get("GENIEBOT_CONFIG"):
        return agents.read(Path(os.path.expanduser(path)))  # noqa: PTH111 (Path's own can raise)
    return agents.only_genie(given["GENIE_AGENT_ID"]) if "GENIE_AGENT_ID" in given else agents.AgentRoster()


def _validate(given: rules.Given, problems: list[str]) -> Settings:
    ours = {name: value for name, value in given.items() if name in VARIABLES}
    try:
        settings = Settings.model_validate(_implied(given) | ours)
    except ValidationError as failure:
        malformed = [f"{error['loc'][0]} {values.explain(error)}" for error in failure.errors()]
        raise SettingsError(problems + malformed) from None
    if problems:
        raise SettingsError(problems)
    return settings.model_copy(update={"database_url": settings.database_url or _database(settings, given)})


def _implied(given: rules.Given) -> dict[str, str]:
    """Give the defaults that follow from where the bot runs and from what was pasted."""
    implied = {"GENIEBOT_LOG_FORMAT": "console" if sys.stderr.isatty() else "json"}
    if rules.on_databricks_apps(given):
        implied |= {"GENIEBOT_HOST": "0.0.0.0", "GENIEBOT_PORT": given["DATABRICKS_APP_PORT"]}
    for name in ("GENIE_AGENT_ID", "DATABRICKS_HOST"):
        if workspace_id := values.workspace_id(given.get(name, "")):
            implied["DATABRICKS_WORKSPACE_ID"] = workspace_id
    return implied


def _database(settings: Settings, given: rules.Given) -> str:
    if not settings.lakebase_endpoint:
        return URL.create("sqlite", database=str(settings.data_dir / "geniebot.db")).render_as_string()
    return URL.create(
        values.POSTGRES,
        username=given["PGUSER"],
        host=given["PGHOST"],
        port=int(given.get("PGPORT", "5432")),
        database=given["PGDATABASE"],
        query={"sslmode": given.get("PGSSLMODE", "require")},
    ).render_as_string()
