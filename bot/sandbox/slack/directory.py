"""Methods that look things up: the app itself, conversations, users and groups."""

from collections.abc import Iterable, Iterator

from bot.sandbox.slack.methods import (
    SEVERAL_HUNDRED,
    TIER_2,
    TIER_3,
    TIER_4,
    flag,
    joined_channel,
    method,
    page,
    required,
    user_named,
    visible_channel,
)
from bot.sandbox.slack.model import (
    BOT_ID,
    BOT_USER_ID,
    SIBLING_TEAM_ID,
    TEAM_ID,
    WORKSPACE_URL,
    Message,
    Refusal,
)
from bot.sandbox.slack.shapes import Json
from bot.sandbox.slack.workspace import Workspace


@method("auth.test", SEVERAL_HUNDRED, reads_json=True)
def auth_test(slack: Workspace, args: Json) -> Json:
    team = {"url": WORKSPACE_URL, "team": "Sandbox", "team_id": TEAM_ID, "is_enterprise_install": False}
    grid = {"enterprise_id": slack.enterprise_id} if slack.enterprise_id else {}
    if slack.install.org_wide:
        team |= {"team_id": slack.enterprise_id, "is_enterprise_install": True}
    return {**team, **grid, "user": slack.bot.handle, "user_id": BOT_USER_ID, "bot_id": BOT_ID}


@method("auth.teams.list", TIER_2)
def list_teams(slack: Workspace, args: Json) -> Json:
    teams, more = page(slack, args, [*([SIBLING_TEAM_ID] if slack.install.org_wide else []), TEAM_ID], 100)
    return {"teams": [{"id": team, "name": team} for team in teams], **more}


def _team(slack: Workspace, args: Json) -> str:
    """Give the workspace that a call is about. Only an org-wide token can choose, and it must."""
    if not slack.install.org_wide:
        return TEAM_ID
    if args.get("team_id") not in (TEAM_ID, SIBLING_TEAM_ID):
        raise Refusal("missing_argument")
    return str(args["team_id"])


@method("apps.connections.open", TIER_3, reads_json=True)
def open_connection(slack: Workspace, args: Json) -> Json:
    address = (slack.socket_url or slack.url).replace("http", "ws", 1)
    return {"url": f"{address}/link?ticket={slack.sender.ticket()}"}


@method("conversations.info", TIER_3)
def conversation_info(slack: Workspace, args: Json) -> Json:
    channel = visible_channel(slack, required(args, "channel"))
    slack.install.need(f"{channel.scope_family}:read")
    count = {"num_members": len(channel.members)} if flag(args, "include_num_members") else {}
    return {"channel": channel.wire() | count}


@method("conversations.members", TIER_4)
def conversation_members(slack: Workspace, args: Json) -> Json:
    channel = visible_channel(slack, required(args, "channel"))
    slack.install.need(f"{channel.scope_family}:read")
    members, more = page(slack, args, channel.members, 100)
    return {"members": members, **more}


@method("conversations.open", TIER_3, "im:write", reads_json=True)
def open_conversation(slack: Workspace, args: Json) -> Json:
    user = user_named(slack, required(args, "users"))
    if user.role == "bot" or user.deleted:
        raise Refusal("user_disabled" if user.deleted else "cannot_dm_bot")
    return {"channel": {"id": slack.dm_with(user).id}}


def _in_range(messages: Iterable[Message], args: Json) -> Iterator[Message]:
    try:
        oldest, latest = float(args.get("oldest") or 0), float(args.get("latest") or "inf")
    except ValueError:
        raise Refusal("invalid_ts_oldest") from None
    ends = (oldest, latest) if flag(args, "inclusive") else ()
    return (
        each
        for each in messages
        if each.exists and (oldest < float(each.ts) < latest or float(each.ts) in ends)
    )


def _read(messages: list[Message], args: Json, more: Json) -> Json:
    bodies = [message.wire(all_metadata=flag(args, "include_all_metadata")) for message in messages]
    return {"messages": bodies, "has_more": bool(more["response_metadata"]["next_cursor"]), **more}


@method("conversations.history", TIER_3)
def history(slack: Workspace, args: Json) -> Json:
    channel = joined_channel(slack, required(args, "channel"))
    slack.install.need(f"{channel.scope_family}:history")
    messages, more = page(slack, args, _in_range(reversed(channel.roots), args), 100)
    return _read(messages, args, more)


@method("conversations.replies", TIER_3)
def replies(slack: Workspace, args: Json) -> Json:
    channel = joined_channel(slack, required(args, "channel"))
    slack.install.need(f"{channel.scope_family}:history")
    first = channel.log.get(required(args, "ts"))
    if not first or not first.exists:
        raise Refusal("thread_not_found")
    messages, more = page(slack, args, _in_range(first.children, args), 1000)
    return _read([first, *messages], args, more)  # The parent heads every page, whatever the range.


@method("users.info", TIER_4, "users:read")
def user_info(slack: Workspace, args: Json) -> Json:
    user = user_named(slack, args.get("user", ""))
    return {"user": slack.profile(user) | ({"locale": user.locale} if flag(args, "include_locale") else {})}


@method("users.list", TIER_2, "users:read")
def list_users(slack: Workspace, args: Json) -> Json:
    if not args.get("limit") and len(slack.users) > 1000:
        raise Refusal("limit_required")
    team = _team(slack, args)
    users, more = page(slack, args, slack.users.values(), 1000)
    return {"members": [slack.profile(user) for user in users if user.team_id == team], **more}


@method("usergroups.list", TIER_2, "usergroups:read")
def list_groups(slack: Workspace, args: Json) -> Json:
    names = slack.group_names if _team(slack, args) == TEAM_ID else {}
    groups = [
        {"id": id, "name": name, "handle": name.lower().replace(" ", "-")} for id, name in names.items()
    ]
    return {"usergroups": groups}


@method("usergroups.users.list", TIER_2, "usergroups:read")
def group_members(slack: Workspace, args: Json) -> Json:
    if (group := required(args, "usergroup")) not in slack.groups or _team(slack, args) != TEAM_ID:
        raise Refusal("no_such_subteam")
    return {"users": list(slack.groups[group])}
