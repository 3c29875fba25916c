"""What admins set, and what they see of how the bot is doing."""

from bot.features.admin import problems, usage
from bot.features.admin.commands import AdminCommands
from bot.inbox.feature import Feature
from bot.render.blocks import Block
from bot.render.home import Home
from bot.services import Services


def build(s: Services) -> Feature:
    async def home_section(home: Home) -> list[Block]:
        return [*await problems.home_section(s.database, home), *await usage.home_section(s.database, home)]

    return Feature(
        find_command=AdminCommands(s.access, s.controls, s.directory, s.submitter).find,
        commands=["channel", "pause everywhere", "resume"],
        home_section=home_section,
        help=["• `{command} channel` says where answers go from here."],
        admin_help=[
            "`{command} channel open`, `private`, `off` or `default` decides who sees answers in a channel",
            "`{command} pause everywhere` and `{command} resume` stop and restart new questions",
            "My *Home* tab shows you what needs attention, usage and the reasons for votes",
        ],
    )
