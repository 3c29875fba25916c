"""Words that would mean something else on another day, or to another person, than their SQL does. No I/O."""

import re

_UNIT = r"(?:hour|day|night|week|weekend|month|quarter|year|season|fy)s?"
_MOVING_PERIOD = re.compile(
    rf"\b(?:today|yesterday|tomorrow|[ymqw]td|{_UNIT}[\s-](?:ago|to[\s-]date)"
    rf"|(?:this|last|past|previous|current|latest|next)\s+(?:\w+\s+){{0,2}}?{_UNIT})\b",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_READS_THE_CLOCK = re.compile(
    r"\b(?:current_date|current_timestamp|(?:now|curdate|getdate)\s*\()", re.IGNORECASE
)
_THE_ASKER = re.compile(r"\b(?:my|myself|(?:am|did|do|have|was)\s+I|assigned\s+to\s+me)\b", re.IGNORECASE)
_KNOWS_WHO_ASKS = re.compile(r"\b(?:current_user|session_user|user\s*\()", re.IGNORECASE)


def mismatch(question: str, sql: str, fixed: str) -> str:
    """Say why a query cannot stand for these words for good, or nothing. `fixed` is as `read_sql` has it."""
    stands_still = fixed and not _READS_THE_CLOCK.search(sql)
    if stands_still and (period := _MOVING_PERIOD.search(question)) and not _YEAR.search(question):
        return f"“{period[0]}” moves on, but its SQL {fixed}. Name the period, with its year."
    if (asker := _THE_ASKER.search(question)) and not _KNOWS_WHO_ASKS.search(sql):
        return f"“{asker[0]}” means whoever asks, but its SQL is the same for all. Name whom it is about."
    return ""
