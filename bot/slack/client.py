"""The client for Slack's Web API: rate limits, retries and errors."""

import asyncio
import io
import json
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import aiohttp
import structlog
import tenacity
from slack_sdk.web.async_client import AsyncWebClient
from yarl import URL

from bot import metrics, surrogates
from bot.render.blocks import Message
from bot.slack import connection, errors
from bot.slack.budget import PER_MINUTE, Budget
from bot.slack.errors import NotSent, SlackError, TokenRefused, Unreachable, UntrustedCertificate
from bot.slack.rate_limit import AFTER_PEOPLE, AFTER_REPORTS, POST_BURST, RateLimiter
from bot.spool import Spool
from bot.timers import Timers
from bot.urgency import Urgency, urgency

T = TypeVar("T")
Json = dict[str, Any]
MakeArguments = Callable[[], Awaitable[Json]]

SLACK_DOMAINS = ("slack.com", "slack-gov.com")
FILE_DOMAINS = tuple(f"files.{name}" for name in SLACK_DOMAINS)
MAX_REQUESTS = 64  # Below aiohttp's pool of 100, so that no request waits again after `Slack.gate`.
MAX_FAILURES_WITHOUT_OUTAGE = 6
MINUTES_IN_QUEUE = {Urgency.NOW: 0, Urgency.SOON: 2, Urgency.LATER: 10}  # Added to a call's patience.
NOT_FROM_SLACK = "not_slacks_reply"
# Every method takes a form. These also take JSON, which keeps blocks compact.
JSON_METHODS = ("chat.postMessage", "chat.update", "chat.postEphemeral", "agents.", "assistant.", "views.")
# These change nothing in Slack, so they need not wait at `Slack.gate`.
UNGATED = ("auth.test", "apps.connections.open")
NO_UNFURLS = {"unfurl_links": False, "unfurl_media": False}  # With either on, Slack still fetches links.
TOKEN_REFUSED = (
    "Slack refuses SLACK_BOT_TOKEN, so all work waits and none is lost. "
    "If the token was replaced, restart the bot with the new one"
)

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class BotUser:
    """Who the bot is, and where it is installed."""

    user_id: str
    name: str
    bot_id: str
    team_id: str
    enterprise_id: str | None
    url: str
    scopes: frozenset[str]

    @property
    def is_org_wide(self) -> bool:
        """Tell whether it is installed in a whole Enterprise Grid, and so in no one workspace."""
        return self.team_id in ("", self.enterprise_id)


@dataclass(frozen=True, slots=True)
class _Response:
    body: Json
    scopes: str
    retry_after: float | None  # Set when the call was rate-limited.


def content(message: Message) -> Json:
    """Give a message's arguments, with Slack's own search for names and addresses turned off."""
    return {"text": message.text, "blocks": list(message.blocks), "parse": "none", "link_names": False}


class Slack:
    me: BotUser

    def __init__(self, token: str, api_url: str | None, timers: Timers) -> None:
        # Awaited before each request. It holds back a replica that may have lost its runs to another.
        self.gate: Callable[[], Awaitable[None]] = _always_open
        self.on_outage: Callable[[], None] = lambda: None  # Called when a request fails for an outage.
        self._timers = timers
        self._is_connected = False
        self._is_token_refused = False
        self._session = connection.open_session(
            timeout=aiohttp.ClientTimeout(total=timers.slack_timeout),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        # The SDK's retries can post twice.
        self.web = AsyncWebClient(
            token, api_url or AsyncWebClient.BASE_URL, session=self._session, retry_handlers=[]
        )
        self._headers = {**self.web.headers, "Authorization": f"Bearer {self.web.token}"}
        self._limiters: WeakValueDictionary[tuple[str, str], RateLimiter] = WeakValueDictionary()
        minute = timers.slack_minute
        self.budgets = {method: Budget(method, minute) for method in PER_MINUTE} if minute else {}
        self._slots = asyncio.Semaphore(MAX_REQUESTS)

    async def connect(self) -> None:
        """Check the token, and learn who the bot is.

        Here a refused token or certificate raises at once. Afterwards either is waited out like an outage.
        """
        async with self.within():
            reply = await self.retry(lambda: self._send("auth.test", _fixed_arguments({})))
        self._is_connected = True
        self.me = BotUser(
            user_id=reply.body["user_id"],
            name=reply.body.get("user", ""),
            bot_id=reply.body.get("bot_id", ""),
            team_id=reply.body.get("team_id") or "",
            enterprise_id=reply.body.get("enterprise_id") or None,
            url=reply.body.get("url", ""),
            scopes=frozenset(reply.scopes.replace(",", " ").split()),
        )

    async def close(self) -> None:
        await self._session.close()

    def limiter(self, method: str, channel: str = "") -> RateLimiter:
        """Give a method's rate limiter. It is dropped once it is idle and nobody holds it."""
        if method == "chat.postMessage":
            return self._limiters.setdefault(
                (method, channel), RateLimiter(self._timers.post_spacing, POST_BURST)
            )
        return self._limiters.setdefault((method, ""), RateLimiter())

    def has_queue(self, method: str) -> bool:
        """Tell whether calls are waiting for a method's budget."""
        return method in self.budgets and self.budgets[method].has_queue

    async def workspaces(self) -> list[str]:
        """List the bot's workspaces. Slack lists people and groups for one at a time."""
        if not self.me.is_org_wide:
            return [self.me.team_id]
        return [team["id"] async for page in pages(self.ask, "auth.teams.list", "teams") for team in page]

    async def wait_to_share(self, channel: str) -> None:
        """Wait for a turn among a channel's posts, because sharing files makes a message too."""
        await self.limiter("chat.postMessage", channel).wait(_place_in_queue(AFTER_REPORTS))

    async def call(self, method: str, /, **arguments: Any) -> Json:
        """Make one attempt, after waiting out any rate limit. Arguments that are None are left out."""
        return await self.send(method, _fixed_arguments(arguments), channel=arguments.get("channel", ""))

    async def send(
        self,
        method: str,
        make_arguments: MakeArguments,
        *,
        channel: str = "",
        rank: float = 0,
        requeue: bool = True,
    ) -> Json:
        """Like `call`, but the arguments are made after each wait, so they are current. Low ranks go first.

        Without `requeue`, a 429 raises NotSent.
        """
        return (await self._send(method, make_arguments, channel, rank, requeue)).body

    async def ask(self, method: str, /, *, patience: float | None = None, **arguments: Any) -> Json:
        """Make a call that is safe to repeat, through outages, for at most `patience` seconds."""
        if patience is None and method in self.budgets and self.budgets[method].left <= 0:
            patience = self._usual_patience() + self._timers.slack_minute  # A full budget is no failure.
        async with self.within(patience):
            return await self.retry(lambda: self.call(method, **arguments))

    async def call_with_retries(self, method: str, /, **arguments: Any) -> Json:
        """Retry a call that is safe to repeat through any outage, but give up if only this call fails."""
        failures = 0

        async def attempt() -> Json:
            nonlocal failures
            try:
                return await self.call(method, **arguments)
            except Unreachable as error:
                is_outage = isinstance(error, TokenRefused) or not await self._is_reachable()
                failures = 0 if is_outage else failures + 1
                if failures == MAX_FAILURES_WITHOUT_OUTAGE:
                    raise SlackError(error.code) from error
                raise

        return await self.retry(attempt)

    async def retry(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Repeat an attempt for as long as it raises Unreachable."""

        def may_pass(error: BaseException) -> bool:
            stops_the_start = isinstance(error, UntrustedCertificate) and not self._is_connected
            return isinstance(error, Unreachable) and not stops_the_start

        first = self._timers.slack_retry
        pauses = tenacity.wait_random_exponential(multiplier=first, min=first / 2, max=first * 20)
        async for trial in tenacity.AsyncRetrying(retry=tenacity.retry_if_exception(may_pass), wait=pauses):
            with trial:
                result = await attempt()
        return result

    @asynccontextmanager
    async def within(self, patience: float | None = None) -> AsyncIterator[None]:
        """Raise Unreachable if the block outlasts `patience`, which may be infinite."""
        seconds = self._usual_patience() if patience is None else patience
        try:
            async with asyncio.timeout(None if math.isinf(seconds) else seconds):
                yield
        except TimeoutError as error:
            raise Unreachable("timeout") from error

    async def respond(self, response_url: str, message: Message | None, *, replace: bool = False) -> None:
        """Answer a command or a click privately. With no message, delete the one that was clicked."""
        if not self._is_slack(response_url):
            raise SlackError("foreign_response_url")
        body: Json = {"delete_original": True}
        if message:
            body = content(message) | NO_UNFURLS | {"response_type": "ephemeral", "replace_original": replace}
        async with self.within():
            await self._post_to("response_url", response_url, lambda: {"json": body})

    async def upload(self, upload_url: str, data: bytes | Spool) -> None:
        """Send a file's bytes to the address that files.getUploadURLExternal gave."""
        slow_link = aiohttp.ClientTimeout(total=self._timers.slack_timeout * (1 + len(data) / 5e6))

        def options() -> Json:
            body = data.pieces() if isinstance(data, Spool) else io.BytesIO(data)
            return {"data": body, "headers": {"Content-Length": str(len(data))}, "timeout": slow_link}

        await self._post_to("upload", upload_url, options)

    async def download(self, url: str, limit: int) -> bytearray:
        """Make one attempt at a file's bytes, and raise TooLarge past `limit` of them."""
        if not self._is_slack(url, FILE_DOMAINS):  # A file that is only linked can name any host.
            raise SlackError("foreign_file_url")
        timeout, data = aiohttp.ClientTimeout(total=self._timers.file_download), bytearray()
        try:
            async with self._session.get(
                url, headers=self._headers, allow_redirects=False, timeout=timeout
            ) as response:
                if response.status == 429 or response.status >= 500:
                    raise Unreachable(f"http_{response.status}")
                if response.status == 404:
                    raise SlackError("file_not_found")
                # Slack refuses with its sign-in page, or with a redirect to that.
                if response.status != 200 or response.content_type == "text/html":
                    raise SlackError("download_refused")
                async for chunk in response.content.iter_any():
                    data += chunk
                    if len(data) > limit:
                        raise errors.TooLarge("file_too_large")
        except (aiohttp.ClientError, OSError) as error:
            raise _transport_error("download", error) from None
        return data

    async def open_socket(self, app_token: str) -> aiohttp.ClientWebSocketResponse:
        """Make one attempt at a Socket Mode connection. It closes if Slack stops answering pings."""
        method, headers = "apps.connections.open", self._headers | {"Authorization": f"Bearer {app_token}"}
        reply = await self._request(method, self.web.base_url + method, headers=headers)
        if reply.retry_after:
            await asyncio.sleep(reply.retry_after)
        _check(reply.body)
        try:
            return await self._session.ws_connect(
                reply.body["url"], heartbeat=self._timers.socket_ping, max_msg_size=0
            )
        except (aiohttp.ClientError, OSError) as error:
            raise _transport_error("socket", error) from None

    def _usual_patience(self) -> float:
        return self._timers.slack_patience + MINUTES_IN_QUEUE[urgency.get()] * self._timers.slack_minute

    async def _is_reachable(self) -> bool:
        try:
            await self.call("auth.test")
        except Unreachable:
            return False
        return True

    async def _post_to(self, what: str, url: str, options: Callable[[], Json]) -> None:
        """Post to an address that Slack gave out, which has a rate limit of its own."""
        while wait := (reply := await self._request(what, url, **options())).retry_after:
            metrics.RATE_LIMIT_WAITS.labels("slack", what).inc(wait)
            await asyncio.sleep(wait)
        _check(reply.body)

    async def _send(
        self,
        method: str,
        make_arguments: MakeArguments,
        channel: str = "",
        rank: float = 0,
        requeue: bool = True,
    ) -> _Response:
        limiter, place = self.limiter(method, channel), _place_in_queue(rank)
        while True:
            waited = await self.budgets[method].spend() if method in self.budgets else 0
            if waited := waited + await limiter.wait(place):
                metrics.RATE_LIMIT_WAITS.labels("slack", method).inc(waited)
            try:
                arguments = await make_arguments()
            except Exception:
                limiter.give_back()
                raise
            body = _encode(method, arguments)
            reply = await self._request(method, self.web.base_url + method, data=body, headers=self._headers)
            if reply.retry_after is None:
                self._check_token(reply.body)
                _check(reply.body)
                return reply
            limiter.pause(reply.retry_after)
            if not requeue:
                raise NotSent("ratelimited")

    def _check_token(self, body: Json) -> None:
        """Raise TokenRefused if a token that has worked is refused. Log when that begins and ends."""
        was_refused, code = self._is_token_refused, body.get("error")
        self._is_token_refused = self._is_connected and code in errors.TOKEN_CODES
        if self._is_token_refused:
            if not was_refused:
                log.error(TOKEN_REFUSED, error=code)
            self.on_outage()
            raise TokenRefused(str(code))
        if was_refused:
            log.info("Slack accepts SLACK_BOT_TOKEN again")

    async def _request(self, what: str, url: str, **options: Any) -> _Response:
        async with self._slots:
            if what not in UNGATED:
                await self.gate()
            try:
                async with self._session.post(url, allow_redirects=False, **options) as response:
                    is_api = "Authorization" in options.get("headers", {})
                    body = _decode(response.status, await response.read(), is_api=is_api)
            except (aiohttp.ClientError, OSError) as error:
                self.on_outage()
                raise _transport_error(what, error) from None
        retry_after = None
        if response.status == 429 or body.get("error") in ("ratelimited", "rate_limited"):
            retry_after = self._timers.slack_retry * 2
            with suppress(KeyError, ValueError):
                retry_after = min(3600, max(0.01, float(response.headers["Retry-After"])))
        elif body.get("error") == NOT_FROM_SLACK:
            log.warning("slack_unreachable", call=what, status=response.status)
            raise Unreachable(f"http_{response.status}")
        return _Response(body, response.headers.get("X-OAuth-Scopes", ""), retry_after)

    def _is_slack(self, address: str, domains: tuple[str, ...] = SLACK_DOMAINS) -> bool:
        try:
            url = URL(address)
            if url.origin() == URL(self.web.base_url).origin():
                return True
        except ValueError:
            return False
        return url.scheme == "https" and any(f".{url.host}".endswith(f".{name}") for name in domains)


async def pages(
    ask: Callable[..., Awaitable[Json]], method: str, key: str, **arguments: Any
) -> AsyncIterator[list[Any]]:
    """Yield the list under `key` from each page. A short page need not be the last."""
    cursor = None
    while True:
        reply = await ask(method, cursor=cursor, limit=999, **arguments)
        yield reply.get(key) or []
        if not (cursor := (reply.get("response_metadata") or {}).get("next_cursor")):
            return


def _place_in_queue(rank: float) -> tuple[float, float]:
    return rank + (AFTER_PEOPLE if urgency.get() is Urgency.LATER else 0), time.monotonic()


def _transport_error(what: str, error: Exception) -> Unreachable:
    """Translate an error without keeping it: it can hold the address, and a response_url is a credential."""
    if fault := connection.certificate_fault(error):
        return UntrustedCertificate("untrusted_certificate", [fault])
    log.warning("slack_unreachable", call=what, error=type(error).__name__)
    unsent = isinstance(error, aiohttp.ClientConnectorError | aiohttp.ClientHttpProxyError)
    return (NotSent if unsent else Unreachable)(type(error).__name__)


async def _always_open() -> None:
    pass


def _fixed_arguments(arguments: Json) -> MakeArguments:
    async def make_arguments() -> Json:
        return arguments

    return make_arguments


def _encode(method: str, arguments: Json) -> aiohttp.Payload | dict[str, str]:
    given = {name: value for name, value in arguments.items() if value is not None}
    if method.startswith(JSON_METHODS):
        body = json.dumps(given, ensure_ascii=False, separators=(",", ":")).encode()
        return aiohttp.BytesPayload(body, content_type="application/json; charset=utf-8")
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in given.items()}


def _decode(status: int, raw: bytes, *, is_api: bool) -> Json:
    """Read a reply. Uploads and response_urls answer in plain text, and so may a proxy on the way."""
    with suppress(ValueError):
        if (
            status < 500
            and isinstance(body := surrogates.loads(raw.decode(errors="replace")), dict)
            and "ok" in body
        ):
            return body
    if status >= 500 or (is_api and status not in (400, 403, 413)):
        return {"ok": False, "error": NOT_FROM_SLACK}
    return {"ok": status == 200, "error": f"http_{status}"}


def _check(body: Json) -> None:
    if not body.get("ok"):
        raise errors.from_reply(body)
