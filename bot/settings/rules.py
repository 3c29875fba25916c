"""Which variables must be set, and which go together.

These look only at what is present, so that they can be reported along with any malformed value.
"""

import re
from collections.abc import Iterator, Mapping

from bot import network
from bot.model import DEFAULT_WORKSPACE
from bot.settings import values
from bot.settings.agents import AgentRoster
from bot.settings.schema import VARIABLES

Given = Mapping[str, str]

LAKEBASE_VARIABLES = ("PGHOST", "PGDATABASE", "PGUSER")
STORAGE_VARIABLES = ("GENIEBOT_DATABASE_URL", "GENIEBOT_DATA_DIR", "GENIEBOT_LAKEBASE_ENDPOINT")
PATH_VARIABLES = (
    *("GENIEBOT_DATA_DIR", "GENIEBOT_CONFIG", "GENIEBOT_DATABASE_URL"),
    *("PGPASSFILE", "PGSERVICEFILE", "PGSSLCERT", "PGSSLKEY", "PGSSLROOTCERT"),
    *network.CERTIFICATE_VARIABLES,
)


def is_for_a_library(name: str) -> bool:
    """Tell whether OpenSSL, urllib or PostgreSQL's client looks for this variable in the process itself."""
    return name in (*network.CERTIFICATE_VARIABLES, *network.PROXY_VARIABLES) or name.startswith("PG")


def is_read(name: str) -> bool:
    return name in VARIABLES or is_for_a_library(name)


def has_control_character(text: str) -> bool:
    return bool(re.search(r"[\x00-\x1f\x7f]", text))


def on_databricks_apps(given: Given) -> bool:
    return "DATABRICKS_APP_PORT" in given


def for_the_bot(given: Given, roster: AgentRoster) -> Iterator[str]:
    yield from _misspelt(given.keys() - {name.upper() for name in roster.variables})
    yield from _slack(given)
    default = roster.workspaces.get(DEFAULT_WORKSPACE)
    # Agents that name no workspace mean the default one, whose host would else be passed over in silence.
    is_meant = "DATABRICKS_HOST" in given and not all(agent.workspace for agent in roster.agents.values())
    if default and default.host:
        if "DATABRICKS_HOST" in given:
            yield "DATABRICKS_HOST and workspaces.default.host are both set. Rename the table, or remove one."
    elif roster.needs_default_variables or is_meant:
        yield from _databricks(given, needs_credential="GENIEBOT_OAUTH_CLIENT_ID" not in given)
    yield from _agents(given)
    yield from _identity(given)
    yield from for_storage(given)


def for_storage(given: Given) -> Iterator[str]:
    if has_control_character(given.get("GENIEBOT_DATA_DIR", "")):  # The bot would create such a folder.
        yield "GENIEBOT_DATA_DIR holds a control character. Write the path with forward slashes."
    url = given.get("GENIEBOT_DATABASE_URL")
    is_lakebase = "GENIEBOT_LAKEBASE_ENDPOINT" in given
    is_sqlite = url.startswith("sqlite") if url else not is_lakebase
    if is_lakebase:
        yield from _databricks(given, needs_credential=True)
        if is_sqlite:
            yield "GENIEBOT_LAKEBASE_ENDPOINT is set, but GENIEBOT_DATABASE_URL names SQLite. Remove one."
        elif not url:
            mend = "Lakebase needs it: add the database to the app's resources, or copy it from Connect."
            yield from _require(given, dict.fromkeys(LAKEBASE_VARIABLES, mend))
            if not given.get("PGPORT", "0").isdecimal():
                yield "PGPORT should be a whole number, such as 5432."
    elif is_sqlite and on_databricks_apps(given):
        yield (
            "Databricks Apps loses its disk at each restart, so SQLite would lose every question. "
            "Set GENIEBOT_LAKEBASE_ENDPOINT, or GENIEBOT_DATABASE_URL to a PostgreSQL database."
        )


def _require(given: Given, mends: dict[str, str]) -> Iterator[str]:
    return (f"{name} is not set. {mend}" for name, mend in mends.items() if name not in given)


def _misspelt(names: set[str]) -> Iterator[str]:
    known = {name.removeprefix("GENIEBOT_"): name for name in VARIABLES}
    for name in sorted(names - VARIABLES):
        if ours := re.match(r"GENIE_?BOT_?(.*)", name):
            likely = values.suggest(ours[1], known)
            mend = f"Did you mean {known[likely]}?" if likely else "Remove it, or see docs/settings.md."
            yield f"{name} is not a setting. {mend}"


def _slack(given: Given) -> Iterator[str]:
    mend = "Create the app with `geniebot manifest`, install it, and copy its Bot User OAuth Token."
    yield from _require(given, {"SLACK_BOT_TOKEN": mend})
    mend = "Make one with the scope connections:write, under Basic Information > App-Level Tokens."
    if on_databricks_apps(given):
        yield from _require(given, {"SLACK_APP_TOKEN": f"Slack cannot call into Databricks Apps. {mend}"})
    elif "SLACK_SIGNING_SECRET" not in given:
        yield from _require(given, {"SLACK_APP_TOKEN": f"{mend} For HTTP mode, set SLACK_SIGNING_SECRET."})


def _databricks(given: Given, *, needs_credential: bool) -> Iterator[str]:
    yield from _require(given, {"DATABRICKS_HOST": "Paste the workspace's address from the browser."})
    pair = ("DATABRICKS_CLIENT_ID", "DATABRICKS_CLIENT_SECRET")
    has_principal = any(name in given for name in pair)
    if has_principal and "DATABRICKS_TOKEN" in given:
        yield f"DATABRICKS_TOKEN and a service principal ({', '.join(pair)}) are both set. Remove one."
    elif has_principal:
        yield from _require(given, dict.fromkeys(pair, "A service principal needs its id and OAuth secret."))
    elif needs_credential:
        mend = f"Set it to an access token, or set {' and '.join(pair)} for a service principal."
        yield from _require(given, {"DATABRICKS_TOKEN": mend})


def _agents(given: Given) -> Iterator[str]:
    if "GENIEBOT_CONFIG" not in given:
        mend = "Paste the agent's address from the browser, or name a file of agents in GENIEBOT_CONFIG."
        yield from _require(given, {"GENIE_AGENT_ID": mend})
    elif "GENIE_AGENT_ID" in given:
        yield "GENIE_AGENT_ID and GENIEBOT_CONFIG are both set. Put that agent in the file, or remove one."


def _identity(given: Given) -> Iterator[str]:
    if "GENIEBOT_OAUTH_CLIENT_ID" in given:
        why = "With GENIEBOT_OAUTH_CLIENT_ID, the bot needs"
        mends = {
            "GENIEBOT_PUBLIC_URL": f"{why} the address at which people's browsers reach it.",
            "GENIEBOT_SECRET_KEY": f"{why} a key to encrypt people's tokens. {values.NEW_SECRET_KEY}",
        }
    elif "GENIEBOT_OAUTH_CLIENT_SECRET" in given:  # Half a set-up must not fall back to a shared identity.
        mends = {"GENIEBOT_OAUTH_CLIENT_ID": "Set it too, or remove GENIEBOT_OAUTH_CLIENT_SECRET."}
    else:
        mends = {
            "GENIEBOT_ALLOW": "It says who may ask with the bot's Databricks access. "
            f"Start with yourself. {values.WHERE_IDS_ARE}."
        }
    yield from _require(given, mends)
