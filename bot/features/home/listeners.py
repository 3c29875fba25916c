"""Opening the Home tab or the agent pane, and asking a sample question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import structlog

from bot.access.rules import ANY_DM, Access
from bot.agents.catalog import Agents
from bot.features.home import views
from bot.inbox.feature import Feature
from bot.inbox.home_tab import HomeTab
from bot.inbox.payloads import Click, Json, Refused, number
from bot.model import Failure, Request
from bot.render.blocks import Block, Message, escape, notice, shorten
from bot.render.home import Home
from bot.runs import find
from bot.runs.kinds import NewRun
from bot.runs.submit import Submitter
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.store.database import Database
from bot.tasks import Tasks

MAX_ANSWERS = 5
MAX_PROMPTS = 4
MAX_PROMPT_TITLE_CHARS = 75

log = structlog.get_logger()


@dataclass(frozen=True)
class HomeListeners:
    database: Database
    slack: Slack
    directory: Directory
    access: Access
    submitter: Submitter
    home_tab: HomeTab
    tasks: Tasks
    agents: Agents
    features: Sequence[Feature]

    async def on_opened(self, envelope: Json) -> None:
        event = envelope["event"]
        if event.get("tab") == "home":
            self.tasks.spawn(self.home_tab.publish(event["user"], {}))
        elif event.get("tab") == "messages":
            self.tasks.spawn(self._suggest(event["user"], event["channel"]))

    async def on_page(self, click: Click) -> None:
        await self.home_tab.publish(click.user, {click.detail: number(click.value.partition(":")[0])})

    async def on_ask(self, click: Click) -> Message:
        if refusal := await self.access.refusal(click.user, ANY_DM, click.detail, present=True):
            raise Refused(refusal.message)
        index, questions = (
            number(click.value.partition(":")[0]),
            views.samples(self.agents[click.detail]),
        )
        if index >= len(questions):
            raise Refused("That button no longer works. Reopen my Home tab for the latest questions.")
        request = Request(
            click.user, escape(questions[index]), await self.directory.dm(click.user), agent=click.detail
        )
        run = await self.submitter.submit(NewRun(f"home:{click.trigger_id}", request))
        if run and isinstance(run.outcome, Failure):
            raise Refused(run.outcome.message)
        return notice("I am on it. You will find the answer in the Messages tab.")

    async def section(self, home: Home) -> list[Block]:
        if not home.agents:
            return []
        reports = await self.database.read(find.reports_of, home.user, since=0, limit=MAX_ANSWERS * 2)
        own = [run for run in reports if run.agent in home.agents and not run.is_copy]
        configs = [self.agents[name] for name in home.agents]
        default = self.submitter.default_agent(home.user, ANY_DM)
        listed = views.agents(home, configs, default, names_workspace=len(self.agents.workspaces) > 1)
        return [*listed, *views.answers(home, own[:MAX_ANSWERS])]

    async def _suggest(self, user: str, dm: str) -> None:
        """Offer each agent's first sample before any agent's second, starting with the person's default."""
        try:
            names, default = await self.access.agents_for(user, dm), self.submitter.default_agent(user, dm)
            names.sort(key=lambda name: name != default)
            added = [await f.suggested_questions(names) for f in self.features if f.suggested_questions]
            turns = zip_longest(*(self._prompts(name, added, is_default=name == default) for name in names))
            prompts = [prompt for prompt in chain(*turns) if prompt][:MAX_PROMPTS]
            await self.slack.ask("assistant.threads.setSuggestedPrompts", channel_id=dm, prompts=prompts)
        except SlackError as error:  # The app may have been made without the agent pane.
            log.debug("prompts_not_set", error=error.code)

    def _prompts(
        self, agent: str, added: Sequence[Mapping[str, Sequence[str]]], *, is_default: bool
    ) -> list[Json]:
        questions = chain(*(each.get(agent, ()) for each in added), views.samples(self.agents[agent]))
        label, option = ("", "") if is_default else (f"{agent}: ", f"--agent {agent} ")
        return [
            {"title": shorten(label + question, MAX_PROMPT_TITLE_CHARS), "message": option + question}
            for question in dict.fromkeys(questions)
        ]
