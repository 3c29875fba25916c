"""Build files from stored results, away from the event loop."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_process

from bot.model import File, Report, Table
from bot.render import files
from bot.store.evidence import unpack

T = TypeVar("T")
Packed = Mapping[str, bytes]

LARGE = 50_000  # Packed bytes, about 2,000 rows. More would hold the interpreter's lock noticeably.

_one_worker = CapacityLimiter(1)


async def attachments(report: Report, packed: Packed) -> list[File]:
    return await _away(packed, _attachments, report)


async def csv(report: Report, index: int, packed: Packed) -> File | None:
    return await _away(packed, _csv, report, index)


async def first_rows(packed: Packed, limit: int) -> dict[str, Table]:
    return await _away(packed, _first_rows, limit)


async def workbook(question: str, report: Report, packed: Packed, thread_url: str | None) -> File:
    return await to_process.run_sync(_workbook, packed, question, report, thread_url, limiter=_one_worker)


async def _away(packed: Packed, build: Callable[..., T], *arguments: Any) -> T:
    if sum(map(len, packed.values())) > LARGE:
        return await to_process.run_sync(build, packed, *arguments, limiter=_one_worker)
    return await asyncio.to_thread(build, packed, *arguments)


def _unpacked(packed: Packed) -> dict[str, Table]:
    return {query_id: unpack(result) for query_id, result in packed.items()}


def _attachments(packed: Packed, report: Report) -> list[File]:
    return files.attachments(report, _unpacked(packed))


def _csv(packed: Packed, report: Report, index: int) -> File | None:
    return files.download(report.queries[index], report, _unpacked(packed))


def _first_rows(packed: Packed, limit: int) -> dict[str, Table]:
    return {
        query_id: replace(table.first(limit), at_least=len(table.rows))
        for query_id, table in _unpacked(packed).items()
    }


def _workbook(packed: Packed, question: str, report: Report, thread_url: str | None) -> File:
    from bot.render.workbook import workbook

    return workbook(question, report, _unpacked(packed), thread_url)
