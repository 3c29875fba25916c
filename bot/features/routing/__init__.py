"""The right agent: choosing one for a question, and asking another afterwards."""

from bot.features.routing import views
from bot.features.routing.choice import SHOW_ENDING, ChoiceWait
from bot.features.routing.descriptions import Descriptions
from bot.features.routing.history import History
from bot.features.routing.listeners import Listeners
from bot.features.routing.other_agents import OtherAgents
from bot.features.routing.ranker import Ranker
from bot.features.routing.replies import TypedRequests
from bot.features.routing.sign_in_hint import SignInHint
from bot.inbox.feature import Feature
from bot.inbox.replies import after_ack
from bot.services import Services


def build(s: Services) -> Feature:
    descriptions = Descriptions(s.agents, s.identities, s.tasks)
    history = History(s.database, s.directory, s.features)
    ranker = Ranker(s.database, s.access, s.agents, descriptions, history, s.tasks, s.settings.timers)
    if s.settings.chooses_agent:  # Begin now, so that the first question has lessons and descriptions.
        ranker.keep_learning()
        if not s.settings.personal:
            descriptions.refresh_later("", s.agents)
    hint = SignInHint(s.agents, s.identities, s.submitter)
    wait = ChoiceWait(s.database, s.workflows, s.agents, ranker, hint, s.placement, s.messenger, s.outbox)
    others = OtherAgents(s.database, s.access, s.agents, ranker, wait, s.registry, s.submitter, s.stopper)
    listeners = Listeners(s.clicked, others, s.dialogs, s.slack)
    typed = TypedRequests(s.database, s.access, s.agents, others, s.submitter, s.replies)
    return Feature(
        choose_agent=wait.choose,
        material=hint.note_on_report,
        waits=[wait],
        jobs={SHOW_ENDING: wait.show_ending},
        frame=others.add_menu_choice,
        buttons_after=others.likeliest_button,
        clicks={views.ASK_AGENT: listeners.on_agent, views.ANOTHER_AGENT: after_ack(listeners.on_another)},
        dialogs={views.ANOTHER_AGENT: listeners.on_dialog},
        on_reply=typed.on_reply,
        help=["• Where there are several agents, reply `ask the NAME agent instead` to try another."],
    )
