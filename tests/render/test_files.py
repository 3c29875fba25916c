from dataclasses import replace
from datetime import datetime
from io import BytesIO

import openpyxl
import pytest

from bot.model import Prose, Query, Report
from bot.render.attached import queries_to_attach, select
from bot.render.files import csv_file
from tests.render.reading import prose, table, workbook

QUERIES = tuple(
    Query(f"q{n}", f"Query {n}", f"SELECT {n}", preview=table([[str(n)]], "n INT", total_rows=3))
    for n in range(15)
)


def attachments(report, results):
    return [csv_file(table.title, table) for table in select(report, results).tables]


def citing(*numbers):
    return Prose(" ".join(f"[{n + 1}](https://h/?gra_focus=q{n})" for n in numbers))


@pytest.mark.parametrize(
    ("parts", "attached"),
    [
        ((citing(2, 0, 2),), [2, 0]),
        ((citing(2, 5), table([["5"]], "n", query_id="q5")), [5, 2]),
        ((Prose("Nothing cited."),), [14]),
    ],
)
def test_which_queries_attach(parts, attached):
    assert queries_to_attach(Report(parts, QUERIES)) == [QUERIES[n] for n in attached]


def test_a_file_holds_the_whole_result_or_says_that_it_does_not():
    whole = table([["0"], ["1"], ["2"]], "n INT")
    first, second = attachments(Report((citing(0, 1),), QUERIES), {"q0": whole})
    assert (first.name, first.content) == ("1 Query 0.csv", b"\xef\xbb\xbfn\r\n0\r\n1\r\n2\r\n")
    assert (second.name, second.title) == ("2 Query 1 (1 of 3 rows).csv", "2 Query 1 (1 of 3 rows)")


def test_tables_without_a_query_attach_under_distinct_names():
    report = Report(
        (table([["a"], ["c"]], "x", title="Table"), Prose("|y|\n|-|\n|**b**|\n|d|"), table([], "z", cut=True))
    )
    files = attachments(report, {})
    assert [(f.name, f.content[3:]) for f in files] == [
        ("Table.csv", b"x\r\na\r\nc\r\n"),
        ("Table (2).csv", b"y\r\nb\r\nd\r\n"),
    ]


@pytest.mark.parametrize(
    ("value", "written"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("-2+3", "'-2+3"),
        ("-1.5E7", "-1.5E7"),
        ("-1,250", '"-1,250"'),
        ("-1.250,50 €", '"-1.250,50 €"'),
        ("-$3.50", "-$3.50"),
        ("+3.2%", "+3.2%"),
        ("-3%+A1", "'-3%+A1"),
        ("-$A1", "'-$A1"),
        ("+442079460000", "'+442079460000"),
        ('é "日本"\n', '"é ""日本""\n"'),
        ("a;=1", '"a;=1"'),
        ("", '""'),
        (None, ""),
    ],
)
def test_csv_values(value, written):
    assert (
        csv_file("T", table([[value, "x"]], "a", "b")).content.decode("utf-8-sig")
        == f"a,b\r\n{written},x\r\n"
    )


def test_a_title_cannot_become_a_path_or_a_mention():
    assert csv_file("../<!here>/売上: Q1", table([], "a")).name == "here 売上 Q1.csv"


def opened(file):
    return openpyxl.load_workbook(BytesIO(file.content))


@pytest.mark.parametrize(
    ("column", "value", "held"),
    [
        ("a STRING", "00123", "00123"),
        ("a STRING", "=1+1", "=1+1"),
        ("a STRING", "<r><t>x</t></r>", "<r><t>x</t></r>"),
        ("a BIGINT", "123456789012345", 123456789012345),
        ("a BIGINT", "1234567890123456", "1234567890123456"),
        ("a DECIMAL(38,14)", "100.50000000000000", 100.5),
        ("a DECIMAL(27,2)", "12345678901234.56", "12345678901234.56"),
        ("a DOUBLE", "1.2327204148644447E7", 1.2327204148644447e7),
        ("a DOUBLE", "0.30000000000000004", 0.30000000000000004),
        ("a DOUBLE", "1.234567890123456E15", "1.234567890123456E15"),
        ("a DOUBLE", "0.1234567890123456789", "0.1234567890123456789"),
        ("a DOUBLE", "NaN", "NaN"),
        ("a BOOLEAN", "true", True),
        ("a TIMESTAMP", "2023-10-01T14:30:45.000Z", datetime.fromisoformat("2023-10-01T14:30:45")),
        ("a TIMESTAMP", "2023-10-01T14:30:45.000001Z", "2023-10-01T14:30:45.000001Z"),
        ("a DATE", "0001-01-01", "0001-01-01"),
    ],
)
def test_workbook_cells_are_typed_and_exact(column, value, held):
    cell = opened(workbook("Q", Report((table([[value]], column),)), {}, None)).worksheets[2]["A2"]
    assert (cell.value, type(cell.value)) == (held, type(held))
    assert cell.data_type != "f"


@pytest.mark.parametrize(
    ("written", "held"),
    [
        (["-$1,250.50", "n/a", "900"], [-1250.5, "n/a", 900]),
        (["1,250", "3,2"], ["1,250", "3,2"]),
        (["01234", "56789"], ["01234", "56789"]),
        (["+442079460000"], ["+442079460000"]),
    ],
)
def test_written_figures_become_numbers_only_where_they_have_one_reading(written, held):
    report = prose("|a|\n|-|\n" + "".join(f"|{cell}|\n" for cell in written))
    assert [value for (value,) in opened(workbook("Q", report, {}, None))["Table"].values][1:] == held


def test_sheets_keep_distinct_names_and_every_number_that_cites_them():
    queries = tuple(replace(query, title="x" * 40) for query in QUERIES[:3])
    report = Report((Prose("[3](https://h/?gra_focus=q2) [1](https://h/?o=1&gra_focus=q2)"),), queries)
    names = opened(workbook("Q", report, {}, None)).sheetnames[2:]
    assert names == ["1,3 " + "x" * 27, "x" * 31, "x" * 27 + " (2)"]


def test_a_cell_past_excels_limit_is_marked_as_cut():
    text = opened(workbook("Q", Report((table([["😀" * 20_000]], "a"),)), {}, None)).worksheets[2]["A2"].value
    assert text.endswith("[cut: too long for Excel]")
    assert len(text.encode("utf-16-le")) <= 2 * 32_767


def test_the_workbook_holds_the_question_the_text_and_the_sql():
    queries = (
        replace(QUERIES[0], title="A/B: [x]"),
        QUERIES[1],
        Query("bad", "Bad", "SELEC", succeeded=False),
    )
    results = {"q0": table([["0"], ["1"], ["2"]], "n INT")}
    file = workbook("=Sales?", prose("Up **4%**", queries=queries), results, "https://s/t")
    book = opened(file)
    assert file.name == "Sales (4 of 6 rows).xlsx"
    assert list(book["Report"].values) == [
        ("Question", "=Sales?"),
        ("Thread", "https://s/t"),
        ("Report", "Up 4%"),
    ]
    assert [row[2:] for row in book["Queries"].values][1:] == [
        ("3 rows", "SELECT 0"),
        ("1 of 3 rows", "SELECT 1"),
        ("The query failed", "SELEC"),
    ]
    assert [sheet.max_row for sheet in book.worksheets[2:]] == [4, 2]


def test_a_table_too_long_to_read_gives_no_partial_file_and_is_whole_in_the_workbook():
    report = prose("Intro.\n\n|a|b|\n|-|-|\n" + "".join(f"|{n}|x|\n" for n in range(20_000)))
    assert not select(report, {}).tables
    cells = [text for _, text in opened(workbook("Q", report, {}, None))["Report"].values]
    assert "".join(cells).count("|x|") == 20_000
