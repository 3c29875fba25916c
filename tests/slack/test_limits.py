"""What Slack cuts short, how fast it takes posts, and which of its errors pass."""

import pytest

from bot.sandbox.databricks import Answer
from bot.sandbox.slack import Timing
from tests.helpers.questions import CLOSING, Talk, regions
from tests.helpers.world import World, showing


async def test_a_suggested_question_can_be_read_whole_before_it_is_asked(new_world):
    agent = new_world.databricks.agent.id
    await new_world.start_bot(config=f'[agents.chat]\nkind = "genie"\nid = "{agent}"\nmode = "chat"\n')
    talk = Talk(new_world)
    word = talk.word()
    endless, long = "And " + "by region " * 40, f"How does that compare with the year before? {word}"
    question, report = await talk.answered(Answer("By year.", suggestions=[endless, long]))
    assert long in report.text
    assert "by region" not in report.text
    assert not any(label.endswith("…") for label in report.buttons)
    await talk.analyst.click(report, "Ask")
    await talk.sees(question, f"Answer to {word}.")


@pytest.mark.slow
async def test_a_long_report_keeps_to_the_pace_that_a_channel_takes(tmp_path):
    # Slack's clock and the bot's both run at twice the speed of real ones.
    async with World(tmp_path, rate_limits=True, timing=Timing(minute=30)) as world:
        await world.start_bot(timers={"post_spacing": 0.5})
        talk, queries = Talk(world), [regions(f"Table {number}") for number in range(12)]
        question, _ = await talk.answered(*queries, Answer("Twelve tables.", *queries))
        await talk.files(question)
    assert sum(len(message.tables) for message in question.answers) == 12
    assert [call.method for call in world.slack.calls if call.error == "ratelimited"] == []


async def test_a_usual_answer_never_waits_for_that_pace(new_world):
    await new_world.start_bot(timers={"post_spacing": 3600})
    talk = Talk(new_world)
    await talk.analyst.command(talk.channel, f"/genie {talk.word(regions(), Answer('Text.'))}")
    report = await talk.sees(talk.channel, CLOSING)
    await talk.files(report)
    await new_world.settled(report)


@pytest.mark.parametrize(
    ("method", "error"),
    [
        ("chat.update", "update_failed"),
        ("chat.update", "external_channel_migrating"),
        ("chat.postMessage", "external_channel_migrating"),
    ],
)
async def test_an_error_that_passes_is_waited_out_with_the_same_blocks(talk, world, method, error):
    def is_final(arguments):
        return talk.here(arguments) and any(words in str(arguments) for words in (CLOSING, "Answered"))

    world.slack.faults.fail(method, error, times=3, when=is_final)
    world.slack.faults.fail("chat.delete", "cant_delete_message", when=talk.here)
    question, report = await talk.answered(query := regions(), Answer("Text.", query))
    settled = await talk.sees(question, "✓ Answered")
    assert report.content.parts("data_table") and settled.blocks
    refused = [call for call in world.slack.calls_to(method) if call.error and talk.here(call.args)]
    assert [call.args["blocks"] for call in refused] == [refused[0].args["blocks"]] * 3


async def test_a_channel_where_the_app_is_restricted_is_not_tried_again(talk, world):
    def is_report(arguments):
        return talk.here(arguments) and CLOSING in str(arguments)

    world.slack.faults.fail("chat.postMessage", "app_access_restricted", times=None, when=is_report)
    question = await talk.ask(Answer("Seven orders."))
    assert (await talk.sees(talk.analyst.dm_channel, "Seven orders.")).blocks
    assert sum(is_report(call.args) for call in world.slack.calls_to("chat.postMessage")) == 1
    assert not showing(talk.analyst, question, "Seven orders.")
