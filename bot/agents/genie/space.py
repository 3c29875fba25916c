"""A Genie agent's addresses, and what its two modes have in common."""

from dataclasses import dataclass
from typing import Protocol
from urllib.parse import urlencode

from bot.agents.inquiry import Inquiry
from bot.databricks.client import Caller, segment
from bot.model import Handle, Outcome


@dataclass(frozen=True, slots=True)
class Space:
    """Older paths call a Genie agent a space. The id is the same."""

    id: str

    @property
    def path(self) -> str:
        return f"/api/2.0/genie/spaces/{segment(self.id)}"

    def conversation(self, handle: Handle) -> str:
        return f"{self.path}/conversations/{segment(handle.conversation)}"

    def messages(self, handle: Handle) -> str:
        return f"{self.conversation(handle)}/messages"

    def message(self, handle: Handle) -> str:
        return f"{self.messages(handle)}/{segment(handle.turn)}"

    def attachment(self, handle: Handle, attachment_id: str) -> str:
        return f"{self.message(handle)}/attachments/{segment(attachment_id)}"

    def link(self, inquiry: Inquiry, query_id: str) -> str:
        """Give the page that shows a query to the conversation's owner."""
        databricks = inquiry.caller.databricks
        name = databricks.workspace_id
        workspace = {"o" if name.isdecimal() else "w": name} if name else {}  # `o` takes only a number.
        page = f"/genie/rooms/{segment(self.id)}/chats/{segment(inquiry.handle.conversation)}"
        return f"{databricks.host}{page}?{urlencode({**workspace, 'gra_focus': query_id})}"


@dataclass(frozen=True, slots=True)
class ListedTurn:
    """A turn of a conversation, as its list shows it."""

    id: str
    text: str | None  # None if the list leaves the question out.
    is_running: bool


class GenieMode(Protocol):
    async def send(self, inquiry: Inquiry) -> Outcome | None:
        """Send the question once, and save its ids as soon as they are known. None means: call `follow`."""

    async def follow(self, inquiry: Inquiry) -> Outcome:
        """Wait for the end of a turn whose ids are known."""

    async def turns(self, handle: Handle, caller: Caller) -> list[ListedTurn]:
        """List the conversation, oldest first."""

    async def cancel(self, handle: Handle, caller: Caller) -> bool: ...
