"""The Home tab, of which each feature draws a section. Lists are paged, to stay within Slack's 100 blocks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bot.model import Place
from bot.render.blocks import Block, actions, button, context, header, plain, shorten
from bot.zones import local

TURN_PAGE = "home_page"  # Its value is "<page>:<list>".
DIVIDER = {"type": "divider"}


@dataclass(frozen=True, slots=True)
class Home:
    """Whose tab is being drawn, and which page of each list."""

    user: str
    zone: str
    workspace_url: str
    agents: Mapping[
        str, Sequence[str]
    ]  # Those that they may ask, each with its channels unless it is anywhere.
    is_admin: bool
    pages: Mapping[str, int] = field(default_factory=dict)

    def skip(self, name: str, size: int) -> int:
        return self.pages.get(name, 0) * size

    def paged(
        self, title: str, name: str, size: int, rest: Sequence[list[Block]], empty: str = ""
    ) -> list[Block]:
        """Draw a page of a list, given its items from that page onwards."""
        page = self.pages.get(name, 0)
        blocks = [block for item in rest[:size] for block in item]
        turns = [("Previous", page - 1)] * (page > 0) + [("Next", page + 1)] * (len(rest) > size)
        if turns:
            blocks.append(
                actions(*(button(label, f"{TURN_PAGE}:{to}", f"{to}:{name}") for label, to in turns))
            )
        return [DIVIDER, header(title), *(blocks or [context(plain(empty))])]


def one_line(question: str) -> str:
    return shorten(" ".join(question.split()), 250)


def moment(at: float, zone: str) -> str:
    there = local(at, zone)
    return f"{there:%a} {there.day} {there:%b} at {there:%H:%M}"


def permalink(workspace_url: str, place: Place, ts: str | None = None) -> str:
    """Give the address of a message in a thread, or of the thread, as chat.getPermalink would."""
    digits = (ts or place.thread_ts or "").replace(".", "")
    address = f"{workspace_url.rstrip('/')}/archives/{place.channel}/p{digits}"
    return f"{address}?thread_ts={place.thread_ts}&cid={place.channel}" if ts else address
