"""The Home tab, of which each feature draws a section. Lists are paged and folded to fit Slack's limit."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from bot.model import Place
from bot.render.blocks import Block, actions, button, context, header, plain, section, shorten
from bot.render.limits import VIEW_BLOCKS
from bot.zones import local

TURN_PAGE = "home_page"  # Its value is "<page>:<list>".
LIST = "list:"  # Begins the block id of a list's heading.
UNNAMED_AGENT = "An agent that your sign-in does not list"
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
    owned: Sequence[str] = ()  # The agents that they own.
    hidden: Collection[str] = ()  # The agents whose names they may not see, even as an admin.

    @property
    def overseen(self) -> Sequence[str] | None:
        """Give the agents whose usage, failures and votes they may see. None stands for all."""
        return None if self.is_admin else self.owned

    @property
    def oversees_any(self) -> bool:
        return self.is_admin or bool(self.owned)

    def label(self, agent: str) -> str:
        return UNNAMED_AGENT if agent in self.hidden else agent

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
        return [DIVIDER, header(title) | {"block_id": LIST + name}, *(blocks or [context(plain(empty))])]

    def fitted(self, blocks: Sequence[Block]) -> list[Block]:
        """Fold lists to a line each, from the last one up, until the tab fits. The list in use stays open."""
        starts = [0, *(index for index, block in enumerate(blocks) if block == DIVIDER), len(blocks)]
        parts = [list(blocks[start:end]) for start, end in pairwise(starts)]
        for part in reversed(parts):
            heading = part[1] if len(part) > 2 else {}
            name = heading.get("block_id", "").partition(LIST)[2]
            if name and name not in self.pages and sum(map(len, parts)) > VIEW_BLOCKS:
                part[1:] = [section(heading["text"], button("Show", TURN_PAGE, f"0:{name}"))]
        return [block for part in parts for block in part]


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
