"""The Home tab and its buttons, and the agent pane's suggested prompts."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain, zip_longest

import structlog

from bot.access import rules
from bot.features.admin import usage
from bot.features.feedback import store as votes
from bot.features.schedules import store as schedules
from bot.features.schedules.cadence import known_zone
from bot.inbox.payloads import Click, Json, Refused, find_run, number, open_dialog, reply
from bot.inbox.replies import or_reason
from bot.locks import Locks
from bot.model import Failure, Report
from bot.render import notices
from bot.render.blocks import Block, Message, escape, notice, shorten
from bot.render.home import MAX_ANSWERS, PAGE_SIZES, Home, Usable, samples
from bot.runs.services import Bot
from bot.runs.submit import default_agent, submit
from bot.slack.errors import SlackError
from bot.store import audit, runs, stats
from bot.store.runs import Request

ANY_DM = "D"  # No allow list names a DM, so one stands for all.
MAX_PROMPTS = 4
MAX_PROMPT_TITLE_CHARS = 75
NOT_ALLOWED = "You are not among the people who may ask me. Ask a workspace admin for access."

log = structlog.get_logger()

# One at a time for each person, so that an older picture never lands last.
_publishing = Locks()


async def on_opened(bot: Bot, event: Json, envelope: Json) -> None:
    if event.get("tab") == "home":
        bot.tasks.spawn(publish(bot, event["user"]))
    elif event.get("tab") == "messages":
        bot.tasks.spawn(_suggest(bot, event["user"], event["channel"]))


async def publish(bot: Bot, user: str, pages: Mapping[str, int] | None = None) -> None:
    async with _publishing(user):
        view = await or_reason(_draw(bot, user, pages or {}))
        if isinstance(view, Message):
            view = Home("", "UTC").view(view.blocks)
        try:
            await bot.slack.ask("views.publish", user_id=user, view=view)
        except SlackError as error:
            log.warning("home_not_published", error=error.code)


async def on_page(bot: Bot, click: Click) -> None:
    await publish(bot, click.user, {click.detail: number(click.value.partition(":")[0])})


async def on_ask(bot: Bot, click: Click) -> None:
    await bot.controls.refresh()
    if refusal := await bot.access.refusal(click.user, ANY_DM, click.detail, present=True):
        raise Refused(refusal.message)
    index, questions = number(click.value.partition(":")[0]), samples(bot.settings.agents[click.detail])
    if index >= len(questions):
        raise Refused("That button no longer works.")
    dm = await bot.directory.dm(click.user)
    request = Request(click.user, escape(questions[index]), dm, agent=click.detail)
    run = await submit(bot, f"home:{click.trigger_id}", request)
    if run and isinstance(run.outcome, Failure):
        raise Refused(run.outcome.message)
    await reply(bot, click, notice("I am on it. You will find the answer in the Messages tab."))


async def on_sign_in(bot: Bot, click: Click) -> None:
    await bot.controls.refresh()
    if not await bot.access.is_member(click.user):
        raise Refused(rules.NOT_A_MEMBER.message)
    if bot.sign_ins:
        link, minutes = await bot.sign_ins.link(click.user), bot.settings.timers.sign_in_link / 60
        await reply(bot, click, notices.sign_in(link, minutes, "This opens Databricks in your browser."))


async def on_sign_out(bot: Bot, click: Click) -> None:
    if bot.sign_ins:
        await bot.sign_ins.sign_out(click.user)
    await publish(bot, click.user)


async def on_read(bot: Bot, click: Click) -> None:
    """Show an admin an answer that its asker sent with a vote."""
    await bot.controls.refresh()
    if not await bot.access.is_admin(click.user):
        raise Refused("Only an admin can read that.")
    run = await find_run(bot, click.value)
    if not isinstance(run.outcome, Report) or not await bot.database.read(votes.shows_answer, run.id):
        raise Refused("The person who asked has not chosen to show that answer to admins.")
    await bot.database.write(audit.record, "read_feedback", click.user, run.origin, run.id)
    view = await asyncio.to_thread(usage.answer, run.question or "", run.outcome)
    await open_dialog(bot, click.trigger_id, view)


async def _draw(bot: Bot, user: str, pages: Mapping[str, int]) -> Block:
    await bot.controls.refresh()
    zone = known_zone((await bot.directory.person(user)).tz)
    is_paused = bot.controls.paused and await bot.access.is_member(user)
    home = Home(bot.slack.me.url, zone, [rules.PAUSED.message] if is_paused else [], pages)
    return home.view(*await asyncio.gather(_for_asker(bot, user, home), _for_admin(bot, user, home)))


async def _for_asker(bot: Bot, user: str, home: Home) -> list[Block]:
    usable, reports, theirs, signin = await asyncio.gather(
        _usable(bot, user),
        bot.database.read(runs.answers_of, user, since=0, limit=MAX_ANSWERS * 2),
        bot.database.read(schedules.of_user, user),
        bot.sign_ins.of(user) if bot.sign_ins else asyncio.sleep(0),
    )
    if not usable:  # They can still sign out, and stop their schedules.
        why = NOT_ALLOWED if await bot.access.is_member(user) else rules.NOT_A_MEMBER.message
        return [
            *notice(why).blocks,
            *(home.account(signin.account_name, personal=True) if signin else ()),
            *(home.schedules(theirs) if theirs else ()),
        ]
    names = {each.config.name for each in usable}
    answers = [run for run in reports if run.report_ts and run.request.shares is None and run.agent in names]
    return [
        *home.asking(signin.account_name if signin else None, personal=bot.settings.personal),
        *home.agents(usable, default_agent(bot, user, ANY_DM)),
        *home.answers(answers[:MAX_ANSWERS]),
        *home.schedules(theirs),
    ]


async def _for_admin(bot: Bot, user: str, home: Home) -> list[Block]:
    if not await bot.access.is_admin(user):
        return []
    summary, feedback = await asyncio.gather(
        bot.database.read(stats.summary, time.time()),
        bot.database.read(votes.feedback, skip=home.skip("reasons"), limit=PAGE_SIZES["reasons"] + 1),
    )
    return [*home.usage(summary), *home.reasons(feedback)]


async def _usable(bot: Bot, user: str) -> list[Usable]:
    anywhere, usable = await bot.access.agents_for(user, ANY_DM), []
    for name, config in bot.settings.agents.items():
        if name in anywhere:
            usable.append(Usable(config))
            continue
        listed = bot.settings.allow.channels | (config.allow.channels if config.allow else frozenset())
        if only_in := [
            one
            for one in sorted(map(bot.controls.current_id, listed))
            if await _may_ask_in(bot, user, one, name)
        ]:
            usable.append(Usable(config, only_in))
    return usable


async def _may_ask_in(bot: Bot, user: str, channel: str, agent: str) -> bool:
    with suppress(
        SlackError
    ):  # One channel that cannot be read is left out, and does not cost the whole tab.
        return await bot.access.may_ask(user, channel, agent, present=False)
    return False


async def _suggest(bot: Bot, user: str, dm: str) -> None:
    """Offer each agent's first sample before any agent's second, starting with the person's default."""
    await bot.controls.refresh()
    default = default_agent(bot, user, dm)
    try:
        names = sorted(await bot.access.agents_for(user, dm), key=lambda name: name != default)
        turns = zip_longest(*(_prompts(bot, name, is_default=name == default) for name in names))
        prompts = [prompt for prompt in chain(*turns) if prompt][:MAX_PROMPTS]
        await bot.slack.ask("assistant.threads.setSuggestedPrompts", channel_id=dm, prompts=prompts)
    except SlackError as error:  # The app may have been made without the agent pane.
        log.debug("prompts_not_set", error=error.code)


def _prompts(bot: Bot, agent: str, *, is_default: bool) -> list[Json]:
    label, option = ("", "") if is_default else (f"{agent}: ", f"--agent {agent} ")
    return [
        {"title": shorten(label + question, MAX_PROMPT_TITLE_CHARS), "message": option + question}
        for question in samples(bot.settings.agents[agent])
    ]
