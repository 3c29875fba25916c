"""The text of a PDF."""

import io

from pypdf import PdfReader
from pypdf.errors import FileNotDecryptedError

from .contents import FileContents, FilePart, ReadOrder, Unreadable, counted
from .parts import text_part


def read_pdf(data: bytes, order: ReadOrder) -> FileContents:
    texts, size = [], 0
    try:
        pages = PdfReader(io.BytesIO(data)).pages
        for page in pages:
            texts.append(text := page.extract_text().strip())
            if (size := size + len(text)) > order.max_bytes:
                return FileContents([FilePart("", counted(len(pages), "page"), [], None)])
    except FileNotDecryptedError:
        raise Unreadable("it is locked with a password") from None
    read = list(filter(None, texts))
    if len(read) * 2 < len(texts) or not read:
        raise Unreadable("it seems to be a scan, with pictures of pages in place of text")
    blank = len(texts) - len(read)
    caveats = [f"without {counted(blank, 'page')} with no text"] if blank else []
    return FileContents([text_part("\n\n".join(read), counted(len(read), "page"), order)], caveats)
