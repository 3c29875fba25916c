"""The choices that a report's ⋯ menu has no room for, as buttons for whoever asked to see them."""

from bot.inbox.clicked_runs import ClickedRuns
from bot.inbox.payloads import Click, Refused
from bot.model import Frame
from bot.render.blocks import Message, button, notice
from bot.runs.kinds import Registry


async def show(clicked: ClickedRuns, registry: Registry, click: Click) -> Message:
    run = await clicked.any(click.value)
    frame = registry.frame(run, Frame(run.id, run.agent, "", run.answered_at or 0, ""))
    wanted = click.detail.split(",")
    if not (
        buttons := [
            button(each.label, each.action, run.id) for each in frame.buttons if each.action in wanted
        ]
    ):
        raise Refused("Those choices are no longer offered.")
    return notice("For that report, you can also:", *buttons)
