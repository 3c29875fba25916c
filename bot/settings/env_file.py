"""The `.env` file: its lines, and its references to other variables."""

import io
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from dotenv.parser import Binding, parse_stream
from dotenv.variables import Variable, parse_variables

from bot.settings import pasted, rules


@dataclass(frozen=True, slots=True)
class EnvFile:
    variables: dict[str, str]
    problems: list[str]


def parse(path: Path, text: str) -> EnvFile:
    """Read the variables, under upper-case names. No problem repeats a value, which may be a secret."""
    parsed = EnvFile({}, [])
    process = {name: value for name, value in os.environ.items() if value}
    above: dict[str, str] = {}
    for binding in parse_stream(io.StringIO(text)):
        source = binding.original.string  # It begins with any blank lines above the statement.
        line = binding.original.line + source.removesuffix(source.lstrip()).count("\n")
        if binding.key and binding.value is not None:
            name = pasted.without_invisibles(binding.key).upper()
            known = {key: value for key, value in above.items() if value} | process
            value, unset = (binding.value, []) if _is_literal(binding) else _expand(binding.value, known)
            parsed.variables[name] = above[binding.key] = value
            # The file may serve other programs too, and a line that the environment overrides has no effect.
            if rules.is_read(name) and name not in process:
                parsed.problems.extend(
                    f"{path}, line {line}: {name} {fault}" for fault in _faults(name, value, unset)
                )
        elif (binding.key or binding.error) and not pasted.is_fence(source):
            mend = "Write NAME=value, and close any quote."
            parsed.problems.append(f"{path}, line {line}, cannot be read. {mend}")
    return parsed


def _is_literal(binding: Binding) -> bool:
    """Tell whether the value is in single quotes, between which shells and Docker Compose expand nothing."""
    return binding.original.string.partition("=")[2].lstrip().startswith("'")


def _expand(value: str, known: Mapping[str, str]) -> tuple[str, list[str]]:
    """Fill in `${NAME}` and `${NAME:-default}`. Also give the names that have neither value nor default."""
    if value.startswith("$") and value[1:] in known:  # Within a value, a bare $ may be part of a password.
        return known[value[1:]], []
    parts = list(parse_variables(value))
    needed = [part.name for part in parts if isinstance(part, Variable) and part.default is None]
    return "".join(part.resolve(known) for part in parts), [name for name in needed if name not in known]


def _faults(name: str, value: str, unset: list[str]) -> Iterator[str]:
    for reference in unset:
        shown = reference if re.fullmatch(r"[A-Z][A-Z0-9_]*", reference) else "a variable"
        yield (
            f"refers to {shown}, which is not set in the environment or on an earlier line. "
            "Set it, or put the value in single quotes to keep it as written."
        )
    if name in rules.PATH_VARIABLES and rules.has_control_character(value):
        yield (
            r"holds a control character, because between double quotes \b, \n and \t each stand for one. "
            "Put the path in single quotes, or write it with forward slashes."
        )
