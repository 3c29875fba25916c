"""The Slack app's manifest, and the changes that an operator may ask for."""

import json
import re
import unicodedata
from typing import Any
from urllib.parse import quote

import yaml

from bot import resources
from bot.errors import StartupError
from bot.settings import values

# From slackapi/manifest-schema.
MAX_NAME_CHARS = 35
MAX_COMMAND_CHARS = 32
MAX_SHORTCUT_CHARS = 24

AGENT_SCOPE = "assistant:write"
AGENT_EVENTS = ("agent_session_stopped", "app_context_changed")


def text(
    *, name: str | None = None, command: str | None = None, url: str | None = None, agent_pane: bool = True
) -> str:
    """Give manifest.yml as it is, or rewritten with the changes."""
    original = resources.find("manifest.yml").read_text(encoding="utf-8")
    manifest = yaml.safe_load(original)
    if name is not None:
        _rename(manifest, name.strip())
    if command is not None:
        manifest["features"]["slash_commands"][0]["command"] = _command(command)
    if url is not None:
        _use_http(manifest, url)
    if not agent_pane:
        del manifest["features"]["agent_view"]
        manifest["oauth_config"]["scopes"]["bot"].remove(AGENT_SCOPE)
        for event in AGENT_EVENTS:
            manifest["settings"]["event_subscriptions"]["bot_events"].remove(event)
    if manifest == yaml.safe_load(original):
        return original
    return yaml.safe_dump(manifest, sort_keys=False, allow_unicode=True)


def link(manifest: str) -> str:
    """Give the address of Slack's dialog that creates an app from this manifest."""
    compact = json.dumps(yaml.safe_load(manifest), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(compact, safe='')}"


def scopes() -> set[str]:
    return set(yaml.safe_load(text())["oauth_config"]["scopes"]["bot"])


def _rename(manifest: dict[str, Any], name: str) -> None:
    if not 0 < len(name) <= MAX_NAME_CHARS:
        raise StartupError(f"--name takes 1 to {MAX_NAME_CHARS} characters.")
    manifest["display_information"]["name"] = name
    features = manifest["features"]
    # Slack documents only a-z, 0-9, "-", "_" and "." for the bot user's name.
    unaccented = unicodedata.normalize("NFKD", name.lower()).encode("ascii", "ignore").decode()
    if handle := "-".join(re.findall(r"[a-z0-9_.]+", unaccented)):
        features["bot_user"]["display_name"] = handle
    shortcut = f"Ask {name} about this"
    features["shortcuts"][0]["name"] = shortcut if len(shortcut) <= MAX_SHORTCUT_CHARS else "Ask about this"


def _command(typed: str) -> str:
    command = "/" + typed.strip().removeprefix("/").lower()
    if not re.fullmatch(r"/[\w-]+", command) or len(command) > MAX_COMMAND_CHARS:
        raise StartupError(
            f"--command takes one word of under {MAX_COMMAND_CHARS} characters, such as /data."
        )
    return command


def _use_http(manifest: dict[str, Any], url: str) -> None:
    try:
        endpoint = f"{values.base_url(url.strip())}/slack/events"
    except ValueError as error:
        raise StartupError(f"--url {error}.") from None
    settings = manifest["settings"]
    settings["socket_mode_enabled"] = False
    settings["event_subscriptions"]["request_url"] = settings["interactivity"]["request_url"] = endpoint
    manifest["features"]["slash_commands"][0]["url"] = endpoint
