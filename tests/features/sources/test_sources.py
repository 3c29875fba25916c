"""Sources, Download and Export: from a figure to its SQL and rows, inside Slack."""

import re
from io import BytesIO

import openpyxl
import pytest

from bot.sandbox.databricks import Answer, Pause, Query, Rows, cite
from tests.helpers.questions import Talk, numbers, regions
from tests.helpers.waiting import eventually
from tests.helpers.world import files_in, rows_in


async def sources(talk, report, person=None):
    await (person or talk.analyst).click(report, "Sources")
    return await talk.dialog("Sources", person)


async def sent_to(talk, person):
    return (await talk.until(lambda: [file for m in person.dm_channel.messages for file in m.files]))[0]


async def test_a_colleague_sees_each_citations_sql_and_rows_then_the_rest(talk):
    unused, cited, failed = numbers(40), regions(), Query("Broken", error="No such table")
    question, report = await talk.answered(unused, cited, failed, Answer(f"West leads {cite(cited)}"))
    await talk.files(question)
    dialog = await sources(talk, report, talk.colleague)
    expected = [
        *("[1] Orders by region", "2 rows", "Open in Databricks", cited.sql, "West", "1,200"),
        *("Numbers", "Not cited · 40 rows", unused.sql, "Broken", "The query failed"),
        *("as it was sent", talk.asked(question).text),
    ]
    assert re.search(".*".join(map(re.escape, expected)), dialog.text, re.DOTALL), dialog.text
    assert dialog.buttons == ["Download", "Download", "All rows"]
    assert dialog.links[0].url == report.links[0].url


async def test_sources_writes_figures_for_whoever_opens_it(talk):
    talk.colleague.locale = "de-DE"
    query = Query("Sales", {"revenue": "DOUBLE"}, [[1234.5]] * 1_200)
    question, report = await talk.answered(query, Answer("Text."))
    await talk.files(question)
    german, english = await sources(talk, report, talk.colleague), await sources(talk, report)
    assert re.findall(r"1[.,]2[0-9.,]+", german.text) == ["1.200", *["1.234,5"] * 5, "1.200"]
    assert re.findall(r"1[.,]2[0-9.,]+", english.text) == ["1,200", *["1,234.5"] * 5, "1,200"]


async def test_those_who_cannot_read_a_report_get_none_of_its_evidence(world):
    talk, outsider = Talk(world, kind="private"), world.person("Outsider")
    _, report = await talk.answered(Query(rows=[["Confidential"]], columns={"a": "STRING"}), Answer("Text."))
    run = next(control.value for control in report.controls if control.label == "Sources")
    lobby = await outsider.say(world.channel(outsider), "hello")
    for action, value in [
        ("sources", run),
        ("export", run),
        ("download", f"{run}:0"),
        ("vote", f"{run}:up"),
        ("sources_rows", f"{run}:0:0"),
    ]:
        await outsider.forge_click(lobby, action, value)
    await talk.until(lambda: sum("do not have access" in m.text for m in outsider.ephemerals) == 5)
    assert "Confidential" not in world.slack.ever_shown(outsider)


@pytest.mark.parametrize(("count", "said"), [(1, "[1] Query 0"), (2, "did not say which source")])
async def test_a_bare_citation_is_matched_only_to_a_sole_query(talk, count, said):
    queries = [Query(f"Query {number}") for number in range(count)]
    _, report = await talk.answered(*queries, Query("Bad", error="No"), Answer("Seven [1]."))
    assert said in (await sources(talk, report)).text
    assert len(report.links) == (count == 1)


async def test_all_the_rows_can_be_paged_through_across_chunks(talk):
    query = Query("Codes", {"code": "STRING"}, [[f"c{n}x"] for n in range(120)], chunk_rows=35)
    question, report = await talk.answered(query, Answer("Text."))
    await talk.files(question)
    dialog, seen = await sources(talk, report), []
    for label, extent in [("All rows", "1 to 50"), ("Next", "51 to 100"), ("Next", "101 to 120")]:
        await talk.analyst.click(dialog, label)
        await talk.until(lambda extent=extent: f"Rows {extent} · 120 rows" in dialog.text)
        seen += re.findall(r"c(\d+)x", dialog.text)
    assert seen == [str(n) for n in range(120)]
    assert dialog.buttons == ["Download", "Previous", "Back to Sources"]
    await talk.analyst.click(dialog, "Back to Sources")
    await talk.until(lambda: query.sql in dialog.text)


async def test_many_sources_are_paged(talk):
    _, report = await talk.answered(*(Query(f"Query {number}") for number in range(25)), Answer("Text."))
    dialog = await sources(talk, report)
    await talk.analyst.click(dialog, "Next")
    await talk.until(lambda: "Query 24" in talk.analyst.dialog.text)
    assert talk.analyst.dialogs == [dialog]


async def test_evidence_and_conversation_outlast_a_restart_and_the_results_expiry(new_world):
    # With no time to draw it, the dialog opens first and is filled in.
    await new_world.start_bot(timers={"dialog_answer": 0})
    talk = Talk(new_world)
    question, report = await talk.answered(numbers(40), Answer("Text."))
    await talk.files(question)
    new_world.databricks.expire_results(talk.asked(question))
    await new_world.bot.restart()
    calls = len(new_world.databricks.calls)
    dialog = await sources(talk, report, talk.colleague)
    await talk.until(lambda: "40 rows" in dialog.text)
    await talk.colleague.click(dialog, "Download")
    assert len(rows_in(await sent_to(talk, talk.colleague))) == 41
    assert not [call for call in list(new_world.databricks.calls)[calls:] if "genie" in call.path]
    assert (await talk.flush(question)).conversation == talk.asked(question).conversation


@pytest.mark.parametrize("how", ["empty", "closed"])
async def test_an_expired_result_leaves_its_preview_marked_as_partial(talk, how):
    query = numbers(400, expired=how)
    question, report = await talk.answered(query, Answer("Text.", query))
    assert "Showing 10 of 400 rows" in report.text
    [file] = await talk.files(question)
    assert (file.name, len(rows_in(file))) == ("Numbers (100 of 400 rows).csv", 101)
    await talk.analyst.click(await sources(talk, report), "Download")
    assert (await sent_to(talk, talk.analyst)).name == file.name


async def test_with_no_result_and_no_table_the_rows_come_from_the_tools_output(talk):
    question, _ = await talk.answered(regions(expired="empty"), Answer("Text."))
    [file] = await talk.files(question)
    assert rows_in(file) == [["region", "orders"], ["West", "1200"], ["East", "7"]]


async def test_a_result_cut_by_databricks_says_so(talk):
    question, report = await talk.answered(numbers(90, row_cap=60), Answer("Text."))
    [file] = await talk.files(question)
    assert (file.name, len(rows_in(file))) == ("Numbers (first 60 rows).csv", 61)
    assert "At least 60 rows" in (await sources(talk, report)).text


@pytest.mark.slow
async def test_a_file_stops_at_100_000_rows_and_says_so(talk):
    query = Query("Many", {"n": "BIGINT"}, Rows(100_500, lambda n: [n]), chunk_rows=25_000)
    question, _ = await talk.answered(query, Answer("Text."))
    [file] = await talk.until(lambda: files_in(question), 60)
    assert (file.name, rows_in(file)[-1]) == ("Many (100,000 of 100,500 rows).csv", ["99999"])


async def test_export_gives_the_whole_workbook_without_waiting_for_the_last_edit(talk, world):
    last_edit = world.slack.faults.hold("chat.update", when=lambda a: talk.here(a) and "Answered" in str(a))
    query = Query("Codes", {"code": "STRING", "n": "BIGINT"}, [[f"00{n}", n] for n in range(400)])
    question, report = await talk.answered(query, Answer(f"Four hundred {cite(query)}"))
    await talk.colleague.click(report, "Export")
    await world.sees(talk.colleague, question, "on its way to your direct messages")
    book = openpyxl.load_workbook(BytesIO((await sent_to(talk, talk.colleague)).data))
    last_edit.release()
    assert dict(book["Report"].values) == {
        "Question": talk.asked(question).text,
        "Thread": question.permalink,
        "Report": "Four hundred [1]",
    }
    assert list(book["Queries"].values)[1] == ("1 Codes", "Codes", "400 rows", query.sql)
    assert list(book["1 Codes"].values)[1:] == [(f"00{n}", n) for n in range(400)]


async def test_a_second_click_adds_no_export_and_a_person_waits_for_three_at_most(talk, world):
    asked = [await talk.answered(regions(), Answer("Text.")) for _ in range(4)]
    dm, (last_question, last_report) = talk.colleague.dm_channel, asked[-1]
    held = world.slack.faults.hold("files.completeUploadExternal", when=lambda sent: dm.id in str(sent))
    for _, report in asked:
        await talk.colleague.click(report, "Export")
        await talk.colleague.click(report, "Export")
    await world.sees(talk.colleague, last_question, "You have 3 exports on their way")
    await talk.analyst.click(last_report, "Export")  # Nobody else is held to that.
    await sent_to(talk, talk.analyst)
    held.release()

    def sent():
        return world.sql(f"SELECT 1 FROM gb_exports WHERE is_sent AND \"user\" = '{talk.colleague.id}'")

    await eventually(lambda: len(sent()) == 3)
    await talk.colleague.click(last_report, "Export")
    names = await talk.until(lambda: len(dm.messages) >= 4 and [each.files[0].name for each in dm.messages])
    assert len(names) == len(set(names)) == 4


async def test_sheets_and_files_carry_the_number_of_their_citation(talk):
    first, second, uncited = regions("Regions"), numbers(3), regions("Report")
    question, report = await talk.answered(
        uncited, first, second, Answer(f"Three {cite(second)}. West {cite(first)}.", uncited)
    )
    names = {file.name for file in await talk.files(question)}
    assert names == {"1 Numbers.csv", "2 Regions.csv", "Report.csv"}
    await talk.analyst.click(await sources(talk, report), "Download")
    assert (await sent_to(talk, talk.analyst)).name == "1 Numbers.csv"
    await talk.colleague.click(report, "Export")
    book = openpyxl.load_workbook(BytesIO((await sent_to(talk, talk.colleague)).data))
    assert book.sheetnames == ["Report", "Queries", "1 Numbers", "2 Regions", "Report (2)"]


async def test_ids_and_years_have_no_separators_and_counts_keep_theirs(talk):
    columns = dict.fromkeys(("userid", "o_orderkey", "year", "bookings"), "BIGINT")
    query = Query("Orders", columns, [[1234567, 7654321, 2024, 2030], [1234568, 7654322, 2025, 1971]])
    _, report = await talk.answered(query, Answer("Text.", query))
    assert report.tables[0][1:] == [
        ["1234567", "7654321", "2024", "2,030"],
        ["1234568", "7654322", "2025", "1,971"],
    ]


async def test_a_written_tables_figures_are_numbers_in_files_and_its_formulas_are_inert(talk):
    table = "| Change | Share | Note |\n|-|-|-|\n| -1,250 | -3.2% | -1+cmd |\n| +900 | −4% | =1+1 |"
    question, report = await talk.answered(regions(), Answer(table))
    _, file = await talk.files(question)
    assert rows_in(file)[1:] == [["-1,250", "-3.2%", "'-1+cmd"], ["+900", "-4%", "'=1+1"]]
    await talk.colleague.click(report, "Export")
    sheet = openpyxl.load_workbook(BytesIO((await sent_to(talk, talk.colleague)).data))["Table"]
    assert list(sheet.values)[1:] == [(-1250, -0.032, "-1+cmd"), (900, -0.04, "=1+1")]
    assert [sheet[cell].number_format for cell in ("A2", "B2")] == ["#,##0", "#,##0.0%"]
    assert sheet["C3"].data_type == "s"


async def test_a_download_clicked_early_waits_for_the_whole_result(talk, world):
    question = await talk.ask(begun := Pause(), numbers(400), Answer("Text."))
    await begun.reached()
    world.databricks.faults.hold(talk.asked(question).conversation, "query-result", pause=(rows := Pause()))
    begun.release()
    await talk.analyst.click(await sources(talk, await talk.report(question)), "Download")
    await talk.until(lambda: "on its way" in talk.analyst.dialog.text)
    rows.release()
    file = await sent_to(talk, talk.analyst)
    assert (file.name, len(rows_in(file))) == ("Numbers.csv", 401)


async def test_a_private_reports_download_stays_in_its_thread(talk):
    question = await talk.analyst.dm(talk.word(regions(), Answer("Text.")))
    report = await talk.report(question)
    await talk.files(question)
    await talk.analyst.click(await sources(talk, report), "Download")
    await talk.until(lambda: len(files_in(question)) == 2)
    assert talk.analyst.dm_channel.messages == [question]


async def test_a_refused_download_is_owned_up_to(talk, world):
    question, report = await talk.answered(regions("Unwanted"), Answer("Text."))
    await talk.files(question)
    world.slack.faults.fail(
        "files.getUploadURLExternal", "file_type_not_allowed", when=lambda a: "Unwanted" in str(a)
    )
    await talk.analyst.click(await sources(talk, report), "Download")
    await talk.sees(talk.analyst.dm_channel, "I could not send the export: Slack refused the file.")


async def test_one_quiet_line_closes_the_report(talk):
    _, report = await talk.answered(regions(), Answer("Text."))
    closing_line = r"^AI-generated by \S+ · [-\d]+ [:\d]+ UTC$"
    assert re.search(closing_line, report.text, re.MULTILINE)


async def test_sources_are_whole_in_classic_blocks_if_slack_refuses_rich_text(talk, world):
    query = regions(sql=f"SELECT '{'x' * 7_000}' < 1")
    _, report = await talk.answered(query, Answer(f"West leads {cite(query)}"))
    world.slack.faults.fail("views.open", "invalid_arguments", when=lambda sent: "rich_text" in str(sent))
    dialog = await sources(talk, report)
    assert "rich_text" not in {block["type"] for block in dialog.blocks}
    assert dialog.text.count("x") >= 7_000
    assert "' < 1" in dialog.text


async def test_a_dialog_that_comes_too_late_is_not_blamed_on_access(talk, world):
    _, report = await talk.answered(regions(), Answer("Text."))
    world.slack.faults.fail("views.open", "expired_trigger_id")
    await talk.analyst.click(report, "Sources")
    await talk.sees(report, "too slow to open that window")


async def test_a_click_in_a_dialog_is_answered_by_dm_once_its_time_is_over(talk, world):
    _, report = await talk.answered(regions(), Answer("Text."))
    dialog = await sources(talk, report)
    world.slack.faults.fail("views.push", "expired_trigger_id")
    await talk.analyst.click(dialog, "Download")
    await talk.sees(talk.analyst.dm_channel, "The file is on its way")
