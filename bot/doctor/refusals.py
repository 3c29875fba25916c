"""The bot's Databricks client, which also keeps a server's last reason for refusing a request.

The bot logs no such text, since it can quote someone's question. The doctor asks only its operator's.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from bot.databricks.client import Databricks
from bot.databricks.errors import DatabricksError
from bot.databricks.reply import Reply


class RecordingDatabricks(Databricks):
    last_refusal = ""

    @asynccontextmanager
    async def open(self, method: str, url: str, **options: Any) -> AsyncIterator[Reply]:
        try:
            async with super().open(method, url, **options) as reply:
                self.last_refusal = ""
                yield reply
        except DatabricksError as error:
            self.last_refusal = error.message if error.status else ""
            raise
