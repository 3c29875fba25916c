"""Asking Genie One, in the right conversation. A handle's `extra` holds:

after   For a follow-up, the conversation's last turn before this one. See `genie/send_once.py`.
first   For a follow-up, the conversation's first turn, which shows the order of its list of items.
notes   Keys of NOTES, for the report.
"""

from dataclasses import replace
from functools import partial

from bot.agents import failures
from bot.agents.base import Profile
from bot.agents.coroutine_agent import CoroutineAgent, WaitForRateLimit
from bot.agents.failures import LOST, TELL_AN_ADMIN, Failed
from bot.agents.genie.agent import NOTES, delete
from bot.agents.genie.failures import GONE, TOO_LONG, oversized
from bot.agents.genie.send_once import Sender
from bot.agents.genie_one.api import ROOT, GenieOneApi, conversation_path
from bot.agents.inquiry import Inquiry
from bot.databricks.client import Caller
from bot.databricks.errors import NO_ROUTE, DatabricksError, FeatureDisabled, NotFound
from bot.model import AgentConfig, Failure, Handle, Outcome, Report
from bot.timers import Timers

PROBE = f"{ROOT}/conversations"
UNKNOWN_TURN = "unknown"  # No list holds it, so no earlier turn can be taken for the one after it.
NO_ACCESS = ("permission_denied", "warehouse_access_denied", "no_tables_available")
PREVIEW_OFF = Failure(
    "feature_disabled",
    f"Genie One is not turned on for me in Databricks. {TELL_AN_ADMIN}",
    retry=True,
    for_operator="Have a workspace admin turn on “Genie One API” on the workspace's Previews page.",
)


class GenieOne(CoroutineAgent):
    keeps_history = True

    def __init__(self, config: AgentConfig, timers: Timers, wait_for_rate_limit: WaitForRateLimit) -> None:
        super().__init__(config, timers, wait_for_rate_limit)
        self._api = GenieOneApi()
        self._sender = Sender(self._api, wait_for_rate_limit, PROBE)

    async def ask(self, inquiry: Inquiry) -> Outcome:
        if too_long := oversized(inquiry.question.text):
            return too_long
        await inquiry.save_handle(await self._first_handle(inquiry))
        return await self._answer(inquiry, may_be_sent=False)

    async def recover(self, inquiry: Inquiry) -> Outcome:
        return await self._answer(inquiry, may_be_sent=True)

    async def profile(self, caller: Caller) -> Profile:
        await caller.get(PROBE, params={"page_size": 1})
        return Profile("Genie One")

    async def delete_conversation(self, handle: Handle, caller: Caller) -> None:
        try:
            await delete(conversation_path(handle), caller)
        except NotFound as error:
            if error.code == NO_ROUTE:  # The preview is off, so the conversation is still there.
                raise

    def explain(self, error: DatabricksError, caller: Caller) -> Failure:
        if isinstance(error, FeatureDisabled | NotFound):  # A missing conversation never gets this far.
            return PREVIEW_OFF
        if type(error) is DatabricksError and error.status:
            return failures.bad_request(error, "Genie One", error.message)
        return _reworded(failures.explain(error, caller, subject="Genie One", grant=""), caller)

    async def _first_handle(self, inquiry: Inquiry) -> Handle:
        previous = inquiry.question.previous or Handle()
        if not previous.conversation:
            # The previous question may have failed before its report could say that the conversation is new.
            return Handle(extra={"notes": previous.extra.get("notes", [])})
        after = previous.turn or await self._latest_turn(inquiry, previous)
        first = previous.extra.get("first", previous.turn)
        return Handle(previous.conversation, extra={"after": after, "first": first})

    async def _latest_turn(self, inquiry: Inquiry, previous: Handle) -> str:
        """The previous question ended before it was known whether it had arrived, so look."""
        try:
            return (await inquiry.retry(partial(self._api.turns, previous, inquiry.caller)))[-1].id
        except (Failed, DatabricksError):  # The question can be sent without the list.
            return UNKNOWN_TURN

    async def _answer(self, inquiry: Inquiry, *, may_be_sent: bool) -> Outcome:
        """Ask, and start again in a new conversation if a follow-up's own cannot be used."""
        is_follow_up = "after" in inquiry.handle.extra
        try:
            outcome = await self._sender.send_and_follow(inquiry, may_be_sent=may_be_sent)
        except NotFound as error:
            if error.code == NO_ROUTE or not (inquiry.handle.turn or is_follow_up):
                raise
            return LOST if inquiry.handle.turn else await self._start_again(inquiry, GONE)
        if isinstance(outcome, Report):
            notes = (NOTES[note] for note in inquiry.handle.extra.get("notes", []))
            return replace(outcome, notes=(*notes, *outcome.notes))
        if not isinstance(outcome, Failure):
            return outcome
        if is_follow_up and outcome.cause == TOO_LONG:
            return await self._start_again(inquiry, TOO_LONG)
        return _reworded(outcome, inquiry.caller)

    async def _start_again(self, inquiry: Inquiry, reason: str) -> Outcome:
        await inquiry.save_handle(Handle(extra={"notes": [reason]}))
        return await self._answer(inquiry, may_be_sent=False)


def _reworded(failure: Failure, caller: Caller) -> Failure:
    """The usual words for a missing permission point to the agent's owner, and Genie One has none."""
    if failure.cause not in NO_ACCESS:
        return failure
    return failures.lacking_access(
        failure.cause,
        caller.tokens,
        own="{who} may not use Genie One, or the data that this needs. Ask a Databricks admin for access.",
        for_operator=f"Genie One refused access to {caller.tokens.label}. Check that the “Genie One API” "
        "preview is on, give it Consumer access, and grant CAN USE on a warehouse and SELECT on the data.",
        retry=True,
    )
