"""Reading JSON from servers whose shapes keep changing."""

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

from bot import surrogates
from bot.databricks.errors import Unavailable

Json = dict[str, Any]


class Wire(BaseModel):
    """JSON as a server sends it. A field that is missing, null or of the wrong type reads as its default."""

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


def parse_object(text: str) -> Json:
    """Parse a reply. Anything but a JSON object was cut short or came from a proxy, and is retried."""
    try:
        value = surrogates.loads(text or "{}")
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise Unavailable("The reply was not the JSON that was expected.")
    return value
