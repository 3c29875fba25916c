"""The rows, citations and passages that each kind of agent brings with its answer."""

import json

import pytest

from bot.render.citations import Citations, citations_of
from bot.sandbox.databricks import Answer, FileSearch, Parallel, Query, Source, SubAgent, Thought, Tool, cite

HEAD = "| region | orders |\n|---|---|\n"
ROWS = [["West", "1200.50"], ["East", "7"]]
TABLE = HEAD + "| West | 1200.50 |\n| East | 7 |"
RECORDS = '[{"region": "West", "orders": 1200.50}, {"orders": 7, "region": "East"}]'
COLUMNS = {"columns": ["region", "orders"], "rows": ROWS}
SQL = "SELECT region, orders FROM sales"


def statement(**manifest):
    schema = {"columns": [{"name": "region"}, {"name": "orders"}]}
    rows = [{"values": [{"string_value": cell} for cell in row]} for row in ROWS]
    response = {"manifest": {"schema": schema} | manifest, "result": {"data_array": rows, "row_count": 2}}
    return {"content": {"queryAttachments": [{"query": SQL, "statement_response": response}]}}


@pytest.fixture
def report_of(fake, deploy):
    async def report_of(*steps, agent=("serving", "responses"), answer="Done."):
        fake.script("Q", *steps, Answer(answer))
        return (await (await deploy(*agent)).ask("Q")).outcome

    return report_of


def tool(output, **arguments):
    return Tool("sales", arguments, output if isinstance(output, str) else json.dumps(output))


@pytest.mark.parametrize(
    ("step", "sql"),
    [
        (tool(TABLE, query="With how many orders?"), ""),
        (tool(TABLE.replace("\n", "\r\n"), query=SQL), SQL),
        (tool(f"Showing 2 of 2 rows.\n\n```sql\n{SQL}\n```\n\n{TABLE}"), SQL),
        (tool("|  | region | orders |\n|--:|:--|--:|\n| 0 | **West** | 1200.50 |\n| 1 | East | 7 |"), ""),
        (tool(RECORDS, sql=SQL), SQL),
        (tool(COLUMNS | {"truncated": False, "row_count": 2}), ""),
        (tool([{"type": "text", "text": RECORDS}]), ""),
        (tool({"result": TABLE, "sql": SQL}), SQL),
        (tool(statement(total_row_count=2)), SQL),
    ],
)
async def test_rows_are_read_exactly_and_are_no_passage(report_of, step, sql):
    report = await report_of(step)
    [query] = report.queries
    assert (query.title, query.sql, query.preview.rows) == ("sales", sql, ROWS)
    assert [column.name for column in query.preview.columns] == ["region", "orders"]
    assert query.preview.is_whole and "1200" not in "".join(report.passages)


@pytest.mark.parametrize(
    ("output", "count", "total"),
    [
        (f"{TABLE}\n| North | 12", 2, None),
        (f"{TABLE}\n| ... | ... |\n| South | 1 |", 2, None),
        (f"{TABLE}\n| a | b | 3 |", 2, None),
        (f"{TABLE}\n\n(Showing 2 of 40 rows)", 2, None),
        (f"{TABLE}\n[truncated]", 2, None),
        (HEAD + "| West | 1 |\n" * 100, 100, None),
        (COLUMNS | {"has_more": True}, 2, None),
        ({"total_count": 40, "items": json.loads(RECORDS)}, 2, 40),
        (statement(total_row_count=40), 2, 40),
        (statement(total_row_count=2, truncated=True), 2, None),
    ],
    ids=range(10),
)
async def test_a_table_cut_by_its_source_is_marked(report_of, output, count, total):
    [query] = (await report_of(tool(output))).queries
    assert (len(query.preview.rows), query.preview.total_rows, query.preview.cut) == (count, total, True)


@pytest.mark.parametrize(
    "output",
    [
        "The rate is 4.25%.",
        {"rate": 4.25},
        [{"page_content": "The rate is 4.25%.", "id": 1}],
        [{"note": "The rate was raised to 4.25% in May."}],
        '[{"rate": 4.25}, {"ra',
        "[" * 5_000 + " 4.25",
        '{"text": "4.25 \\ud83d"}',
    ],
    ids=range(7),
)
async def test_other_text_is_a_passage(report_of, output):
    assert b"4.25" in "".join((await report_of(tool(output))).passages).encode()


async def test_what_is_kept_is_bounded_and_a_large_output_crowds_out_no_other(report_of):
    many = {"columns": ["n"], "rows": [["x" * 100]] * 20_000}
    report = await report_of(tool("語 123456 " * 90_000), tool(many), tool(TABLE), tool("The rate is 4.25%."))
    large, small = (query.preview for query in report.queries)
    assert large.cut and large.total_rows == 20_000 and 0 < len(large.rows) < 10_000 and small.is_whole
    assert len("".join(report.passages).encode()) <= 200_000 and "The rate is 4.25%." in report.passages


async def test_outputs_that_name_no_call_are_never_given_anothers_sql(report_of):
    queries = Parallel(Query("First", rows=[[1]]), Query("Second", rows=[[2]]))
    report = await report_of(queries, agent=("durable", "openai"))
    assert [(query.title, query.sql) for query in report.queries] == [("Second", ""), ("First", "")]


async def test_a_failed_call_is_no_evidence(report_of):
    report = await report_of(Query(error="Code 4711"), agent=("durable", "langgraph"))
    assert not report.queries and not report.passages


async def test_a_supervisors_agents_are_evidence_and_its_plans_are_not(report_of):
    source = Source("https://example.com/a.pdf#:~:text=a", f"Paid in 30 days.\n\n{TABLE}\n\n", "ab-1")
    reply = SubAgent("docs", Answer("It takes 31 days.", sources={"a.pdf": source}))
    steps = Thought("I guess 98."), reply, Thought("Or 99."), SubAgent("sales", Answer("Up 12%."))
    report = await report_of(*steps, agent=("serving", "supervisor"), answer="A month.[^ab-1]")
    passages = " ".join(report.passages)
    assert "31 days" in passages and "12%" in passages and "98" not in passages and "99" not in passages
    [citation] = citations_of(report)
    assert citation.title == "a.pdf" and citation.passage.startswith("Paid in 30 days.\nregion | orders\n")
    assert not report.queries and report.parts[0].markdown == "A month.[^ab-1]"


async def test_a_mark_that_two_agents_used_is_given_to_neither(report_of):
    replies = (
        SubAgent(name, Answer("Yes.", sources={name: Source(f"https://example.com/{name}", label="a")}))
        for name in ("legal", "sales")
    )
    report = await report_of(*replies, agent=("serving", "supervisor"), answer="Yes.[^a]")
    assert [citation.title for citation in citations_of(report)] == ["legal", "sales"]
    assert not Citations(report).beside_prose


@pytest.mark.parametrize(("form", "title"), [("file", "a b.pdf (p.2)"), ("volume", "a b.pdf")])
async def test_genies_cited_chunk_is_its_citations_passage_and_the_rest_are_the_reports(
    report_of, form, title
):
    cited, other = FileSearch("a b.pdf", "Ships in <12 days.", page=2), FileSearch("c.pdf", "Costs 40.")
    steps = Query(), cited, other, Tool("rates", output="4.25")
    report = await report_of(*steps, agent=("genie", "agent"), answer=f"Twelve {cite(cited, form)}")
    assert [(c.label, c.title, c.passage) for c in citations_of(report)] == [("1", title, cited.words)]
    assert report.passages == ("Costs 40.", "4.25")
