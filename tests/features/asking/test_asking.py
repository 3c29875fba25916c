"""The ways to ask, and what the agent is given."""

import pytest

from bot.sandbox.databricks import Answer, Pause
from bot.sandbox.slack import Delivery
from bot.sandbox.slack.model import BOT_USER_ID
from tests.helpers.questions import CLOSING, Talk
from tests.helpers.world import showing


async def test_a_mention_is_answered_in_its_thread_and_notifies_the_asker(talk):
    question, report = await talk.answered(Answer("Revenue rose."))
    assert "Revenue rose." in report.text
    assert talk.analyst.id in report.notified
    assert talk.channel.messages == [question]


async def test_a_mention_runs_once_however_often_it_arrives(talk, world):
    question, _ = await talk.answered()
    assert {d.body["event"]["type"] for d in question.deliveries} == {"message", "app_mention"}
    for delivery in (*question.deliveries, *reversed(question.deliveries)):
        await world.slack.redeliver(delivery)
    await talk.analyst.edit(question, question.content.fallback)
    assert len((await talk.flush(question)).history) == 1
    assert "edited" not in world.slack.ever_shown(talk.channel)


async def test_a_new_event_marked_as_a_retry_is_answered(talk, world):
    heard, _ = await talk.answered()
    unheard = await talk.analyst.say(talk.channel, "placeholder")
    body = heard.deliveries[0].body
    event = body["event"] | {"ts": unheard.ts, "text": f"<@{BOT_USER_ID}> {talk.word(Answer('Late.'))}"}
    await world.slack.redeliver(Delivery("events_api", body | {"event": event}), attempt=2)
    await talk.sees(unheard, "Late.")


async def test_the_agent_gets_what_was_typed(talk):
    word = talk.word()
    sent = "count <http://orders.id|orders.id> where total &gt; 5"
    sent += f" for <@{talk.colleague.id}> in <#{talk.channel.id}>"
    await talk.report(await talk.analyst.mention(talk.channel, f"{sent} {word}"))
    typed = f"count orders.id where total > 5 for @{talk.colleague.name} in #{talk.channel.name}"
    assert talk.asked(word).text == f"{typed} {word}"


async def test_a_direct_message_is_answered_in_its_thread_and_titles_the_agent_pane(talk):
    question = await talk.analyst.dm(talk.word(pause := Pause(), Answer("Done.")))
    session = await talk.until(lambda: question.session)
    assert (session.status, session.title) == ("processing", question.text)
    pause.release()
    assert "Done." in (await talk.report(question)).text
    await talk.until(lambda: question.session.status == "active")


async def test_the_command_posts_the_question_and_answers_in_its_thread(talk):
    word = talk.word()
    await talk.analyst.command(talk.channel, f"/genie help me find churn &amp; {word}")
    report = await talk.sees(talk.channel, CLOSING)
    [question] = talk.channel.messages
    assert f"help me find churn & {word}" in question.text
    assert report.parent is question
    assert talk.analyst.id in question.notified
    follow_up = await talk.analyst.reply(question, talk.word())
    await talk.report(follow_up)
    assert talk.asked(follow_up).history == [f"help me find churn & {word}"]


async def test_the_command_where_the_bot_is_absent_is_answered_in_a_dm(world):
    talk = Talk(world, with_bot=False)
    word = talk.word()
    await talk.analyst.command(talk.channel, f"/genie {word}")
    report = await talk.sees(talk.analyst.dm_channel, f"Answer to {word}")
    assert word in report.root.text
    await talk.sees(talk.channel, "I am answering in a direct message, because I am not a member")
    assert not world.slack.ever_shown(talk.channel)


@pytest.mark.parametrize("typed", ["help", " Help "])
async def test_help_explains_the_bot_to_the_asker_alone(talk, typed):
    await talk.analyst.command(talk.channel, f"/genie {typed}")
    assert (await talk.sees(talk.channel, "/genie your question")).only_for is talk.analyst


async def test_a_bare_mention_gets_one_hint_and_can_be_edited_into_a_question(talk):
    mention = await talk.analyst.mention(talk.channel)
    await talk.sees(talk.channel, "Ask me about")
    await talk.analyst.edit(mention, f"<@{BOT_USER_ID}> {talk.word()}")
    await talk.report(mention)
    assert len(showing(talk.analyst, talk.channel, "Ask me about")) == 1


@pytest.mark.parametrize("words", ["", "thanks"])
async def test_a_file_with_no_question_is_asked_about(talk, words):
    await talk.analyst.dm(words, files={"plan.csv": b"a,b"})
    await talk.sees(talk.analyst.dm_channel, "What would you like to know")


async def test_the_bare_command_opens_a_dialog(talk):
    await talk.analyst.command(talk.channel, "/genie")
    dialog = await talk.dialog("Ask a question")
    await talk.analyst.submit({"Question": " "}, forged=True)
    assert dialog.errors == {"question": "Type a question."}
    word = talk.word()
    await talk.analyst.submit({"Question": f"<!channel> a &lt; b {word}"})
    report = await talk.sees(talk.channel, CLOSING)
    assert talk.asked(word).text == f"<!channel> a &lt; b {word}"
    assert report.root.mentions == {talk.analyst.id}


async def test_the_shortcut_asks_about_a_message_in_its_thread(talk):
    claim = await talk.colleague.say(talk.channel, "Churn is &gt; 5% now")
    await talk.analyst.shortcut(claim, "Ask Genie about this")
    await talk.dialog("Ask a question")
    word = talk.word()
    await talk.analyst.submit({"Question": f"Is this true? {word}"})
    assert "also read the message that was asked about" in (await talk.report(claim)).text
    assert f"Is this true? {word}" in claim.answers[0].text
    assert "Churn is > 5% now" in talk.asked(word).text


async def test_the_shortcut_where_the_bot_is_absent_is_answered_in_a_dm(world):
    talk = Talk(world, with_bot=False)
    claim = await talk.colleague.say(talk.channel, "Churn doubled")
    await talk.analyst.shortcut(claim, "Ask Genie about this")
    await talk.dialog("Ask a question")
    await talk.analyst.submit({"Question": (word := talk.word())})
    await talk.sees(talk.analyst.dm_channel, f"Answer to {word}")
    await talk.sees(talk.channel, "I am answering in a direct message")
    assert not claim.replies


async def test_the_shortcut_takes_a_very_long_message(talk):
    claim = await talk.colleague.say(talk.channel, "Churn rose. " * 3_000)
    await talk.analyst.shortcut(claim, "Ask Genie about this")
    await talk.dialog("Ask a question")
    await talk.analyst.submit({"Question": (word := talk.word())})
    await talk.report(claim)
    assert 1_000 < len(talk.asked(word).text) < 12_000


async def test_a_question_past_the_limit_is_refused_and_one_at_it_is_asked(talk, world):
    word = talk.word()
    await talk.analyst.mention(talk.channel, word.rjust(12_001, "a"))
    await talk.sees(talk.channel, "12,001 characters, and I take at most 12,000")
    await talk.report(await talk.analyst.mention(talk.channel, "&amp;" * (12_000 - len(word)) + word))
    assert [len(asked.text) for asked in world.databricks.asked(word)] == [12_000]


async def test_a_question_deleted_before_the_first_reply_leaves_nothing(talk, world):
    first_reply = world.slack.faults.hold("chat.postMessage", when=talk.here)
    question = await talk.ask(pause := Pause(), Answer("Too late."))
    await first_reply.reached()
    await pause.reached()
    await talk.analyst.delete(question)
    first_reply.release()
    await talk.until(lambda: talk.asked(question) in world.databricks.cancels)
    pause.release()
    later, _ = await talk.answered()
    await talk.until(lambda: talk.channel.messages == [later])
    assert "Too late." not in world.slack.ever_shown(talk.analyst)


def pasted(*rows):
    return {"id": 1, "fallback": "[no preview available]", "blocks": [{"type": "table", "rows": list(rows)}]}


async def test_a_forwarded_message_and_a_pasted_table_reach_the_agent_but_a_preview_does_not(talk):
    bold = {"type": "rich_text_section", "elements": [{"type": "text", "text": "R&D <new>"}]}
    attachments = [
        {"is_share": True, "is_msg_unfurl": True, "text": "Churn is &gt; 5%"},
        {"from_url": "https://example.com", "text": "A page's summary"},
        pasted([{"type": "rich_text", "elements": [bold]}, None, {"type": "raw_number", "value": 0}]),
    ]
    question = await talk.analyst.dm(talk.word(), attachments=attachments)
    assert "The agent also read" in (await talk.report(question)).text
    sent = talk.asked(question).text
    assert "Churn is > 5%\n> R&D <new> |  | 0" in sent
    assert "summary" not in sent


async def test_a_pasted_table_that_is_too_long_is_refused_and_not_cut(talk):
    table = pasted([{"type": "raw_text", "text": "x" * 12_001}])
    question = await talk.analyst.dm(talk.word(), attachments=[table])
    await talk.sees(question.channel, "over 12,000 characters")
    assert not question.answers


async def test_slackbot_is_not_answered(talk, world):
    slackbot = world.person("Slackbot", id="USLACKBOT")
    channel = world.channel(talk.analyst, slackbot)
    reminder = await slackbot.mention(channel, "Reminder: revenue")
    await talk.flush(reminder)
    assert not [message for message in channel.log.values() if message.only_for is slackbot]


@pytest.mark.parametrize("when", ["during", "after"])
async def test_a_report_on_an_edited_question_says_so_and_offers_ask_again(talk, when):
    question = await talk.ask(pause := Pause(), Answer("Old figures."))
    await pause.reached()
    if when == "after":
        pause.release()
        await talk.report(question)
    await talk.analyst.edit(question, f"<@{BOT_USER_ID}> {(word := talk.word())}")
    pause.release()
    report = await talk.sees(question, "answers the earlier wording")
    assert "Old figures." in report.text
    assert not talk.world.databricks.asked(word)
    await talk.analyst.click(report, "Ask again")
    await talk.sees(question, f"Answer to {word}")


async def test_notices_in_a_dm_and_late_refusals_outlast_a_reload(new_world):
    world = new_world
    await world.start_bot(timers={"still_looking": 0}, GENIEBOT_ALLOW=world.person().id)
    person = world.person()
    for said, reply in (("hi", "Ask me about"), ("help", "I answer questions")):
        await person.dm(said)
        await world.told(person, reply)
    await person.mention(world.channel(person), "Revenue?")
    await world.told(person, "not set up to answer you")
    person.reload()
    assert len([message for message in person.sees(person.dm_channel) if message.from_bot]) == 3
