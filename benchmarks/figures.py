"""How often the check of figures warns of a right figure, and how often it catches a planted error.

The reports in `benchmarks/reports/` were written and labelled by models that had not seen the check. Each figure
is marked as ⟦4,580⟧, or as ⟦4,580⇄3,912⟧ where its sentence names its row and 3,912 is another row's value.
"""

import json
import re
from pathlib import Path

from bot.model import Citation, Column, Prose, Query, Report, Table

MARK = re.compile("⟦([^⟧⇄]*)(?:⇄([^⟧]*))?⟧")


def load(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def build(case, change=(-1, "")):
    """Make the report, with one marked figure replaced."""
    numbers = iter(range(10_000))
    markdown = MARK.sub(lambda mark: change[1] if next(numbers) == change[0] else mark[1], case["markdown"])
    tables = [
        Table(tuple(map(Column, query["columns"])), query["rows"], query_id=str(number))
        for number, query in enumerate(case["queries"], 1)
    ]
    queries = tuple(
        Query(table.query_id, query["title"], query["sql"], preview=table)
        for table, query in zip(tables, case["queries"], strict=True)
    )
    citations = tuple(
        Citation(query.id, query_id=query.id) for query in queries if f"[{query.id}]" in markdown
    )
    return Report((Prose(markdown),), queries, citations), tables


def wrong_digit(written, dice):
    places = [at for at, character in enumerate(written) if character.isdigit()]
    first = next(at for at in places if written[at] != "0")
    at = dice.choice([at for at in places if at >= first])
    digit = dice.choice([each for each in "0123456789"[at == first :] if each != written[at]])
    return written[:at] + digit + written[at + 1 :]


def wrong_scale(written, dice, mark):
    """Move the decimal mark by one to three places."""
    if re.search("[万億]", written):
        return None
    whole, _, decimals = written.partition(mark)
    digits = re.sub(r"\D", "", whole + decimals)
    places = len(decimals) - dice.choice((-3, -2, -1, 1, 2, 3))
    text = f"{int(digits) / 10**places:,.{max(places, 0)}f}"
    return text if mark == "." else text.translate(str.maketrans(",.", ".,"))


def planted(case, dice):
    """Give each error to plant: its kind, the figure's number and the wrong text."""
    marks = list(MARK.finditer(case["markdown"]))
    is_continental = re.search(r"\b(?:und|der|mit|les|des|avec|los|las|con)\b", case["markdown"])
    for number, mark in enumerate(marks):
        if len(re.sub(r"\D", "", mark[1]).strip("0")) >= 3:
            yield "digit", number, wrong_digit(mark[1], dice)
            if scaled := wrong_scale(mark[1], dice, "," if is_continental else "."):
                yield "scale", number, scaled
        if mark[2]:
            yield "row", number, mark[2]
