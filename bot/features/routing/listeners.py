"""The buttons that name an agent, and "Ask another agent". Only a question's asker can use them."""

from contextlib import suppress
from dataclasses import dataclass

from bot.features.routing import views
from bot.features.routing.other_agents import OtherAgents
from bot.inbox.clicked_runs import ClickedRuns
from bot.inbox.dialogs import Dialogs, objections
from bot.inbox.payloads import Click, Json, Submission
from bot.inbox.replies import Reply, or_reason
from bot.slack.client import Slack
from bot.slack.errors import SlackError
from bot.slack.text import decode

VERB = "choose its agent"


@dataclass(frozen=True)
class Listeners:
    clicked: ClickedRuns
    others: OtherAgents
    dialogs: Dialogs
    slack: Slack

    async def on_agent(self, click: Click) -> Reply:
        run = await self.clicked.own(click.user, click.value, VERB)
        await self.others.ask(run, click.detail)
        return self._remove(click.response_url) if click.is_ephemeral and click.response_url else None

    async def on_another(self, click: Click) -> None:
        run = await self.clicked.own(click.user, click.value, VERB)
        await self.dialogs.open(click.trigger_id, views.dialog(run.id, await self.others.ranked(run)))

    async def on_dialog(self, submission: Submission) -> Json | None:
        async def ask() -> None:
            run = await self.clicked.own(submission.user, submission.state, VERB)
            await self.others.ask(run, submission.values.get("agent") or "")

        refusal = await or_reason(ask())
        return objections(agent=decode(refusal.text)) if refusal else None

    async def _remove(self, response_url: str) -> None:
        """Buttons that only the asker sees cannot be edited away, as posted ones are."""
        with suppress(SlackError):  # If this fails, the buttons stay, and a second press is refused.
            await self.slack.respond(response_url, None)
