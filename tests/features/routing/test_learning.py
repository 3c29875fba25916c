"""What the bot learns from the agents that people choose."""

from bot.sandbox.databricks import Answer, Query
from tests.features.routing.company import WHICH, Company
from tests.helpers.questions import CLOSING
from tests.helpers.waiting import eventually


async def test_choices_teach_unless_they_were_private_or_went_badly(new_world, database_url):
    world, company = new_world, Company(new_world)
    settings = {"timers": {"relearn": 0.2}, "GENIEBOT_DATABASE_URL": database_url}
    bot = await world.start_bot(config=company.config(), **settings)
    first, second = world.person(), world.person()
    channel = world.channel(first, second)

    async def teach(person, where, words, *steps):
        asked = await person.mention(where, company.question(f"--agent finance {words}", *steps))
        return await company.report(person, asked, "finance")

    async def leads_to_finance(words):
        asked = await (person := world.person()).dm(words)
        ends = lambda: [m for m in person.sees(asked) if WHICH in m.text or CLOSING in m.text]  # noqa: E731
        [message] = await world.slack.until(ends)
        return f"{CLOSING} by finance" in message.text

    await teach(first, first.dm_channel, "severance restructuring")
    await teach(first, channel, "penguin aquarium", Answer("I have no such data."))
    await second.click(await teach(first, channel, "goodwill impairment"), "Bad answer")
    sent_on = await teach(first, channel, "trampoline warranty")
    await first.reply(sent_on, "ask the sales agent")
    await company.report(first, sent_on, "sales")
    asked = await first.mention(channel, company.question("depreciation amortisation"))
    await world.sees(first, asked, WHICH)
    await first.reply(asked, "finance")
    await company.report(first, asked, "finance")
    for person in (first, second):
        query = Query("Quarters", {"accrued_liabilities": "BIGINT"}, [[7]])
        await teach(person, person.dm_channel, "figures", query, Answer("It was fine.", query))

    await bot.restart()
    await eventually(lambda: leads_to_finance("accrued liabilities"), 20)
    assert await leads_to_finance("amortisation and depreciation")
    for words in (
        "severance restructuring",
        "penguin aquarium",
        "goodwill impairment",
        "trampoline warranty",
    ):
        assert not await leads_to_finance(words), words

    async def is_forgotten():
        return not await leads_to_finance("accrued liabilities")

    await bot.command("forget", second.id)
    await eventually(is_forgotten, 20)
