"""Where more can be asked, and stored, when an owner verifies or an asker sends a request."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection

from bot.features.review.verdicts import Verdict
from bot.model import Run
from bot.render.blocks import Block


class Extension:
    """This one adds nothing. `values` are a dialog's fields, by block id."""

    async def verify_fields(self, run: Run, owner: str) -> list[Block]:
        """Give more fields for Verify. The run may be a shared copy: `report_id_of` names its original."""
        return []

    def also_mistaken(self, connection: Connection, run: Run) -> set[int]:
        """Name other reports that a correction of this one must reach, with all that came of them."""
        return set()

    def on_verdict(
        self, connection: Connection, run: Run, verdict: Verdict, values: Mapping[str, Any]
    ) -> None:
        """Act in the transaction of a verdict, be it new or repeated. A typed one has no values."""

    async def request_fields(self, run: Run) -> list[Block]:
        """Give more fields for Ask an expert."""
        return []

    def on_request(self, connection: Connection, run: Run, values: Mapping[str, Any]) -> None:
        """Act in the transaction that stores a request."""
