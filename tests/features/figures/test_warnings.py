"""What readers see of the check: the warning, its late reply, its copies, and Sources."""

from io import BytesIO

import openpyxl
import pytest

from bot.sandbox.databricks import FOLLOW_UPS, SAMPLE_QUESTIONS, Answer, Pause, Query, cite
from tests.features.test_removal import code_without
from tests.helpers.questions import CLOSING, Talk
from tests.helpers.steps import home
from tests.helpers.waiting import eventually
from tests.helpers.world import run_id, showing

CHECK, NO_QUERY = "Check these figures:", "No query was run"
HELD = "96,780: the rows hold 9,678 for Phuket (bookings) [1]"
CITIES = {
    "Phuket": 9678,
    "Oslo": 4580,
    "Lima": 3127,
    "Cairo": 2719,
    "Quito": 1843,
    "Perth": 1296,
    "Riga": 1157,
}


def bookings(padding=0, **cities):
    rows = [*(cities or CITIES).items(), *((f"Town{n}x", 11) for n in range(padding))]
    return Query("Bookings", {"city": "STRING", "bookings": "BIGINT"}, [list(row) for row in rows])


def wrong(query, *more):
    return query, Answer(f"Phuket had 96,780 bookings {cite(query)}. Oslo had 4,580 {cite(query)}.", *more)


async def done(world, report):
    state = "SELECT state FROM gb_runs WHERE id = :id"
    await eventually(lambda: world.sql(state, id=int(run_id(report))) == [("done",)])


async def workbook_notes(talk, person, report):
    await person.click(report, "Export")
    [file] = await talk.until(
        lambda: [file for m in person.dm_channel.messages for file in m.files if file.name.endswith("xlsx")]
    )
    return [text for _, text in openpyxl.load_workbook(BytesIO(file.data))["Report"].values]


async def shared(talk, steps, values):
    world, asker = talk.world, talk.analyst
    question = await asker.dm(talk.word(*steps))
    await world.opens(asker, await talk.report(question), "Share")
    await asker.submit({"Channel": talk.channel} | values)
    await talk.until(lambda: "Checking" not in asker.dialog.text)
    await asker.submit()
    return await world.sees(talk.colleague, talk.channel, CLOSING)


async def with_rows_held(talk, *steps):
    question = await talk.ask(begun := Pause(), *steps)
    await begun.reached()
    rows = Pause()
    talk.world.databricks.faults.hold(talk.asked(question).conversation, "query-result", pause=rows)
    begun.release()
    return question, await talk.report(question), rows


async def test_a_wrong_figure_is_pointed_out_above_the_footer_and_in_the_workbook(talk, world):
    question, report = await talk.answered(*wrong(bookings()))
    said = [report.text.index(text) for text in ("Phuket had 96,780 bookings", CHECK, HELD, CLOSING)]
    assert said == sorted(said)
    assert (await workbook_notes(talk, talk.colleague, report))[-2:] == [CHECK, HELD]
    await done(world, report)
    assert showing(talk.analyst, question, CHECK) == [report]


async def test_a_right_report_gets_no_word_either_way(talk):
    _, report = await talk.answered(query := bookings(), Answer(f"Phuket had 9,678 bookings {cite(query)}."))
    assert not [word for word in (CHECK, NO_QUERY, "erified", "correct") if word in report.text]


@pytest.mark.parametrize(
    ("cell", "written", "held"),
    [("-1669957768.5", "$16.7 billion", "-$1.669.957.768,50"), ("0.2153", "27.53%", "21,53%")],
)
async def test_the_value_has_the_figures_unit_and_the_askers_locale(world, cell, written, held):
    talk = Talk(world)
    talk.analyst.locale = "de-DE"
    query = Query("Margin", {"city": "STRING", "margin": "DOUBLE"}, [["Oslo", cell], ["Lima", "0.5"]])
    _, report = await talk.answered(query, Answer(f"Oslo had a margin of {written} {cite(query)}."))
    assert f"{written}: the rows hold {held} for Oslo" in report.text


async def test_five_are_listed_and_the_rest_are_under_sources(talk, world):
    query = bookings()
    text = " ".join(f"{city} had {count * 10:,} bookings {cite(query)}." for city, count in CITIES.items())
    _, report = await talk.answered(query, Answer(text))
    assert report.text.count("the rows hold") == 5
    assert "and 2 more under Sources" in report.text
    assert (await world.opens(talk.colleague, report, "Sources")).text.count("the rows hold") == 7


@pytest.mark.parametrize("refused", ["rich_text", "blocks"])
async def test_the_warning_survives_plainer_forms_and_its_cells_are_inert(new_world, refused):
    await new_world.start_bot()
    talk = Talk(new_world)
    query = Query(
        "B", {"city": "STRING", "note": "STRING", "bookings": "BIGINT"}, [["Phuket", "<!channel>", 9678]]
    )
    new_world.slack.faults.fail(
        "chat.postMessage",
        "invalid_blocks",
        times=20,
        when=lambda sent: (
            CHECK in str(sent) and (refused in str(sent) if refused != "blocks" else sent.get("blocks"))
        ),
    )
    _, report = await talk.answered(query, Answer(f"Phuket had 96,780 bookings {cite(query)}."))
    assert refused not in str(report.blocks) and bool(report.blocks) == (refused != "blocks")
    assert "96,780: the rows hold 9,678 for Phuket, ‹!channel>" in report.text


async def test_cut_rows_draw_no_warning_until_all_are_stored_and_then_one_despite_a_crash(new_world):
    world = new_world
    await world.start_bot()
    talk = Talk(world)
    question, report, rows = await with_rows_held(talk, *wrong(bookings(400)))
    assert CHECK not in world.slack.ever_shown(talk.analyst)
    files = world.slack.faults.hold("files.completeUploadExternal")
    rows.release()
    assert HELD in (await talk.sees(question, CHECK)).text
    await world.bot.restart()
    files.release()
    await done(world, report)
    assert len(showing(talk.analyst, question, CHECK)) == 1
    assert HELD in await workbook_notes(talk, talk.colleague, report)
    admin = world.person("Admin", "admin")
    await home(world, admin, "Warnings on 1 of 1 report with figures")
    await world.bot.command("forget", talk.analyst.id)
    assert world.sql("SELECT run_id FROM gb_figure_checks") == []


async def test_a_late_warning_goes_to_the_asker_if_a_guest_has_joined(talk, world):
    _, _, rows = await with_rows_held(talk, *wrong(bookings(400)))
    await world.slack.join(talk.channel, world.person("Guest", "guest"))
    await talk.flush(await talk.analyst.dm(talk.word()))
    rows.release()
    await talk.sees(talk.analyst.dm_channel, HELD)
    assert "9,678" not in world.slack.ever_shown(talk.channel)


async def test_a_result_too_large_to_check_silences_only_its_own_figures(talk, world):
    small = Query("Refunds", {"shop": "STRING", "refunds": "BIGINT"}, [["Alpha", 73_519], ["Beta", 12]])
    steps = wrong(bookings(10_000), f"Alpha had 735,190 refunds {cite(small)}.")
    question, report = await talk.answered(small, *steps)
    await done(world, report)
    [warning] = [message.text.partition(CHECK)[2] for message in showing(talk.analyst, question, CHECK)]
    assert "735,190" in warning
    assert "96,780" not in warning


async def test_another_rows_value_is_said_to_be_that_rows(talk):
    _, report = await talk.answered(query := bookings(), Answer(f"Phuket (4,580) leads {cite(query)}."))
    assert "4,580: the rows hold 9,678 for Phuket (bookings), and 4,580 for Oslo [1]" in report.text


async def test_one_cell_given_for_both_sides_of_a_comparison_is_pointed_out(talk):
    query = bookings()
    held = "4,580: it is given twice, but the rows hold it only once for Oslo (bookings) [1]"
    question, _ = await talk.answered(query, Answer(f"Up from 4,580 to 4,580 {cite(query)}."))
    await talk.until(lambda: showing(talk.analyst, question, held))


async def test_a_doubt_that_waited_for_the_stored_rows_follows_an_earlier_warning(talk, world):
    query = bookings(Phuket=9678, Oslo=4580, Lima=3127)
    question, report, rows = await with_rows_held(
        talk, *wrong(query, f"Bookings total 17,885 {cite(query)}.")
    )
    assert HELD in report.text
    rows.release()
    late = await talk.sees(question, "17,885: the rows give a sum of 17,385")
    assert late is not report
    assert HELD not in late.text


async def test_a_figure_from_far_back_in_the_conversation_is_not_doubted(talk, world):
    question, first = await talk.answered(bookings(Phuket=9678, Oslo=4580), Answer("Here they are."))
    await done(world, first)
    now = bookings(Phuket=9878, Oslo=4111)
    for text in ("Noted.", "Quite so.", "Indeed.", "Phuket had 9,678 bookings."):
        await talk.analyst.mention(question, talk.word(*[now] * ("Phuket" in text), Answer(text)))
        await done(world, await talk.sees(question, text))
    assert not showing(talk.analyst, question, CHECK)


async def test_a_result_too_large_to_check_draws_no_warning(talk, world):
    question, report = await talk.answered(*wrong(bookings(10_000)))
    await done(world, report)
    assert not showing(talk.analyst, question, CHECK)


@pytest.mark.parametrize("padding", [0, 400])
async def test_a_copy_without_evidence_lists_only_the_figures(talk, world, padding):
    copy = await shared(talk, wrong(bookings(padding)), {})
    assert "96,780" in copy.text.partition(CHECK)[2]
    await done(world, copy)
    assert "9,678" not in world.slack.ever_shown(talk.channel)


async def test_a_copy_with_evidence_shows_cells_only_of_the_queries_that_went_with_it(talk, world):
    hidden = Query("Hidden", {"shop": "STRING", "refunds": "BIGINT"}, [["Alpha", 73_519], ["Beta", 12]])
    copy = await shared(talk, (hidden, *wrong(bookings(), "Alpha had 735,190 refunds.")), {"Sources": "yes"})
    assert HELD in copy.text
    assert "735,190" in copy.text.partition(CHECK)[2]
    dialog = await world.opens(talk.colleague, copy, "Sources")
    notes = await workbook_notes(talk, talk.colleague, copy)
    assert not [
        w
        for w in ("73,519", "Hidden")
        if w in world.slack.ever_shown(talk.channel) + dialog.text + str(notes)
    ]


async def test_figures_with_nothing_behind_them_say_so(talk):
    _, report = await talk.answered(Query(error="No such table"), Answer("Revenue was $4.2M."))
    assert NO_QUERY in report.text
    _, report = await talk.answered(Answer("Which year do you mean, 2025 or 2026?"))
    assert NO_QUERY not in report.text


async def test_a_follow_up_is_checked_against_earlier_rows_which_only_their_readers_see(talk, world):
    question, first = await talk.answered(*wrong(bookings()))
    await done(world, first)
    await talk.analyst.mention(
        question, talk.word(Answer("Again, Phuket had 96,780 bookings. Lima had 3,127."))
    )
    report = await talk.sees(question, "Again, Phuket")
    assert "96,780: it does not match the rows of an earlier answer" in report.text
    assert not [word for word in (NO_QUERY, "9,678") if word in report.text]
    assert "city: Phuket · bookings: 9,678" in (await world.opens(talk.colleague, report, "Sources")).text
    world.sql("UPDATE gb_runs SET private = :private WHERE id = :id", private=True, id=int(run_id(first)))
    assert "9,678" not in (await world.opens(talk.colleague, report, "Sources")).text


async def test_sources_opens_on_the_figures_and_names_the_query_that_has_one(talk, world):
    query = bookings()
    other = Query("Refunds", {"shop": "STRING", "refunds": "BIGINT"}, [["Alpha", 73_519], ["Beta", 12]])
    _, report = await talk.answered(other, *wrong(query, f"Alpha had 73,519 refunds {cite(query)}."))
    text = (await world.opens(talk.colleague, report, "Sources")).text
    expected = [
        *("Figures to check", "city: Phuket · bookings: 9,678", "Figures and their rows"),
        *("city: Oslo · bookings: 4,580", "From “Refunds”. The report cites [1] for it instead.", query.sql),
    ]
    places = [text.index(each) for each in expected]
    assert places == sorted(places)


async def test_sources_says_that_a_share_is_of_more_rows_than_it_shows(talk, world):
    _, report = await talk.answered(query := bookings(), Answer(f"Oslo has a share of 18.8% {cite(query)}."))
    await world.opens(talk.analyst, report, "Sources")
    assert "and more rows" in talk.analyst.dialog.text


async def test_a_check_that_raises_does_not_cost_the_report(new_world):
    code = code_without("feedback", new_world.folder)
    with open(f"{code}/bot/features/figures/check/__init__.py", "a") as file:  # noqa: ASYNC230, PTH123
        file.write("\n\ndef check(*_, **__):\n    raise ValueError\n")
    new_world.errors_expected = True
    await new_world.start_bot(PYTHONPATH=code)
    _, report = await Talk(new_world).answered(*wrong(bookings()))
    assert CHECK not in report.text
    await eventually(lambda: "figures_not_checked" in str(new_world.bot.errors))


@pytest.mark.parametrize("sample", SAMPLE_QUESTIONS + FOLLOW_UPS)
async def test_only_the_planted_sample_draws_a_warning(talk, world, sample):
    question = await talk.analyst.mention(talk.channel, sample)
    await done(world, await talk.report(question))
    text = "\n".join(message.text for message in question.answers)
    assert (CHECK in text) == ("is planted" in text) == ("planted" in sample), text
    assert NO_QUERY not in text


async def test_a_total_is_not_doubted_from_a_preview_of_a_result_that_databricks_cut(talk, world):
    rows = [["Phuket", 9678], ["Oslo", 4580], ["Lima", 3127], ["Riga", 50]]
    query = Query("Bookings", {"city": "STRING", "bookings": "BIGINT"}, rows, row_cap=3)
    question, report = await talk.answered(query, Answer(f"Bookings total 17,435 {cite(query)}."))
    await done(world, report)
    assert not any("Check these" in message.text for message in question.answers)


@pytest.mark.parametrize("words", ["Do you mean deals above $10,000?", "I only have access to 12 tables."])
async def test_a_question_or_a_refusal_with_a_number_is_not_said_to_lack_a_query(talk, words):
    _, report = await talk.answered(Answer(words))
    assert "No query was run" not in report.text


async def test_a_warning_that_is_not_ready_in_time_follows_as_a_reply(new_world):
    await new_world.start_bot(timers={"remark_wait": 0})
    talk, query = Talk(new_world), Query("Bookings", {"bookings": "BIGINT"}, [[9678]])
    question, report = await talk.answered(query, Answer(f"There were 96,780 bookings {cite(query)}."))
    assert (await talk.sees(question, "Check these figures:")) is not report
