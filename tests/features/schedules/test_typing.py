from bot.sandbox.databricks import Answer
from tests.features.schedules.support import digests, ended, prefilled
from tests.helpers.questions import answered
from tests.helpers.steps import home, make_due

OFFER = "Nothing is set up until you confirm"


def filled(dialog):
    return [prefilled(dialog, label) for label in ("Question", "Repeat", "Time")]


async def test_a_reply_gets_a_button_that_opens_the_dialog_filled_in(ticking):
    owner = ticking.person()
    channel = ticking.channel(owner)
    report = await answered(ticking, owner, channel, "Revenue by region?")
    asked = len(ticking.databricks.questions)
    await owner.reply(report, "Send me this mondays at 8:30am")
    offer = await ticking.sees(owner, report, OFFER)
    assert (offer.buttons, offer.only_for) == (["Schedule", "Ask this"], owner)
    question, *when = filled(await ticking.opens(owner, offer, "Schedule"))
    assert question.startswith("Revenue by region?")
    assert when == ["Every Monday", "08:30"]
    await owner.close_dialog()
    assert "Revenue by region" not in (await home(ticking, owner)).text.partition("Your schedules")[2]
    assert len(ticking.databricks.questions) == asked

    await ticking.opens(owner, offer, "Schedule")
    await owner.submit()
    make_due(ticking, owner)
    await ended(ticking, owner)
    assert "It was 7." in digests(owner, channel)[0].text


async def test_a_first_message_and_the_slash_command_bring_their_own_question(ticking):
    owner, word = ticking.person(), ticking.script(Answer("Margins were 4%."))
    channel = ticking.channel(owner)
    await owner.command(channel, "/genie --private send me P&amp;L by store each month")
    offer = await ticking.slack.until(lambda: next(iter(owner.ephemerals), None))
    dialog = await ticking.opens(owner, offer, "Schedule")
    assert filled(dialog) == ["P&L by store", "Monthly on the 1st", "09:00"]
    assert prefilled(dialog, "Send to") == "My direct messages"

    await owner.dm(f"pls send me margins {word} every weekday 7am")
    offer = await ticking.sees(owner, owner.dm_channel, OFFER)
    assert filled(await ticking.opens(owner, offer, "Schedule")) == [
        f"margins {word}",
        "Every weekday",
        "07:00",
    ]
    await owner.submit()
    assert not ticking.databricks.asked(word)
    make_due(ticking, owner)
    await ticking.sees(owner, owner.dm_channel, "Margins were 4%.")


async def test_ask_this_asks_it_once_and_a_real_question_needs_no_button(ticking):
    person, guest = ticking.person(), ticking.person("Guest", "guest")
    channel, word = ticking.channel(person), ticking.script(Answer("Here it is."))
    typed = await person.mention(channel, f"send me the {word} orders daily")
    offer = await ticking.sees(person, channel, OFFER)
    await person.click(offer, "Ask this")
    await ticking.sees(person, typed, "Here it is.")
    assert len(ticking.databricks.asked(word)) == 1

    real = ticking.script(Answer("About 40."))
    typed = await person.mention(channel, f"how many {real} orders do we get every Monday at 9?")
    await ticking.sees(person, typed, "About 40.")

    await person.dm("send me sales for these stores daily", files={"stores.csv": b"id\n1\n"})
    await person.click(await ticking.sees(person, person.dm_channel, OFFER), "Schedule")
    await ticking.told(person, "cannot keep an attached file")

    await ticking.slack.join(channel, guest)
    await guest.mention(channel, "send me revenue every Monday at 9")
    await guest.click(await ticking.sees(guest, channel, OFFER), "Schedule")
    await ticking.told(guest, "only answer full members")
    assert not guest.dialog
