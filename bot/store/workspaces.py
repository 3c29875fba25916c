"""The key of each workspace that has ever been set up.

Sign-ins, conversations and reports hold a key, and not a workspace's name, because a name can be given to
another host and a host can get another name. What was stored before there were keys has the empty one.
"""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple

import sqlalchemy as sa

from bot.model import DEFAULT_WORKSPACE
from bot.settings.workspaces import WorkspaceConfig
from bot.store.lifetimes import keeps
from bot.store.schema import add_if_new, metadata

table = sa.Table(
    "gb_workspaces",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("host", sa.Text, nullable=False),
    sa.Column("workspace_id", sa.Text, nullable=False),
)
keeps(table)  # Conversations hold its keys, and are kept for good too.


class Site(NamedTuple):
    host: str
    workspace_id: str  # Empty if the settings did not say.


def register(connection: sa.Connection, configs: Mapping[str, WorkspaceConfig]) -> dict[str, str]:
    """Give each workspace's key by its name, and remember those that are new."""
    default = configs.get(DEFAULT_WORKSPACE)
    first = _site(default) if default else Site("", "")  # Without it, nobody can say whose the old rows are.
    add_if_new(connection, table, key="", **first._asdict())
    found = keys(connection, configs)
    for name, key in found.items():
        site = _site(configs[name])
        add_if_new(connection, table, key=key, **site._asdict())
        unnumbered = sa.update(table).where(table.c.key == key, table.c.workspace_id == "")
        connection.execute(unnumbered.values(workspace_id=site.workspace_id))
    return found


def keys(connection: sa.Connection, configs: Mapping[str, WorkspaceConfig]) -> dict[str, str]:
    known = {Site(*site): key for key, *site in connection.execute(sa.select(table))}
    sites = {name: _site(config) for name, config in configs.items()}
    return {name: _key(site, known, set(sites.values())) for name, site in sites.items()}


def every_key(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(table.c.key)))


def _key(site: Site, known: Mapping[Site, str], configured: set[Site]) -> str:
    """Most hosts have one workspace, whose id comes and goes with the address that was pasted."""
    if site in known:
        return known[site]
    on_host = [other for other in known if other.host == site.host]
    is_alone = len(on_host) == 1 == sum(other.host == site.host for other in configured)
    if is_alone and not (site.workspace_id and on_host[0].workspace_id):
        return known[on_host[0]]
    return hashlib.sha256(" ".join(site).encode()).hexdigest()[:12]


def _site(config: WorkspaceConfig) -> Site:
    return Site(config.host, config.workspace_id or "")
