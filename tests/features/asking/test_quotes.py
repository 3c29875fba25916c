"""What the agent is told beside the question: alerts, forwards, links, groups and the date."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from tests.helpers.questions import CLOSING, Talk
from tests.helpers.world import World

HIDDEN = "1 linked message that I cannot open or quote here"


def preview(message):
    source = {"from_url": message.permalink, "channel_id": message.channel.id, "author_id": message.author.id}
    return {"is_msg_unfurl": True, "text": message.text} | source


@pytest.mark.parametrize("by_webhook", [False, True])
async def test_why_under_an_alert_brings_the_alert(world, by_webhook):
    talk = Talk(world, monitor := world.person("Monitor", "bot"))
    blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": "Refunds in Spain rose 40%"}}]
    fields = [{"fields": [{"title": "Window", "value": "24 hours"}]}]
    alert = await monitor.say(talk.channel, "Alert", blocks=blocks, attachments=fields, by_webhook=by_webhook)
    await monitor.reply(alert, "Still firing", by_webhook=by_webhook)
    question = await talk.analyst.mention(alert, f"why? {talk.word()}")
    note = "also read the thread’s first message. It did not get 1 reply from an app"
    assert note in (await talk.report(question)).text
    sent = talk.asked(question).text
    assert f"> {monitor.name}: Alert\n> Refunds in Spain rose 40%\n> Window: 24 hours" in sent
    assert "Still firing" not in sent


async def test_a_colleagues_forward_and_link_are_quoted(talk, world):
    elsewhere = await talk.colleague.say(world.channel(talk.colleague, with_bot=False), "Margins fell")
    first = await talk.colleague.say(talk.channel, "Two things")
    await talk.colleague.reply(first, "", attachments=[{"is_share": True, "text": "Churn doubled"}])
    await talk.colleague.reply(first, f"<{elsewhere.permalink}>", attachments=[preview(elsewhere)])
    question, report = await talk.answered(where=first)
    assert "first message, 2 replies and 1 linked message." in report.text
    assert all(words in talk.asked(question).text for words in ("Churn doubled", "Margins fell"))


@pytest.mark.parametrize("is_reply", [False, True])
async def test_a_link_with_no_preview_is_opened(talk, world, is_reply):
    parent = await talk.colleague.say(world.channel(talk.colleague), "Margins fell")
    linked = await talk.colleague.reply(parent, "Only in Spain") if is_reply else parent
    link = linked.permalink.replace("&", "&amp;")
    question = await talk.analyst.mention(talk.channel, f"true? <{link}> {talk.word()}")
    await talk.report(question)
    assert f"> A linked message: {linked.text}\n" in talk.asked(question).text


@pytest.mark.parametrize("has_preview", [False, True])
async def test_a_link_into_a_private_channel_is_quoted_only_to_its_members_in_private(
    talk, world, has_preview
):
    secret = await talk.colleague.say(world.channel(talk.colleague, kind="private"), "Layoffs in May")
    attachments = [preview(secret)] if has_preview else []

    async def ask(person, where):
        question = await person.mention(where, f"<{secret.permalink}> {talk.word()}", attachments=attachments)
        return (await talk.report(question)).text, talk.asked(question).text

    for person, where in ((talk.analyst, talk.analyst.dm_channel), (talk.colleague, talk.channel)):
        report, sent = await ask(person, where)
        assert HIDDEN in report
        assert "Layoffs" not in sent
    report, sent = await ask(talk.colleague, talk.colleague.dm_channel)
    assert HIDDEN not in report
    assert "Layoffs in May" in sent


async def test_a_link_to_someone_elses_dm_with_the_bot_is_not_opened(talk):
    theirs = await talk.colleague.dm(talk.word())
    report = await talk.report(theirs)
    question = await talk.analyst.dm(f"<{report.permalink.replace('&', '&amp;')}> {talk.word()}")
    assert HIDDEN in (await talk.report(question)).text
    assert "Answer to" not in talk.asked(question).text


async def test_a_forward_with_no_words_is_quoted_with_the_question_under_it(talk):
    forward = await talk.analyst.dm("", attachments=[{"is_share": True, "text": "Churn doubled"}])
    await talk.sees(talk.analyst.dm_channel, "What would you like to know about that?")
    question = await talk.analyst.reply(forward, f"why? {talk.word()}")
    await talk.report(question)
    assert "Churn doubled" in talk.asked(question).text


async def test_a_group_reaches_the_agent_by_its_name(new_world):
    await new_world.start_bot()
    talk, group = Talk(new_world), new_world.slack.add_group(name="Support & Care")
    word = talk.word()
    await talk.report(
        await talk.analyst.mention(talk.channel, f"tickets closed by <!subteam^{group}>? {word}")
    )
    assert talk.asked(word).text == f"tickets closed by @Support & Care? {word}"


async def test_the_agent_is_told_the_askers_date_where_it_differs(talk, world):
    zone = "Etc/GMT+12" if datetime.now(UTC).hour < 11 else "Etc/GMT-14"
    person, word = world.person(tz=zone), talk.word()
    await world.sees(person, await person.dm(f"yesterday? {word}"), CLOSING)
    assert f"today is {datetime.now(ZoneInfo(zone)):%A %Y-%m-%d}" in talk.asked(word).text


async def test_a_first_message_is_quoted_though_it_reads_as_thanks_and_its_file_is_owned_up_to(talk):
    first = await talk.colleague.say(talk.channel, "All clear", files={"graph.png": b"picture"})
    question, report = await talk.answered(where=first)
    assert "All clear" in talk.asked(question).text
    assert "did not get" in report.text


async def test_on_a_grid_another_workspaces_public_channel_is_not_quoted(tmp_path):
    async with World(tmp_path, grid=True) as world:
        await world.start_bot()
        talk, outsider = Talk(world), world.person("Other", "colleague")
        secret = await talk.colleague.say(talk.channel, "Layoffs in May")
        question = await outsider.dm(f"<{secret.permalink}> {talk.word()}")
        assert HIDDEN in (await talk.report(question)).text
        assert "Layoffs" not in talk.asked(question).text
