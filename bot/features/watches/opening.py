"""The ways into the dialog: Watch under a report, a typed sentence, and Edit. And Ask why, under an alert."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.agents.catalog import Agents
from bot.agents.stored_sql.execution import has_warehouse
from bot.features.watches import alert, dialog_view, sentences, store
from bot.features.watches.choices import words_in
from bot.features.watches.dialog_view import WATCH
from bot.features.watches.home import WatchList
from bot.features.watches.preview import SETUP, Setup
from bot.features.watches.rule import Subject
from bot.features.watches.saving import Saver, require_room
from bot.features.watches.sentences import Wish
from bot.features.watches.words import title_of
from bot.inbox.clicked_runs import ClickedRuns
from bot.inbox.dialogs import Dialogs, saying
from bot.inbox.feature import Offer
from bot.inbox.offered import OfferedMessages
from bot.inbox.payloads import Click, Refused, number
from bot.model import Button, Frame, Query, Report, Request, Run, Table
from bot.recurring.cadence import Days
from bot.recurring.form import RepeatForm
from bot.render.blocks import escape, shorten
from bot.render.citations import citations_of, is_tool_result
from bot.render.forms import MAX_OPTIONS
from bot.runs.kinds import NewRun
from bot.runs.submit import Submitter
from bot.settings import Settings
from bot.slack.directory import Directory
from bot.slack.text import decode
from bot.store import conversations
from bot.store.database import Database

TYPED = "watch_typed"
SENTENCE = "watch_sentence"  # In the details of a question that was asked in order to watch its answer.
NOTHING = "That answer has no query that I can run by myself, so there is nothing to watch."
NO_REPORT = (
    "A watch runs the query behind a report. Ask me for the figure, then say that again in its thread."
)


def offer(text: str, in_thread: bool) -> Offer | None:
    if not (wish := sentences.read(text)):
        return None
    first = "" if in_thread or not wish.subject else " I will first ask for today’s figure."
    return Offer(f"I can watch that.{first} Nothing is set up until you confirm it.", "Watch", TYPED)


@dataclass(frozen=True)
class Openings:
    database: Database
    clicked: ClickedRuns
    offered: OfferedMessages
    dialogs: Dialogs
    directory: Directory
    agents: Agents
    submitter: Submitter
    form: RepeatForm
    listed: WatchList
    saver: Saver
    settings: Settings

    def add_button(self, run: Run, frame: Frame) -> Frame:
        if not self._queries(run):
            return frame
        return replace(
            frame, buttons=(*frame.buttons, Button("Watch", WATCH, in_menu=SENTENCE not in run.details))
        )

    async def on_watch(self, click: Click) -> None:
        run, _ = await self.clicked.readable(click.user, click.value)
        await self._open(click, await self._setup(click.user, run, run.details.get(SENTENCE, "")))

    async def on_typed(self, click: Click) -> None:
        request, run = await self.offered.read(click)
        sentence = decode(request.text)
        if run:
            setup = await self._setup(click.user, run, sentence)
            await self._open(click, replace(setup, private=setup.private or request.private))
            return
        if not (wish := sentences.read(sentence)) or not wish.subject:
            raise Refused(NO_REPORT)
        question = f"Show {wish.subject}, up to today. Use dates relative to today, not fixed ones."
        source = f"watch-ask:{request.channel}:{request.message_ts or click.trigger_id}"
        asked = replace(request, text=escape(question), message_ts=None, echo=True)
        if not await self.submitter.submit(NewRun(source, asked, details={SENTENCE: sentence})):
            raise Refused("I have already asked for that figure. Press Watch under its answer.")

    async def on_query(self, click: Click) -> None:
        _, shown = await self.saver.preview(click.user, (click.view or {}).get("private_metadata", ""))
        run, _ = await self.clicked.readable(click.user, click.value)
        setup = await self._setup(click.user, run, shown.sentence, number(click.detail))
        setup = replace(setup, view_id=shown.view_id, private=shown.private)
        state = (click.view or {})["private_metadata"]
        await self.dialogs.update(
            setup.view_id, dialog_view.saying(setup.heading, dialog_view.RUNNING, state)
        )
        await self._run_query(click, setup)

    async def on_edit(self, click: Click) -> None:
        watch = await self.listed.own(click)
        await self.form.require_access(click.user, watch.subject.channel, watch.agent)
        await self.database.read(self.listed.clock.require_allowance, click.user)
        titles = (title_of(watch.subject),)
        await self._open(
            click, Setup("", watch.subject, titles, 0, watch.cadence, watch.private, watch=watch.id)
        )

    async def on_ask_why(self, click: Click) -> None:
        run, report = await self.clicked.readable(click.user, click.value)
        if run.place is None or run.kind not in (store.LOOK, store.LOOK_NOW):
            raise Refused("That button no longer works.")
        text = escape(alert.why(report))
        request = Request(
            click.user, text, run.place.channel, run.place.thread_ts, agent=run.agent, echo=True
        )
        if not await self.submitter.submit(NewRun(f"{run.id}:why:{click.user}", request)):
            raise Refused("You have already asked that.")

    async def _setup(self, user: str, run: Run, sentence: str, chosen: int | None = None) -> Setup:
        queries, config = self._queries(run), self.agents.get(run.agent)
        wish = sentences.read(sentence) or Wish()
        if not (queries and config and isinstance(run.outcome, Report)) or (chosen or 0) >= len(queries):
            raise Refused(NOTHING)
        chosen = _best_match(queries, run.outcome, wish) if chosen is None else chosen
        await self.form.require_access(user, run.origin, run.agent)

        def check(connection: Connection) -> Subject:
            require_room(store.of_user(connection, user), self.settings)
            self.listed.clock.require_allowance(connection, user)
            address = conversations.address_of(connection, run.conversation or "") or config.address()
            query = Query(queries[chosen].id, queries[chosen].title, queries[chosen].sql)
            return Subject(run.id, query, address, run.origin, run.terms, locale)

        locale = (await self.directory.person(user)).locale
        subject = await self.database.read(check)
        titles = tuple(shorten(query.title, 120) or "Untitled query" for query in queries)
        cadence = await self.form.suggest(user, wish.days or Days("day"), wish.at)
        return Setup("", subject, titles, chosen, cadence, run.private, sentence)

    async def _open(self, click: Click, setup: Setup) -> None:
        """Open at once, as a trigger lasts three seconds. The preview fills the dialog in."""
        view_id = await self.dialogs.open(click.trigger_id, saying(dialog_view.TITLE, dialog_view.RUNNING))
        await self._run_query(click, replace(setup, view_id=view_id))

    async def _run_query(self, click: Click, setup: Setup) -> None:
        subject, details = setup.subject, SETUP.dump_python(setup, mode="json")
        request = Request(click.user, escape(title_of(subject)), subject.channel, agent=subject.address.name)
        await self.submitter.submit(
            NewRun(f"watch-preview:{click.trigger_id}", request, store.PREVIEW, details, limited=False)
        )

    def _queries(self, run: Run) -> list[Query]:
        """List what can be watched of a report."""
        report, config = run.outcome, self.agents.get(run.agent)
        if not isinstance(report, Report) or report.hides_queries or run.is_copy:
            return []
        if not (config and has_warehouse(config)):
            return []
        return [q for q in report.queries if q.succeeded and q.sql and not is_tool_result(q)][:MAX_OPTIONS]


def _best_match(queries: list[Query], report: Report, wish: Wish) -> int:
    """Choose the query that the sentence names, or else one that the report shows or cites."""
    said = words_in(wish.subject)
    shown = {part.query_id for part in report.parts if isinstance(part, Table)}
    cited = {citation.query_id for citation in citations_of(report)}

    def score(place: int) -> tuple[int, bool, bool]:
        query = queries[place]
        names = " ".join(column.name for column in query.preview.columns) if query.preview else ""
        return len(said & words_in(f"{query.title} {names}")), query.id in shown, query.id in cited

    return max(range(len(queries)), key=score)
