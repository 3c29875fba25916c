"""The slash command, whatever its name, and the dialog that it and the message shortcut open."""

import json

from bot.access import rules
from bot.features.asking import commands as words
from bot.inbox import options, privacy
from bot.inbox.payloads import Json, Refused, Submission, open_dialog
from bot.inbox.replies import answer_privately
from bot.model import Privacy, is_dm
from bot.render import forms
from bot.render.blocks import escape, modal, notice
from bot.runs.placement import typed
from bot.runs.services import Bot
from bot.runs.submit import default_agent, submit
from bot.slack import message_text
from bot.slack.text import without_mention
from bot.store.runs import Request

DIALOG = "ask"
SHORTCUT = "ask_about"


async def on_command(bot: Bot, body: Json) -> None:
    text = without_mention(body.get("text") or "", bot.slack.me.user_id)
    request = Request(body["user_id"], text, body["channel_id"], response_url=body.get("response_url"))
    if word := words.find(text):
        speaker = words.Speaker(request.user, request.channel, body["command"])
        bot.tasks.spawn(answer_privately(bot, request, words.answer(bot, word, speaker)))
        return
    try:
        request = options.apply(request, bot.settings.agents)
    except Refused as refusal:
        bot.tasks.spawn(answer_privately(bot, request, notice(str(refusal))))
        return
    if request.text:
        await submit(bot, f"command:{body['trigger_id']}", request)
    else:
        bot.tasks.spawn(answer_privately(bot, request, _open_dialog(bot, body["trigger_id"], request)))


async def on_shortcut(bot: Bot, body: Json) -> None:
    message, channel = body["message"], body["channel"]["id"]
    request = Request(
        body["user"]["id"],
        "",
        channel,
        thread_ts=None if is_dm(channel) else message.get("thread_ts") or message["ts"],
        about=message_text.whole(message),
        response_url=body.get("response_url"),
    )
    bot.tasks.spawn(answer_privately(bot, request, _open_dialog(bot, body["trigger_id"], request)))


async def on_dialog(bot: Bot, submission: Submission) -> Json | None:
    values = submission.values
    about = escape(values.get("about") or "")
    request = Request(
        submission.user,
        escape((values.get("question") or "").strip()),
        **json.loads(submission.state),
        agent=values.get("agent"),
        private=bool(values.get("private")) or privacy.read(about)[1] is Privacy.ASKED,
        about=about,
        echo=True,
    )
    try:
        request = options.apply(request, bot.settings.agents)
    except Refused as refusal:
        return {"response_action": "errors", "errors": {"question": str(refusal)}}
    if not request.text:
        return {"response_action": "errors", "errors": {"question": "Type a question."}}
    await submit(bot, f"dialog:{submission.view_id}", request)
    return None


async def _open_dialog(bot: Bot, trigger_id: str, request: Request) -> None:
    await bot.controls.refresh()
    if not (names := await bot.access.agents_for(request.user, request.channel)):
        is_member = await bot.access.is_member(request.user)
        raise Refused((rules.NOT_ALLOWED if is_member else rules.NOT_A_MEMBER).message)
    agents = bot.settings.agents
    labels = {
        name: f"{name}: {agents[name].description}" if agents[name].description else name for name in names
    }
    chosen = request.agent or default_agent(bot, request.user, request.channel)
    blocks = [
        forms.field("agent", "Agent", forms.choice(labels, chosen if chosen in names else names[0])),
        forms.field("question", "Question", forms.text_box()),
    ]
    if request.about:
        hint = "This goes to the agent with your question. Edit it if you like."
        blocks.append(
            forms.field(
                "about",
                "About this message",
                forms.text_box(await typed(bot, request.about)),
                optional=True,
                hint=hint,
            )
        )
    if not is_dm(request.channel):
        private = forms.tick_box("Answer in my direct messages", ticked=request.private)
        blocks.append(forms.field("private", "Privacy", private, optional=True))
    state = json.dumps(
        {"channel": request.channel, "thread_ts": request.thread_ts, "response_url": request.response_url}
    )
    await open_dialog(
        bot, trigger_id, modal("Ask a question", blocks, callback=DIALOG, submit="Ask", state=state)
    )
