"""Files that came earlier than their question."""

import pytest

from bot.sandbox.databricks import Answer
from tests.features.files.samples import ACCOUNTS, IDS, PICTURE, wide
from tests.helpers.questions import CLOSING, Talk

FILES = {"accounts.csv": ACCOUNTS}
READ = "200 rows of accounts.csv"


async def ask(talk, where, words):
    """Give the report's text, and whether the agent got the ids."""
    question = await talk.analyst.mention(where, f"{words} {talk.word()}")
    report = await talk.report(question)
    return report.text, IDS[-1] in talk.asked(question).text


@pytest.mark.parametrize(
    ("words", "is_meant"),
    [
        ("Revenue for these accounts?", True),
        ("revenue for the ids in the SPREADSHEET", True),
        ("Who owns them?", True),
        ("Revenue this month?", False),
    ],
)
async def test_a_colleagues_file_counts_when_the_question_is_about_it(talk, words, is_meant):
    text, has_ids = await ask(
        talk, await talk.colleague.say(talk.channel, "From finance", files=FILES), words
    )
    assert has_ids == is_meant == (READ in text) != ("did not get accounts.csv" in text)


@pytest.mark.parametrize("words", ["Now only for accounts.csv", "Use the file"])
async def test_a_file_that_was_passed_over_can_be_asked_for_and_is_then_sent_once(talk, words):
    first = await talk.colleague.say(talk.channel, "From finance", files=FILES)
    assert not (await ask(talk, first, "Total revenue?"))[1]
    assert not (await ask(talk, first, "Break these down"))[1]
    assert (await ask(talk, first, words))[1]
    assert not (await ask(talk, first, words))[1]


async def test_a_new_conversation_in_the_thread_gets_the_file_again(talk):
    await talk.report(question := await talk.analyst.mention(talk.channel, talk.word(), files=FILES))
    await talk.analyst.mention(question, f"--private By region? {(word := talk.word())}")
    assert READ in (await talk.sees(talk.analyst.dm_channel, CLOSING)).text
    assert IDS[-1] in talk.asked(word).text


async def test_a_file_alone_goes_with_the_next_reply(talk):
    first = await talk.analyst.mention(talk.channel, files=FILES)
    await talk.world.told(talk.analyst, "What would you like to know")
    assert READ in (await talk.report(await talk.analyst.reply(first, f"Revenue? {talk.word()}"))).text


async def test_a_file_alone_under_an_answer_goes_with_the_next_reply(talk):
    question, _ = await talk.answered(Answer("Which accounts?"))
    await talk.analyst.reply(question, "", files=FILES)
    assert READ in (await talk.report(await talk.analyst.reply(question, f"Revenue? {talk.word()}"))).text


async def test_a_file_alone_goes_with_a_question_below_it_that_points_at_it(talk):
    await talk.analyst.dm("", files=FILES)
    assert READ in (await talk.report(await talk.analyst.dm(f"Revenue for these? {talk.word()}"))).text
    assert READ not in (await talk.report(await talk.analyst.dm(f"And those of May? {talk.word()}"))).text


async def test_the_file_of_someone_who_may_not_ask_is_not_fetched(world):
    talk = Talk(world, guest := world.person("Guest", "guest"))
    first = await guest.say(talk.channel, "Ours", files=FILES)
    await talk.analyst.mention(first, f"Revenue for these? {(word := talk.word())}")
    offer = await talk.sees(talk.analyst.dm_channel, "someone who may not ask")
    await talk.analyst.click(offer, "Ask without it")
    assert "asked without accounts.csv" in (await talk.sees(offer, CLOSING)).text
    assert IDS[-1] not in talk.asked(word).text
    assert first.files[0].id not in [call.args["file_id"] for call in world.slack.calls_to("download")]


async def test_a_picture_holds_up_only_a_question_that_needs_it(talk):
    first = await talk.colleague.say(talk.channel, "Orders fell", files={"graph.png": PICTURE})
    assert "did not get graph.png" in (await ask(talk, first, "Why is this down?"))[0]
    first = await talk.colleague.say(talk.channel, "At risk", files={"ids.png": PICTURE})
    await talk.sees(await talk.analyst.mention(first, "Revenue for these?"), "I cannot read ids.png")


async def test_the_shortcut_and_a_forward_bring_a_messages_file(talk, world):
    first = await talk.colleague.say(talk.channel, "From finance", files=FILES)
    await talk.analyst.shortcut(first, "ask_about")
    await world.dialog(talk.analyst)
    await talk.analyst.submit({"Question": talk.word()})
    assert READ in (await talk.sees(first, CLOSING)).text

    forward = {"is_share": True, "text": "From finance", "files": [first.files[0].wire()]}
    assert READ in (await talk.report(await talk.analyst.dm(talk.word(), attachments=[forward]))).text


@pytest.mark.parametrize("words", ["", "Here you go", "use this one instead"])
async def test_a_shorter_file_in_a_reply_takes_the_place_of_one_that_was_too_large(talk, words):
    words_asked = f"Revenue for accounts.csv? {talk.word()}"
    question = await talk.analyst.mention(talk.channel, words_asked, files={"accounts.csv": wide(9_000)})
    offer = await talk.sees(question, "Attach a shorter one")
    await (talk.analyst.reply if words else talk.analyst.mention)(question, words, files=FILES)
    report = await talk.sees(question, READ)
    assert "without the other accounts.csv" in report.text and IDS[-1] in talk.asked(question).text
    await talk.until(lambda: not offer.buttons)


async def test_a_linked_messages_file_is_read_only_where_its_message_could_be_quoted(talk, world):
    async def asked_about(message, words):
        question = await talk.analyst.mention(talk.channel, f"{words} <{message.permalink}> {talk.word()}")
        return (await talk.report(question)).text, talk.asked(question).text

    linked = await talk.colleague.say(talk.channel, "", files=FILES)
    report, sent = await asked_about(linked, "Revenue for these?")
    assert READ in report and IDS[-1] in sent
    report, sent = await asked_about(linked, "Revenue in May?")
    assert "did not get accounts.csv" in report and IDS[-1] not in sent

    closed = world.channel(talk.analyst, kind="private")
    report, sent = await asked_about(
        await talk.analyst.say(closed, "Ours", files=FILES), "Revenue for these?"
    )
    assert "cannot open or quote" in report and "accounts.csv" not in report + sent


@pytest.mark.slow
async def test_forgetting_an_uploader_erases_their_file_from_anothers_question(talk, world):
    await ask(talk, first := await talk.colleague.say(talk.channel, "", files=FILES), "Revenue for these?")
    await world.settled(first)
    query = 'SELECT id FROM gb_runs WHERE "user" = :user AND prompt LIKE :id'
    assert world.sql(query, user=talk.analyst.id, id=f"%{IDS[-1]}%")
    await world.bot.command("forget", talk.colleague.id)
    assert not world.sql(query, user=talk.analyst.id, id=f"%{IDS[-1]}%")
