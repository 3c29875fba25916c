"""Thumbs up and down, and the reasons for them."""

from bot.inbox.payloads import Click, Json, Submission, open_dialog, readable_report, reply
from bot.inbox.replies import or_reason
from bot.render import forms
from bot.render.blocks import Block, button, modal, notice, plain, section
from bot.runs.services import Bot
from bot.store import votes
from bot.store.runs import Run

DIALOG = "vote_reason"
ADD_REASON = "add_reason"


async def on_vote(bot: Bot, click: Click) -> None:
    run, _ = await readable_report(bot, click.user, click.value)
    positive = click.detail == "up"
    await _cast(bot, run, click.user, positive=positive)
    if positive:
        await reply(
            bot, click, notice("Thanks for the feedback.", button("Add a reason", ADD_REASON, click.value))
        )
    else:
        await open_dialog(bot, click.trigger_id, _dialog(run, click))


async def on_add_reason(bot: Bot, click: Click) -> None:
    run, _ = await readable_report(bot, click.user, click.value)
    await open_dialog(bot, click.trigger_id, _dialog(run, click))


async def on_reason(bot: Bot, submission: Submission) -> Json | None:
    async def store() -> None:
        run, _ = await readable_report(bot, submission.user, submission.state)
        reason = (submission.values.get("reason") or "").strip()
        shows_answer = submission.user == run.user and bool(submission.values.get("show"))
        await _cast(
            bot,
            run,
            submission.user,
            positive=submission.state.endswith(":up"),
            reason=reason,
            shows_answer=shows_answer,
        )

    if refusal := await or_reason(store()):
        return {"response_action": "update", "view": modal("Feedback", list(refusal.blocks))}
    return None


async def _cast(
    bot: Bot, run: Run, user: str, *, positive: bool, reason: str = "", shows_answer: bool = False
) -> None:
    await bot.database.write(
        votes.cast, run.id, user, run.agent, positive=positive, reason=reason, shows_answer=shows_answer
    )

    async def pass_on() -> None:
        if (
            run.handle
            and (agent := bot.agents.get(run.agent))
            and (identity := await bot.identities.of(user))
        ):
            await agent.rate(run.handle, identity.caller, positive=positive, comment=reason)

    if user == run.user:  # Genie keeps one rating for a message, and takes it from the conversation's owner.
        bot.tasks.spawn(pass_on(), run=run.id)


def _dialog(run: Run, click: Click) -> Block:
    is_asker = click.user == run.user
    readers = "The bot’s admins can read this" + (
        ", and so can the agent’s managers in Databricks." if is_asker else "."
    )
    blocks = [
        section(plain("Your vote is counted. A reason helps to improve the agent.")),
        forms.field("reason", "Reason", forms.text_box(), optional=True, hint=readers),
    ]
    if is_asker and click.detail != "up":
        blocks.append(
            forms.field(
                "show",
                "Context",
                forms.tick_box("Let admins read my question and this report"),
                optional=True,
            )
        )
    return modal("Feedback", blocks, callback=DIALOG, submit="Send", state=click.value)
