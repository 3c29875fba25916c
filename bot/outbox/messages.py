"""A run's single messages, each known by a name: posted once, and edited later."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from bot.locks import Locks
from bot.model import Place
from bot.outbox.block_fallback import Fallback
from bot.outbox.files import Check
from bot.outbox.post_once import Compose, Posted, Poster
from bot.render.blocks import IN_WORDS, Action, Message
from bot.slack.client import Json
from bot.slack.errors import MessageGone, PlaceGone, SlackError
from bot.store import posts
from bot.store.database import Database
from bot.store.posts import Intent, Post

T = TypeVar("T")
Draw = Callable[[frozenset[str]], Message]  # Given the types of block to do without.


async def send_with_fallback(
    fallback: Fallback, draw: Draw, send: Callable[[Compose], Awaitable[T]], check: Check | None = None
) -> T:
    """Send ever plainer drawings of a message until Slack takes one."""

    async def compose() -> Message:
        if check:
            await check()
        return fallback.note_sent(draw(fallback.refused))

    while True:
        try:
            result = await send(compose)
        except SlackError as error:
            if not fallback.step_down(error):
                raise
        else:
            fallback.accepted()
            return result


class Messages:
    def __init__(self, poster: Poster, database: Database) -> None:
        self.lock = Locks()
        self._poster = poster
        self._database = database

    async def post(
        self,
        run_id: int,
        name: str,
        place: Place,
        draw: Draw,
        fallback: Fallback,
        *,
        rank: float = 0,
        check: Check | None = None,
    ) -> Posted | None:
        """Post a message unless it is there already. Return None if its run has ended and barred it."""
        intent = Intent.new(place)
        async with self.lock(run_id, name):
            post = await self._database.write(posts.begin_post, run_id, name, intent)
            if post.ts:
                return _posted(post)
            if post.closed:
                await self._delete_if_unfinished(post)
                return None
            found = None if post.intent == intent else await self.locate(post)
            if not found:
                if post.intent.place == place:
                    intent = post.intent
                else:
                    await self._database.write(posts.move_post, run_id, name, intent)
                ts = await send_with_fallback(
                    fallback, draw, lambda new: self._poster.post(intent, new, rank=rank), check
                )
                found = Posted(place.channel, ts)
            post = await self._database.write(posts.finish_post, run_id, name, found.ts)
            if post.ts != found.ts:  # Another replica posted it, or closed it, in the meantime.
                await self._poster.delete(found.channel, found.ts)
            return _posted(post)

    async def locate(self, post: Post | None) -> Posted | None:
        """Find a post's message. If no ts was recorded, search Slack for it."""
        if not post or not post.intent.place.channel:
            return None
        with suppress(PlaceGone):
            if ts := post.ts or await self._poster.find(post.intent):
                return Posted(post.intent.place.channel, ts)
        return None

    async def edit(self, posted: Posted, draw: Draw, fallback: Fallback, check: Check | None = None) -> bool:
        with suppress(MessageGone):
            await send_with_fallback(fallback, draw, lambda new: self._poster.edit(posted, new), check)
            return True
        return False

    async def _delete_if_unfinished(self, post: Post) -> None:
        """Delete a progress message that reached Slack only after its run had ended.

        That happens when its poster is killed in the middle of the post. Nothing else would remove its Stop.
        """
        channel = post.intent.place.channel
        with suppress(PlaceGone):
            if channel and (message := await self._poster.find_message(post.intent)) and _shows_stop(message):
                await self._poster.delete(channel, message["ts"])


def _shows_stop(message: Json) -> bool:
    """Look for the Stop button, or for the words that replace it where Slack refuses buttons."""
    blocks = message.get("blocks") or ()
    buttons = (element.get("action_id") for block in blocks for element in block.get("elements") or ())
    texts = [
        message,
        *(block["text"] for block in blocks if block.get("type") == "section" and "text" in block),
    ]
    return Action.STOP in buttons or any(IN_WORDS[Action.STOP] in (text.get("text") or "") for text in texts)


def _posted(post: Post) -> Posted | None:
    return Posted(post.intent.place.channel, post.ts) if post.ts else None
