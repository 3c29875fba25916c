"""Slack's errors, grouped by what the caller does next.

SlackError          Slack said no, for a reason that we do not know
├── Unreachable     wait and try again; the call may have taken effect
│   └── NotSent     the same, but it certainly has not
│       ├── UntrustedCertificate   fails a start; in a running bot, work waits until the operator mends it
│       └── TokenRefused           a token that worked is now refused, as while it is being replaced
├── PlaceGone       stop writing to this channel or thread
├── MessageGone     stop editing this message
├── TooLarge        send less at a time
├── BadBlocks       send plainer blocks
└── NeedsOperator   give up: the token has never worked, or the scopes or the plan must be changed
"""

from collections.abc import Sequence
from typing import Any


class SlackError(Exception):
    """Only the code is printed: Slack's details can quote the message."""

    def __init__(self, code: str, details: Sequence[str] = ()) -> None:
        super().__init__(code)
        self.code = code
        self.details = tuple(details)


class Unreachable(SlackError):
    pass


class NotSent(Unreachable):
    pass


class UntrustedCertificate(NotSent):
    """Its one detail says what is wrong with the certificate, and how to mend that."""


class TokenRefused(NotSent):
    pass


class PlaceGone(SlackError):
    pass


class MessageGone(SlackError):
    pass


class TooLarge(SlackError):
    pass


class BadBlocks(SlackError):
    pass


class NeedsOperator(SlackError):
    pass


# From the error lists at https://docs.slack.dev/reference/methods/
TOKEN_CODES = ("not_authed", "invalid_auth", "account_inactive", "token_revoked", "token_expired")
_CODES = {
    Unreachable: """internal_error fatal_error service_unavailable request_timeout fetch_members_failed
        team_added_to_org org_login_required update_failed""",
    NotSent: "external_channel_migrating",
    PlaceGone: """channel_not_found not_in_channel is_archived is_inactive thread_not_found invalid_thread_ts
        cannot_reply_to_message messages_tab_disabled user_not_in_channel user_disabled cannot_dm_bot
        ekm_access_denied team_access_not_granted app_access_restricted access_denied no_permission""",
    MessageGone: "message_not_found cant_update_message cant_delete_message edit_window_closed",
    TooLarge: "msg_too_long msg_blocks_too_long msg_blocks_too_many http_413",
    BadBlocks: "invalid_blocks invalid_blocks_format invalid_attachments block_mismatch",
    NeedsOperator: """missing_scope not_allowed_token_type message_limit_exceeded accesslimited
        two_factor_setup_required enterprise_is_restricted forbidden_team""",
}
_CLASSES = {code: error for error, codes in _CODES.items() for code in codes.split()}
_CLASSES |= dict.fromkeys(TOKEN_CODES, NeedsOperator)


def from_reply(reply: dict[str, Any]) -> SlackError:
    """Turn a reply with `ok: false` into its error."""
    code = str(reply.get("error") or "unknown_error")
    details = reply.get("errors") or (reply.get("response_metadata") or {}).get("messages") or ()
    kind = PlaceGone if code.startswith("restricted_action") else _CLASSES.get(code, SlackError)
    return kind(code, [str(detail) for detail in details])
