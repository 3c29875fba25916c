import ast
import json
import re
from pathlib import Path
from unittest.mock import MagicMock
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from slack_sdk.web.async_client import AsyncWebClient

from bot import app, manifest
from bot.errors import StartupError
from bot.features.asking.slash_command import SHORTCUT
from bot.slack import directory

ROOT = Path(__file__).parents[2]
MANIFEST = yaml.safe_load((ROOT / "manifest.yml").read_text())
SUBSCRIBED = set(MANIFEST["settings"]["event_subscriptions"]["bot_events"])

KINDS = ("channels", "groups", "im", "mpim")
READ, HISTORY = " ".join(f"{kind}:read" for kind in KINDS), " ".join(f"{kind}:history" for kind in KINDS)
# What each method and event needs, from https://docs.slack.dev/reference. Add any that the bot takes up.
NEEDS = {
    "auth.test apps.connections.open chat.getPermalink views.open views.push views.update views.publish": "",
    "chat.postMessage chat.postEphemeral chat.update chat.delete": "chat:write",
    "agents.sessions.setStatus agents.sessions.rename agent_session_stopped": "chat:write assistant:write",
    "assistant.threads.setSuggestedPrompts": "assistant:write",
    "conversations.info conversations.members member_joined_channel member_left_channel": READ,
    "conversations.replies conversations.history": HISTORY,
    "conversations.open": "im:write",
    "files.getUploadURLExternal files.completeUploadExternal": "files:write",
    "files.info": "files:read",
    "users.info": "users:read users:read.email",
    "users.list user_change team_join": "users:read",
    "usergroups.list usergroups.users.list subteam_members_changed": "usergroups:read",
    "app_mention": "app_mentions:read",
    "app_home_opened app_context_changed auth.teams.list": "",
    "channel_shared channel_unshared channel_archive channel_unarchive channel_left": "channels:read",
    "channel_id_changed group_archive group_unarchive group_left": "groups:read",
    **{f"message.{kind}": f"{kind}:history" for kind in KINDS},
}
SCOPES = {name: set(scopes.split()) for names, scopes in NEEDS.items() for name in names.split()}


@pytest.fixture(scope="module")
def source():
    files = [path for path in (ROOT / "bot").rglob("*.py") if "sandbox" not in path.relative_to(ROOT).parts]
    return [node for path in files for node in ast.walk(ast.parse(path.read_text()))]


def methods_in(source):
    """Find the SDK's methods, whether named in a string or called as attributes."""
    words = {node.value for node in source if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    names = {word for word in words if re.fullmatch(r"[a-z]+(\.\w+)+", word)}
    names |= {
        node.attr.replace("_", ".") for node in source if isinstance(node, ast.Attribute) and "_" in node.attr
    }
    known = {name for name, value in vars(AsyncWebClient).items() if callable(value)} - {"api_call"}
    return {name for name in names if name.replace(".", "_") in known}


def test_subscriptions_are_the_events_that_the_bot_listens_to():
    listened_to = {event for build in app.load_features() for event in build(MagicMock()).events}
    heard = (listened_to - {"message"}) | {*directory.EVENTS, *(f"message.{kind}" for kind in KINDS)}
    # The agent pane is reported not to work without this subscription.
    assert heard | {"app_context_changed"} == SUBSCRIBED


def test_scopes_are_exactly_those_that_the_bot_needs(source):
    used = methods_in(source) | SUBSCRIBED
    assert used <= SCOPES.keys()
    assert manifest.scopes() == {"commands"}.union(*(SCOPES[name] for name in used))


def test_the_shortcut_is_the_one_that_the_bot_listens_to():
    assert [shortcut["callback_id"] for shortcut in MANIFEST["features"]["shortcuts"]] == [SHORTCUT]


async def test_command_prints_the_file_and_a_link_to_the_same(geniebot):
    done = await geniebot("manifest")
    assert done.out == (ROOT / "manifest.yml").read_text()
    [linked] = parse_qs(urlsplit(done.err.split()[-1]).query)["manifest_json"]
    assert json.loads(linked) == MANIFEST


async def test_options(geniebot):
    options = ["--name", "Données: #1", "--command", "Data", "--url", "bot.example.com/", "--no-agent-pane"]
    printed = yaml.safe_load((await geniebot("manifest", *options)).out)
    features, settings = printed["features"], printed["settings"]
    [command] = features["slash_commands"]
    assert printed["display_information"]["name"] == "Données: #1"
    assert (features["bot_user"]["display_name"], command["command"]) == ("donnees-1", "/data")
    assert len(features["shortcuts"][0]["name"]) <= 24
    assert not settings["socket_mode_enabled"]
    urls = {
        command["url"],
        *(settings[key]["request_url"] for key in ("interactivity", "event_subscriptions")),
    }
    assert urls == {"https://bot.example.com/slack/events"}
    assert not re.search("agent_view|assistant:write|agent_session", json.dumps(printed))


@pytest.mark.parametrize(
    "option", [{"name": "x" * 36}, {"name": " "}, {"command": "ask data"}, {"url": "http://bot.example.com"}]
)
def test_an_option_that_slack_would_refuse_is_named(option):
    with pytest.raises(StartupError, match=f"--{next(iter(option))} "):
        manifest.text(**option)
