"""The pure check: which figures it supports, doubts, or leaves alone."""

import random

import pytest

from benchmarks.figure_check import MARK, by_the_check, load
from bot.features.figures.check import check
from bot.model import Column, Prose, Query, Report, Standing, Table

PLACES = [["Phuket", "5132", "0.21492"], ["Gold Coast", "4580", "0.21310"], ["Mallorca", "4538", "0.2113"]]
PLACES += [["Paris", "3532", "0.22395"], ["Abu Dhabi", "2825", "0.2269"]]


def table(columns, *rows, **options):
    return Table(tuple(map(Column, columns.split())), list(rows), query_id="q", **options)


BOOKINGS = table("destination bookings cancellation_rate", *PLACES)
YEARS = table("year revenue", ["2025", "967028.55"], ["2026", "1166607.0"])
WIDE = table(
    "region revenue_2025 revenue_2026", ["Europe", "292282", "319691.85"], ["Asia", "162880", "274935"]
)


def verdicts(text, *tables, sql="", **options):
    return check(Report((Prose(text),), (Query("q", "", sql),)), tables, **options)


def standings(text, *tables, **options):
    return {each.figure: each.standing.value for each in verdicts(text, *tables, **options)}


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        *(
            ("9678", each)
            for each in ("9,678", "9678", "9.7K", "9.6k", "9\u202f678", "over 9,600", "about 10,000")
        ),
        *(
            ("1.2327204148644447E7", each)
            for each in ("$12.3M", "$12,327,204.15", "12 million", "12,3 Mio. €")
        ),
        *(("123000000", each) for each in ("1億2,300万円", "1.23億円", "$0.123 billion")),
        *(("0.21493", each) for each in ("21.5%", "21.4 %", "21,5 %", "nearly 22%", "21-22%")),
        ("-1250.5", "-$1,250.50"),
    ],
)
def test_a_cell_supports_the_ways_of_writing_it(cell, written):
    assert "supported" in (found := standings(f"It was {written}.", table("value", [cell]))).values()
    assert "doubtful" not in found.values()


@pytest.mark.parametrize(
    ("text", "source", "how"),
    [
        ("Phuket and Gold Coast together had 9,712 bookings.", BOOKINGS, "sum"),
        ("The top three had over 14,000 bookings combined.", BOOKINGS, "sum"),
        ("Phuket is 1,600 bookings ahead of Paris.", BOOKINGS, "difference"),
        ("Phuket has a share of 24.9%.", BOOKINGS, "ratio"),
        ("Revenue grew 20.6% in 2026.", YEARS, "change"),
        (
            "There were 381 orders.",
            table("order_id revenue", *([str(n), "10.5"] for n in range(9_000, 9_381))),
            "count",
        ),
        ("Asia grew 68.8%.", WIDE, "change"),
    ],
)
def test_one_step_from_the_named_rows_supports_a_figure(text, source, how):
    assert [(each.standing, each.how) for each in verdicts(text, source)] == [(Standing.SUPPORTED, how)]


@pytest.mark.parametrize(
    ("text", "source", "figure", "held"),
    [
        ("There were 96,780 bookings.", table("bookings", ["9678"]), "96,780", 9678),
        ("It came to $1.67 billion.", table("total", ["166995776800"]), "$1.67 billion", 166995776800),
        ("Phuket leads with 5,732 bookings.", BOOKINGS, "5,732", 5132),
        ("Phuket leads with 7,777 bookings.", BOOKINGS, "7,777", 5132),
        ("Phuket (4,580) is first.", BOOKINGS, "4,580", 5132),
        ("Phuket (5,132) beats Paris (4,538).", BOOKINGS, "4,538", 3532),
        ("Phuket and Paris had 5,132 and 2,825 respectively.", BOOKINGS, "2,825", 3532),
        ("| Place | Rate |\n|-|-|\n| Paris | 21.5% |", BOOKINGS, "21.5%", 22.395),
        ("Revenue was $967K in 2026.", YEARS, "$967K", 1166607),
        ("Europe made $292,282 in 2026.", WIDE, "$292,282", 319691.85),
        ("Revenue grew 26.6% in 2026.", YEARS, "26.6%", 20.638),
        ("Asia more than doubled, to $319,692.", WIDE, "$319,692", 274935),
        ("Paris is close behind at 4,538.", BOOKINGS, "4,538", 3532),
        ("Paris had 3,582 bookings, so it should get more ads.", BOOKINGS, "3,582", 3532),
        ("Bookings rose from 5,132 to 5,132.", BOOKINGS, "5,132", 5132),
    ],
)
def test_a_wrong_figure_is_doubted_beside_what_the_rows_hold(text, source, figure, held):
    [wrong] = [each for each in verdicts(text, source) if each.standing is Standing.DOUBTFUL]
    assert (wrong.figure, wrong.value) == (figure, pytest.approx(held, rel=1e-4))


@pytest.mark.parametrize(
    "text",
    [
        "Europe made $319,692 in 2026, up from $292,282.",
        "Europe made $319,692, against $274,935 for the runner-up.",
        "Europe peaked at $319,692, and beat 2025 in every month.",
        "Europe should aim for $329,000.",
        "## Recommendations\n\n- Set Europe a quota of $319,000.",
    ],
)
def test_another_row_that_the_sentence_points_to_and_advice_are_not_doubted(text):
    assert "doubtful" not in standings(text, WIDE).values()


@pytest.mark.parametrize(
    "text",
    [
        "On June 30, 2025 and 2025-07-01 at 10:30, in Q3 and week 32.",
        "The top 100 include #512, the 101st, ZIRCON-4419 and `x = 5133`.",
        "1. First\n2. Second [3] over a 30-day period, see https://example.com/5133",
        "Those over $5,133 and above 21.7%.",
    ],
)
def test_dates_ranks_ids_and_given_numbers_are_no_figures(text):
    assert verdicts(text, BOOKINGS, question="Who spent over $5,133?", sql="WHERE rate > 0.217") == []


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("Compared to 2025, revenue increased 20.6% to $1.17M.", YEARS),
        ("Revenue is up 20.6% from 2025, reaching $1.17M.", YEARS),
        ("After a dip in 2025, revenue recovered to $1,166,607.", YEARS),
        ("2026: $967,028 → $1,166,607", YEARS),
        ("Revenue grew at a 20.9% CAGR.", YEARS),
        ("Did you mean revenue above $967,128 in 2025?", YEARS),
        ("Unlike Paris, the leader had 5,132.", BOOKINGS),
        ("Earlier I reported 5,232 for Phuket.", BOOKINGS),
        ("We have 1,284 customers. Results are limited to 1,000 rows.", table("customers", ["1284"])),
        ("Only 1,893 trial users converted.", table("stage users", ["Trial", "7410"], ["Paid", "1893"])),
        (
            "It was in Latin America ($1,040,000).",
            table("area sales", ["LA", "1040000"], ["North America", "6120450"]),
        ),
        ("It took 1h 37m.", table("minutes", ["97.25"])),
        ("Net sales were $383.3 billion.", table("net_sales", ["383285"])),
        ("The 311 worst were open for days.", table("status n", ["Open", "1284"], ["Escalated", "311"])),
        ("Revenue came from 18,234 sales.", table("kpi value", ["revenue", "2841920"], ["orders", "18234"])),
        ("Phuket had 21.5% cancelled, and 4,580 went to the coast.", BOOKINGS),
        ("Phuket leads. It takes 4,538 bookings to make the podium.", BOOKINGS),
        ("Phuket had 5,132 bookings against Paris, but 5,132 is no record.", BOOKINGS),
        ("Phuket cancels at 21.5%, against 21.5% in the top two together.", BOOKINGS),
        ("Behind Phuket, 4,580 is the best figure.", BOOKINGS),
        ("Mallorca trails 4,580 by only 42 bookings.", BOOKINGS),
        ("Phuket has been undercounted since iOS 21.9.", table("city score", ["Phuket", "21.4"])),
    ],
)
def test_right_prose_that_names_something_else_is_not_doubted(text, source):
    assert "doubtful" not in standings(text, source).values()


def test_a_models_earlier_words_do_not_excuse_a_plain_error():
    assert standings("Phuket (4,580) leads.", BOOKINGS, passages=["Gold Coast had 4,580."]) == {
        "4,580": "doubtful"
    }
    assert standings("It was 96,780.", table("n", ["9678"]), passages=["It was 96,780."]) == {
        "96,780": "doubtful"
    }


def test_earlier_turns_and_passages_are_evidence():
    text, now = "It was 9,678. The limit is 9,778.", table("bookings", ["9878"])
    assert standings(text, now)["9,678"] == "doubtful"
    found = verdicts(text, now, earlier=[table("bookings", ["9678"])], passages=["At most 9,778."])
    assert [(each.standing, each.how) for each in found] == [("supported", "cell"), ("supported", "passage")]


def test_part_of_a_result_supports_and_never_doubts():
    cut = table("destination bookings", ["Phuket", "5132"], ["Paris", "3532"], cut=True)
    assert standings("Phuket (5,132) and Paris (3,632).", cut) == {"5,132": "supported", "3,632": "unknown"}


@pytest.mark.parametrize(
    ("column", "labels", "text"),
    [
        ("country", ("DE", "FR"), "Germany had 4,580 visits."),
        ("country", ("Germany", "France"), "Mit 4.580 Besuchen liegt Deutschland vorn, und das klar."),
        ("weekday", ("Mon", "Tue"), "Monday had 4,580 visits."),
        ("airport", ("SEA", "DEN"), "Seattle had 4,580 visits."),
        ("term_months", ("24", "36"), "The 24-month plan had 4,580 visits."),
        ("team", ("Research and development", "Sales"), "R&D had 4,580 visits."),
        ("units", ("5", "2"), "Five-unit orders had 4,580 visits."),
        ("band", ("$50000-100000", "$100000+"), "The $50K-100K band had 4,580 visits."),
    ],
)
def test_a_row_is_known_by_its_other_names(column, labels, text):
    source = table(f"{column} visits", [labels[0], "5132"], [labels[1], "4580"])
    [wrong] = verdicts(text, source)
    assert (wrong.standing, wrong.value, wrong.mistaken_cell) == (Standing.DOUBTFUL, 5132, (1, 1))


def test_the_other_cells_of_a_table_say_which_row_an_unknown_name_is():
    source = table("line a b c", ["Shoes", "5132", "871", "349"], ["Tents", "4580", "655", "212"])
    found = standings("| Linie | A | B | C |\n|-|-|-|-|\n| Schuhe | 5,132 | 871 | 212 |", source)
    assert found == {"5,132": "supported", "871": "supported", "212": "doubtful"}


def test_a_column_in_unnamed_thousands_is_no_error():
    source = table("region revenue", ["Europe", "319.7"], ["Asia", "274.9"])
    assert "doubtful" not in standings("Europe made $319.7K and Asia $274.9K.", source).values()


def test_few_right_figures_are_doubted_in_the_reports_kept_aside():
    cases = load("held_out")
    figures = sum(len(MARK.findall(case["markdown"])) for case in cases)
    assert sum(by_the_check(case).total() for case in cases) < figures / 200


@pytest.mark.slow
def test_few_right_figures_are_doubted_in_prose_about_other_subjects():
    cases = load("prose")
    figures = sum(len(MARK.findall(case["markdown"])) for case in cases)
    assert sum(by_the_check(case).total() for case in cases) < figures / 100


def test_no_text_or_cell_makes_it_fail():
    dice = random.Random(1)
    pieces = [*"019,.%$K-万億x()|²٣ \n", "00", "[1]", "Q1", "2026", "May", "e400", "9999999999", " and "]
    cells = [None, "", "0", "-0", "1e308", "1e-320", "nan", "inf", "2026-13-45", "Q1", "May", "²", "()", "5%"]
    cells += ["(1,5)", "−3 (4.5)", "$1.2M", "1億", "Total", "2025", "Q4 '19", "9" * 400]
    for _ in range(600):
        text = "".join(dice.choices(pieces, k=dice.randrange(1, 25)))
        rows = [dice.choices(cells, k=3) for _ in range(dice.randrange(4))]
        source = table(
            " ".join(dice.choices(["month", "a_2025", "a_2026", "rate", "id", "%", "jan", "q1"], k=3)), *rows
        )
        assert all(each.figure in each.sentence for each in verdicts(text, source)), text


@pytest.mark.parametrize(
    ("cells", "right", "wrong"),
    [
        (("(9,211.8)", "$ 812.6"), "-9,211.8", "-9,711.8"),
        (("$145 million", "$1.2bn"), "$145M", "$185M"),
        (("187 (45.4%)", "176 (43.1%)"), "45.4%", "45.9%"),
        (("12.456,7", "6.874,2"), "12,456.7", "12,956.7"),
        (("−4,713", "N/A"), "4,713", "4,213"),
    ],
)
def test_formatted_cells_are_read_as_numbers(cells, right, wrong):
    source = table("place value", ["Paris", cells[0]], ["Rome", cells[1]], ["Oslo", "1"])
    assert list(standings(f"Paris had {right}.", source).values()) == ["supported"]
    assert list(standings(f"Paris had {wrong}.", source).values()) == ["doubtful"]


def test_rows_in_millions_are_known_by_their_title_or_by_the_other_figures():
    source = table("item amount", ["Sales", "14527.3"], ["Costs", "9211.8"], ["Taxes", "812.6"])
    text = "Sales were $14.53 billion. Costs were $9.21 billion. Taxes were $872.6 million."
    assert list(standings(text, source).values()) == ["supported", "supported", "doubtful"]
    report = Report((Prose("Taxes were $812.6K."),), (Query("q", "Income (in thousands)", ""),))
    assert [each.standing for each in check(report, [source])] == [Standing.SUPPORTED]


def test_columns_may_be_months():
    source = table("product Jan Feb Mar", ["Tents", "1204", "1187", "1392"], ["Boots", "864", "912", "887"])
    found = standings("Tents sold 1,392 in February. Boots sold 2,663 in total.", source)
    assert found == {"1,392": "doubtful", "2,663": "supported"}


@pytest.mark.parametrize("written", ["1,23 млрд", "€ 1,23 miljard", "12.3亿元", "12.3억 원", "₹123 crore"])
def test_scales_are_known_in_other_languages(written):
    assert list(standings(f"= {written}", table("value", ["1230000000"])).values()) == ["supported"]


@pytest.mark.parametrize(
    "text",
    [
        "In Paris, 77.6% of bookings were kept.",
        "Phuket has far more bookings than Paris: 5,132.",
        "Phuket beats Paris; the latter had 3,532.",
        "It beat Paris by 1,600, with 5,132 bookings.",
        "Excluding Phuket, the record is 4,580.",
        "Even so, Thailand (5,132) is well clear of Paris.",
        "Paris flew 3,532 km (3,232 mi).",
    ],
)
def test_comparisons_asides_and_remainders_are_not_doubted(text):
    assert "doubtful" not in standings(text, BOOKINGS).values()
