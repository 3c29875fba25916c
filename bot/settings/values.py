"""Turn values, as people paste them, into clean ones.

Each `ValueError` finishes a sentence that begins with the setting's name. None repeats the value,
which may be a secret pasted in the wrong place.
"""

import difflib
import re
from collections.abc import Iterable
from urllib.parse import SplitResult, unquote, urlsplit

from pydantic import SecretStr
from pydantic_core import ErrorDetails
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from bot import network
from bot.model import Allow

MIN_SECRET_KEY_CHARS = 32
POSTGRES = "postgresql+psycopg"
NEW_SECRET_KEY = "Make one with: openssl rand -hex 32"
WHERE_IDS_ARE = "In Slack, open a profile and choose Copy member ID, which gives an id such as U012AB3CD"


def explain(error: ErrorDetails) -> str:
    """Word one of pydantic's errors as the rest of a sentence."""
    text = error["msg"].removeprefix("Value error, ").replace("Input should", "should", 1)
    return f"{text}."


def suggest(word: str, known: Iterable[str]) -> str | None:
    return next(iter(difflib.get_close_matches(word, known, n=1)), None)


def whole_number(text: str) -> int:
    # pydantic would read 1.000 as 1, which to half the world is a thousand.
    if not text.isdecimal():
        raise ValueError("should be a whole number, in digits only")
    return int(text)


def credential(text: str) -> str:
    if not re.fullmatch(r"[!-~]+", text):
        raise ValueError("holds a space, a line break or a character that no token has. Copy it again")
    return text


def bot_token(text: str) -> str:
    if text.startswith("xoxe"):
        raise ValueError(
            "is a rotating token, which would expire in 12 hours. Slack cannot turn rotation off, "
            "so create the app again from `geniebot manifest` and leave it off"
        )
    if not text.startswith("xoxb-"):
        raise ValueError("should start with xoxb-. Copy the Bot User OAuth Token from OAuth & Permissions")
    return credential(text)


def app_token(text: str) -> str:
    if not text.startswith("xapp-"):
        raise ValueError("should start with xapp-. Copy it from Basic Information > App-Level Tokens")
    return credential(text)


def secret_keys(text: str) -> tuple[SecretStr, ...]:
    keys = [key.strip() for key in text.split(",") if key.strip()]
    if not keys or any(len(key) < MIN_SECRET_KEY_CHARS for key in keys):
        raise ValueError(f"needs {MIN_SECRET_KEY_CHARS} or more characters in each key. {NEW_SECRET_KEY}")
    return tuple(map(SecretStr, keys))


def scopes(text: str) -> str:
    return " ".join(_entries(text))


def _address(text: str) -> SplitResult:
    """Parse an address that credentials will be sent to, and normalise its host."""
    try:
        parts = urlsplit(text if "://" in text else f"https://{text}")
        host, port = parts.hostname or "", parts.port
    except ValueError:
        raise ValueError("is not a web address. Write it as https://host") from None
    is_host = re.fullmatch(r"localhost|[\w-]+(\.[\w-]+)+\.?|[0-9a-f]*:[0-9a-f:]+", host, re.ASCII)
    if parts.scheme not in ("http", "https") or not is_host or "@" in parts.netloc:
        raise ValueError("is not a web address. Write it as https://host, with no user name or password")
    if parts.scheme == "http" and not network.is_loopback(host):
        raise ValueError("uses plain http, which would expose credentials. Use https")
    host = f"[{host}]" if ":" in host else host
    is_usual_port = port in (None, 443 if parts.scheme == "https" else 80)
    return parts._replace(netloc=host if is_usual_port else f"{host}:{port}")


def base_url(text: str) -> str:
    """Give the address without its query, a last slash, or a route that the bot adds by itself."""
    parts = _address(text)
    routes = r"/(oauth/callback|slack/events|api/invocations|invocations|responses)$"
    return f"{parts.scheme}://{parts.netloc}{re.sub(routes, '', parts.path.rstrip('/'))}"


def slack_api_url(text: str) -> str:
    return base_url(text).removesuffix("/api") + "/api/"


def workspace(text: str) -> str:
    parts = _address(text)
    if parts.netloc.startswith("accounts."):
        raise ValueError("is the account console. Use the address of the workspace that holds the agent")
    return f"{parts.scheme}://{parts.netloc}"


def workspace_id(address: str) -> str | None:
    """Find the workspace in a pasted address. As in Databricks' SDK, `w` goes before the older `o`."""
    found = re.search(r"[?&]w=([^&#\s]+)", address) or re.search(r"[?&]o=(\d+)", address)
    return unquote(found[1]) if found else None


def genie_id(text: str) -> str:
    # A chat's address holds the conversation's id too, but the agent's comes first.
    found = re.search(r"(?:^|/(?:rooms|spaces|agents)/)([0-9a-f-]{32,36})(?:$|[/?#])", text.strip().lower())
    if not found or len(agent_id := found[1].replace("-", "")) != 32:
        raise ValueError("is not a Genie agent's id (32 hex digits). Open the agent and paste its address")
    return agent_id


def lakebase_endpoint(text: str) -> str:
    if not re.fullmatch(r"projects/[^/]+/branches/[^/]+/endpoints/[^/]+", text.strip("/")):
        raise ValueError("should be a resource name: projects/PROJECT/branches/BRANCH/endpoints/ENDPOINT")
    return text.strip("/")


def database_url(text: str) -> str:
    forms = "Write postgresql://user:password@host/database or sqlite:////path/to/file"
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise ValueError(f"is not a database URL. {forms}") from None
    backend = url.get_backend_name()
    if backend == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite").render_as_string()
    if backend not in ("postgres", "postgresql"):
        raise ValueError(f"should name PostgreSQL or a SQLite file. {forms}")
    if "@" in (url.host or ""):
        raise ValueError("has an @ in its password. Write that as %40")
    return url.set(drivername=POSTGRES).render_as_string(hide_password=False)


def _entries(text: str) -> list[str]:
    return re.findall(r"<[^<>]*>|[^\s,;\[\]\"']+", text)


def _listed(given: object) -> list[str]:
    return _entries(" ".join(map(str, given)) if isinstance(given, list) else str(given))


def slack_id(entry: str) -> str:
    """Take the id out of a mention or a link. Anything that is no id gives an empty string."""
    bare = re.sub(r"^<(@|#|!subteam\^)|(\|.*)?>$|^https://.*/(archives|team)/|/$", "", entry)
    if re.fullmatch(r"[@#]?[a-z]0[a-z0-9]{7,}", bare, re.IGNORECASE):  # No name looks like this.
        bare = bare.lstrip("@#").upper()
    return bare if re.fullmatch(r"[UWSCG][A-Z0-9_]+", bare) else ""


def allow(given: object) -> Allow:
    entries = _listed(given)
    if not entries:
        raise ValueError("names nobody. Write everyone, or ids of users, user groups and channels")
    ids = set()
    for position, entry in enumerate(entries, 1):
        if found := slack_id(entry):
            ids.add(found)
        elif entry.lower() != "everyone":
            raise ValueError(
                f"takes everyone, or ids of users, user groups and channels, and entry {position} is none "
                f"of these. {WHERE_IDS_ARE}"
            )
    return Allow(
        everyone=any(entry.lower() == "everyone" for entry in entries),
        users=frozenset(each for each in ids if each[0] in "UW"),
        groups=frozenset(each for each in ids if each[0] == "S"),
        channels=frozenset(each for each in ids if each[0] in "CG"),
    )


def owners(given: object) -> Allow:
    ids = [slack_id(entry) for entry in _listed(given)]
    if not ids:
        raise ValueError("names nobody. Write ids of users and user groups, or leave it out")
    for position, each in enumerate(ids, 1):
        if not each.startswith(("U", "W", "S")):
            raise ValueError(
                f"takes ids of users and user groups, and entry {position} is neither. {WHERE_IDS_ARE}"
            )
    return allow(ids)


def user_ids(text: str) -> frozenset[str]:
    ids = [slack_id(entry) for entry in _entries(text)]
    for position, each in enumerate(ids, 1):
        if not each.startswith(("U", "W")):
            raise ValueError(f"takes user ids, and entry {position} is not one. {WHERE_IDS_ARE}")
    return frozenset(ids)
