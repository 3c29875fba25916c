"""Signing in to Databricks, where each person asks as themselves."""

from functools import partial

from aiohttp import web

from bot.access.signin import CALLBACK_PATH
from bot.features.signin import listeners
from bot.features.signin.callback import Callback
from bot.features.signin.listeners import SIGN_IN, SIGN_OUT, SignInListeners
from bot.features.signin.wait import SignInWait
from bot.inbox.feature import Feature
from bot.inbox.replies import after_ack
from bot.services import Services


def build(s: Services) -> Feature:
    names = [each.label for each in s.agents.workspaces.values() if each.label]
    if s.sign_ins is None:
        explain = listeners.explain_shared_identity
        return Feature(
            find_command=partial(listeners.find_command, explain, explain, explain, names),
            home_section=listeners.shared_identity_section,
        )
    timers = s.settings.timers
    wait = SignInWait(
        s.database, s.sign_ins, s.agents, s.identities, s.submitter, s.registry, s.messenger, s.outbox, timers
    )
    own = SignInListeners(
        s.sign_ins, wait, s.access, s.agents, s.discovery, s.messenger, s.outbox, s.home_tab, s.tasks
    )
    callback = Callback(
        s.database, s.sign_ins, s.discovery, wait, s.messenger, s.outbox, s.home_tab, s.tasks, timers
    )
    return Feature(
        clicks={SIGN_IN: after_ack(own.on_sign_in), SIGN_OUT: own.on_sign_out},
        web_routes=[web.get(CALLBACK_PATH, callback.page, allow_head=False)],
        find_command=partial(listeners.find_command, own.login, own.logout, own.whoami, names),
        commands=["login", "logout", "whoami"],
        home_section=own.home_section,
        help=[
            "• `{command} login` and `{command} logout` sign you in to Databricks, and out. "
            "`{command} whoami` says as whom."
        ],
        waits=[wait],
    )
