"""The bot's Slack client, with a record of its calls.

The bot gets round most refusals without a word: it tries again, or sends something plainer.
The record lets the doctor say what was refused.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from bot.settings import Settings
from bot.slack.client import Json, MakeArguments, Slack
from bot.slack.errors import SlackError, Unreachable
from bot.spool import Spool


@dataclass(slots=True)
class Call:
    method: str
    block_types: set[str] = field(default_factory=set)
    reply: Json = field(default_factory=dict)
    error: SlackError | None = None


class RecordingSlack(Slack):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.slack_bot_token.get_secret_value(), settings.slack_api_url, settings.timers)
        self.calls: list[Call] = []  # Those that have ended, oldest first.
        self.loses_next_reply = False  # Set this to see what the bot does when the network drops one.

    async def send(self, method: str, make_arguments: MakeArguments, **options: Any) -> Json:
        async def noted() -> Json:
            arguments = await make_arguments()
            call.block_types = {block["type"] for block in arguments.get("blocks") or ()}
            return arguments

        with self._record(method) as call:
            call.reply = await super().send(method, noted, **options)
        if self.loses_next_reply:
            self.loses_next_reply = False
            raise Unreachable("reply_lost")
        return call.reply

    async def upload(self, upload_url: str, data: bytes | Spool) -> None:
        with self._record("upload"):
            await super().upload(upload_url, data)

    async def open_socket(self, app_token: str) -> aiohttp.ClientWebSocketResponse:
        with self._record("socket"):
            return await super().open_socket(app_token)

    def calls_to(self, method: str) -> list[Call]:
        return [call for call in self.calls if call.method == method]

    def errors(self) -> list[SlackError]:
        return [call.error for call in self.calls if call.error]

    @contextmanager
    def _record(self, method: str) -> Iterator[Call]:
        call = Call(method)
        try:
            yield call
        except SlackError as error:
            call.error = error
            self.calls.append(call)
            raise
        self.calls.append(call)


def describe(errors: list[SlackError]) -> str:
    """List each code and detail once. Details can quote a message, so this is only for samples."""
    return "; ".join(dict.fromkeys(text for error in errors for text in (error.code, *error.details)))
