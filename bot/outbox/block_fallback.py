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
# When Slack does not say which block it refuses, the newest types are left out first.
GUESS_ORDER = (
    *("data_visualization", "image", "data_table", "plan", "context_actions"),
    *("container", "table", "header", "rich_text"),
)
POINTER = re.compile(r"json-pointer:/blocks/(\d+)([^\]\s]*)")
# One refusal may be the fault of one message, so it only adds blame to a type of block: the more, the more
# exactly Slack's error points at the type. At this much blame, no message uses the type for a while.
BLAME_LIMIT = 6
BLAME = {"/type": 6, "": 3}  # By the path within the block. Anything deeper counts 1.

log = structlog.get_logger()


class RefusedBlocks:
    """Remembers, for a while, the types of block that are refused time after time."""

    def __init__(self, timers: Timers) -> None:
        self._blame: Counter[str] = Counter()
        self._refused: TTLCache[str, bool] = TTLCache(100, timers.refusal_memory)

    @property
    def types(self) -> frozenset[str]:
        return frozenset(self._refused)

    def learn(self, taken: set[str], blame: dict[str, int]) -> None:
        """Clear the types that Slack has just accepted, and add blame to those that it refused."""
        for kind in taken:
            self._blame.pop(kind, None)
        self._blame.update(blame)
        for kind in blame:
            if self._blame[kind] >= BLAME_LIMIT and kind not in self._refused:
                log.warning("block_type_refused", type=kind)
                self._refused[kind] = True


class Fallback:
    """Chooses ever plainer forms of one message, as Slack refuses each."""

    def __init__(self, refused_blocks: RefusedBlocks) -> None:
        self._refused_blocks = refused_blocks
        self._avoided: frozenset[str] = frozenset()
        self._blocks: tuple[Block, ...] = ()
        self._blame: dict[str, int] = {}
        self._guess: str | None = None

    @property
    def refused(self) -> frozenset[str]:
        return self._refused_blocks.types | self._avoided

    def note_sent(self, message: Message) -> Message:
        """Remember the blocks of a message that is about to be sent, and give it back."""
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
        guess = next(
            (kind for kind in GUESS_ORDER if kind in types and kind not in self._avoided), EVERY_BLOCK
        )
        if isinstance(error, BadBlocks):
            self._blame |= pointed
        # If the message now passes, that confirms this guess and none of the earlier ones.
        self._guess = guess if isinstance(error, BadBlocks) and not pointed else None
        for kind in pointed or [guess]:
            self._avoided |= {kind}
            metrics.FALLBACKS.labels("text" if kind == EVERY_BLOCK else kind).inc()
            log.info("stepping_down", error=error.code, without=kind)
        return True

    def accepted(self) -> None:
        taken = {block["type"] for block in self._blocks} | ({EVERY_BLOCK} if self._blocks else set())
        self._refused_blocks.learn(taken, self._blame | ({self._guess: BLAME[""]} if self._guess else {}))
        self._blame, self._guess = {}, None


def is_about_payload(error: SlackError) -> bool:
    """Tell whether another form of the message might pass, as it may after an unknown error."""
    return type(error) in (BadBlocks, TooLarge, SlackError)
