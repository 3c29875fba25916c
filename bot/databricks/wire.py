"""Reading JSON from servers whose shapes keep changing."""

import json
import re
from typing import Any

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticUseDefault

from bot.databricks.errors import Unavailable

Json = dict[str, Any]

# An escaped backslash, a whole surrogate pair, or (captured) half of one.
_ESCAPES = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.I)


class Wire(BaseModel):
    """A shape in which a field that is missing, null or of another type reads as its default."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _only_objects(cls, value: object) -> object:
        return value if isinstance(value, dict | cls) else {}

    @field_validator("*", mode="wrap")
    @classmethod
    def _or_default(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(value)
        except ValidationError:
            raise PydanticUseDefault from None


def mend_surrogates(text: str) -> str:
    """Replace half an emoji in JSON text, which could be neither stored nor sent on."""
    if "\\ud" not in text and "\\uD" not in text:
        return text
    return _ESCAPES.sub(lambda escape: "\\ufffd" if escape[1] else escape[0], text)


def parse_object(text: str) -> Json:
    """Parse a reply. One that is no JSON object was cut short or came from a proxy: try again."""
    try:
        value = json.loads(mend_surrogates(text) or "{}", strict=False)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise Unavailable("The reply was not the JSON that was expected.")
    return value
