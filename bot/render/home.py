"""The Home tab. Its lists are paged, so that it stays within Slack's 100 blocks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from bot.features.admin import usage
from bot.features.feedback.store import Feedback
from bot.features.schedules.store import MAX_FAILURES, Schedule
from bot.features.schedules.views import describe, moment, permalink
from bot.model import AgentConfig
from bot.render.blocks import (
    Action,
    Block,
    actions,
    button,
    context,
    escape,
    header,
    mrkdwn,
    plain,
    section,
    shorten,
)
from bot.store.runs import Run
from bot.store.stats import ALL_AGENTS, Usage

PAGE_SIZES = {"agents": 5, "schedules": 10, "usage": 8, "reasons": 5}
MAX_ANSWERS = 5
MAX_SAMPLES = 3
MAX_CHANNELS = 10
DIVIDER = {"type": "divider"}

ABOUT = (
    "I put your questions to your company’s Databricks agents, and show the SQL and rows behind each figure."
)
HOW = (
    "• Send me a direct message, or mention me in a channel.\n"
    "• Reply in the thread to follow up. A new thread starts a new conversation.\n"
    "• Send me `help` for everything else."
)


class HomeAction(StrEnum):
    ASK = "home_ask"  # Value "<index of the sample>:<agent>".
    PAGE = "home_page"  # Value "<page>:<list>"; the id takes a suffix.
    SIGN_IN = "home_sign_in"
    SIGN_OUT = "home_sign_out"
    READ = "home_read"  # Value: the run's id.
    # The value of these is the schedule's id.
    PAUSE = "schedule_pause"
    RESUME = "schedule_resume"
    RUN = "schedule_run"
    DELETE = "schedule_delete"


@dataclass(frozen=True, slots=True)
class Usable:
    """An agent that a person may ask."""

    config: AgentConfig
    only_in: Sequence[str] = ()  # Channels, unless they may ask it anywhere.


@dataclass(frozen=True, slots=True)
class Home:
    workspace_url: str
    zone: str
    notes: Sequence[str] = ()
    pages: Mapping[str, int] = field(default_factory=dict)

    def skip(self, name: str) -> int:
        return self.pages.get(name, 0) * PAGE_SIZES[name]

    def view(self, *parts: Sequence[Block]) -> Block:
        notes = [section(plain(note)) for note in self.notes]
        opening = [header("Ask about your company’s data"), section(plain(ABOUT))]
        blocks = [*notes, *([DIVIDER] if notes else []), *opening, *(b for part in parts for b in part)]
        return {"type": "home", "blocks": blocks}

    def asking(self, account: str | None, *, personal: bool) -> list[Block]:
        return [section(mrkdwn(HOW)), *self.account(account, personal=personal)]

    def account(self, account: str | None, *, personal: bool) -> list[Block]:
        if not personal:
            state = context(
                plain("You need no sign-in: questions run with the bot’s shared Databricks access.")
            )
        elif account:
            words = f"You are signed in to Databricks as {account}. Questions run with your own permissions."
            state = section(plain(words), button("Sign out", HomeAction.SIGN_OUT, "out"))
        else:
            words = "You are not signed in to Databricks. Your questions and schedules wait until you are."
            state = section(plain(words), button("Sign in", HomeAction.SIGN_IN, "in", style="primary"))
        return [state]

    def agents(self, usable: Sequence[Usable], default: str) -> list[Block]:
        items = [_agent(each, is_default=len(usable) > 1 and each.config.name == default) for each in usable]
        return self._list("Agents you can ask", "agents", items[self.skip("agents") :])

    def answers(self, runs: Sequence[Run]) -> list[Block]:
        blocks = []
        for run in runs:
            if run.place and run.report_ts:
                link = button("Open", Action.LINK, run.id, url=self._link(run))
                where = "your direct messages" if run.private else f"<#{run.place.channel}>"
                when = moment(run.answered_at or run.created_at, self.zone)
                blocks += [
                    section(plain(_line(run.question or "")), link),
                    context(mrkdwn(f"{when} · `{escape(run.agent)}` · in {where}")),
                ]
        return [DIVIDER, header("Your recent answers"), *(blocks or [context(plain("None yet."))])]

    def schedules(self, schedules: Sequence[Schedule]) -> list[Block]:
        items = [_schedule(schedule) for schedule in schedules[self.skip("schedules") :]]
        empty = "None yet. Press Schedule under a report to have its question asked regularly."
        return self._list("Your schedules", "schedules", items, empty)

    def usage(self, summary: Mapping[str, list[Usage]]) -> list[Block]:
        names = sorted(summary.keys() - {ALL_AGENTS})
        names = [ALL_AGENTS, *names] if len(names) > 1 else names
        items = [[usage.agent(name, summary[name])] for name in names[self.skip("usage") :]]
        blocks = self._list("Usage", "usage", items, "Nobody has asked anything in the last 30 days.")
        note = "Only admins see this and what follows. Days are by UTC, and times to answer are approximate."
        return [*blocks[:2], context(plain(note)), *blocks[2:]]

    def reasons(self, feedback: Sequence[Feedback]) -> list[Block]:
        """Draw the feedback from the page's first onwards."""
        return self._list("Reasons for votes", "reasons", [*map(self._reason, feedback)], "None yet.")

    def _reason(self, vote: Feedback) -> list[Block]:
        read = button("Read the answer", HomeAction.READ, vote.run_id) if vote.shows_answer else None
        direction = "Vote up" if vote.positive else "Vote down"
        facts = [direction, moment(vote.at, self.zone), f"`{escape(vote.agent)}`", f"Run {vote.run_id}"]
        if link := self._link(vote):
            facts.append(f"<{escape(link)}|Open in Slack>")
        reason = f"“{shorten(vote.reason, 2_900)}”" if vote.reason else "No reason was given."
        return [section(plain(reason), read), context(mrkdwn(" · ".join(facts)))]

    def _link(self, answer: Run | Feedback) -> str:
        return permalink(self.workspace_url, answer.place, answer.report_ts) if answer.place else ""

    def _list(self, title: str, name: str, rest: Sequence[list[Block]], empty: str = "") -> list[Block]:
        """Draw a page of a list, given its items from that page onwards."""
        page, size = self.pages.get(name, 0), PAGE_SIZES[name]
        blocks = [block for item in rest[:size] for block in item]
        turns = [("Previous", page - 1)] * (page > 0) + [("Next", page + 1)] * (len(rest) > size)
        if turns:
            buttons = (button(label, f"{HomeAction.PAGE}:{to}", f"{to}:{name}") for label, to in turns)
            blocks.append(actions(*buttons))
        return [DIVIDER, header(title), *(blocks or [context(plain(empty))])]


def samples(config: AgentConfig) -> tuple[str, ...]:
    """Give an agent's sample questions, or else some that any agent of its kind can answer."""
    if config.sample_questions:
        return config.sample_questions
    if config.kind == "genie":
        return ("What data can you answer questions about?", "What are some good questions to ask you?")
    return ("What can you help me with?",)


def _agent(usable: Usable, *, is_default: bool) -> list[Block]:
    config = usable.config
    lines = [f"*{escape(config.name)}*{' (your default)' if is_default else ''}"]
    if config.description:
        lines.append(escape(shorten(config.description, 400)))
    if usable.only_in:
        lines.append(f"Ask it in {', '.join(f'<#{channel}>' for channel in usable.only_in[:MAX_CHANNELS])}.")
    blocks = [section(mrkdwn("\n".join(lines)))]
    for index, question in enumerate(samples(config)[:MAX_SAMPLES]):
        ask = None if usable.only_in else button("Ask", HomeAction.ASK, f"{index}:{config.name}")
        blocks.append(section(plain(f"“{_line(question)}”"), ask))
    return blocks


def _schedule(schedule: Schedule) -> list[Block]:
    if schedule.next_at is not None:
        state = f"Next: {moment(schedule.next_at, schedule.cadence.zone)}"
        if schedule.failures:
            state += " · *The last run failed*"
        switch = button("Pause", HomeAction.PAUSE, schedule.id)
    else:
        state = "*Paused*" + (
            f" after {MAX_FAILURES} failures in a row" if schedule.failures >= MAX_FAILURES else ""
        )
        switch = button("Resume", HomeAction.RESUME, schedule.id, style="primary")
    question = _line(schedule.question)
    confirm = {
        "title": plain("Delete this schedule?"),
        "text": plain(question, 300),
        "confirm": plain("Delete"),
        "deny": plain("Keep"),
        "style": "danger",
    }
    delete = button("Delete", HomeAction.DELETE, schedule.id, style="danger") | {"confirm": confirm}
    facts = mrkdwn(f"{describe(schedule)}\n`{escape(schedule.agent)}` · {state}")
    return [
        section(plain(question)),
        context(facts),
        actions(switch, button("Run now", HomeAction.RUN, schedule.id), delete),
    ]


def _line(question: str) -> str:
    return shorten(" ".join(question.split()), 250)
