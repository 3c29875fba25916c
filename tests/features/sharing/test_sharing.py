"""Share: what is shown, to whom, and when it is refused."""

import pytest

from bot.sandbox.databricks import Answer, Chart, Pause, Query, cite
from tests.helpers.questions import Secret
from tests.helpers.steps import set_mode
from tests.helpers.world import files_in, run_id

WITH_SOURCES = {"Sources": "yes"}


async def answered_privately(world, *steps, guest=False):
    asker, reader = world.person(), world.person("Reader", "guest" if guest else "member")
    word = world.script(*steps)
    question = await asker.mention(world.channel(asker, reader), f"--private {word}")
    report = await world.sees(asker, asker.dm_channel, "Finding")
    await world.settled(question)
    return asker, reader, question, report


async def choose(world, asker, report, values):
    await world.opens(asker, report, "Share")
    await asker.submit(values)
    await world.slack.until(lambda: "Checking" not in asker.dialog.text)
    return asker.dialog


async def share(world, asker, report, where, values):
    await choose(world, asker, report, values)
    await asker.submit()
    return await world.sees(asker, where, "Finding")


def two_queries():
    return [
        Query(f"{name} title", {"name": "STRING"}, [[f"{name}-row"]], f"SELECT '{name}-sql'")
        for name in ("cited", "unused")
    ]


async def test_a_shared_report_has_no_sql_or_rows_unless_ticked(world):
    cited, unused = two_queries()
    asker, reader, question, report = await answered_privately(
        world, cited, unused, Answer(f"Finding. {cite(cited)}"), guest=True
    )
    confirmation = await choose(world, asker, report, {})
    assert f"The 2 members of #{question.channel.id}" in confirmation.text
    assert "guests among them" in confirmation.text
    assert "Finding" not in world.slack.ever_shown(reader)
    await asker.submit()

    copy = await world.sees(reader, question, "Finding")
    assert f"Shared by {asker.name}\n{question.text.split()[-1]}" in copy.text
    assert not {"Sources", "Export", "Share", "Schedule"} & set(copy.buttons)
    assert copy.links == report.links
    for action, detail in {"sources": "", "export": "", "download": ":0"}.items():
        await reader.forge_click(copy, action, run_id(copy) + detail)
        await world.told(reader, "did not share its SQL")
    shown = world.slack.ever_shown(reader)
    assert not [word for word in ("-row", "-sql", "unused") if word in shown]


async def test_ticking_the_box_shares_cited_queries_and_never_the_others(world):
    cited, unused = two_queries()
    asker, reader, _, report = await answered_privately(
        world, cited, unused, Answer(f"Finding. {cite(cited)}")
    )
    picked = world.channel(asker, reader, kind="private")
    copy = await share(world, asker, report, picked, {"Channel": picked} | WITH_SOURCES)

    assert f"@{asker.id} shared the answer to" in copy.root.text
    [file] = await world.slack.until(lambda: files_in(copy))
    assert "cited-row" in file.text
    assert "cited-sql" in (await world.opens(reader, copy, "Sources")).text
    await reader.click(copy, "Export")
    await world.slack.until(lambda: "cited-row" in world.slack.ever_shown(reader.dm_channel))
    assert "unused" not in world.slack.ever_shown(reader)


async def test_a_bare_citation_is_not_matched_to_the_one_query_that_is_left(world):
    cited, unused = two_queries()
    answer = Answer(f"Finding. {cite(unused, 'bare')} Also this. {cite(cited)}")
    asker, reader, question, report = await answered_privately(world, cited, unused, answer)
    copy = await share(world, asker, report, question, WITH_SOURCES)

    assert "Finding. [1] Also this. [2]" in copy.text
    assert [link.label for link in copy.links] == ["[2]"]
    assert copy.links == report.links
    assert "[1] The agent did not say" in (await world.opens(reader, copy, "Sources")).text


async def test_a_bare_citation_of_the_only_query_keeps_its_link_without_the_sources(world):
    query, _ = two_queries()
    asker, _, question, report = await answered_privately(world, query, Answer("Finding. [1]"))
    copy = await share(world, asker, report, question, {})
    assert len(report.links) == 1
    assert copy.links == report.links


async def test_sharing_at_once_still_brings_the_rows_and_the_chart(world):
    query = Query("Orders", {"name": "STRING", "n": "BIGINT"}, [[f"row-{n}", n] for n in range(30)])
    chart = Chart("Orders", query, hold=(download := Pause()))
    asker, _, question, report = await answered_privately(
        world, query, chart, Answer(f"Finding. {cite(query)}", chart)
    )
    await download.reached()
    await choose(world, asker, report, WITH_SOURCES)
    await asker.submit()
    download.release()

    copy = await world.sees(asker, question, "Finding")
    await world.slack.until(lambda: copy.images and files_in(copy))
    assert "row-29" in files_in(copy)[0].text


async def test_a_reply_under_a_shared_report_starts_a_new_conversation(world):
    asker, colleague, question, report = await answered_privately(world, Answer("Finding."))
    aside, reply, later = Secret(world), Secret(world), Secret(world)
    await asker.reply(report, aside.word)
    await aside.reaches(asker, report)
    copy = await share(world, asker, report, question, {})
    await colleague.mention(copy, reply.word)
    await reply.reaches(colleague, question)
    await asker.mention(copy, later.word)  # Sharing one answer does not make the asker's next one public.
    await later.reaches(asker, report)

    [asked] = reply.asked
    assert asked.history == []
    assert "Finding." in asked.text
    assert aside.value not in asked.text
    assert later.asked[0].conversation == aside.asked[0].conversation != asked.conversation
    assert not aside.was_shown(question.channel)
    assert not later.was_shown(question.channel)


async def test_share_is_refused_where_it_does_not_belong(world):
    asker, reader, _, report = await answered_privately(world, Answer("Finding."))
    private, off = world.channel(asker), world.channel(asker)
    await set_mode(world, private, "private")
    await set_mode(world, off, "off")
    reasons = {
        private: "an admin keeps answers out",
        off: "an admin keeps answers out",
        world.channel(asker, sharing="external"): "another organisation",
        world.channel(asker, sharing="pending"): "another organisation",
        world.channel(asker, with_bot=False): "I am not a member",
        world.channel(reader, kind="private"): "you are not a member",
        reader.dm_channel: "you are not a member",
    }
    for channel, reason in reasons.items():
        refusal = await choose(world, asker, report, {"Channel": channel})
        assert reason in refusal.text
        assert "submit" not in refusal.definition
        assert world.slack.ever_shown(channel) == ""


@pytest.mark.parametrize("what", ["the channel gets shared", "the asker becomes a guest"])
async def test_a_confirmation_left_open_is_checked_again(world, what):
    asker, _, question, report = await answered_privately(world, Answer("Finding."))
    await choose(world, asker, report, {})
    if "channel" in what:
        await world.slack.share(question.channel)
    else:
        await world.slack.change_user(asker, role="guest")
    await asker.submit()

    await world.told(asker, "I did not share" if "channel" in what else "You do not have access")
    assert "Finding" not in world.slack.ever_shown(question.channel)


async def test_a_copy_that_was_never_posted_is_not_quoted_to_others(world):
    asker, reader, question, report = await answered_privately(world, Answer("Finding of payroll."))
    await choose(world, asker, report, {})
    world.slack.faults.fail(
        "chat.postMessage", "restricted_action", when=lambda args: "Shared by" in str(args)
    )
    # The copy's row does not yet say how it ended while the notice is on its way.
    ending = world.slack.faults.hold(
        "chat.postMessage", after_effect=True, when=lambda args: "I did not share" in str(args)
    )
    await asker.submit()
    await world.told(asker, "I did not share")

    probe = Secret(world)
    await reader.mention(question, probe.word)
    await world.databricks.until(lambda: probe.asked)
    ending.release()
    await probe.reaches(reader, question)
    assert "payroll" not in probe.asked[0].text


async def test_a_share_that_was_refused_cannot_be_retried_into_a_question(world):
    asker, _, question, report = await answered_privately(world, Answer("Finding."))
    await choose(world, asker, report, {})
    await set_mode(world, question.channel, "private")
    await asker.submit()
    refusal, asked = await world.told(asker, "I did not share"), len(world.databricks.questions)
    await set_mode(world, question.channel, "default")

    await asker.forge_click(report, "retry", refusal.text.split()[-1])
    await world.told(asker, "cannot retry")
    assert "Finding" not in world.slack.ever_shown(question.channel)
    assert len(world.databricks.questions) == asked


async def test_a_copy_is_posted_once_and_cannot_become_a_question(world):
    asker, reader, question, report = await answered_privately(world, Answer("Finding."))
    await choose(world, asker, report, {})
    await world.slack.redeliver(await asker.submit())
    copy = await world.sees(asker, question, "Finding")
    asked = len(world.databricks.questions)

    for person, action, reply in [
        (asker, "ask_again", "already"),
        (asker, "retry", "cannot retry"),
        (asker, "share", "This is a shared copy"),
        (reader, "share", "Only the person who asked"),
    ]:
        await person.forge_click(copy, action, run_id(copy))
        await world.told(person, reply)
    assert [each for each in question.answers if "Finding" in each.text] == [copy]
    assert len(world.databricks.questions) == asked


async def test_the_question_of_a_share_that_never_arrived_is_not_offered_for_a_schedule(talk, world):
    question = await talk.analyst.mention(talk.channel, f"--private My salary? {talk.word()}")
    private = await talk.sees(talk.analyst.dm_channel, "AI-generated")
    await world.settled(question)
    await talk.analyst.click(private, "Share")
    await talk.dialog("Share this report")
    await talk.analyst.submit()
    await talk.until(lambda: "will see this" in talk.analyst.dialog.text)
    world.slack.faults.fail("chat.postMessage", "restricted_action", when=talk.here)
    await talk.analyst.submit()
    await talk.sees(talk.analyst.dm_channel, "I did not share")
    report = await talk.report(await talk.colleague.mention(question, talk.word()))
    await talk.colleague.choose(report, "more", "Schedule")
    assert "salary" not in str((await talk.dialog("Schedule this question", talk.colleague)).blocks)
