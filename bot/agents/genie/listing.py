"""The Genie agents that an identity can reach, and names for them that a person can type."""

import re
import unicodedata
from collections.abc import Container
from dataclasses import dataclass
from itertools import chain, count

import structlog

from bot.databricks.client import Caller
from bot.databricks.wire import Wire

PAGE_SIZE, MAX_PAGES = 100, 10
MAX_STEM_CHARS = 28  # With what tells two agents apart, a name stays short enough to type.
MAX_DESCRIPTION_CHARS = 1_000
RESERVED = ("auto", "default")  # `use default` and `default_agent = "auto"` mean something else.

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Listed:
    id: str
    title: str
    description: str  # Begins with the title, which a name can only hint at.


class _Space(Wire):
    space_id: str = ""
    title: str = ""
    description: str = ""


class _Page(Wire):
    spaces: tuple[_Space, ...] = ()
    next_page_token: str = ""


async def list_agents(caller: Caller) -> list[Listed]:
    """List them in the order of their ids. Any page that fails raises, so a listing is never half one."""
    spaces, after = dict[str, _Space](), dict[str, str | int]()
    for _ in range(MAX_PAGES):
        reply = await caller.get("/api/2.0/genie/spaces", params={"page_size": PAGE_SIZE, **after})
        page = _Page.model_validate(reply)
        spaces |= {each.space_id: each for each in page.spaces if re.fullmatch(r"[\w-]{1,64}", each.space_id)}
        if not page.next_page_token:
            break
        after = {"page_token": page.next_page_token}
    else:
        log.warning("Only the most recently updated Genie agents are discovered", agents=len(spaces))
    return [_listed(spaces[id]) for id in sorted(spaces)]


def _listed(space: _Space) -> Listed:
    words = ": ".join(filter(None, (space.title.strip(), space.description.strip())))
    return Listed(space.space_id, space.title, " ".join(words[:MAX_DESCRIPTION_CHARS].split()))


def name_for(agent: Listed, workspace: str, taken: Container[str]) -> str:
    """Make "ventes-europe" of "Ventes (Europe)". If that is taken, add the workspace or the end of the id."""
    plain = unicodedata.normalize("NFKD", agent.title[:200].casefold())
    letters = "".join(each for each in plain if not unicodedata.combining(each) and each not in "'’")
    stem = "-".join(re.findall(r"[a-z0-9]+", letters))
    if len(stem) > MAX_STEM_CHARS:
        stem = stem[: MAX_STEM_CHARS + 1].rpartition("-")[0] or stem[:MAX_STEM_CHARS]
    readable = (stem, f"{stem}-{workspace}" if workspace else stem) if stem else ()
    with_id = f"{stem or 'genie'}-{agent.id[-4:].lower()}"
    names = chain(readable, [with_id], (f"{with_id}-{number}" for number in count(2)))
    return next(name for name in names if name not in taken and name not in RESERVED and len(name) <= 40)
