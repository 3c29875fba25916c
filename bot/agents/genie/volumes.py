"""Match an answer's citations of files to the chunks that Genie found in its volumes. No I/O."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from bot.agents.outputs.passages import bounded, passages_of
from bot.model import Citation, Prose, Report
from bot.render.citations import VOLUME_FILE, file_in, marks_in

_ATTRIBUTE = re.compile(r'\b(citation_id|source)="([^"]*)"')
_PAGES = re.compile(r" \(pp?\.[^()]*\)$")


@dataclass(frozen=True, slots=True)
class _Chunk:
    id: str = ""
    source: str = ""  # Such as "handbook.pdf (p.3)".
    words: str = ""

    @property
    def file(self) -> str:
        return _PAGES.sub("", self.source)


def with_files(report: Report, outputs: Iterable[str]) -> Report:
    """Give cited chunks to their citations, and keep the rest of the tools' outputs as passages."""
    chunks = list(dict.fromkeys(chunk for output in outputs for chunk in _chunks(output)))
    if not chunks:
        return report
    cited: list[tuple[Citation, list[_Chunk]]] = []
    texts = (part.markdown for part in report.parts if isinstance(part, Prose))
    for mark, url in dict.fromkeys(mark for text in texts for mark in marks_in(text)):
        if name := file_in(url):
            found = [chunk for chunk in chunks if chunk.file in (name, name.rpartition("/")[2])]
            cited.append((Citation(mark, url, name), found))
        elif mark.startswith(f":{VOLUME_FILE}"):
            found = [chunk for chunk in chunks if mark in (f":{VOLUME_FILE}{chunk.id}", f":{chunk.id}")]
            cited.append((Citation(mark[1:], title=_title(found)), found))
    cited = [(citation, found) for citation, found in cited if found]
    quoted = bounded("\n\n".join(chunk.words for chunk in found) for _, found in cited)
    citations = (replace(each, passage=words) for (each, _), words in zip(cited, quoted, strict=True))
    used = {chunk for _, found in cited for chunk in found}
    passages = passages_of(chunk.words for chunk in chunks if chunk not in used)
    return replace(report, citations=(*report.citations, *citations), passages=passages)


def _chunks(output: str) -> Iterator[_Chunk]:
    """Cut an output at its `<chunk>` tags, whose text is not escaped as XML. Other text has no source."""
    before, *tagged = output.split("<chunk ")
    outside = [before]
    for piece in tagged:
        tag, _, rest = piece.partition('">')
        words, _, after = rest.partition("</chunk>")
        attributes = dict(_ATTRIBUTE.findall(f'{tag}"'))
        outside.append(after)
        yield _Chunk(attributes.get("citation_id", ""), attributes.get("source", ""), words.strip())
    yield from (_Chunk(words=text) for text in outside if text.strip())


def _title(chunks: list[_Chunk]) -> str:
    """Name the file, with its page if all the chunks are from one."""
    sources = {chunk.source for chunk in chunks}
    return sources.pop() if len(sources) == 1 else ", ".join(dict.fromkeys(chunk.file for chunk in chunks))
