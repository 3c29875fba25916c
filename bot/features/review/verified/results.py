"""The results of an eval, as a line, as text and as JUnit XML. No I/O, and no value from any row."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from xml.etree import ElementTree

from bot.features.review.verified.checking import Checked
from bot.features.review.verified.compare import Standing
from bot.features.review.verified.store import Verified

Result = tuple[Verified, Checked]

# XML cannot hold these, and a terminal would obey some of them.
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")


def printable(text: str) -> str:
    return CONTROLS.sub(" ", text)


def summary(results: Sequence[Result]) -> str:
    counts = _counts(results)
    unknown = f", and I could not tell for {counts[Standing.UNKNOWN]:,}" if counts[Standing.UNKNOWN] else ""
    return f"{counts[Standing.CHANGED]:,} of {len(results):,} changed{unknown}."


def exit_status(results: Sequence[Result]) -> int:
    counts = _counts(results)
    return 1 if counts[Standing.CHANGED] else 2 if counts[Standing.UNKNOWN] else 0


def differing(results: Sequence[Result]) -> list[Result]:
    """List those that are not the same, the changed ones first."""
    found = [each for each in results if each[1].finding.standing is not Standing.SAME]
    return sorted(found, key=lambda each: each[1].finding.standing is Standing.UNKNOWN)


def as_text(results: Sequence[Result]) -> str:
    """Give a table of every question, and then both queries for each that is not the same."""
    rows = [("Result", "Agent", "Question")]
    rows += [(checked.finding.standing, verified.agent, verified.question) for verified, checked in results]
    first, second = (max(len(row[index]) for row in rows) for index in (0, 1))
    table = "\n".join(f"{result:{first}}  {agent:{second}}  {question}" for result, agent, question in rows)
    details = (
        f"{checked.finding.standing.capitalize()}: {verified.question}\n{_details(verified, checked)}"
        for verified, checked in differing(results)
    )
    return printable("\n\n".join((table, *details, summary(results))))


def as_junit(results: Sequence[Result]) -> bytes:
    counts, suites = _counts(results), ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        suites,
        "testsuite",
        name="geniebot eval",
        tests=str(len(results)),
        failures=str(counts[Standing.CHANGED]),
        errors=str(counts[Standing.UNKNOWN]),
        time=f"{sum(checked.seconds for _, checked in results):.3f}",
    )
    for verified, checked in results:
        name, seconds = printable(verified.question), f"{checked.seconds:.3f}"
        case = ElementTree.SubElement(suite, "testcase", classname=verified.agent, name=name, time=seconds)
        if tag := {Standing.CHANGED: "failure", Standing.UNKNOWN: "error"}.get(checked.finding.standing):
            fault = ElementTree.SubElement(case, tag, message=printable(checked.finding.reason))
            fault.text = printable(_details(verified, checked))
    ElementTree.indent(suites)
    return bytes(ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True))


def _details(verified: Verified, checked: Checked) -> str:
    sides = {"Verified SQL": [query.sql for query in verified.queries], "The agent’s SQL": checked.agent_sql}
    shown = (f"  {side}:\n{textwrap.indent(sql.strip(), '    ')}" for side in sides for sql in sides[side])
    return "\n".join((f"  {checked.finding.reason}", *shown))


def _counts(results: Sequence[Result]) -> Counter[Standing]:
    return Counter(checked.finding.standing for _, checked in results)
