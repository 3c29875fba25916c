"""The Markdown that agents write: markdown-it, set up so that no word is dropped."""

import re
import unicodedata
from collections.abc import Callable
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote, heading, list_block, paragraph
from markdown_it.rules_block.table import escapedSplit, getLine, table
from markdown_it.rules_inline import StateInline, emphasis, image, link
from mdit_py_plugins.footnote.index import footnote_def
from mdit_py_plugins.gfm_autolink import gfm_autolink_plugin

MAX_NESTING = 40
MAX_MARK_CHARS = 200
MAX_LABEL_CHARS, MAX_LABEL_BRACKETS = 2_000, 6  # Past these a link stays text, with its address showing.
MARKS = {"[^": "^", ":citation[": ":"}  # How a mark opens, and the prefix of its `Span.cite`.
SYNTAX = re.compile(r"[\n!&*:<\[\\\]_`~]")  # The characters at which one of our inline rules can start.
# Signs that Markdown would take for its own and drop: 2*3*4, 10**6, price*quantity, COUNT(*).
ARITHMETIC = re.compile(r"(?<=[0-9])\*\*(?=[0-9])|(?<=[0-9A-Za-z)%])\*(?=[0-9A-Za-z($])|(?<=\()\*(?=\))")
# Likewise where a line opens, as in ">100 days" or "# of orders".
OPENING_SIGN = re.compile(r">(?:=|[$€£¥]?[0-9])|# of ")
# After a bullet a space may follow the sign, as in "- > 100 days" or "- - 3%".
SIGN_AFTER_BULLET = re.compile(r"(?:>|[-+](?= [$€£¥]?[0-9][0-9.,]*%)) [$€£¥]?[0-9]")

InlineRule = Callable[[StateInline, bool], bool]
BlockRule = Callable[[StateBlock, int, int, bool], bool]


def safe_url(url: str) -> str:
    """Encode only what would end a link early or hide its host. A sound address stays as it is."""
    return quote(url, safe="%/:?#[]@!$&'()*+,;=~")


class Dialect(MarkdownIt):
    def __init__(self) -> None:
        options = {"html": False, "maxNesting": MAX_NESTING, "inline_definitions": True, "store_labels": True}
        super().__init__("commonmark", options)
        self.use(gfm_autolink_plugin).enable(["strikethrough", "table"])
        self.disable(["gfm_autolink_www", "gfm_autolink_email", "text_join"])
        self.inline.terminator_re = SYNTAX
        self.inline.ruler.at("emphasis", _emphasis)
        self.inline.ruler.at("link", _if_closed_soon("[", link))
        self.inline.ruler.at("image", _if_closed_soon("![", image))
        self.inline.ruler.after("link", "mark", _mark)
        self.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
        ends = ["paragraph", "reference", "blockquote"]  # What each rule may interrupt, as in the parser.
        self.block.ruler.at("blockquote", _unless_sign(blockquote), {"alt": [*ends, "list"]})
        self.block.ruler.at("list", _unless_sign(list_block), {"alt": ends})
        self.block.ruler.at("heading", _unless_sign(heading), {"alt": ends})
        self.block.ruler.before("table", "too_deep", _too_deep)
        self.block.ruler.before("reference", "footnote", footnote_def, {"alt": ["paragraph", "reference"]})

    def normalizeLink(self, url: str) -> str:
        return safe_url(url)

    def normalizeLinkText(self, link: str) -> str:
        return link

    def validateLink(self, url: str) -> bool:
        return True  # Which addresses become links is decided when they are shown.


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Leave arithmetic alone, and let asterisks work in scripts that have no spaces to flank them."""
    start = state.pos
    if ARITHMETIC.match(state.src, start):
        return False
    if not emphasis.tokenize(state, silent):
        return False
    before = state.src[start - 1] if start else " "
    after = state.src[state.pos] if state.pos < state.posMax else " "
    if state.src[start] == "*" and any(unicodedata.east_asian_width(c) in "WFH" for c in before + after):
        for delimiter in state.delimiters[start - state.pos :]:
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    elif state.src.startswith(".*", start - 1) and state.pos == start + 1:
        state.delimiters[-1].open = False  # It may end a sentence in italics, but t.* begins none.
    return True


def _unless_sign(rule: BlockRule) -> BlockRule:
    def guarded(state: StateBlock, start: int, end: int, silent: bool) -> bool:
        text, position = state.src, state.bMarks[start] + state.tShift[start]
        if OPENING_SIGN.match(text, position):
            return False
        if SIGN_AFTER_BULLET.match(text, position) and text.endswith(("- ", "* ", ". "), 0, position):
            return False
        return rule(state, start, end, silent)

    return guarded


def _if_closed_soon(opening: str, rule: InlineRule) -> InlineRule:
    """Try a link only where its label could end. The parser's own search is slow among stray brackets."""

    def guarded(state: StateInline, silent: bool) -> bool:
        text, start = state.src, state.pos
        if not text.startswith(opening, start):
            return False
        end = text.find("]" if state.env.get("references") else "](", start, start + MAX_LABEL_CHARS)
        return end > 0 and text.count("[", start, end) <= MAX_LABEL_BRACKETS and rule(state, silent)

    return guarded


def _mark(state: StateInline, silent: bool) -> bool:
    """Read `[^note]` and `:citation[id]`, whose targets may lie in another piece of the report."""
    for opening, prefix in MARKS.items():
        if not silent and state.src.startswith(opening, state.pos):
            start = state.pos + len(opening)
            end = state.src.find("]", start, min(start + MAX_MARK_CHARS, state.posMax))
            if end > start and " " not in state.src[start:end]:
                token = state.push("mark", "", 0)
                token.content, token.info = state.src[state.pos : end + 1], prefix + state.src[start:end]
                state.pos = end + 1
                return True
    return False


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Keep as plain text what the parser would skip for being nested too deep."""
    return state.level >= MAX_NESTING - 3 and paragraph(state, start, end, silent)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read a table as one token. The parser's own rule drops the cells that a row has too many."""
    if not table(state, start, end, True):
        return False
    if silent:
        return True
    rows = [_cells(getLine(state, start))]
    state.line = start + 2
    while state.line < end and state.sCount[state.line] >= state.blkIndent:
        if "|" not in (line := getLine(state, state.line)):
            break
        rows.append(_cells(line))
        state.line += 1
    token = state.push("table", "", 0)
    token.meta, token.map = {"rows": rows}, [start, state.line]
    return True


def _cells(line: str) -> list[str]:
    cells = escapedSplit(line.strip())
    return [cell.strip() for cell in cells[not cells[0] : len(cells) - (not cells[-1])]]
