"""A chart that is ready only after its channel's audience has changed."""

from bot.sandbox.databricks import Answer, Chart, Pause, Query


async def test_a_late_chart_goes_to_the_asker_and_an_edit_does_not_bring_it_back(world):
    asker, guest = world.person(), world.person("Guest", "guest")
    channel = world.channel(asker)
    query = Query("Orders", {"region": "STRING", "orders": "BIGINT"}, [["West", 7]])
    chart = Chart("Orders by region", query, hold=(download := Pause()))
    word = world.script(query, chart, Answer("Orders rose.", chart))
    question = await asker.mention(channel, word)
    report = await world.sees(asker, question, "Orders rose.")

    await world.slack.join(channel, guest)
    download.release()
    await world.sees(asker, question, "will not appear here")
    await world.slack.until(lambda: any(f.is_image for m in asker.sees(asker.dm_channel) for f in m.files))

    await asker.edit(question, f"<@{world.slack.bot.id}> {word} by month")
    await world.sees(asker, await asker.dm(world.script(Answer("Later."))), "Later.")
    assert not any(version.images for version in report.versions)
