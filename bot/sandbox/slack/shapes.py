"""A small vocabulary for describing JSON, which complains in Slack's words."""

import re
from collections.abc import Callable, Iterator
from typing import Any

Json = dict[str, Any]
Shape = Callable[[Any, str], Iterator[str]]
"""Takes a value and its JSON pointer, and yields what is wrong with it."""
Rule = Callable[[Json], str | None]
"""A check across the fields of an object, run once each field is known to be sound."""


def at(pointer: str, complaint: str) -> str:
    return f"{complaint} [json-pointer:{pointer}]"


def string(longest: int | None = None, *, empty: bool = False, pattern: str = "") -> Shape:
    def check(value: Any, pointer: str) -> Iterator[str]:
        if not isinstance(value, str):
            yield at(pointer, "must provide a string")
        elif not value and not empty:
            yield at(pointer, "must be more than 0 characters")
        elif longest is not None and len(value) > longest:
            yield at(pointer, f"must be less than {longest + 1} characters")
        elif pattern and not re.fullmatch(pattern, value):
            yield at(pointer, f"input must match regex pattern: {pattern}")

    return check


def scalar(complaint: str, accepts: Callable[[Any], bool]) -> Shape:
    def check(value: Any, pointer: str) -> Iterator[str]:
        if not accepts(value):
            yield at(pointer, complaint)

    return check


def enum(*values: str) -> Shape:
    return scalar("must be a valid enum value", lambda value: value in values)


def integer(lowest: int = 0, highest: int = 2**53) -> Shape:
    complaint = f"must be an integer from {lowest} to {highest}"
    return scalar(complaint, lambda value: type(value) is int and lowest <= value <= highest)


BOOLEAN = scalar("must provide a boolean", lambda value: isinstance(value, bool))
NUMBER = scalar("must provide a number", lambda value: type(value) in (int, float) and value - value == 0)


def array(item: Shape, fewest: int = 0, most: int | None = None) -> Shape:
    def check(value: Any, pointer: str) -> Iterator[str]:
        if not isinstance(value, list):
            yield at(pointer, "must provide an array")
            return
        if len(value) < fewest:
            yield at(pointer, f"must provide at least {fewest} items")
        if most is not None and len(value) > most:
            yield at(pointer, f"no more than {most} items allowed")
        for index, each in enumerate(value):
            yield from item(each, f"{pointer}/{index}")

    return check


def record(needs: dict[str, Shape], *rules: Rule, **may_have: Shape) -> Shape:
    fields = {"type": string(), **needs, **may_have}

    def check(value: Any, pointer: str) -> Iterator[str]:
        if not isinstance(value, dict):
            yield at(pointer, "must provide an object")
            return
        found = [at(pointer, f"missing required field: {name}") for name in needs if name not in value]
        for name, each in value.items():
            if name in fields:
                found.extend(fields[name](each, f"{pointer}/{name}"))
            else:
                found.append(at(pointer, f"invalid additional property: {name}"))
        yield from found or (at(pointer, complaint) for rule in rules if (complaint := rule(value)))

    return check


def typed(shapes: dict[str, Shape]) -> Shape:
    """Choose a shape by the object's `type`."""

    def check(value: Any, pointer: str) -> Iterator[str]:
        if not isinstance(value, dict):
            yield at(pointer, "must provide an object")
        elif isinstance(kind := value.get("type"), str) and kind in shapes:
            yield from shapes[kind](value, pointer)
        else:
            yield at(pointer, f"failed to match any allowed schemas: unsupported type {kind!r}")

    return check


def some_of(*names: str) -> Rule:
    return lambda value: None if value.keys() & names else f"must define one of {', '.join(names)}"


def one_of(*names: str) -> Rule:
    return lambda value: None if len(value.keys() & names) == 1 else f"needs just one of {', '.join(names)}"


def distinct(items: str, key: str) -> Rule:
    def rule(value: Json) -> str | None:
        keys = [item[key] for item in value.get(items, []) if key in item]
        return None if len(keys) == len(set(keys)) else f"each {key} must be unique"

    return rule


def walk(value: Any) -> Iterator[Json]:
    """Yield every object in a JSON value, parents first."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            if isinstance(each, dict | list):
                yield from walk(each)
