"""The TOML file of agents and their workspaces."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, JsonValue

from bot.model import DEFAULT_WORKSPACE, AgentConfig, Allow
from bot.settings import tables, toml_file, values, workspaces
from bot.settings.workspaces import WorkspaceTable

AUTO = "auto"
COMMON_KEYS = ("kind", "description", "allow", "owners", "sample_questions", "workspace")
# For each kind: the keys that locate the agent, of which it takes one (if any), and its options.
KIND_KEYS = {
    "genie": (("id",), ("mode",)),
    "genie-one": ((), ()),
    "durable": (("app", "url"), ("model", "history")),
    "responses": (("app", "url"), ("history", "custom_inputs")),
    "serving": (("endpoint",), ("history", "custom_inputs", "databricks_options")),
}


def _resource_name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", text.strip(), re.ASCII):
        raise ValueError("should be the bare name that Databricks shows, not an address")
    return text.strip()


def _as_list(given: object) -> object:
    return [given] if isinstance(given, str) else given


class _Entry(BaseModel):
    id: Annotated[str, AfterValidator(values.genie_id)] | None = None
    app: Annotated[str, AfterValidator(_resource_name)] | None = None
    url: Annotated[str, AfterValidator(str.strip), AfterValidator(values.base_url)] | None = None
    endpoint: Annotated[str, AfterValidator(_resource_name)] | None = None
    workspace: Annotated[str, AfterValidator(tables.folded)] = ""  # `placing` settles it if it is empty.
    description: str = ""
    allow: Annotated[Allow, BeforeValidator(values.allow)] | None = None
    owners: Annotated[Allow, BeforeValidator(values.owners)] | None = None
    sample_questions: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = ()
    mode: Annotated[Literal["agent", "flash", "chat"], BeforeValidator(tables.folded)] = "agent"
    model: str | None = None
    history: bool | None = None
    custom_inputs: dict[str, JsonValue] = {}
    databricks_options: dict[str, JsonValue] = {}


@dataclass
class AgentRoster:
    """The agents and workspaces that could be read, and what is wrong with the rest."""

    agents: dict[str, AgentConfig] = field(default_factory=dict)
    default: str = ""
    problems: list[str] = field(default_factory=list)
    chooses_agent: bool = False
    addresses: dict[str, str] = field(default_factory=dict)  # Each agent's `id` or `url`, as it was pasted.
    workspaces: dict[str, WorkspaceTable | None] = field(default_factory=dict)

    @property
    def variables(self) -> set[str]:
        """Name the variables that hold the workspaces' secrets."""
        return {name for entry in self.workspaces.values() if entry for name in entry.variables.values()}

    @property
    def needs_default_variables(self) -> bool:
        """Tell whether `DATABRICKS_*` must describe a workspace."""
        if DEFAULT_WORKSPACE in self.workspaces:
            entry = self.workspaces[DEFAULT_WORKSPACE]
            return entry is not None and not entry.host
        is_named = any(agent.workspace == DEFAULT_WORKSPACE for agent in self.agents.values())
        return is_named or not self.workspaces


def only_genie(agent_id: str) -> AgentRoster:
    try:
        return AgentRoster({"genie": AgentConfig("genie", "genie", id=values.genie_id(agent_id))}, "genie")
    except ValueError as error:
        return AgentRoster(problems=[f"GENIE_AGENT_ID {error}."])


def read(path: Path) -> AgentRoster:
    try:
        roster = _roster(toml_file.parse(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        return AgentRoster(problems=[f"GENIEBOT_CONFIG names no file that can be read: {error.strerror}."])
    except UnicodeError:
        roster = AgentRoster(problems=["this is not UTF-8 text. Save it as UTF-8."])
    except toml_file.NotToml as error:
        roster = AgentRoster(problems=[f"this is not TOML: {error}"])
    roster.problems = [f"{path}: {problem}" for problem in roster.problems]
    return roster


def _roster(document: dict[str, Any]) -> AgentRoster:
    roster = AgentRoster(
        problems=list(tables.unknown_keys("", document, ("default_agent", "agents", "workspaces")))
    )
    roster.workspaces = workspaces.entries(document.get("workspaces", {}), roster.problems)
    # A workspace at fault may be meant to discover, and has a problem listed already.
    discovers = any(entry is None or entry.discover for entry in roster.workspaces.values())
    section = document.get("agents", {})
    if not isinstance(section, dict) or not (section or discovers):
        roster.problems.append("there is no agent. Give each one a table, such as [agents.sales].")
        return roster
    for name, table in tables.named("agents", section, roster.problems):
        if agent := _agent(name, table, roster.problems):
            roster.agents[name], roster.addresses[name] = agent, table.get("id") or table.get("url") or ""
    names = [name.lower() for name in section]
    roster.default = tables.folded(document.get("default_agent", names[0] if names else AUTO))
    if roster.default == AUTO and AUTO not in names:
        roster.default, roster.chooses_agent = next(iter(names), ""), True
    elif roster.default not in names:
        choices = f"Use one of: {', '.join(names)}. Or use {AUTO}." if names else f"Use {AUTO}."
        note = " To make a discovered agent the default, give it a table." if discovers else ""
        roster.problems.append(f"default_agent names no agent. {choices}{note}")
    return roster


def _agent(name: str, table: dict[str, Any], problems: list[str]) -> AgentConfig | None:
    prefix, kind = f"agents.{name}.", tables.folded(table.get("kind"))
    if kind not in KIND_KEYS:
        problems.append(f"{prefix}kind should be one of: {', '.join(KIND_KEYS)}.")
        return None
    locators, options = KIND_KEYS[kind]
    problems.extend(tables.unknown_keys(prefix, table, (*COMMON_KEYS, *locators, *options)))
    given = [key for key in locators if key in table]
    if locators and not given:
        problems.append(f"{prefix}{locators[0]} is missing. A {kind} agent needs {' or '.join(locators)}.")
    elif len(given) > 1:
        problems.append(f"agents.{name} has both {' and '.join(given)}. Remove one.")
    entry = tables.validated(_Entry, prefix, table, problems)
    return AgentConfig(name, kind, **dict(entry)) if entry else None
