"""Thumbs up and down, and the reasons for them."""

from bot.features.feedback import store as votes
from bot.features.feedback.store import Vote
from bot.inbox.payloads import Click, Json, Refused, Submission, open_dialog, readable_report, reply
from bot.inbox.replies import or_reason
from bot.render import forms
from bot.render.blocks import button, modal, notice, plain, section
from bot.runs.services import Bot
from bot.store.runs import Run

DIALOG = "vote_reason"
ADD_REASON = "add_reason"


async def on_vote(bot: Bot, click: Click) -> None:
    run, _ = await readable_report(bot, click.user, click.value)
    positive = click.detail == "up"
    if await bot.database.write(votes.cast, run.id, click.user, run.agent, positive=positive):
        _pass_on(bot, run, click.user, Vote(positive, None, shows_answer=False))
    if positive:
        await reply(
            bot, click, notice("Thanks for the feedback.", button("Add a reason", ADD_REASON, run.id))
        )
    else:
        await _ask_for_reason(bot, run, click)


async def on_add_reason(bot: Bot, click: Click) -> None:
    run, _ = await readable_report(bot, click.user, click.value)
    await _ask_for_reason(bot, run, click)


async def on_reason(bot: Bot, submission: Submission) -> Json | None:
    async def store() -> None:
        user, values = submission.user, submission.values
        run, _ = await readable_report(bot, user, submission.state)
        reason = (values.get("reason") or "").strip()
        shows_answer = user == run.user and bool(values.get("show"))
        if vote := await bot.database.write(votes.explain, run.id, user, reason, shows_answer=shows_answer):
            _pass_on(bot, run, user, vote)

    if refusal := await or_reason(store()):
        return {"response_action": "update", "view": modal("Feedback", list(refusal.blocks))}
    return None


def _pass_on(bot: Bot, run: Run, user: str, vote: Vote) -> None:
    async def rate() -> None:
        if (
            run.handle
            and (agent := bot.agents.get(run.agent))
            and (identity := await bot.identities.of(user))
        ):
            await agent.rate(run.handle, identity.caller, positive=vote.positive, comment=vote.reason or "")

    if user == run.user:  # Genie keeps one rating for a message, and takes it from the conversation's owner.
        bot.tasks.spawn(rate(), run=run.id)


async def _ask_for_reason(bot: Bot, run: Run, click: Click) -> None:
    """Open the form on the vote that stands, which may be newer than the button that was pressed."""
    if not (vote := await bot.database.read(votes.get, run.id, click.user)):
        raise Refused("Vote first, and then give a reason.")
    is_asker = click.user == run.user
    readers = "The bot’s admins can read this" + (
        ", and so can the agent’s managers in Databricks." if is_asker else "."
    )
    direction = "up" if vote.positive else "down"
    blocks = [
        section(plain(f"Your vote {direction} is counted. A reason helps to improve the agent.")),
        forms.field("reason", "Reason", forms.text_box(vote.reason or ""), optional=True, hint=readers),
    ]
    if is_asker and not vote.positive:
        show = forms.tick_box("Let admins read my question and this report", ticked=vote.shows_answer)
        blocks.append(forms.field("show", "Context", show, optional=True))
    view = modal("Feedback", blocks, callback=DIALOG, submit="Send", state=str(run.id))
    await open_dialog(bot, click.trigger_id, view)
