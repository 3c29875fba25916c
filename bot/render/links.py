"""Decide what becomes a link, and make sure that a label cannot disguise where it leads."""

from urllib.parse import SplitResult, urlsplit

from bot.render.dialect import safe_url
from bot.render.document import Span, Spans
from bot.render.limits import URL_WEIGHT, weight

LABEL_WEIGHT = 200
PATH_CHARS = 100


def address(url: str) -> SplitResult | None:
    """Take apart an address that is fit to click."""
    try:
        parts = urlsplit(safe_url(url))
    except ValueError:
        return None
    on_web = parts.scheme in ("http", "https") and parts.hostname and len(parts.hostname) < 254
    return parts if on_web or (parts.scheme == "mailto" and parts.path) else None


def link(label: str, url: str, host: str, styles: tuple[str, ...] = (), *, citation: bool = False) -> Spans:
    """Show a link. One that leaves the workspace at `host` shows its address."""
    target = safe_url(url)
    if weight(target) > URL_WEIGHT:
        target = target.partition("#:~:")[0]  # Only a passage to highlight.
    parts = address(target)
    unlabelled = safe_url(label) == safe_url(url)
    if parts is None or weight(target) > URL_WEIGHT:
        return (Span(label if unlabelled else f"{label} ({url})", styles),)
    workspace = address(host if "//" in host else f"https://{host}")
    is_on_workspace = workspace is not None and parts.hostname == workspace.hostname
    if is_on_workspace and weight(label) <= LABEL_WEIGHT:
        return (Span(label, styles, target),)
    place, rest = _visible(parts)
    if citation and weight(label) <= LABEL_WEIGHT:
        return (
            Span(label, styles, target, aside=f" ({place.removeprefix('https://')}{_short(parts.path)})"),
        )
    shown = Span(place + _short(rest), styles, target)
    return (shown,) if unlabelled else (Span(f"{label} (", styles), shown, Span(")", styles))


def _visible(parts: SplitResult) -> tuple[str, str]:
    # A name before an @ is left out, since it can pose as the host.
    place = f"{parts.scheme}://{parts.netloc.rpartition('@')[2][:260]}" if parts.netloc else "mailto:"
    return place, parts.path + (parts.query and f"?{parts.query}") + (parts.fragment and f"#{parts.fragment}")


def _short(path: str) -> str:
    return path if len(path) <= PATH_CHARS else path[:PATH_CHARS] + "…"
