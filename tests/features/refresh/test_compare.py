"""Matching the rows of two results."""

from hypothesis import given
from hypothesis import strategies as st

from bot.features.refresh.changes_table import changes_table
from bot.features.refresh.compare import MAX_KEPT, Result, compare
from bot.model import Column, Table
from bot.render.numerals import numerals_of

REGIONS = {"region": "STRING", "orders": "BIGINT"}


def result(columns, rows, *, cut=False):
    pairs = columns.items() if isinstance(columns, dict) else columns
    return Result(Table(tuple(Column(*pair) for pair in pairs), rows[:10], cut=cut), [rows[:2], rows[2:]])


def moved(columns, old, new):
    return compare(result(columns, old), result(columns, new))


def shown(columns, old, new):
    table = changes_table(moved(columns, old, new), "")
    return [[column.name for column in table.columns], *table.rows]


def test_rows_are_matched_by_label_in_any_order_with_null_as_a_label_of_its_own():
    old = [["West", "100"], ["East", "7"], [None, "5"], ["NULL", "1"], ["South", "3"]]
    new = [["NULL", "1"], [None, "4"], ["North", "2"], ["East", "7"], ["West", "150"]]
    assert shown(REGIONS, old, new) == [
        ["Row", "region", "orders before", "orders now", "change", "change %"],
        ["new", "North", "", "2", "", ""],
        ["gone", "South", "3", "", "", ""],
        ["changed", "West", "100", "150", "50", "50.00"],
        ["changed", None, "5", "4", "-1", "-20.00"],
    ]


def test_a_null_or_a_zero_gives_no_percentage():
    assert shown(REGIONS, [["a", None], ["b", "0"]], [["a", "1"], ["b", "2"]])[1:] == [
        ["a", None, "1", "", ""],
        ["b", "0", "2", "2", ""],
    ]


def test_one_row_with_no_label_is_compared_column_by_column():
    columns = [("total", "BIGINT"), ("total", "BIGINT")]
    assert shown(columns, [["1", "10"]], [["1", "11"]])[1] == ["10", "11", "1", "10.00"]


def test_a_lone_row_is_matched_although_its_date_moved_and_gives_each_figure_a_line():
    columns = {"latest_order": "DATE", "revenue": "DECIMAL(18,2)", "orders": "BIGINT", "rate": "DOUBLE"}
    old, new = [["2026-03-02", "2000000.50", "7", "0.04"]], [["2026-03-09", "2100000.75", "7", "0.0312"]]
    assert shown(columns, old, new) == [
        ["Column", "before", "now", "change", "change %"],
        ["latest_order", "2026-03-02", "2026-03-09", "", ""],
        ["revenue", "2,000,000.50", "2,100,000.75", "+100,000.25", "+5.00%"],
        ["rate", "0.0400", "0.0312", "-0.0088", "-22.00%"],
    ]
    german = changes_table(moved(columns, old, new), "", numerals_of("de-DE"))
    assert german.rows[1][2:] == ["2.100.000,75", "+100.000,25", "+5,00%"]
    other = moved(REGIONS, [["West", "7"]], [["East", "8"]])
    assert (other.changed_count, other.came_count, other.went_count) == (0, 1, 1)


def test_where_several_columns_changed_each_value_that_moved_gets_a_line():
    columns = {"region": "STRING", "revenue": "DOUBLE", "orders": "BIGINT"}
    old = [["West", "1000.5", "10"], ["East", "800", None], ["South", "5", "1"]]
    new = [["West", "1500.75", "10"], ["East", "800", "3"], ["North", "44", "2"]]
    assert shown(columns, old, new) == [
        ["region", "Column", "before", "now", "change", "change %"],
        ["North", "revenue", "", "44", "new", ""],
        ["North", "orders", "", "2", "new", ""],
        ["South", "revenue", "5", "", "gone", ""],
        ["South", "orders", "1", "", "gone", ""],
        ["East", "orders", "NULL", "3", "", ""],
        ["West", "revenue", "1,000.50", "1,500.75", "+500.25", "+50.00%"],
    ]
    many = ([[f"r{n}", value, value] for n in range(MAX_KEPT + 1)] for value in "12")
    assert changes_table(moved(columns, *many), "").cut
    assert not changes_table(moved(columns, old, new), "").cut


def test_rows_whose_labels_repeat_are_never_paired_by_guess():
    found = moved(
        REGIONS, [["a", "1"], ["a", "2"], ["a", "2"], ["b", "5"]], [["a", "2"], ["a", "3"], ["b", "6"]]
    )
    assert found.changed == [(["b", "5"], ["b", "6"])]
    assert (found.came, sorted(found.went)) == ([["a", "3"]], [["a", "1"], ["a", "2"]])
    assert found.has_unmatched_repeats


def test_years_months_and_ids_are_labels():
    for name, first, second in (("year", "2025", "2026"), ("month", "1", "2"), ("store_id", "7", "8")):
        found = moved({name: "INT", "n": "BIGINT"}, [[first, "1"]], [[first, "2"], [second, "1"]])
        assert (found.changed_count, found.came) == (1, [[second, "1"]])


def test_a_changed_status_is_a_change_but_a_second_label_counts_where_the_first_repeats():
    orders = {"order_id": "BIGINT", "status": "STRING"}
    assert shown(orders, [["1", "open"], ["2", "open"]], [["1", "paid"], ["2", "open"]]) == [
        ["order_id", "status before", "status now"],
        ["1", "open", "paid"],
    ]
    columns = {"region": "STRING", "channel": "STRING", "n": "BIGINT"}
    found = moved(columns, [["W", "Web", "1"], ["W", "App", "2"]], [["W", "App", "3"], ["W", "Web", "1"]])
    assert (found.count, found.changed) == (1, [(["W", "App", "2"], ["W", "App", "3"])])


def test_the_same_number_in_another_form_or_with_float_noise_has_not_changed():
    columns = {"name": "STRING", "value": "DOUBLE"}
    old = [["a", "1.25E7"], ["b", "0.30000000000000004"], ["c", "1.1E-13"], ["d", "NaN"], ["d", "0.1"]]
    new = [["a", "12500000.0"], ["b", "0.3"], ["c", "-0.0"], ["d", "0.10000000000000002"], ["d", "NaN"]]
    assert moved(columns, old, new).count == 0
    assert moved({"n": "DECIMAL(9,2)"}, [["1.50"], ["20"]], [["20.00"], ["1.5"]]).count == 0


def test_a_cent_in_a_billion_is_a_change():
    assert shown({"n": "DOUBLE"}, [["1.00000000001E9"]], [["1.00000000002E9"]])[1][2] == "0.01"
    assert shown({"n": "DECIMAL(38,2)"}, [["1" * 30 + ".01"]], [["1" * 30 + ".02"]])[1][2] == "0.01"


def test_a_measure_that_the_sql_formats_as_text_is_still_a_measure():
    columns = {"zip": "STRING", "revenue": "STRING"}
    assert shown(columns, [["02134", "$1,250"]], [["02134", "$1,000"]])[1] == [
        *("02134", "$1,250", "$1,000", "-250", "-20.00")
    ]


def test_columns_are_paired_by_name():
    new = result({"extra": "BIGINT", "ORDERS": "BIGINT", "region": "STRING"}, [["0", "8", "West"]])
    assert compare(result(REGIONS, [["West", "7"]]), new).changed == [(["7", "West"], ["8", "West"])]
    assert compare(result({"other": "BIGINT"}, [["1"]]), new) is None


def test_no_row_of_a_cut_result_is_called_new_or_gone():
    found = compare(
        result(REGIONS, [["a", "1"], ["b", "2"]], cut=True), result(REGIONS, [["a", "3"], ["c", "4"]])
    )
    assert (found.is_whole, found.matched, found.changed_count, found.count) == (False, 1, 1, 1)
    assert compare(result({"n": "INT"}, [["1"]], cut=True), result({"n": "INT"}, [["2"]])).count == 0


def test_all_changes_are_counted_and_the_largest_are_kept():
    old, new = ([[f"r{n}", str(1_000 + n * step)] for n in range(500)] for step in (0, 1))
    found = moved(REGIONS, old, new)
    assert (found.changed_count, len(found.changed), found.changed[0][1]) == (499, MAX_KEPT, ["r499", "1499"])


ROWS = st.lists(
    st.tuples(st.sampled_from(["a", "b", "", None]), st.sampled_from(["1", "2", "-3", None])).map(list),
    max_size=6,
)


@given(ROWS, ROWS)
def test_what_moved_turns_the_old_rows_into_the_new(old, new):
    found, rows = moved(REGIONS, old, new), [*old]
    for row in [*found.went, *(before for before, _ in found.changed)]:
        rows.remove(row)
    rows += [*found.came, *(now for _, now in found.changed)]
    assert sorted(rows, key=repr) == sorted(new, key=repr)
    assert (found.count == 0) == (sorted(old, key=repr) == sorted(new, key=repr))
