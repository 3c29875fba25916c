"""Bound the text that is stored with a report as evidence."""

from collections.abc import Iterable

from bot.render.limits import head, size

MAX_PASSAGE_BYTES = 200_000


def bounded(texts: Iterable[str], limit: int = MAX_PASSAGE_BYTES) -> list[str]:
    """Fit texts into a limit, in their order. Only the longest are cut, between words where there are any."""
    kept = list(texts)
    shortest_first = sorted(range(len(kept)), key=lambda index: size(kept[index]))
    for done, index in enumerate(shortest_first):
        share = limit // (len(kept) - done)
        if size(kept[index]) > share:
            kept[index] = head(kept[index], share).rstrip("0123456789.,") if share else ""
        limit -= size(kept[index])
    return kept


def passages_of(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, bounded(dict.fromkeys(text.strip() for text in texts))))
