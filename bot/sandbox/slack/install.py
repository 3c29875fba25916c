"""The app as installed: its tokens, and what its manifest lets it do."""

from dataclasses import dataclass, field
from typing import Any

from bot.sandbox.slack.model import Refusal
from bot.sandbox.slack.shapes import Json

_FAMILIES = ("channels", "groups", "im", "mpim")
_EVENT_SCOPES = {
    "app_mention": ("app_mentions:read",),
    "app_home_opened": (),
    "agent_session_stopped": (),
    "app_context_changed": (),
    "channel_id_changed": ("channels:read", "groups:read"),
    "member_joined_channel": ("channels:read", "groups:read", "mpim:read"),
    "member_left_channel": ("channels:read", "groups:read", "mpim:read"),
    "channel_shared": ("channels:read", "groups:read"),
    "channel_unshared": ("channels:read", "groups:read"),
    **{f"channel_{change}": ("channels:read",) for change in ("archive", "unarchive", "left")},
    **{f"group_{change}": ("groups:read",) for change in ("archive", "unarchive", "left")},
    "team_join": ("users:read",),
    "user_change": ("users:read",),
    "subteam_members_changed": ("usergroups:read",),
    **{f"message.{family}": (f"{family}:history",) for family in _FAMILIES},
}
_USUAL_SCOPES = (
    *("app_mentions:read", "assistant:write", "chat:write", "commands", "files:read", "files:write"),
    *("im:write", "usergroups:read", "users:read", "users:read.email"),
    *(f"{family}:{right}" for family in _FAMILIES for right in ("read", "history")),
)


@dataclass
class Install:
    """With no manifest, the app has every usual scope, event and feature."""

    manifest: Json | None = None
    bot_token: str = "xoxb-sandbox-bot-token"
    app_token: str = "xapp-1-sandbox-app-token"
    signing_secret: str = "5a4db0c5a4db0c5a4db0c5a4db0c5a4d"
    org_wide: bool = False
    """Installed in the whole Grid, so that some methods need to be told which workspace is meant."""
    scopes: set[str] = field(init=False)
    events: set[str] = field(init=False)

    def __post_init__(self) -> None:
        self.scopes = set(self._setting("oauth_config.scopes.bot", _USUAL_SCOPES) or ())
        self.events = set(self._setting("settings.event_subscriptions.bot_events", _EVENT_SCOPES) or ())

    def _setting(self, path: str, without_manifest: Any) -> Any:
        if self.manifest is None:
            return without_manifest
        value: Any = self.manifest
        for key in path.split("."):
            value = (value or {}).get(key)
        return value

    def need(self, scope: str) -> None:
        if scope not in self.scopes:
            raise Refusal("missing_scope", needed=scope, provided=",".join(sorted(self.scopes)))

    def hears(self, event: str) -> bool:
        scopes = _EVENT_SCOPES[event]
        return event in self.events and (not scopes or not self.scopes.isdisjoint(scopes))

    def has(self, path: str) -> bool:
        return bool(self._setting(path, True))

    @property
    def bot_name(self) -> str:
        return str(self._setting("features.bot_user.display_name", None) or "geniebot")

    @property
    def commands(self) -> list[Json]:
        return list(self._setting("features.slash_commands", None) or ())

    @property
    def shortcuts(self) -> list[Json]:
        return list(self._setting("features.shortcuts", None) or ())
