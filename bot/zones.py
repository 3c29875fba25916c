"""Time zones."""

from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError


def local(moment: float, zone: str) -> datetime:
    return datetime.fromtimestamp(moment, ZoneInfo(zone))


def known_zone(name: str | None) -> str:
    """Give the name of a person's time zone, or UTC if Slack has none that we know."""
    try:
        return ZoneInfo(name or "UTC").key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return "UTC"
