"""The TOML file of named agents."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, JsonValue, ValidationError

from bot.model import AgentConfig, Allow
from bot.settings import toml_file, values

AUTO = "auto"
COMMON_KEYS = ("kind", "description", "allow", "owners", "sample_questions")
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


def _folded(given: object) -> str:
    return str(given).strip().lower()


class _Entry(BaseModel):
    id: Annotated[str, AfterValidator(values.genie_id)] | None = None
    app: Annotated[str, AfterValidator(_resource_name)] | None = None
    url: Annotated[str, AfterValidator(str.strip), AfterValidator(values.base_url)] | None = None
    endpoint: Annotated[str, AfterValidator(_resource_name)] | None = None
    description: str = ""
    allow: Annotated[Allow, BeforeValidator(values.allow)] | None = None
    owners: Annotated[Allow, BeforeValidator(values.owners)] | None = None
    sample_questions: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = ()
    mode: Annotated[Literal["agent", "flash", "chat"], BeforeValidator(_folded)] = "agent"
    model: str | None = None
    history: bool | None = None
    custom_inputs: dict[str, JsonValue] = {}
    databricks_options: dict[str, JsonValue] = {}


@dataclass
class Roster:
    """The agents that could be read, and what is wrong with the rest."""

    agents: dict[str, AgentConfig] = field(default_factory=dict)
    default: str = ""
    problems: list[str] = field(default_factory=list)
    chooses_agent: bool = False


def only_genie(agent_id: str) -> Roster:
    try:
        return Roster({"genie": AgentConfig("genie", "genie", id=values.genie_id(agent_id))}, "genie")
    except ValueError as error:
        return Roster(problems=[f"GENIE_AGENT_ID {error}."])


def read(path: Path) -> Roster:
    try:
        roster = _roster(toml_file.parse(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        return Roster(problems=[f"GENIEBOT_CONFIG names no file that can be read: {error.strerror}."])
    except UnicodeError:
        roster = Roster(problems=["this is not UTF-8 text. Save it as UTF-8."])
    except toml_file.NotToml as error:
        roster = Roster(problems=[f"this is not TOML: {error}"])
    roster.problems = [f"{path}: {problem}" for problem in roster.problems]
    return roster


def _roster(document: dict[str, Any]) -> Roster:
    roster = Roster(problems=list(_unknown_keys("", document, ("default_agent", "agents"))))
    tables = document.get("agents")
    if not tables or not isinstance(tables, dict):
        roster.problems.append("there is no agent. Give each one a table, such as [agents.sales].")
        return roster
    names = [name.lower() for name in tables]
    for name, table in zip(names, tables.values(), strict=True):
        if not re.fullmatch(r"\w[\w-]{0,39}", name):
            roster.problems.append(f"agents.{name} needs a name of one word, at most 40 characters.")
        elif name in roster.agents:
            roster.problems.append(f"agents.{name} is there twice, as case does not count. Rename one.")
        elif not isinstance(table, dict):
            roster.problems.append(f"agents.{name} should be a table. Put its keys under [agents.NAME].")
        elif agent := _agent(name, table, roster.problems):
            roster.agents[name] = agent
    roster.default = _folded(document.get("default_agent", names[0]))
    if roster.default == AUTO and AUTO not in names:
        roster.default, roster.chooses_agent = names[0], True
    elif roster.default not in names:
        roster.problems.append(
            f"default_agent names no agent. Use one of: {', '.join(names)}. Or use {AUTO}."
        )
    return roster


def _agent(name: str, table: dict[str, Any], problems: list[str]) -> AgentConfig | None:
    prefix, kind = f"agents.{name}.", _folded(table.get("kind"))
    if kind not in KIND_KEYS:
        problems.append(f"{prefix}kind should be one of: {', '.join(KIND_KEYS)}.")
        return None
    locators, options = KIND_KEYS[kind]
    problems.extend(_unknown_keys(prefix, table, (*COMMON_KEYS, *locators, *options)))
    given = [key for key in locators if key in table]
    if locators and not given:
        problems.append(f"{prefix}{locators[0]} is missing. A {kind} agent needs {' or '.join(locators)}.")
    elif len(given) > 1:
        problems.append(f"agents.{name} has both {' and '.join(given)}. Remove one.")
    try:
        return AgentConfig(name, kind, **dict(_Entry.model_validate(table)))
    except ValidationError as failure:
        problems.extend(f"{prefix}{error['loc'][0]} {_explain(error)}" for error in failure.errors())
        return None


def _explain(error: Any) -> str:
    """Use TOML's words for types."""
    return {
        "string_type": "should be text, in quotes.",
        "tuple_type": 'should be a list, such as ["one", "two"].',
        "dict_type": 'should be a table, such as { region = "EU" }.',
        "bool_parsing": "should be true or false.",
        "invalid-json-value": "holds a date or a time. Put it in quotes.",
    }.get(error["type"], values.explain(error))


def _unknown_keys(prefix: str, keys: Iterable[str], known: tuple[str, ...]) -> Iterator[str]:
    for key in keys:
        if key in known:
            continue
        if key == "default_agent":
            mend = "Move it to the top of the file, above every table."
        elif likely := values.suggest(key.lower(), known):
            mend = f"Did you mean {likely}?"
        else:
            mend = f"Use only: {', '.join(known)}."
        yield f"{prefix}{key} has no meaning here. {mend}"
