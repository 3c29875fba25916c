"""Trouble that belongs to no script: errors on chosen routes, seeded random faults and outages."""

import random
from collections import Counter
from dataclasses import dataclass

from aiohttp import web

from .script import Pause, Refuse
from .wire import Refusal

LOST = web.RequestKey("lost", bool)


def refusal(step: Refuse) -> Refusal:
    return Refusal(step.status, step.message, step.code, shape=step.shape, retry_after=step.retry_after)


@dataclass
class _Rule:
    fragments: tuple[str, ...]
    action: Refuse | Pause | None  # None loses the reply.
    left: float


class Faults:
    def __init__(self) -> None:
        self.injected: Counter[str] = Counter()
        self.clear()

    def clear(self) -> None:
        self._rules: list[_Rule] = []
        self.randomize(0)

    def refuse(self, *fragments: str, error: Refuse) -> None:
        """Answer with `error` the next requests whose path holds all the fragments."""
        self._rules.append(_Rule(fragments, error, error.times))

    def hold(self, *fragments: str, pause: Pause, times: float = 1) -> None:
        """Keep such requests waiting until the pause is released."""
        self._rules.append(_Rule(fragments, pause, times))

    def lose(self, *fragments: str, times: float = 1) -> None:
        """Carry out such requests, then close the connection with no reply."""
        self._rules.append(_Rule(fragments, None, times))

    def randomize(
        self, seed: int, *, throttle: float = 0, error: float = 0, lose: float = 0, drop: float = 0
    ) -> None:
        """Set the share of requests that get a 429, a 5xx or no reply, and of streams that are cut."""
        self._random = random.Random(seed)
        self._rates = {"throttle": throttle, "error": error, "lose": lose, "drop": drop}

    def _strikes(self, fault: str) -> bool:
        struck = self._random.random() < self._rates[fault]
        self.injected[fault] += struck
        return struck

    def frames_before_drop(self) -> int | None:
        return self._random.randint(1, 4) if self._strikes("drop") else None

    async def apply(self, request: web.Request) -> None:
        for rule in self._rules:
            if rule.left > 0 and all(fragment in request.path for fragment in rule.fragments):
                rule.left -= 1
                if isinstance(rule.action, Refuse):
                    raise refusal(rule.action)
                if rule.action:
                    await rule.action.hold()
                else:
                    request[LOST] = True
                return
        if self._strikes("throttle"):
            raise Refusal(429, "Too many requests.", retry_after=self._random.choice([None, 1]))
        if self._strikes("error"):
            status = self._random.choice([500, 502, 503])
            raise Refusal(status, "The service had a problem.", shape="html" if status == 502 else None)
        request[LOST] = self._strikes("lose")
