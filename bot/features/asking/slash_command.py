"""The slash command, whatever its name, and the dialog that it and the message shortcut open."""

import json
from dataclasses import dataclass

from bot.access import rules
from bot.access.rules import Access
from bot.agents.catalog import Agents
from bot.features.asking import help, offers
from bot.features.asking.commands import MAX_COMMAND_CHARS, Commands
from bot.inbox import options, privacy
from bot.inbox.dialogs import Dialogs, objections
from bot.inbox.feature import Speaker
from bot.inbox.payloads import Click, Json, Refused, Submission
from bot.inbox.replies import Replies, Reply
from bot.inbox.speakers import require_member
from bot.model import AttachedFile, Privacy, Request, is_dm
from bot.render import forms
from bot.render.blocks import escape, modal, notice
from bot.runs.choice import is_auto
from bot.runs.kinds import NewRun
from bot.runs.submit import Submitter
from bot.slack import meaning, message_text
from bot.slack.client import Slack
from bot.slack.meaning import Meaning
from bot.slack.names import Names
from bot.slack.text import without_mention

DIALOG = "ask"
SHORTCUT = "ask_about"


@dataclass(frozen=True)
class SlashCommand:
    slack: Slack
    names: Names
    access: Access
    submitter: Submitter
    dialogs: Dialogs
    replies: Replies
    commands: Commands
    agents: Agents

    async def on_command(self, body: Json) -> None:
        text = without_mention(body.get("text") or "", self.slack.me.user_id)
        request = Request(body["user_id"], text, body["channel_id"], response_url=body.get("response_url"))
        if command := self.commands.find(text):
            self.replies.to_message(request, command(Speaker(request.user, request.channel, body["command"])))
            return
        try:
            request = options.apply(request, self.agents)
        except Refused as refusal:
            self.replies.to_message(request, notice(str(refusal)))
            return
        trigger_id, guess = body["trigger_id"], self.commands.guess(text)
        offer, meant = (
            offers.for_command(trigger_id, text[:MAX_COMMAND_CHARS]),
            meaning.read(text, is_addressed=True),
        )
        # The question would be posted for all to see, so one stray word is not taken for one.
        is_stray_word = (
            meant is Meaning.QUESTION and text.isalpha() and text.isascii() and not meaning.names_data(text)
        )
        if found := self.commands.offers(text):
            ask_this = offers.for_command(trigger_id, text)
            self.replies.to_message(request, offers.instead(found, f":{text}", ask_this))
        elif guess is not None or is_stray_word:
            self.replies.to_message(request, help.not_a_command(guess or (), body["command"], offer))
        elif request.text and meant is not Meaning.QUESTION and len(text) <= MAX_COMMAND_CHARS:
            self.replies.to_message(request, help.out_of_place(meant, offer))
        elif request.text:
            await self.submitter.submit(NewRun(f"command:{trigger_id}", request))
        else:
            self.replies.to_message(request, self._open_dialog(trigger_id, request))

    async def on_ask_typed(self, click: Click) -> Reply:
        if click.place is None:
            return None
        typed = Request(click.user, click.detail, click.place.channel, response_url=click.response_url)
        source = f"command:{click.user}:{click.value.partition(':')[0]}"
        await self.submitter.submit(NewRun(source, options.apply(typed, self.agents)))
        return offers.remove(self.slack, click.response_url)

    async def on_shortcut(self, body: Json) -> None:
        message, channel = body["message"], body["channel"]["id"]
        said = message_text.read(message)
        request = Request(
            body["user"]["id"],
            "",
            channel,
            thread_ts=None if is_dm(channel) else message.get("thread_ts") or message["ts"],
            files=said.files,
            about=said.whole,
            about_by=" ".join(said.authors),
            response_url=body.get("response_url"),
        )
        self.replies.to_message(request, self._open_dialog(body["trigger_id"], request))

    async def on_dialog(self, submission: Submission) -> Json | None:
        values = submission.values
        about = escape(values.get("about") or "")
        carried = json.loads(submission.state)
        files = tuple(map(AttachedFile, carried.pop("files", ())))
        request = Request(
            submission.user,
            escape((values.get("question") or "").strip()),
            **carried,
            files=files,
            agent=values.get("agent"),
            private=bool(values.get("private")) or privacy.read(about)[1] is Privacy.ASKED,
            about=about,
            echo=True,
        )
        try:
            request = options.apply(request, self.agents)
        except Refused as refusal:
            return objections(question=str(refusal))
        if not request.text:
            return objections(question="Type a question.")
        await self.submitter.submit(NewRun(f"dialog:{submission.view_id}", request))
        return None

    async def _open_dialog(self, trigger_id: str, request: Request) -> None:
        if not (names := await self.access.agents_for(request.user, request.channel)):
            await require_member(self.access, request.user)
            raise Refused(rules.NOT_ALLOWED.message)
        agents = self.agents
        labels = {
            name: f"{name}: {agents[name].description}" if agents[name].description else name
            for name in names
        }
        chosen = request.agent or self.submitter.default_agent(request.user, request.channel)
        if is_auto(chosen, agents) and len(names) > 1:
            labels = {chosen: "Choose for me", **labels}
        blocks = [
            forms.field("agent", "Agent", forms.choice(labels, chosen if chosen in labels else names[0])),
            forms.field("question", "Question", forms.text_box()),
        ]
        if request.about:
            about = forms.text_box(await self.names.typed(request.about))
            hint = "This goes to the agent with your question. Edit it if you like."
            blocks.append(forms.field("about", "About this message", about, optional=True, hint=hint))
        if not is_dm(request.channel):
            private = forms.tick_box("Answer in my direct messages", ticked=request.private)
            blocks.append(forms.field("private", "Privacy", private, optional=True))
        carried = ("channel", "thread_ts", "about_by", "response_url", "quick")
        files = {"files": [file.id for file in request.files]}
        state = json.dumps({name: getattr(request, name) for name in carried} | files)
        await self.dialogs.open(
            trigger_id, modal("Ask a question", blocks, callback=DIALOG, submit="Ask", state=state)
        )
