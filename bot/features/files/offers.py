"""What an asker is offered when files cannot go with their question, and where that is kept."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from bot.features.files import wording
from bot.features.files.fetch import Fetched
from bot.features.files.reading.contents import FileColumn
from bot.model import AttachedFile, FileUse
from bot.store.schema import Id, Json, metadata, put


@dataclass(frozen=True, slots=True)
class OfferedTable:
    """A part of a file, to choose columns from."""

    file: str
    title: str
    overhead: int  # The bytes that it takes once any of its columns is chosen.
    columns: tuple[FileColumn, ...]  # Only those that fit on their own.
    too_large: tuple[str, ...]  # The names of the others.


@dataclass(frozen=True, slots=True)
class FileOffer:
    without: tuple[str, ...]  # The files that "Ask without it" leaves out.
    tables: tuple[OfferedTable, ...] = ()  # Empty if there is nothing to choose.
    room: int = 0


Picks = Sequence[tuple[OfferedTable, Collection[str]]]  # Tables with the keys of their chosen columns.

offers = sa.Table(
    "gb_file_offers",
    metadata,
    sa.Column("run_id", Id, primary_key=True, autoincrement=False),
    sa.Column("offer", Json(FileOffer), nullable=False),
)


def save(connection: sa.Connection, run_id: int, offer: FileOffer) -> None:
    put(connection, offers, run_id=run_id, offer=offer)


def get(connection: sa.Connection, run_id: int) -> FileOffer | None:
    found: FileOffer | None = connection.scalar(sa.select(offers.c.offer).where(offers.c.run_id == run_id))
    return found


def fits(read: Sequence[Fetched], room: int) -> bool:
    is_whole = all(part.text is not None for each in read for part in each.contents.parts)
    return is_whole and len(wording.for_agent(read).encode()) <= room


def for_too_much(read: Sequence[Fetched], room: int) -> FileOffer:
    """Blame the files that do not fit even alone, or else all of them."""
    blamed = [each for each in read if not fits([each], room)] or read
    left, tables = room - len(wording.LEAD.encode()), []
    for each in read:
        for part in each.contents.parts:
            overhead = part.overhead + len(wording.fenced(each, part, "").encode())
            fitting = tuple(column for column in part.columns if overhead + column.size <= left)
            rest = tuple(column.name for column in part.columns if column not in fitting)
            tables.append(
                OfferedTable(
                    each.file.id, f"{wording.title(each, part)}: {part.extent}", overhead, fitting, rest
                )
            )
    helps = any(table.columns and table.file == each.file.id for table in tables for each in blamed)
    return FileOffer(tuple(each.file.id for each in blamed), tuple(tables) if helps else (), left)


def size_of(picks: Picks) -> int:
    return sum(
        table.overhead + sum(column.size for column in table.columns if column.key in keys)
        for table, keys in picks
        if keys
    )


def leaving_out(files: Sequence[AttachedFile], ids: Collection[str]) -> tuple[AttachedFile, ...]:
    return tuple(
        replace(file, use=FileUse.LEFT_OUT, columns=()) if file.id in ids else file for file in files
    )


def keeping(files: Sequence[AttachedFile], picks: Picks) -> tuple[AttachedFile, ...]:
    """Narrow files to their chosen columns, and leave out those with none."""
    chosen: dict[str, tuple[str, ...]] = {}
    for table, keys in picks:
        chosen[table.file] = (*chosen.get(table.file, ()), *(c.key for c in table.columns if c.key in keys))
    narrowed = [replace(file, columns=chosen.get(file.id, file.columns)) for file in files]
    return leaving_out(narrowed, [id for id, keys in chosen.items() if not keys])
