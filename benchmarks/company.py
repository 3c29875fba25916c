"""A whole company, with the default timers and Slack's documented rate limits. These scenes mostly wait."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from benchmarks.figures import Figure
from benchmarks.rig import NO_PACING, Rig
from bot.features.schedules import store as schedules
from bot.sandbox.databricks import Answer, Sleep, cite
from bot.sandbox.slack import Channel, Message, Person
from bot.sandbox.slack.model import ENTERPRISE_ID
from bot.timers import Timers
from tests.helpers.database import connect, sql
from tests.helpers.questions import answered, regions
from tests.helpers.steps import schedule
from tests.helpers.watches import Watcher
from tests.helpers.world import showing

AGENT_SECONDS = (15, 25)
PATIENCE = 840
SCHEDULED, SCHEDULED_REPORT = "Weekly figures", "The weekly figures are in."
REFUSAL = "could not check your access"
WATCH_COLUMNS = "subject, rule, cadence, private, standing, troubles"
COPY_WATCH = f"""INSERT INTO gb_watches (source, "user", {WATCH_COLUMNS})
    SELECT :source, :user, {WATCH_COLUMNS} FROM gb_watches WHERE id = 1"""
DONE = "SELECT COUNT(*) FROM gb_runs WHERE kind = :kind AND state = 'done'"


@dataclass(frozen=True)
class Fate:
    """What became of a person's question. Times are in seconds."""

    question: Message
    is_in_place: bool  # It was answered in the thread where it was asked.
    to_agent: float = 0
    added: float = 0  # That, and from the agent's end to the report.
    reported_at: float = 0


async def monday(rig: Rig) -> AsyncIterator[Figure]:
    """The bot has just started, so it knows none of the askers, the owners or their channels."""
    due, watched, asking = rig.count(150, 6), rig.count(1_000, 10), rig.count(40, 4)
    people = _people(rig, 2_000)
    teams = [(rig.channel(*people[at : at + 40]), people[at : at + 40]) for at in range(0, 1_200, 40)]
    await _launch(rig)
    await _add_watches(rig, people[-250:], watched)
    places = await _add_schedules(rig, teams, due)
    await rig.kill()
    await rig.boot()
    for table in ("gb_watches", "gb_schedules"):
        sql(rig.database_url, f"UPDATE {table} SET next_at = :now", now=time.time())
    while not sql(rig.database_url, "SELECT 1 FROM gb_runs WHERE kind = 'scheduled'"):
        await asyncio.sleep(0.5)
    began = time.monotonic()

    # The first asker owns five of the schedules. Every fourth asks in a DM.
    askers = [(teams[n % 20][0], teams[n % 20][1][0 if n == 0 else 10 + n // 20]) for n in range(asking)]
    fates = await asyncio.gather(
        *(
            _ask(rig, person, person.dm_channel if n % 4 == 3 else channel, after=1.5 * n)
            for n, (channel, person) in enumerate(askers)
        )
    )
    label = f"{due} schedules and {watched:,} watches due, {asking} people asking"
    for figure in _of_people(label, fates):
        yield figure
    ended: dict[str, float] = {}
    while len(ended) < 2:
        await asyncio.sleep(2)
        for kind, count in {"scheduled": due, "watch": watched}.items():
            if sql(rig.database_url, DONE, kind=kind)[0][0] >= count:
                ended.setdefault(kind, time.monotonic() - began)
    delivered = sum(
        min(count, sum(SCHEDULED_REPORT in m.text for m in place.log.values() if m.parent))
        for place, count in ((place, places.count(place)) for place in set(places))
    )
    refused = sql(rig.database_url, "SELECT COUNT(*) FROM gb_audit WHERE action = 'refused'")[0][0]
    yield Figure(f"{label}: schedules not delivered to their place", [due - delivered], "", 0)
    yield Figure(f"{label}: runs refused, the clock's included", [refused], "", 0)
    yield Figure(f"{label}: until the last schedule is delivered", [ended["scheduled"]], "s")
    yield Figure(f"{label}: until the last watch has looked", [ended["watch"]], "s")
    for figure in _of_spinners(rig, [fate for fate in fates if fate.is_in_place]):
        yield figure
    yield Figure(f"{label}: calls answered with 429", [_limited(rig)], "")


async def first_answer(rig: Rig) -> AsyncIterator[Figure]:
    people = _people(rig, rig.count(50_000, 2_000))
    channel = rig.channel(*people[-50:])
    await _launch(rig)
    fate = await _ask(rig, people[-1], channel, after=3)  # The queues take a second to start.
    for figure in _of_people(f"First answer in a channel of 50, among {len(people):,}", [fate], target=1):
        yield figure


async def large_channel(rig: Rig) -> AsyncIterator[Figure]:
    people = _people(rig, rig.count(10_000, 200))
    channel = rig.channel(*people)
    await _launch(rig)
    await _ask(rig, people[0], channel)
    for number, (what, interrupt) in enumerate({"a restart": _restart, "a socket drop": _drop}.items(), 1):
        await interrupt(rig)
        asking = asyncio.create_task(_ask(rig, people[number], channel))
        async for figure in _among_bystanders(rig, f"A channel of {len(people):,}, after {what}", asking):
            yield figure


async def grid_channel(rig: Rig) -> AsyncIterator[Figure]:
    """No listing has these colleagues. To look them all up only once, one question meets both mishaps."""
    rig.slack.enterprise_id = ENTERPRISE_ID
    asker, colleagues = rig.person(), [rig.person(role="colleague") for _ in range(rig.count(500, 30))]
    await _launch(rig)
    asking = asyncio.create_task(_ask(rig, asker, rig.channel(asker, *colleagues, sharing="org")))
    for interrupt in (_restart, _drop):
        await asyncio.sleep(5)
        await interrupt(rig)
    label = f"A channel of {len(colleagues)} Grid colleagues, through a restart and a socket drop"
    async for figure in _among_bystanders(rig, label, asking):
        yield figure


async def _launch(rig: Rig) -> None:
    rig.slack.api.rate_limits = True
    await rig.launch(Timers().model_dump(include=set(NO_PACING)))


async def _restart(rig: Rig) -> None:
    await rig.kill()
    await rig.boot()


async def _drop(rig: Rig) -> None:
    await rig.slack.drop_sockets()
    await rig.slack.connected()


def _people(rig: Rig, count: int) -> list[Person]:
    return [rig.person() for _ in range(count)]


async def _add_watches(rig: Rig, owners: Sequence[Person], count: int) -> None:
    await Watcher(rig, None, *owners).watch()
    with connect(rig.database_url).begin() as connection:
        copies = [{"source": f"copy-{n}", "user": owners[n % len(owners)].id} for n in range(1, count)]
        connection.execute(sa.text(COPY_WATCH), copies)


async def _add_schedules(rig: Rig, teams: list[tuple[Channel, list[Person]]], count: int) -> list[Channel]:
    """Copy one schedule to many owners, a third of them to their DM. Give the place that each is for."""
    query = regions()
    rig.databricks.script(
        SCHEDULED, Sleep(AGENT_SECONDS[0]), query, Answer(f"{SCHEDULED_REPORT} {cite(query)}")
    )
    first = rig.person()
    await schedule(rig, first, await answered(rig, first, rig.channel(first)), SCHEDULED)
    places = []
    with connect(rig.database_url).begin() as connection:
        [model] = schedules.of_user(connection, first.id)
        schedules.remove(connection, model.id)
        for number in range(count):
            channel, members = teams[0 if number < 5 else number % len(teams)]
            owner, private = members[0 if number < 5 else 1 + number // len(teams)], number % 3 == 2
            where = {"user": owner.id, "channel": channel.id, "private": private}
            schedules.add(
                connection, source=f"copy-{number}", questions=model.questions, cadence=model.cadence, **where
            )
            places.append(owner.dm_channel if private else channel)
    return places


async def _ask(rig: Rig, person: Person, where: Channel, after: float = 0) -> Fate:
    await asyncio.sleep(after)
    turn = rig.prepare(seconds=AGENT_SECONDS, chart_chance=0)
    is_dm = where is person.dm_channel
    turn.question = question = await (person.dm(turn.text) if is_dm else person.mention(where, turn.text))

    def has_ended() -> bool:
        in_dm = showing(person, person.dm_channel, f"End {turn.reference}")
        told = (*question.answers, *person.ephemerals, *person.sees(person.dm_channel))
        return bool(turn.part_with("End") or in_dm or any(REFUSAL in each.text for each in told))

    async with asyncio.timeout(PATIENCE):
        while not has_ended():
            await asyncio.sleep(0.5)
    if not (report := turn.part_with("Report")):
        return Fate(question, is_in_place=False)
    asked, reported_at = turn.asked.result(), rig.posted_at(report)
    to_agent = asked.at - min(event.sent_at for event in question.deliveries)
    return Fate(question, True, to_agent, to_agent + reported_at - asked.finished_at, reported_at)


async def _among_bystanders(rig: Rig, label: str, asking: asyncio.Task[Fate]) -> AsyncIterator[Figure]:
    """Until a question is answered, have a newcomer ask in a new channel of five every ten seconds."""
    others = []
    while not asking.done():
        team = _people(rig, 5)
        others.append(asyncio.create_task(_ask(rig, team[0], rig.channel(*team), after=1)))
        await asyncio.wait([asking], timeout=10)
    for figure in _of_people(label, [await asking], target=None):
        yield figure
    for figure in _of_people(f"{label}: bystanders", await asyncio.gather(*others)):
        yield figure


def _of_people(label: str, fates: Sequence[Fate], target: float | None = 2) -> list[Figure]:
    answers = [fate for fate in fates if fate.is_in_place]
    figures = [Figure(f"{label}: refused or misplaced, of {len(fates)}", [len(fates) - len(answers)], "", 0)]
    if answers:
        figures.append(Figure(f"{label}: until the agent is asked", [fate.to_agent for fate in answers], "s"))
        figures.append(
            Figure(f"{label}: all that the bot adds", [fate.added for fate in answers], "s", target)
        )
    return figures


def _of_spinners(rig: Rig, fates: Sequence[Fate]) -> list[Figure]:
    """A spinner or a Stop button that is still there counts as lasting until now."""
    lasted, late, without = [], 0, 0
    deletions = {call.args["ts"]: call.at for call in rig.slack.calls_to("chat.delete") if not call.error}
    for fate in fates:
        statuses = [
            call
            for call in rig.slack.calls_to("agents.sessions.setStatus")
            if call.args["thread_ts"] == fate.question.ts and not call.error
        ]
        starts = [call.at for call in statuses if call.args["status"] == "processing"]
        progress = next(message for message in fate.question.children if message.from_bot)
        ends = [deletions.get(progress.ts, time.monotonic())]
        if starts:
            ends.append(statuses[-1].at if statuses[-1].args["status"] == "active" else time.monotonic())
        lasted.append(max(0, max(ends) - fate.reported_at))
        late += any(at > fate.reported_at for at in starts)
        without += not starts
    return [
        Figure("The spinner and Stop, after the report", lasted or [0], "s", 5),
        Figure("Spinners started after the report", [late], "", 0),
        Figure("Answers that had no spinner", [without], ""),
    ]


def _limited(rig: Rig) -> int:
    return sum(call.error == "ratelimited" for call in rig.slack.calls)
