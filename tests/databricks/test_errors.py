import json

import pytest

from bot.databricks import errors
from bot.databricks.errors import decode
from bot.databricks.wire import Wire, parse_object


@pytest.mark.parametrize(
    ("status", "body", "kind", "code", "message"),
    [
        (
            404,
            {"error": {"type": "FEATURE_DISABLED", "message": "Off"}},
            "FeatureDisabled",
            "FEATURE_DISABLED",
            "Off",
        ),
        (404, {"error": {"type": "NOT_FOUND", "message": "No"}}, "NotFound", "NOT_FOUND", "No"),
        (400, {"error_code": "RESOURCE_DOES_NOT_EXIST"}, "NotFound", "RESOURCE_DOES_NOT_EXIST", ""),
        (403, {"error_code": "PERMISSION_DENIED", "message": "No"}, "Forbidden", "PERMISSION_DENIED", "No"),
        (
            403,
            {"error_code": 403, "message": "required scopes: genie"},
            "ScopeMissing",
            "",
            "required scopes: genie",
        ),
        (403, {"message": "Token is expired"}, "SignInNeeded", "", "Token is expired"),
        (403, "<html><pre>Invalid access token.</pre></html>", "SignInNeeded", "", "Invalid access token"),
        (401, "", "SignInNeeded", "", ""),
        (409, {"detail": "Used"}, "Conflict", "", "Used"),
        (400, {"error": "Bad"}, "DatabricksError", "", "Bad"),
        (
            400,
            {"error": "invalid_grant", "error_description": "Dead"},
            "DatabricksError",
            "invalid_grant",
            "Dead",
        ),
        (429, "RATE_LIMIT_EXCEEDED: Slow down", "RateLimited", "RATE_LIMIT_EXCEEDED", "Slow down"),
        (502, "<html>Bad gateway</html>", "Unavailable", "", ""),
        (500, "[]", "Unavailable", "", "[]"),
        (501, "", "DatabricksError", "", ""),
        (302, "", "Redirected", "", ""),
    ],
)
def test_every_shape_of_error_is_decoded(status, body, kind, code, message):
    error = decode(status, {}, body if isinstance(body, str) else json.dumps(body))
    assert (type(error), error.code, error.message) == (getattr(errors, kind), code, message)


def test_private_link_is_told_from_a_login_page():
    error = decode(302, {"location": "/login.html?error=private-link-validation-error"}, "")
    assert isinstance(error, errors.PrivateLinkOnly)


@pytest.mark.parametrize(("header", "seconds"), [("7", 7), ("", None), ("soon", None), ("-1", None)])
def test_retry_after(header, seconds):
    assert decode(429, {"retry-after": header}, "").retry_after == seconds


def test_the_servers_text_stays_out_of_logs():
    error = decode(400, {}, '{"error_code": "BAD_REQUEST", "message": "Cannot parse: salary of the CEO"}')
    assert "salary" not in f"{error} {error!r}"


def test_half_an_emoji_is_replaced_and_nothing_else():
    assert parse_object(r'{"a": "\ud83d \ud83d\ude00 \\ud83d \ude00"}') == {"a": "\ufffd 😀 \\ud83d \ufffd"}


@pytest.mark.parametrize(
    "text", ["<html>", "[1]", '{"a": ', "[" * 100_000], ids=["html", "list", "cut", "deep"]
)
def test_a_reply_that_is_no_object_is_worth_retrying(text):
    with pytest.raises(errors.Unavailable):
        parse_object(text)


def test_a_field_of_another_type_reads_as_its_default():
    class Shape(Wire):
        name: str = ""
        count: int | None = None
        id: str = ""

    assert Shape.model_validate({"name": None, "count": [], "id": 7, "new": 1}) == Shape(id="7")
