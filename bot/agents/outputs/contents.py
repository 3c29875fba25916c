"""What one output holds, whichever way it was written."""

from dataclasses import dataclass, field

from bot.model import Table


@dataclass(frozen=True, slots=True)
class Result:
    table: Table
    sql: str = ""


@dataclass(slots=True)
class Contents:
    results: list[Result] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)  # All that is not in a result.


def sql_in(fields: dict[str, object]) -> str:
    """Find the SQL among a call's arguments or beside a result. A `query` is as often a question in words."""
    for key in ("sql", "sql_query", "statement", "query"):
        if isinstance(text := fields.get(key), str):
            words = text.lower().replace("(", " ").split()
            is_select = words[:1] == ["select"] and "from" in words
            if key.startswith("sql") or is_select or (words[:1] in (["with"], ["--"]) and "select" in words):
                return text.strip()
    return ""
