"""The checks that a command or a click begins with."""

from bot.access import rules
from bot.access.rules import Access
from bot.inbox.payloads import Refused


async def require_member(access: Access, user: str) -> None:
    if not await access.is_member(user):
        raise Refused(rules.NOT_A_MEMBER.message)


async def require_admin(access: Access, user: str, what: str) -> None:
    if not await access.is_admin(user):
        await require_member(access, user)
        raise Refused(f"Only an admin can {what}.")
