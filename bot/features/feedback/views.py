"""The form for a reason, and what admins and owners see of the reasons. No I/O."""

from bot.features.feedback.store import Feedback, Vote
from bot.render import forms
from bot.render.blocks import Block, button, context, escape, modal, mrkdwn, plain, section, shorten
from bot.render.home import Home, moment, permalink

DIALOG = "vote_reason"
READ = "home_read"
TITLE = "Feedback"
SHOWN_TO_ADMINS = "The asker chose to show this to admins."


def reason_form(run_id: int, vote: Vote, *, is_asker: bool) -> Block:
    readers = "The bot’s admins and the agent’s owners can read this" + (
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
    return modal(TITLE, blocks, callback=DIALOG, submit="Send", state=str(run_id))


def reason(home: Home, vote: Feedback) -> list[Block]:
    read = button("Read the answer", READ, vote.run_id) if vote.shows_answer and home.is_admin else None
    direction = "Vote up" if vote.positive else "Vote down"
    agent = escape(home.label(vote.agent))
    facts = [direction, moment(vote.at, home.zone), f"`{agent}`", f"Run {vote.run_id}"]
    if vote.place:
        facts.append(f"<{escape(permalink(home.workspace_url, vote.place, vote.report_ts))}|Open in Slack>")
    words = f"“{shorten(vote.reason, 2_900)}”" if vote.reason else "No reason was given."
    return [section(plain(words), read), context(mrkdwn(" · ".join(facts)))]
