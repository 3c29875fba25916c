"""A verified set as part of a Genie agent's definition (`serialized_space`, version 2). No I/O."""

import hashlib
import json
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from bot.features.review.verified.store import Verified


def export(questions: Sequence[Verified]) -> bytes:
    # An example has one statement. One of several would teach Genie a part of the answer as the whole.
    examples = [
        {"id": _id("example", each), "question": [each.question], "sql": _lines(each.queries[0].sql)}
        for each in questions
        if len(each.queries) == 1
    ]
    definition = {
        "version": 2,
        "instructions": {"example_question_sqls": sorted(examples, key=itemgetter("id"))},
        "benchmarks": {"questions": sorted(map(_benchmark, questions), key=itemgetter("id"))},
    }
    return (json.dumps(definition, ensure_ascii=False, indent=2) + "\n").encode()


def _benchmark(verified: Verified) -> dict[str, Any]:
    benchmark = {"id": _id("benchmark", verified), "question": [verified.question]}
    if len(verified.queries) == 1:
        return benchmark | {"answer": [{"format": "SQL", "content": _lines(verified.queries[0].sql)}]}
    note = "\n\n".join(
        ["A right answer agrees with all of these queries.", *(q.sql for q in verified.queries)]
    )
    return benchmark | {"answer": [{"format": "SQL", "content": []}], "evaluation_note": _lines(note)}


def _id(use: str, verified: Verified) -> str:
    """Give the same id in every export, so that a later one can be merged over an earlier."""
    return hashlib.sha256(f"{use}:{verified.space}:{verified.report_id}".encode()).hexdigest()[:32]


def _lines(text: str) -> list[str]:
    return text.splitlines(keepends=True)
