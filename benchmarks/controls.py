"""Buttons, dialogs and commands, from the payload to its ack.

The edit budget is lifted, or a click would wait for the edits that earlier rounds left queued.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable

from benchmarks.figures import Figure, timed
from benchmarks.rig import CONTROL_MS, NO_EDIT_BUDGET, PATIENCE, Rig, Turn, ack_of
from bot.sandbox.databricks import Fail, Pause
from bot.sandbox.slack import Delivery, Message, Person


class Hands:
    """One person at the controls. Each act waits for its effect, so that the next finds the bot at rest."""

    def __init__(self, rig: Rig, person: Person) -> None:
        self.rig, self.person = rig, person
        self.acks: defaultdict[str, list[float]] = defaultdict(list)

    async def act(self, kind: str, act: Awaitable[Delivery], effect: str) -> float:
        """Give the seconds from the act to the bot's next call of the Slack method `effect`."""
        calls = self.rig.slack.calls_to(effect)
        before = len(calls)
        delivery = await act
        self.acks[kind].append(ack_of(delivery))
        await self.rig.slack.until(lambda: len(calls) > before and calls[before].ended_at, PATIENCE)
        assert calls[before].error is None, calls[before]
        return calls[before].at - delivery.sent_at

    async def report(self, *, dm: bool = False, **shape: object) -> Message:
        """Get an answer, wait until its run has settled, and give the message with its buttons."""
        rig, turn = self.rig, self.rig.prepare(seconds=(0, 0.05), chart_chance=0, **shape)
        await rig.answered(await rig.send(turn, by=self.person, dm=dm))
        await rig.in_thread(turn, lambda: turn.is_settled)
        await rig.rest()
        return await self.showing(turn, "Sources")

    async def open_home(self) -> float:
        async def opening() -> Delivery:
            return (await self.person.open_home())[0]

        await self.rig.rest()
        return await self.act("Opening App Home", opening(), "views.publish")

    async def showing(self, turn: Turn, button: str) -> Message:
        return await self.rig.in_thread(
            turn, lambda: next((m for m in turn.question.answers if button in m.buttons), None)
        )

    async def share(self, report: Message, channel_id: str) -> tuple[float, float]:
        """Give the seconds to the confirmation, and from confirming to the copy's first message."""
        rig, person = self.rig, self.person
        channel = rig.slack.channels[channel_id]
        before = len(channel.roots)
        await self.act("Button", person.click(report, "Share"), "views.open")
        choice = await person.submit({"channel": channel_id})
        confirmation = await person.submit()
        self.acks["Dialog: share, choose a channel"].append(ack_of(choice))
        self.acks["Dialog: share, confirm"].append(ack_of(confirmation))
        root = (await rig.slack.until(lambda: channel.roots[before:]))[0]
        await rig.slack.until(lambda: any("End ref" in m.text for m in root.replies), thread=root)
        return ack_of(choice), rig.posted_at(root.replies[0]) - confirmation.sent_at


async def controls(rig: Rig) -> AsyncIterator[Figure]:
    await rig.launch(NO_EDIT_BUDGET, GENIEBOT_DAILY_LIMIT=1_000)
    hands = Hands(rig, rig.people[0])
    for number in range(1 + rig.count(20, 1)):
        if number == 1:
            hands.acks.clear()  # The first round filled the caches.
        report = await hands.report(dm=True)
        await _use_a_report(hands, report)
        await _schedule_and_delete(hands, report)
        await _stop_and_retry(hands)
        await _ask_by_command(hands)
    for kind, seconds in sorted(hands.acks.items()):
        yield timed(f"{kind}, to its ack", seconds, CONTROL_MS)


async def _use_a_report(hands: Hands, report: Message) -> None:
    person = hands.person
    await hands.act("Button", person.click(report, "Sources"), "views.open")
    await hands.act("Button", person.click(person.dialog, "Download"), "files.completeUploadExternal")
    await hands.act("Button", person.click(report, "Bad answer"), "views.open")
    hands.acks["Dialog: reason for a vote"].append(ack_of(await person.submit({"reason": "Too high."})))
    await hands.share(report, hands.rig.room.id)


async def _schedule_and_delete(hands: Hands, report: Message) -> None:
    person = hands.person
    await hands.act("Button", person.choose(report, "more", "Schedule"), "views.open")
    hands.acks["Dialog: schedule"].append(ack_of(await person.submit()))
    await person.close_dialog()
    await hands.open_home()
    await hands.act("Button", person.click(person.home, "Delete"), "views.publish")


async def _stop_and_retry(hands: Hands) -> None:
    rig, person, pause = hands.rig, hands.person, Pause()
    held = await rig.send(rig.prepare(hold=pause), by=person)
    await hands.act("Button", person.click(await hands.showing(held, "Stop"), "Stop"), "chat.update")
    pause.release()
    failing = rig.prepare()
    failing.steps = [Fail()]
    failure = await hands.showing(await rig.send(failing, by=person), "Retry")
    rig.databricks.script(f"({failing.reference})", *rig.prepare(seconds=(0, 0)).steps)
    await hands.act("Button", person.click(failure, "Retry"), "chat.postMessage")
    await hands.showing(failing, "Sources")


async def _ask_by_command(hands: Hands) -> None:
    rig, person = hands.rig, hands.person

    async def ask(kind: str, turn: Turn, act: Awaitable[Delivery]) -> None:
        await hands.act(kind, act, "chat.postMessage")
        turn.question = rig.room.roots[-1]
        await rig.answered(turn)
        await rig.rest()

    typed, entered = rig.prepare(seconds=(0, 0)), rig.prepare(seconds=(0, 0))
    await rig.rest()
    await ask("Command: a question", typed, person.command(rig.room, f"/genie {typed.text}"))
    await hands.act("Command: help", person.command(rig.room, "/genie help"), "response_url")
    await hands.act("Shortcut", person.shortcut(typed.question, "ask_about"), "views.open")
    await hands.act("Command: open the dialog", person.command(rig.room, "/genie"), "views.open")
    await ask("Dialog: a question", entered, person.submit({"question": entered.text}))
