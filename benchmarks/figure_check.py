"""How often the check warns of a right figure, how often it catches a planted error, and its speed.

The reports in `benchmarks/reports/` were written and labelled by models. A figure is marked as ⟦4,580⟧,
or as ⟦4,580⇄3,912⟧ if its sentence names its row and 3,912 is another row's.
The check was made with two sets in view: `working.jsonl`, of business reports, and `prose.jsonl`, of
summaries of sports, finance, weather and other tables. Do not fit it to `held_out.jsonl`, whose writers had
not seen it, and which measures it.

    python -m benchmarks.figure_check [--reports working]
"""

import argparse
import json
import random
import re
import statistics
import time
from collections import Counter
from pathlib import Path

from bot.features.figures.check import check
from bot.features.figures.check.cells import number_in
from bot.model import Citation, Column, Prose, Query, Report, Standing, Table
from bot.render.figures import decimal_mark, figures_in
from bot.render.markdown import parse

MARK = re.compile("⟦([^⟧⇄]*)(?:⇄([^⟧]*))?⟧")


def load(name):
    path = Path(__file__).parent / "reports" / f"{name}.jsonl"
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def build(case, change=(-1, "")):
    """Make the report, with one marked figure replaced."""
    count = iter(range(100_000))
    markdown = MARK.sub(lambda mark: change[1] if next(count) == change[0] else mark[1], case["markdown"])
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
    # A last digit of 0 could be a fair rounding.
    digit = dice.choice([each for each in "0123456789"[at in (first, places[-1]) :] if each != written[at]])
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


def by_the_check(case, change=(-1, "")):
    """Give the figures that are doubted, each with its sentence."""
    verdicts = check(*build(case, change), question=case["question"])
    return Counter((each.figure, each.sentence) for each in verdicts if each.standing is Standing.DOUBTFUL)


def by_plain_matching(case, change=(-1, "")):
    """Doubt each figure that is no rounding of any cell, as it stands or as a percentage."""
    report, tables = build(case, change)
    cells = [abs(n) for table in tables for row in table.rows for n in map(number_in, row) if n is not None]
    text = re.sub(r"\[\d\]|\*", "", report.parts[0].markdown)
    return Counter(
        (figure.text, "")
        for figure in figures_in(text, decimal_mark(text))
        if not any(figure.fits(cell) or figure.fits(cell * 100) for cell in cells)
    )


def measure(cases, doubted):
    """Plant one error at a time. It is caught if the planted figure is doubted where it was not before."""
    dice, counts = random.Random(1), Counter()
    for case in cases:
        before = doubted(case)
        counts.update({"right": len(MARK.findall(case["markdown"])), "right warned": before.total()})
        for kind, number, wrong in planted(case, dice):
            is_caught = any(wrong in figure for figure, _ in doubted(case, (number, wrong)) - before)
            counts.update({kind: 1, f"{kind} warned": is_caught})
    return counts


def milliseconds(case):
    """Leave out the parsing of Markdown, which laying the report out needs anyway."""
    report, tables = build(case)
    parse(report.parts[0].markdown)
    began = time.process_time()
    check(report, tables, question=case["question"])
    return (time.process_time() - began) * 1_000


def joined(cases, size=100_000):
    """Repeat the prose of ten results until it has this many characters."""
    chosen = [case for case in cases if len(case["queries"]) == 1][:10]
    texts = [case["markdown"].replace("[1]", f"[{number}]") for number, case in enumerate(chosen, 1)]
    text = "\n\n".join(texts)
    markdown = "\n\n".join([text] * (size // len(MARK.sub(r"\1", text)) + 1))
    return {"question": "", "markdown": markdown, "queries": [case["queries"][0] for case in chosen]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--reports", choices=("held_out", "working", "prose"), default="held_out")
    cases = load(parser.parse_args().reports)
    results = [measure(cases, doubted) for doubted in (by_the_check, by_plain_matching)]
    print(f"{len(cases)} reports\n\n| Warned about | n | The check | Plain matching |\n|---|--:|--:|--:|")
    names = {
        "right": "Right figures",
        "digit": "A wrong digit",
        "scale": "A wrong scale",
        "row": "Another row's value",
    }
    for kind, name in names.items():
        shares = " | ".join(f"{counts[f'{kind} warned'] / counts[kind]:.1%}" for counts in results)
        print(f"| {name} | {results[0][kind]:,} | {shares} |")
    times = sorted(map(milliseconds, cases))
    print(f"\nA report: median {statistics.median(times):.1f} ms, p95 {times[len(times) * 95 // 100]:.1f} ms")
    print(f"100 kB with ten results: {milliseconds(joined(cases)):.0f} ms")


if __name__ == "__main__":
    main()
