"""Files as people save them, made afresh for each test."""

import io
import zipfile

import xlsxwriter
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

IDS = [f"{n:06}" for n in range(200)]
ACCOUNTS = "\n".join(["account_id", *IDS]).encode()
PICTURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


def wide(rows=600):
    """Make a table that is too large whole, and fits without its notes."""
    lines = (f"{n:06},Owner {n},{'a long note ' * 6}{n}" for n in range(rows))
    return "\n".join(["account_id,owner,notes", *lines]).encode()


def workbook(fill):
    with xlsxwriter.Workbook(saved := io.BytesIO(), {"in_memory": True}) as book:
        fill(book)
    return saved.getvalue()


def sheets(**rows_by_name):
    def fill(book):
        for name, rows in rows_by_name.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)

    return workbook(fill)


def far_cell(address):
    def fill(book):
        sheet = book.add_worksheet()
        sheet.write("A1", "id")
        sheet.write(address, "x")

    return workbook(fill)


def zip_bomb():
    with (
        zipfile.ZipFile(saved := io.BytesIO(sheets(A=[[1]])), "a", zipfile.ZIP_DEFLATED) as archive,
        archive.open("xl/worksheets/sheet9.xml", "w") as member,
    ):
        for _ in range(101):
            member.write(bytes(1_000_000))
    return saved.getvalue()


def pdf(*pages, password=None, drawing=None):
    """Write a page for each text. `drawing` takes the place of their content."""
    writer = PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    content = None
    for text in pages:
        page = writer.add_blank_page(600, 800)
        fonts = DictionaryObject({NameObject("/F1"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        if content is None or not drawing:
            stream = DecodedStreamObject()
            stream.set_data(drawing or f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode())
            content = writer._add_object(stream.flate_encode())
        page[NameObject("/Contents")] = content
    if password:
        writer.encrypt(password, algorithm="AES-128")
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def endless_pdf():
    """Make a small file whose pages all write nothing, many times over."""
    return pdf(*[""] * 500, drawing=b"BT /F1 1 Tf () Tj ET " * 10_000)
