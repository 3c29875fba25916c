"""What is made of a file's bytes. The caps are tested through the bot, in test_files.py."""

import csv
import io
import random
from datetime import date, datetime, time

import pytest

from bot.features.files.reading.__main__ import read
from bot.features.files.reading.contents import ReadOrder, Unreadable
from tests.features.files import samples

TABLE = 'id,name,joined\n00042,"Müller, Jörg",2026-01-05\n12345678901234567890,Peña,2026-02-01'


def contents(data, name="a.csv", columns=(), locale="en-US"):
    return read(data, ReadOrder(name, 25_000, list(columns), 10, locale))


def part(*arguments, **options):
    [only] = contents(*arguments, **options).parts
    return only


def separated_by(mark):
    csv.writer(saved := io.StringIO(), delimiter=mark).writerows(csv.reader(TABLE.splitlines()))
    return saved.getvalue()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", TABLE.encode()),
        ("a.CSV", TABLE.encode("utf-8-sig")),
        ("a.csv", separated_by(";").encode("cp1252")),
        ("a.csv", f"sep=;\r\n{separated_by(';')}".encode()),
        ("a.txt", separated_by("\t").encode("utf-16")),
        ("a.xls", separated_by("\t").encode()),
        ("Untitled", separated_by("|").encode()),
        ("a.csv", TABLE.replace("\n", "\r").encode()),
        ("a.csv", (TABLE.replace("\n", ",,\n,,,,\n\n") + "\n\n").encode()),
    ],
)
def test_a_table_is_the_same_however_it_was_saved(name, data):
    assert (part(data, name).text, part(data, name).extent) == (TABLE, "2 rows")


@pytest.mark.parametrize(
    ("text", "extent"),
    [
        ("id\n007\n008", "2 rows"),
        ("007\n008\n009", "3 rows"),
        ("Acme\nGlobex", "2 lines"),
        (f"Key accounts\n{TABLE}", "2 rows"),
        ('id,name\n1,"Big\n2,Small\n3,Tiny', "4 lines"),
    ],
)
def test_no_row_is_lost_with_no_header_a_title_or_a_stray_quote(text, extent):
    assert (part(text.encode()).text, part(text.encode()).extent) == (text, extent)


@pytest.mark.parametrize(
    ("locale", "code_page", "words"),
    [
        ("en-US", "cp1252", ["Müller", "café", "€5", "São Paulo", "£3", "ÉCOLE", "™", "ß"]),
        ("ja-JP", "cp932", ["山田", "東京電機", "ｱｲｳ"]),
        ("ru-RU", "cp1251", ["Москва", "Иванов", "я"]),
    ],
)
def test_letters_survive_in_unicode_and_in_the_askers_code_page(locale, code_page, words):
    for word in words:
        for encoding in ("utf-8", "utf-8-sig", "utf-16", code_page):
            assert part((text := f"id,name\n1,{word}").encode(encoding), locale=locale).text == text


def test_the_size_of_any_choice_of_columns_is_known_beforehand():
    dice = random.Random(1)
    for _ in range(50):
        cells = ["", "7", 'a "b"', "é,ü", "two\nlines", "日本"]
        rows = [["a", "b", "c"], *(["1", *dice.choices(cells, k=2)] for _ in range(8))]
        csv.writer(saved := io.StringIO()).writerows(rows)
        chosen = dice.sample(part(data := saved.getvalue().encode()).columns, dice.randint(1, 3))
        text = part(data, columns=[column.key for column in chosen]).text
        assert 0 < sum(column.size for column in chosen) - len(text.encode()) < 10


def test_cells_are_read_as_their_reader_sees_them():
    cells = [
        (42, "00000", "00042"),
        (1234567, "00000", "1234567"),
        (12345678, r"000\-00\-0000", "012-34-5678"),
        (7, '"AC-"0000', "AC-0007"),
        (0.125, "0.0%", "12.5%"),
        (123456789012345, "General", "123456789012345"),
        (0.1 + 0.2, "#,##0.00", "0.3"),
        (0.00001, "General", "0.00001"),
        ("00123", "@", "00123"),
        (date(2026, 3, 1), "dd/mm/yyyy", "2026-03-01"),
        (datetime.fromisoformat("2026-03-01T09:30"), "yyyy-mm-dd hh:mm", "2026-03-01 09:30:00"),
        (time(9, 30), "hh:mm", "09:30:00"),
        (1.5, "[h]:mm", "36:00:00"),
        (True, "General", "TRUE"),
    ]

    def fill(book):
        sheet = book.add_worksheet()
        for at, (value, code, _) in enumerate(cells):
            sheet.write(at + 3, 2, value, book.add_format({"num_format": code}))

    assert part(samples.workbook(fill)).text.splitlines() == [seen for _, _, seen in cells]


def test_what_is_hidden_is_left_out_and_counted():
    def fill(book):
        sheet = book.add_worksheet()
        for at, row in enumerate([["id", "pay"], [1, 50], [2, 60], [3, 70]]):
            sheet.write_row(at + 1, 1, row)
        sheet.set_row(3, options={"hidden": True})
        sheet.set_column(2, 9, options={"hidden": True})
        (hidden := book.add_worksheet()).write("A1", "secret")
        hidden.hide()
        book.add_worksheet("Empty")

    found = contents(samples.workbook(fill))
    assert [each.text for each in found.parts] == ["id\n1\n3"]
    assert found.parts[0].caveats == ["without 1 hidden row", "without 1 hidden column"]
    assert found.caveats == ["without 1 hidden sheet"]


@pytest.mark.parametrize("data", [b"id\n1.23457E+17", samples.sheets(A=[["id"], [123456789012345678]])])
def test_an_id_that_a_spreadsheet_rounded_is_pointed_out(data):
    assert "1 long number" in part(data).caveats[0]


def test_an_xls_keeps_its_ids_and_says_what_is_not_read():
    found = contents(samples.old_workbook([["id", "n"], ["00042", 123456789012], ["Peña", 1.5]]), "a.xls")
    assert [each.text for each in found.parts] == ["id,n\n00042,123456789012\nPeña,1.5"]
    assert "without number formats" in found.caveats[0]


def test_a_pdfs_page_with_no_text_is_counted():
    found = contents(samples.pdf("Account 007", "", "Account 008"))
    assert found.parts[0].text == "Account 007\n\nAccount 008"
    assert found.caveats == ["without 1 page with no text"]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (samples.pdf("", "", "Cover"), "a scan"),
        (samples.pdf("Pay", password="secret"), "locked"),
        (samples.old_workbook([["Pay"]], locked=True), "locked"),
        (samples.office_container("EncryptedPackage", b"\x07" * 64), "locked"),
        (samples.PICTURE, "not text|do not read"),
    ],
    ids=["scan", "locked pdf", "locked xls", "locked xlsx", "picture"],
)
def test_what_cannot_be_read_says_why(data, reason):
    with pytest.raises(Unreadable, match=reason):
        contents(data)
