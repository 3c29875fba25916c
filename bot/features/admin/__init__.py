"""What admins set, and what they see of how the bot is used."""

from functools import partial

from bot.features.admin import usage
from bot.features.admin.commands import AdminCommands
from bot.inbox.feature import Feature
from bot.services import Services


def build(s: Services) -> Feature:
    return Feature(
        find_command=AdminCommands(s.access, s.controls, s.directory, s.submitter).find,
        commands=["channel", "pause everywhere", "resume"],
        home_section=partial(usage.home_section, s.database),
        help=["• `{command} channel` says where answers go from here."],
        admin_help=[
            "`{command} channel open`, `private`, `off` or `default` decides who sees answers in a channel",
            "`{command} pause everywhere` and `{command} resume` stop and restart new questions",
        ],
    )
