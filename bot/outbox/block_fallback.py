"""Which blocks to leave out when Slack refuses a message, and which the workspace never takes. No I/O."""

import re
from collections import Counter

import structlog
from cachetools import TTLCache

from bot import metrics
from bot.render.blocks import Block, Message
from bot.slack.errors import BadBlocks, SlackError, TooLarge
from bot.timers import Timers

EVERY_BLOCK = "*"
# When Slack does not say which block it minds, the newest kinds go first.
SUSPECTS = (
    *("data_visualization", "image", "data_table", "plan", "context_actions"),
    *("container", "table", "header", "rich_text"),
)
POINTER = re.compile(r"json-pointer:/blocks/(\d+)([^\]\s]*)")
# A refusal may be one message's fault. It counts against the type by how nearly Slack points at the type.
CONVICTION = 6
BLAME = {"/type": 6, "": 3}  # By the path within the block. Anything deeper counts 1.

log = structlog.get_logger()


class Ladder:
    """Remembers, for a while, the types of block that are refused time after time."""

    def __init__(self, timers: Timers) -> None:
        self._blame: Counter[str] = Counter()
        self._refused: TTLCache[str, bool] = TTLCache(100, timers.refusal_memory)

    @property
    def refused(self) -> frozenset[str]:
        return frozenset(self._refused)

    def descent(self) -> "Descent":
        return Descent(self)

    def learn(self, taken: set[str], blame: dict[str, int]) -> None:
        for kind in taken:
            self._blame.pop(kind, None)
        self._blame.update(blame)
        for kind in blame:
            if self._blame[kind] >= CONVICTION and kind not in self._refused:
                log.warning("block_type_refused", type=kind)
                self._refused[kind] = True


class Descent:
    """One message's way down the ladder."""

    def __init__(self, ladder: Ladder) -> None:
        self._ladder = ladder
        self._avoided: frozenset[str] = frozenset()
        self._blocks: tuple[Block, ...] = ()
        self._blame: dict[str, int] = {}
        self._guess: str | None = None

    @property
    def refused(self) -> frozenset[str]:
        return self._ladder.refused | self._avoided

    def offer(self, message: Message) -> Message:
        """Note what is about to be sent."""
        self._blocks = message.blocks
        return message

    def step_down(self, error: SlackError) -> bool:
        """Choose a plainer form after an error, if there is one and it could help."""
        if not is_about_payload(error) or not self._blocks or EVERY_BLOCK in self._avoided:
            return False
        types = [block["type"] for block in self._blocks]
        pointed = {
            types[int(index)]: BLAME.get(path, 1)
            for index, path in POINTER.findall(" ".join(error.details))
            if int(index) < len(types) and types[int(index)] not in self._avoided
        }
        guess = next((kind for kind in SUSPECTS if kind in types and kind not in self._avoided), EVERY_BLOCK)
        if isinstance(error, BadBlocks):
            self._blame |= pointed
        # Of several guesses, only the last is borne out by the message then passing.
        self._guess = guess if isinstance(error, BadBlocks) and not pointed else None
        for kind in pointed or [guess]:
            self._avoided |= {kind}
            metrics.FALLBACKS.labels("text" if kind == EVERY_BLOCK else kind).inc()
            log.info("stepping_down", error=error.code, without=kind)
        return True

    def accepted(self) -> None:
        taken = {block["type"] for block in self._blocks} | ({EVERY_BLOCK} if self._blocks else set())
        self._ladder.learn(taken, self._blame | ({self._guess: BLAME[""]} if self._guess else {}))
        self._blame, self._guess = {}, None


def is_about_payload(error: SlackError) -> bool:
    """Tell whether another form of the message might pass. An error that we do not know might."""
    return type(error) in (BadBlocks, TooLarge, SlackError)
