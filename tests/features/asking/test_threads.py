"""Follow-ups: which replies are questions, and what the agent knows of the thread."""

from bot.sandbox.databricks import Answer, Pause
from tests.helpers.questions import CLOSING, Talk
from tests.helpers.world import press, showing

OFFER = "Was that a question for me?"
QUOTED = "The agent also read"


async def test_a_reply_needs_no_mention_and_continues_the_conversation(talk):
    question, _ = await talk.answered()
    follow_up = await talk.analyst.reply(question, word := talk.word())
    assert QUOTED not in (await talk.report(follow_up)).text
    assert talk.asked(word).text == word
    assert talk.asked(word).conversation == talk.asked(question).conversation


async def test_thanks_and_emoji_start_no_run_and_do_not_count_as_speaking(talk):
    question, _ = await talk.answered()
    for person, text in [(talk.analyst, "ok"), (talk.colleague, "Thanks! :tada:"), (talk.colleague, "+1")]:
        await person.reply(question, text)
    await talk.analyst.mention(question, "thank you")
    follow_up = await talk.analyst.reply(question, talk.word())
    await talk.report(follow_up)
    assert len(talk.asked(follow_up).history) == 1


async def test_ok_answers_a_report_that_ends_in_a_question(talk):
    question, _ = await talk.answered(Answer("Sales rose. Shall I split it by month?"))
    await talk.colleague.reply(question, "ok")
    await talk.analyst.reply(question, "ok")
    assert (await talk.flush(question)).history[1:] == ["ok"]


async def test_replies_to_others_and_from_bystanders_get_silence(talk):
    question, _ = await talk.answered()
    await talk.analyst.reply(question, f"<@{talk.colleague.id}> does this match?")
    await talk.analyst.reply(question, "<!here> have a look")
    await talk.colleague.reply(question, "And by month?")
    assert len((await talk.flush(question)).history) == 1
    assert not talk.analyst.ephemerals + talk.colleague.ephemerals


async def test_after_a_colleague_speaks_ask_this_is_offered_for_each_reply(talk):
    question, _ = await talk.answered()
    await talk.colleague.reply(question, "That seems low")
    reply = await talk.analyst.reply(question, word := talk.word())
    offer = await talk.sees(question, OFFER)
    assert offer.only_for is talk.analyst
    await talk.analyst.reply(question, "and by week?")
    await talk.until(lambda: len(showing(talk.analyst, question, OFFER)) == 2)
    talk.analyst.ephemerals[-1].deleted = True
    await talk.analyst.click(offer, "Ask this")
    await talk.report(reply)
    assert "That seems low" in talk.asked(word).text
    await talk.until(lambda: offer.deleted)
    assert not showing(talk.analyst, question, OFFER)

    await talk.colleague.reply(question, "", files={"finance.png": b"picture"})
    await talk.analyst.reply(question, "Oh, that is another quarter")
    await talk.sees(question, OFFER)


async def test_a_late_copy_of_an_event_is_not_judged_afresh(talk, world):
    question, _ = await talk.answered()
    earlier = [
        await talk.analyst.reply(question, "ok"),
        await talk.analyst.mention(question, "stop"),
        await talk.colleague.reply(question, "That seems low"),
        await talk.analyst.reply(question, "I will check with finance"),
        await talk.colleague.mention(question, talk.word(Answer("It is right. By month?"))),
    ]
    await talk.sees(question, "It is right.")
    for message in earlier:
        await world.slack.redeliver(message)
    follow_up = await talk.analyst.reply(question, talk.word(pause := Pause(), Answer("Not stopped.")))
    await pause.reached()
    await world.slack.redeliver(earlier[1])
    pause.release()
    await talk.sees(question, "Not stopped.")
    assert len(talk.asked(follow_up).history) == 2


async def test_follow_ups_sent_mid_run_wait_and_run_in_order(talk):
    question = await talk.ask(pause := Pause(), Answer("First."))
    await pause.reached()
    words = [talk.word(), talk.word()]
    for word in words:
        await talk.analyst.reply(question, word)
    await talk.until(lambda: len(showing(talk.analyst, question, "Waiting for the previous question")) == 2)
    pause.release()
    await talk.sees(question, f"Answer to {words[1]}")
    assert talk.asked(words[1]).history == [talk.asked(question).text, words[0]]
    reports = showing(talk.analyst, question, CLOSING)
    named = [[talk.asked(question).text, "First."], *([word, f"Answer to {word}."] for word in words)]
    assert [m.text.split("\n")[:2] for m in reports] == named
    assert await talk.world.settled(question) == reports
    alone = await talk.analyst.reply(question, word := talk.word())
    assert (await talk.report(alone)).text.startswith(f"Answer to {word}.")


async def test_a_waiting_question_is_asked_as_edited_and_not_at_all_if_deleted(talk):
    question = await talk.ask(pause := Pause(), Answer("First."))
    await pause.reached()
    edited = await talk.analyst.reply(question, "by moth")
    deleted = await talk.analyst.reply(question, "by week")
    await talk.analyst.edit(edited, "by month")
    await talk.analyst.delete(deleted)
    pause.release()
    assert (await talk.flush(question)).history[1:] == ["by month"]


async def test_a_waiting_question_that_is_edited_to_be_private_is_answered_in_a_dm(talk):
    question = await talk.ask(pause := Pause(), Answer("First."))
    await pause.reached()
    follow_up = await talk.analyst.reply(question, word := talk.word())
    await talk.sees(question, "Waiting for the previous")
    await talk.analyst.edit(follow_up, f"{word} --private")
    pause.release()
    assert word in (await talk.sees(talk.analyst.dm_channel, CLOSING)).root.text
    assert len(showing(talk.analyst, question, CLOSING)) == 1


async def test_a_second_top_level_dm_starts_anew_and_can_become_a_follow_up(talk, world):
    first = await talk.analyst.dm(talk.word())
    await talk.report(first)
    await world.settled(first)
    second = await talk.analyst.dm(word := talk.word())
    await talk.report(second)
    assert talk.asked(word).history == []
    assert not showing(talk.analyst, first, "new conversation")
    report = await talk.sees(second, "This started a new conversation")
    await press(talk.analyst, report, "Ask as a follow-up instead")
    await talk.sees(first, f"Answer to {word}")
    assert world.databricks.asked(word)[1].history == [first.text]


async def test_a_discussion_is_quoted_without_bots_and_guests(world):
    guest, alerts = world.person("Guest", "guest"), world.person("Alerts", "bot")
    talk = Talk(world, guest, alerts)
    claim = await talk.colleague.say(talk.channel, "Churn doubled in May")
    await guest.reply(claim, "Words of a guest")
    await alerts.reply(claim, "Words of a bot")
    await talk.analyst.mention(claim, f"is this true? {(word := talk.word())}")
    assert QUOTED in (await talk.sees(talk.analyst.dm_channel, CLOSING)).text
    assert f"{talk.colleague.name}: Churn doubled in May" in talk.asked(word).text
    assert "Words of" not in talk.asked(word).text


async def test_the_quote_is_bounded_and_given_once(talk):
    claim = await talk.colleague.say(talk.channel, "Opening claim")
    for number in range(25):
        await talk.colleague.reply(claim, f"Remark {number}. " + "More words. " * 200)
    question, _ = await talk.answered(where=claim)
    prompt = talk.asked(question).text
    assert len(prompt) < 7_000
    assert "Opening claim" in prompt
    assert "Remark 24." in prompt
    assert "Remark" not in (await talk.flush(claim)).text


async def test_a_thread_that_cannot_be_read_is_owned_up_to(talk, world):
    claim = await talk.colleague.say(talk.channel, "Churn doubled")
    world.slack.faults.fail("conversations.replies", "missing_scope", when=talk.here)
    _, report = await talk.answered(where=claim)
    assert "the earlier messages, which I could not read" in report.text
