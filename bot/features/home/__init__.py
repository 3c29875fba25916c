"""The agents and the recent answers on the Home tab, and the agent pane's suggested prompts."""

from bot.features.home import views
from bot.features.home.listeners import HomeListeners
from bot.inbox.feature import Feature
from bot.inbox.replies import after_ack
from bot.render.home import TURN_PAGE
from bot.services import Services


def build(s: Services) -> Feature:
    home = HomeListeners(
        s.database, s.slack, s.directory, s.access, s.submitter, s.home_tab, s.tasks, s.agents, s.features
    )
    return Feature(
        events={"app_home_opened": home.on_opened},
        clicks={TURN_PAGE: after_ack(home.on_page), views.ASK: home.on_ask},
        home_section=home.section,
        help=["• My *Home* tab shows the agents you can ask, sample questions and your recent answers."],
    )
