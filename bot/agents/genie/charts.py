"""Download a chart's image."""

import re

from bot.databricks.client import Caller
from bot.databricks.errors import NO_ROUTE, DatabricksError, Unavailable
from bot.databricks.retry import Backoff, retry

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"

_NOT_OFFERED = re.compile(r"not (supported|enabled)|unsupported|disabled|private.?link", re.I)


async def download(caller: Caller, attachment: str) -> bytes:
    async def request() -> bytes:
        headers = {"Accept": "application/octet-stream"}
        async with caller.open("GET", f"{attachment}/download-visualization", headers=headers) as reply:
            image = await reply.read()
        if not image.startswith(PNG_SIGNATURE):
            raise Unavailable("The chart is not a PNG.")
        return image

    return await retry(request, Backoff.brief(caller.databricks.timers), when=_may_be_ready_soon)


def _may_be_ready_soon(error: DatabricksError) -> bool:
    """Tell an image that is still being drawn from a refusal, which the report must not wait for.

    Databricks does not document the error for either, so any that could mean "not yet" is retried.
    """
    if error.code in (NO_ROUTE, "FEATURE_DISABLED") or _NOT_OFFERED.search(error.message):
        return False
    return isinstance(error, Unavailable) or error.status in (400, 404, 409)
