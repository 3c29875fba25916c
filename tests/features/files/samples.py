"""Files as people save them, made afresh for each test."""

import io
import struct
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


def office_container(name, stream):
    """Wrap one stream in a compound file, as .xls and locked .xlsx files are."""
    stream, free, end = stream.ljust(4096, b"\0"), -1, -2  # A shorter stream is stored another way.

    def entry(title, kind, child, start, size):
        named = f"{title}\0".encode("utf-16-le")
        return struct.pack("<64sHBBiii36xiQ", named, len(named), kind, 1, free, free, child, start, size)

    sizes = struct.pack("<16x5H10x", 0x3E, 3, 0xFFFE, 9, 6)
    places = struct.pack("<117i", 1, 1, 0, 4096, end, 0, end, 0, 0, *[free] * 108)
    chains = struct.pack("<128i", -3, end, *range(3, 10), end, *[free] * 118)
    directory = entry("Root Entry", 5, 1, end, 0) + entry(name, 2, free, 2, len(stream))
    return (
        b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + sizes + places + chains + directory.ljust(512, b"\0") + stream
    )


def old_workbook(rows, *, locked=False):
    """Write one sheet in the format of Excel 97."""

    def record(kind, data=b""):
        return struct.pack("<HH", kind, len(data)) + data

    def cell(row, column, value):
        at = struct.pack("<3H", row, column, 0)
        if isinstance(value, str):
            return record(0x204, at + struct.pack("<HB", len(value), 1) + value.encode("utf-16-le"))
        return record(0x203, at + struct.pack("<d", value))

    def part(kind, records):
        return record(0x809, struct.pack("<HH12x", 0x600, kind)) + records + record(0x0A)

    def book(sheet_at):
        password = record(0x2F, struct.pack("<3H48x", 1, 1, 1)) if locked else b""
        return part(5, password + record(0x85, struct.pack("<I2xBx", sheet_at, 1) + b"A"))

    cells = (cell(at, column, value) for at, row in enumerate(rows) for column, value in enumerate(row))
    return office_container("Workbook", book(len(book(0))) + part(0x10, b"".join(cells)))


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
