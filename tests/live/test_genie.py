import uuid
from dataclasses import replace

import pytest

from bot.model import MAX_PROMPT_BYTES, Handle, Report, Stopped
from tests.live.genie import ANSWER_SECONDS, TO_BE_CANCELLED
from tests.live.summary import require

pytestmark = pytest.mark.timeout(4 * ANSWER_SECONDS)


async def begun(genie, text, previous=None):
    """Begin a turn that a test needs only as its starting point."""
    await genie.answered()
    turn = await genie.begin(text, previous)
    return turn if turn.handle.turn else pytest.skip(turn.ending)


async def test_own_name(genie):
    """The credential's scopes let it read its own name."""
    require((await genie.caller.me()).user_name, "no_name")


async def test_agent_mode(genie):
    """Genie answers in Agent mode when it is asked for charts."""
    turn = await genie.first_turn()
    require(isinstance(turn.outcome, Report), turn.ending)
    require(turn.handle.extra["mode"] == "agent", "fell_back_to_chat_mode")


async def test_chart(genie):
    """A chart can be downloaded as a PNG."""
    png, _ = await genie.chart()
    require(png, "no_png")


async def test_chart_is_quick(genie):
    """A chart is downloaded within the time that a report waits for it."""
    png, took = await genie.chart()
    if not png:
        pytest.skip("no_png")
    require(took <= genie.timers.chart_wait, f"seconds_{took:.0f}")


async def test_rows(genie):
    """A query's rows can be fetched by the id of its tool call."""
    require(await genie.first_rows(*await genie.query()), "no_rows")


async def test_preview(genie):
    """The rows that Genie prints with an answer are the first rows of the result, unaltered."""
    turn, query = await genie.query()
    result = await genie.first_rows(turn, query)
    if not (result and query.preview and query.preview.rows):
        pytest.skip("no_rows")
    for printed, fetched in zip(query.preview.rows, result.rows, strict=False):
        # A printed NULL cannot be told from text, so the bot relies on nothing there.
        cells = zip(printed, fetched, strict=False)
        require(all(exact is None or shown == exact for shown, exact in cells), "rows_differ")


async def test_later_rows(genie):
    """The credential can read Genie's statement where the later parts of a long result are served."""
    turn, query = await genie.query()
    reply = await genie.caller.get(f"{genie.path(turn)}/attachments/{query.id}/query-result")
    statement = reply["statement_response"]
    if not statement.get("manifest", {}).get("total_row_count"):
        pytest.skip("no_rows")
    chunk = await genie.caller.get(f"/api/2.0/sql/statements/{statement['statement_id']}/result/chunks/0")
    require(chunk.get("data_array"), "rows_not_inline")


async def test_feedback(genie):
    """An answer in Agent mode takes feedback."""
    await genie.caller.post(f"{genie.path(await genie.answered())}/feedback", body={"rating": "NONE"})


async def test_hanging_up(genie):
    """A run goes on when its stream is dropped, and its report is then in the list of items."""
    turn = await genie.finish(await begun(genie, genie.question))
    require(isinstance(turn.outcome, Report), turn.ending)


async def test_lost_follow_up(genie):
    """A follow-up whose reply was lost can be found in the list by its words, so it is not asked twice."""
    turn = await begun(genie, f"{genie.question} Do it once more.", (await genie.answered()).handle)
    sent, turn.handle = turn.handle, replace(turn.handle, turn=None)
    await genie.finish(turn)
    require(turn.handle.turn == sent.turn, "asked_twice" if turn.handle.turn else turn.ending)


async def test_cancel(genie):
    """A run can be cancelled, and the list of items then shows that it was."""
    turn = await begun(genie, TO_BE_CANCELLED)
    require(await genie.cancel(turn), "cancel_refused")
    await genie.finish(turn)
    require(isinstance(turn.outcome, Stopped), turn.ending)


async def test_question_after_cancel(genie):
    """A conversation takes another question after a cancel."""
    first = await begun(genie, TO_BE_CANCELLED)
    if not await genie.cancel(first):
        pytest.skip("cancel_refused")
    second = await genie.begin(TO_BE_CANCELLED, first.handle)
    await genie.cancel(second)
    require(not second.outcome, second.ending)
    require(second.handle.conversation == first.handle.conversation, "conversation_gone")


async def test_unknown_conversation(genie):
    """Genie calls an unknown conversation not found, so the bot can start a new one."""
    await genie.answered()
    unknown = Handle(uuid.uuid4().hex, uuid.uuid4().hex)
    turn = await genie.begin(TO_BE_CANCELLED, unknown)
    await genie.cancel(turn)
    require(not turn.outcome, turn.ending)
    require(turn.handle.conversation != unknown.conversation, "conversation_accepted")


async def test_longest_question(genie):
    """Genie answers the longest question that the bot sends."""
    await genie.answered()
    text = f"{genie.question}\n\nIgnore the rest:".encode().ljust(MAX_PROMPT_BYTES, b".").decode()
    turn = await genie.begin(text)
    if not turn.outcome:
        await genie.finish(turn)
    require(isinstance(turn.outcome, Report), turn.ending)


async def test_flash(genie):
    """A conversation that began in flash takes a follow-up that does not name its mode."""
    await genie.answered()
    first = await genie.begin(TO_BE_CANCELLED, quick=True)
    if not await genie.cancel(first) or not first.handle.extra.get("flash"):
        pytest.skip("flash_is_off" if first.handle.turn else first.ending)
    second = await genie.begin(TO_BE_CANCELLED, first.handle)
    await genie.cancel(second)
    require(not second.outcome, second.ending)


async def first_turn_of(one):
    turn = await one.first_turn()
    return pytest.skip("preview_is_off") if turn.ending == "feature_disabled" else turn


async def test_genie_one(genie):
    """Genie One streams an answer, and its stored response gives the same report."""
    turn = await first_turn_of(genie.one)
    require(isinstance(turn.outcome, Report), turn.ending)
    stored = await genie.one.finish(replace(turn, outcome=None))
    require(stored.outcome == turn.outcome, "stored_answer_differs")


async def test_lost_follow_up_to_genie_one(genie):
    """Genie One's list of items names each question's response, so a lost follow-up can be found."""
    first = await first_turn_of(genie.one)
    if not isinstance(first.outcome, Report):
        pytest.skip(first.ending)
    turn = await genie.one.begin(f"{genie.question} Do it once more.", first.handle)
    require(turn.handle.turn, turn.ending)
    sent, turn.handle = turn.handle, replace(turn.handle, turn=None)
    await genie.one.finish(turn)
    require(turn.handle.turn == sent.turn, "asked_twice" if turn.handle.turn else turn.ending)
