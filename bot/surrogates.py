"""Replace lone surrogates in JSON from outside, so that no other code meets them.

A text that was cut in the middle of an emoji ends in half a surrogate pair. JSON can carry that, but UTF-8
cannot, so it could be neither stored nor sent on.
"""

import json
import re
from typing import Any

_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def loads(text: str) -> Any:
    """Parse JSON, with U+FFFD for each lone surrogate. Control characters may stand unescaped in it."""
    value = json.loads(text, strict=False)
    return mend(value) if _ESCAPED_SURROGATE.search(text) else value


def mend(value: Any) -> Any:
    """Replace the lone surrogates in JSON that is already parsed."""
    text, count = _SURROGATE.subn("\ufffd", json.dumps(value, ensure_ascii=False))
    return json.loads(text) if count else value
