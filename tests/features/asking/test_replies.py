"""Replies as people type them: thanks, remarks, commands in their own words, and what is ignored."""

import pytest

from bot.sandbox.databricks import Answer, Pause
from bot.sandbox.slack.model import BOT_USER_ID
from tests.helpers.questions import CLOSING, Talk, regions
from tests.helpers.waiting import eventually
from tests.helpers.world import showing

OFFER = "Was that a question for me?"


async def test_thanks_in_a_persons_own_words_starts_nothing(talk):
    question, _ = await talk.answered()
    for words in ("Thanks, that's exactly what I needed", "thanks, this is useful", "never mind"):
        await talk.analyst.reply(question, words)
        await talk.analyst.mention(question, words)
    await talk.analyst.reply(question, "ok and for everyone")
    assert (await talk.flush(question)).history[1:] == ["ok and for everyone"]
    assert not talk.analyst.ephemerals


@pytest.mark.parametrize("in_dm", [False, True])
async def test_an_unclear_reply_is_offered_and_asked_once_on_a_click(talk, world, in_dm):
    question, _ = await talk.answered(where=talk.analyst.dm_channel if in_dm else None)
    world.databricks.script(words := f"that looks low to me {talk.analyst.id}", Answer("It is right."))
    await talk.analyst.reply(question, words)
    offer = await talk.sees(question, OFFER)
    assert in_dm or not offer.meant_for(talk.colleague)
    assert not world.databricks.asked(words)
    [button] = offer.controls
    await talk.analyst.click(offer, "Ask this")
    await talk.analyst.forge_click(offer, button.action_id, button.value)
    await talk.sees(question, "It is right.")
    assert (await talk.flush(question)).history[1:] == [words]
    assert offer.deleted


@pytest.mark.parametrize("words", ["please stop", "cancel that", "oops, wrong question. Stop pls"])
async def test_stop_in_a_persons_own_words_and_then_retry(talk, world, words):
    question = await talk.ask(pause := Pause(), Answer("At last."))
    await pause.reached()
    await talk.analyst.reply(question, words)
    [line] = await world.settled(question)
    assert (line.text.split()[0], line.buttons) == ("Stopped", ["Retry"])
    pause.release()
    await talk.analyst.reply(question, "retry")
    await talk.sees(question, "At last.")
    assert [asked.text for asked in world.databricks.asked(question.text.split()[-1])] == [
        question.text.split()[-1]
    ] * 2
    await talk.analyst.click(line, "Retry")
    await world.told(talk.analyst, "already been asked again")


async def test_an_admins_stop_stops_and_a_colleague_is_told_why_not(world):
    talk = Talk(world, admin := world.person("Admin", "admin"))
    question = await talk.ask(pause := Pause(), Answer("Too late."))
    await pause.reached()
    await talk.colleague.mention(question, "stop")
    await world.told(talk.colleague, "Only the person who asked, or an admin")
    assert talk.asked(question) not in world.databricks.cancels
    await admin.mention(question, "stop")
    await talk.sees(question, "Stopped after")
    await admin.mention(question, "stop")
    await world.told(admin, "nothing to stop")


async def test_export_works_after_a_report_that_ends_in_a_question(talk, world):
    question = await talk.ask(pause := Pause(), query := regions(), Answer("West leads.", query, "By month?"))
    await pause.reached()
    await talk.analyst.reply(question, "export")
    await world.told(talk.analyst, "still working")
    pause.release()
    await talk.report(question)
    await talk.analyst.reply(question, "export")
    sent = await talk.until(lambda: [f for m in talk.analyst.sees(talk.analyst.dm_channel) for f in m.files])
    assert sent[0].name.endswith(".xlsx")
    assert len((await talk.flush(question)).history) == 1


async def test_a_question_under_a_bare_mention_is_asked(talk):
    bare = await talk.analyst.mention(talk.channel)
    await talk.report(await talk.analyst.reply(bare, word := talk.word()))
    assert talk.asked(word).text == word


async def test_a_bare_mention_under_ones_own_question_offers_to_ask_it(talk):
    forgot = await talk.analyst.say(talk.channel, word := talk.word())
    await talk.analyst.mention(forgot)
    await talk.analyst.click(await talk.sees(forgot, f"Shall I answer “{word}”?"), "Ask this")
    await talk.sees(forgot, f"Answer to {word}")


async def test_a_person_who_asks_through_another_app_is_answered_and_an_app_is_not(world):
    talk = Talk(world, app := world.person("Other app", "bot"))
    theirs = await app.mention(talk.channel, word := talk.word())
    await talk.report(await talk.analyst.mention(talk.channel, talk.word(), through_app=True))
    assert not (theirs.answers or app.ephemerals or world.databricks.asked(word))


@pytest.mark.parametrize("tip", ["Tip: type `{}` to ask", "Try\n```{}```", "&gt; {}\nis how you ask"])
async def test_a_mention_in_code_or_a_quote_asks_nothing(talk, tip):
    said = await talk.colleague.say(talk.channel, tip.format(f"<@{BOT_USER_ID}> {(word := talk.word())}"))
    await talk.report(await talk.analyst.say(talk.channel, f"`<@{BOT_USER_ID}> {talk.word()} `"))
    assert not (said.answers or talk.colleague.ephemerals or talk.world.databricks.asked(word))


@pytest.mark.parametrize(
    ("typed", "reply"),
    [
        ("status", "not one of my commands"),
        ("my schedules", "on my Home tab"),
        ("frobnicate", "not one of my commands"),
        ("pause now", "Did you mean “/genie pause everywhere”?"),
        ("use", "Did you mean “/genie use NAME”?"),
        ("agnets", "Did you mean “/genie agents”?"),
    ],
)
async def test_a_near_miss_of_a_command_is_not_posted_but_can_be_asked(talk, world, typed, reply):
    await talk.analyst.command(talk.channel, f"/genie {typed}")
    offer = await talk.sees(talk.channel, reply)
    assert (offer.only_for, talk.channel.messages) == (talk.analyst, [])
    [button] = offer.controls
    await talk.analyst.click(offer, "Ask this")
    await talk.analyst.forge_click(offer, button.action_id, button.value)
    await talk.sees(talk.channel, CLOSING)
    [question] = talk.channel.messages
    assert question.text.endswith(typed)


async def test_each_ignored_message_leaves_one_log_line_without_its_text(world):
    talk = Talk(world, app := world.person("Other app", "bot"))
    question, _ = await talk.answered()
    reasons = {
        await talk.analyst.mention(question, "splendid, thanks"): "courtesy",
        await talk.analyst.reply(question, "splendid, that looks low"): "offered_ask_this",
        await talk.analyst.reply(
            question, f"<@{talk.colleague.id}> splendid month?"
        ): "addressed_to_someone_else",
        await talk.colleague.reply(question, "splendid, by month?"): "has_not_asked_in_the_thread",
        await app.reply(question, "splendid", by_webhook=True): "not_from_a_person",
    }
    for message in reasons:
        await world.slack.redeliver(message)
    await talk.flush(question)
    for message, reason in reasons.items():
        lines = await eventually(
            lambda ts=message.ts: [line for line in world.bot.log.splitlines() if ts in line]
        )
        assert [reason in line for line in lines] == [True]
    assert "splendid" not in world.bot.log


@pytest.mark.parametrize(
    "words",
    ["Let me see {} by region, thanks!", "Hi, I'll need Q3 {}. Thanks", "ok, let's split {} by region"],
)
async def test_a_question_that_sounds_like_a_plan_is_asked(talk, words):
    await talk.report(await talk.analyst.mention(talk.channel, words.format(talk.word())))


async def test_a_deleted_question_is_not_retried(talk, world):
    question, _ = await talk.answered()
    follow_up = await talk.analyst.reply(question, word := talk.word(pause := Pause(), Answer("Too late.")))
    await pause.reached()
    await talk.analyst.delete(follow_up)
    await talk.sees(question, "Stopped after")
    await talk.analyst.reply(question, "try again")
    await world.told(talk.analyst, "That question was deleted")
    assert len(world.databricks.asked(word)) == 1


async def test_export_waits_for_a_running_follow_up_and_passes_over_a_stopped_one(talk, world):
    question, _ = await talk.answered(query := regions(), Answer("West leads.", query))
    await talk.analyst.reply(question, talk.word(pause := Pause(), Answer("Too late.")))
    await pause.reached()
    await talk.analyst.reply(question, "in excel please")
    await world.told(talk.analyst, "still working")
    await talk.analyst.reply(question, "stop")
    await talk.sees(question, "Stopped after")
    await talk.analyst.reply(question, "export")
    await world.told(talk.analyst, "on its way")


async def test_a_bare_mention_among_colleagues_only_leads_to_offers(talk):
    first = await talk.colleague.say(talk.channel, "Planning for Friday")
    await talk.analyst.mention(first)
    await talk.analyst.reply(first, "what time works for you?")
    await talk.sees(first, OFFER)
    assert not first.answers


async def test_a_question_under_a_bare_private_mention_is_answered_in_private(talk):
    bare = await talk.analyst.mention(talk.channel, "--private")
    await talk.analyst.reply(bare, "help")
    await talk.sees(bare, "I answer questions")
    await talk.analyst.reply(bare, word := talk.word())
    await talk.sees(talk.analyst.dm_channel, f"Answer to {word}")
    assert not showing(talk.colleague, bare, CLOSING)


async def test_an_admins_words_to_a_colleague_stop_nothing(world):
    talk = Talk(world, admin := world.person("Admin", "admin"))
    question = await talk.ask(pause := Pause(), Answer("Done."))
    await pause.reached()
    await admin.reply(question, f"cancel that <@{talk.colleague.id}>")
    pause.release()
    await talk.sees(question, "Done.")


@pytest.mark.parametrize(
    ("words", "reply"), [("hi genie", "Ask me about"), ("hello?", "Ask me about"), ("lol", OFFER)]
)
async def test_chat_in_a_dm_buys_no_report(talk, world, words, reply):
    said = await talk.analyst.dm(words)
    await world.told(talk.analyst, reply)
    assert not world.sql(
        "SELECT id FROM gb_runs WHERE source = :source", source=f"{said.channel.id}:{said.ts}"
    )


async def test_a_file_with_no_words_under_an_answer_is_not_passed_over(talk, world):
    question, _ = await talk.answered(Answer("Which accounts do you mean?"))
    await talk.analyst.reply(question, "", files={"accounts.csv": b"1"})
    await world.told(talk.analyst, "What would you like to know")


async def test_a_report_stops_naming_a_question_that_is_edited(talk):
    question = await talk.ask(pause := Pause(), Answer("First."))
    await pause.reached()
    follow_up = await talk.analyst.reply(question, f"secret project {talk.word(Answer('Second.'))}")
    pause.release()
    report = await talk.sees(question, "Second.")
    assert "secret project" in report.text
    await talk.analyst.edit(follow_up, "the project?")
    await talk.until(lambda: "earlier wording" in report.text)
    assert "secret project" not in report.text and "Second." in report.text
