"""Asking questions: in messages, with the slash command, and from the buttons of earlier runs."""

from functools import partial

from bot.features.asking import other_choices
from bot.features.asking.bare_mention import BareMention
from bot.features.asking.buttons import Buttons, add_follow_up
from bot.features.asking.commands import Commands
from bot.features.asking.edits import Edits
from bot.features.asking.late_privacy import LatePrivacy
from bot.features.asking.messages import MessageListeners
from bot.features.asking.offers import ASK_THIS, ASK_TYPED
from bot.features.asking.reply_words import ReplyWords
from bot.features.asking.slash_command import DIALOG, SHORTCUT, SlashCommand
from bot.inbox.feature import Feature
from bot.model import Failure, Stopped
from bot.render.blocks import Action
from bot.runs.question import GoneKind, QuestionKind
from bot.services import Services


def build(s: Services) -> Feature:
    privacy = LatePrivacy(s.database, s.workflows, s.placement, s.outbox)
    edits = Edits(s.database, s.workflows, s.stopper, privacy, s.audience, s.outbox, s.slack, s.agents)
    commands = Commands(s.features, s.access, s.controls, s.submitter, s.agents, s.identities)
    words = ReplyWords(s.features, s.database, s.stopper, privacy, s.replies)
    bare = BareMention(s.access, s.directory, s.submitter)
    messages = MessageListeners(
        s.database, s.slack, s.directory, s.submitter, s.replies, commands, words, bare, edits, s.agents
    )
    slash = SlashCommand(s.slack, s.names, s.access, s.submitter, s.dialogs, s.replies, commands, s.agents)
    buttons = Buttons(
        s.database, s.clicked, s.access, s.directory, s.submitter, s.stopper, s.outbox, s.replies
    )
    return Feature(
        events={
            "message": messages.on_message,
            "app_mention": messages.on_message,
            "agent_session_stopped": buttons.on_slacks_stop,
        },
        clicks={
            Action.STOP: buttons.on_stop,
            Action.RETRY: buttons.on_retry,
            Action.ASK_AGAIN: buttons.on_ask_again,
            Action.AS_FOLLOW_UP: buttons.on_as_follow_up,
            Action.SUGGESTION: buttons.on_suggestion,
            Action.OTHER_CHOICES: partial(other_choices.show, s.clicked, s.registry),
            ASK_THIS: messages.on_ask_this,
            ASK_TYPED: slash.on_ask_typed,
        },
        dialogs={DIALOG: slash.on_dialog},
        shortcuts={SHORTCUT: slash.on_shortcut},
        slash_command=slash.on_command,
        find_command=commands.find_own,
        commands=["help", "agents", "use NAME"],
        reply_words={Action.RETRY: lambda run: isinstance(run.outcome, Failure | Stopped)},
        frame=add_follow_up,
        help=[
            "• Mention me in a channel, send me a direct message, or type `{command} your question`.",
            "• Reply in the thread to follow up. A new thread starts a new conversation.",
            "• To ask about a message, mention me under it, forward it to me, or use its ⋮ menu.",
            "• Reply `stop` to end a question, `retry` to ask it again, or `export` for a workbook.",
            "• `{command} --private question` answers in your DM. `--agent NAME` asks another agent.",
            "• Add `--quick` to a first question for Genie’s fast mode.",
            "• `{command} agents` lists the agents, and `{command} use NAME` in our DM chooses yours.",
        ],
        admin_help=["`{command} use NAME` chooses a channel’s agent"],
        kinds=[QuestionKind(s.question_steps), GoneKind(s.question_steps)],
        jobs={"mark_edited": edits.mark_edited, "tell_if_too_late": privacy.tell_if_too_late},
    )
