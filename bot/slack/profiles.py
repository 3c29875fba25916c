"""People and channels, read from Slack's objects. No I/O."""

import hashlib
from dataclasses import dataclass, field
from enum import StrEnum

from bot.slack.client import BotUser, Json

SYSTEM_USERS = ("USLACKBOT", "USLACK")  # Slack's own, which send notices and do not carry `is_bot`.


class Standing(StrEnum):
    MEMBER = "member"
    GUEST = "guest"
    EXTERNAL = "external"
    BOT = "bot"
    GONE = "gone"


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    name: str
    email: str | None
    tz: str | None
    is_admin: bool
    standing: Standing
    # Such as "de-DE". An event may lack it, so it is no part of `mark`.
    locale: str = field(default="", repr=False)
    is_of_this_workspace: bool = False  # On Enterprise Grid, a colleague may be of another.

    @property
    def mark(self) -> str:
        """A hash that changes when the person does, and reveals none of their details."""
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Channel:
    id: str
    name: str = ""
    is_im: bool = False
    is_mpim: bool = False
    is_private: bool = True
    is_external: bool = False  # Slack Connect, or about to be.
    is_member: bool = False  # Whether the bot is.
    is_archived: bool = False


def read_standing(user: Json, me: BotUser) -> Standing:
    if user.get("deleted"):
        return Standing.GONE
    if user.get("is_bot") or user["id"] in SYSTEM_USERS:
        return Standing.BOT
    # No single flag marks an outsider, and on Enterprise Grid colleagues have other team ids.
    organisation = (user.get("enterprise_user") or {}).get("enterprise_id") or user.get("enterprise_id")
    same_grid = me.enterprise_id is not None and me.enterprise_id in (organisation, user.get("team_id"))
    if not same_grid and (user.get("is_stranger") or user.get("team_id") != me.team_id):
        return Standing.EXTERNAL
    return Standing.GUEST if user.get("is_restricted") or user.get("is_ultra_restricted") else Standing.MEMBER


def is_admin(user: Json, me: BotUser) -> bool:
    """An admin of another workspace in the same Grid is no admin here."""
    grid = user.get("enterprise_user") or {}
    roles = [grid, user] if _is_of_this_workspace(user, me) else [grid]
    has_role = any(role.get("is_admin") or role.get("is_owner") for role in roles)
    return has_role and read_standing(user, me) is Standing.MEMBER


def _is_of_this_workspace(user: Json, me: BotUser) -> bool:
    teams = (user.get("enterprise_user") or {}).get("teams") or ()
    return me.team_id in (user.get("team_id"), me.enterprise_id, *teams)


def read_person(user: Json, me: BotUser) -> Person:
    profile = user.get("profile") or {}
    names = (profile.get("display_name"), profile.get("real_name"), user.get("real_name"), user.get("name"))
    return Person(
        id=user["id"],
        name=next(filter(None, names), user["id"]),
        email=profile.get("email") or None,
        tz=user.get("tz") or None,
        is_admin=is_admin(user, me),
        standing=read_standing(user, me),
        is_of_this_workspace=_is_of_this_workspace(user, me),
        locale=user.get("locale") or "",
    )


def read_channel(channel: Json) -> Channel:
    is_im, is_mpim = bool(channel.get("is_im")), bool(channel.get("is_mpim"))
    return Channel(
        id=channel["id"],
        name=channel.get("name") or "",
        is_im=is_im,
        is_mpim=is_mpim,
        is_private=is_im or is_mpim or bool(channel.get("is_private", True)),
        is_external=any(map(channel.get, ("is_ext_shared", "is_pending_ext_shared", "pending_shared"))),
        # A DM has no `is_member`, but the bot can see only its own.
        is_member=is_im or bool(channel.get("is_member", is_mpim)),
        is_archived=bool(channel.get("is_archived")),
    )
