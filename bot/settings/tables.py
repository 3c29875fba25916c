"""What the tables of agents and of workspaces have in common: their names, their keys and their faults."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from bot.settings import values

M = TypeVar("M", bound=BaseModel)


def folded(given: object) -> str:
    return str(given).strip().lower()


def named(section: str, tables: dict[str, Any], problems: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each table that has a usable name, under that name in lower case."""
    seen = set()
    for typed, table in tables.items():
        if not re.fullmatch(r"\w[\w-]{0,39}", name := typed.lower()):
            problems.append(f"{section}.{name} needs a name of one word, at most 40 characters.")
        elif name in seen:
            problems.append(f"{section}.{name} is there twice, as case does not count. Rename one.")
        elif not isinstance(table, dict):
            problems.append(f"{section}.{name} should be a table. Put its keys under [{section}.NAME].")
        else:
            seen.add(name)
            yield name, table


def validated(shape: type[M], prefix: str, table: dict[str, Any], problems: list[str]) -> M | None:
    try:
        return shape.model_validate(table)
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


def unknown_keys(prefix: str, keys: Iterable[str], known: tuple[str, ...]) -> Iterator[str]:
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
