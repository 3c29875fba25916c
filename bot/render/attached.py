"""Choose the results that go with a report as files, and say which are left out."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bot.model import Query, Report, Table
from bot.render import files
from bot.render.citations import citations_of, is_tool_result, numbers_of_queries
from bot.render.document import counted
from bot.render.one_row import OneRowResults
from bot.render.tables import extent


@dataclass(frozen=True, slots=True)
class Selection:
    tables: list[Table]  # Each is titled as its file.
    over_limit: int  # How many more there would be, if a message took any number of files.
    not_fetched: int

    def note(self, refused: int = 0) -> str:
        """Say what the files lack, or nothing. It quotes no title, as Slack would fetch an address in one."""
        partial = sum(bool(extent(table, table.row_count)) for table in self.tables)
        sentences = []
        if self.over_limit:
            sentences.append(
                f"{counted(self.over_limit, 'more result is', 'more results are')} not attached, "
                f"since a report has {files.MAX_FILES} files at most. Export has every result."
            )
        if self.not_fetched:
            sentences.append(
                f"{counted(self.not_fetched, 'result is', 'results are')} not attached, "
                "since the rows could not be fetched. Sources shows the SQL."
            )
        if refused:
            sentences.append(f"Slack refused {counted(refused, 'file')}. Sources shows the first rows.")
        if partial:
            sentences.append(
                f"{counted(partial, 'file has', 'files have')} only the rows that the name says. "
                "Any others were over the size limit, or could not be fetched."
            )
        return " ".join(sentences)


def candidates(report: Report) -> list[Query | Table]:
    """List each table and each cited query that has none, or else the last query."""
    succeeded = {query.id: query for query in report.queries if query.succeeded}
    last = [query.id for query in succeeded.values() if not is_tool_result(query)][-1:]
    cited = [c.query_id for c in citations_of(report) if c.query_id in succeeded] or last
    tabled = dict.fromkeys(
        p.query_id for p in report.parts if isinstance(p, Table) and p.query_id in succeeded
    )
    sources: list[Query | Table] = [succeeded[key] for key in tabled if key]
    sources += files.unmatched_tables(report)
    sources += (succeeded[key] for key in dict.fromkeys(cited) if key and key not in tabled)
    # The thread shows these in full, so they are the first to be left out, and one row needs no file.
    sources += (table for table in files.written_tables(report) if len(table.rows) != 1)
    return sources


def queries_to_attach(report: Report) -> list[Query]:
    """List the queries whose whole results are needed to choose and write a report's files."""
    return [source for source in candidates(report) if isinstance(source, Query)]


def select(report: Report, heads: Mapping[str, Table]) -> Selection:
    """Choose the files, given the head of each stored result."""
    tables: list[Table] = []
    over_limit = not_fetched = 0
    numbers, one_row = numbers_of_queries(report), OneRowResults(report)
    # Such a table says in the report that its rows could not be fetched.
    admitted = {p.query_id for p in report.parts if isinstance(p, Table) and not files.has_content(p)}
    for source in candidates(report):
        query_id = source.id if isinstance(source, Query) else ""
        table = files.rows_of(source, report, heads) if isinstance(source, Query) else source
        if not (table and files.has_content(table)):
            not_fetched += query_id not in admitted
        elif one_row.is_shown(table):
            continue
        elif len(tables) == files.MAX_FILES:
            over_limit += 1
        else:
            title = files.stem(files.numbered(table.title, numbers.get(query_id, [])))
            title = files.unused(title, (earlier.title for earlier in tables), files.NAME_CHARS)
            tables.append(replace(table, title=title))
    return Selection(tables, over_limit, not_fetched)
