"""The report of a refresh. No title or cell goes into its Markdown, so none can be read as markup."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from bot.features.refresh.changes_table import changes_table
from bot.features.refresh.compare import Moved
from bot.model import Citation, Prose, Query, Report, Table
from bot.render.document import counted
from bot.render.limits import clip
from bot.render.numerals import numerals_of
from bot.runs.stored_sql import Results, fixed_notes

MAX_NAMED_COLUMNS = 5
NAME_WEIGHT = 200


@dataclass(frozen=True, slots=True)
class Compared:
    """One query's two results."""

    old: Table | None  # None if its earlier rows were never stored.
    new: Table
    moved: Moved | None  # None if there was nothing to compare.

    @property
    def was_compared(self) -> bool:
        return bool(self.moved and (self.moved.is_whole or self.moved.matched))

    @property
    def is_complete(self) -> bool:
        """Whether every row and column of both results was compared."""
        if not (self.old and self.moved and self.moved.is_whole):
            return False
        return len(self.moved.columns) == len(self.old.columns) == len(self.new.columns)


def report(
    results: Results, compared: Mapping[str, Compared], since: str, other_access: str, locale: str
) -> Report:
    """`since` is when the earlier rows were read, and `other_access` with whose rights if not the same."""
    tables: list[Table] = []
    notes: list[str] = []
    for number, query in enumerate(results.queries, 1):
        title = query.title or f"Query {number}"
        if each := compared.get(query.id):
            if each.moved and each.moved.count:
                tables.append(changes_table(each.moved, f"What moved: {title}", numerals_of(locale)))
            elif not each.was_compared:
                tables.append(replace(each.new, title=title))
        notes += (f"{clip(title, NAME_WEIGHT)}: {note}" for note in _notes(query, each, results))
    if tables:  # Otherwise the first line has said it.
        same = (q.title or "a query" for q in results.queries if _is_same(compared.get(q.id)))
        notes[:0] = (f"{clip(title, NAME_WEIGHT)}: no change." for title in same)
    if other_access and tables:
        notes.append(f"The earlier rows were read with {other_access}, which may explain a difference.")
    citations = tuple(
        Citation(str(number), query_id=query.id)
        for number, query in enumerate(results.queries, 1)
        if query.succeeded
    )
    marks = " ".join(f"[{citation.label}]" for citation in citations)
    lead = Prose(f"{_lead(results, compared, since)} {marks}")
    return Report((lead, *tables), citations=citations, notes=(*notes, *fixed_notes(results)))


def _is_same(each: Compared | None) -> bool:
    return bool(each and each.is_complete and each.moved and not each.moved.count)


def _lead(results: Results, compared: Mapping[str, Compared], since: str) -> str:
    moves = [each.moved for each in compared.values() if each.moved and each.was_compared]
    if not moves:
        return f"I ran the SQL again, but could not compare its rows with those of {since}."
    counts = {
        ("row changed", "rows changed"): sum(moved.changed_count for moved in moves),
        ("row is new", "rows are new"): sum(moved.came_count for moved in moves),
        ("row is gone", "rows are gone"): sum(moved.went_count for moved in moves),
    }
    said = ", ".join(counted(count, *words) for words, count in counts.items() if count)
    is_complete = not results.failures and all(each.is_complete for each in compared.values())
    scope = "" if is_complete else ", in the part that I could compare"
    return f"**{said or 'Nothing changed'}** since {since}{scope}."


def _notes(query: Query, each: Compared | None, results: Results) -> Iterator[str]:
    if each is None:
        yield f"not refreshed. {results.failures[query.id].message}"
        return
    if each.old is None:
        yield "its earlier rows were not kept, so these are only today’s."
        return
    old, new = ([column.name for column in table.columns] for table in (each.old, each.new))
    for verb, names, others in (("new", new, old), ("gone", old, new)):
        known = {name.casefold() for name in others}
        if unpaired := [clip(name, NAME_WEIGHT) for name in names if name.casefold() not in known]:
            listed = ", ".join(unpaired[:MAX_NAMED_COLUMNS]) + (", …" if unpaired[MAX_NAMED_COLUMNS:] else "")
            yield f"{counted(len(unpaired), 'column is', 'columns are')} {verb} ({listed})."
    if each.moved and not each.moved.is_whole:
        which = "both results are" if each.old.cut and each.new.cut else "the new result is"
        which = which if each.new.cut else "the earlier result is"
        yield (
            f"{which} cut short, so I could compare only {counted(each.moved.matched, 'row')}. "
            "Others may have changed, come or gone."
        )
    if each.moved and each.moved.has_unmatched_repeats:
        yield "no labels tell some of its rows apart, so a row that changed shows as one gone and one new."
