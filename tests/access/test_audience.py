"""Where answers go as channels, people and Slack itself change."""

import asyncio

import pytest

from bot.sandbox.databricks import Answer, Approval, Fail, Pause, Query, Thought, cite
from tests.helpers.questions import REPORT, Secret
from tests.helpers.steps import set_mode
from tests.helpers.world import World, run_id, showing

NO_ACCESS = "You do not have access"
CHANGES = ("a guest joins", "a reader becomes a guest", "it gets shared", "private", "off")
GROUP, LISTED = "S0ANALYSTS1", "C0LISTED001"


@pytest.fixture(scope="module")
async def listed(tmp_path_factory):
    """A bot for one user group anywhere, and for any member in one channel."""
    async with World(tmp_path_factory.mktemp("listed")) as world:
        world.slack.add_group(id=GROUP)
        world.channel(id=LISTED, kind="private")
        await world.start_bot(GENIEBOT_ALLOW=f"{GROUP},{LISTED}", timers={"channel_recheck": 0})
        yield world


def scene(world, **options):
    asker, reader = world.person(), world.person("Reader")
    return asker, reader, world.channel(asker, reader, **options)


async def change(world, what, channel, reader):
    slack = world.slack
    match what:
        case "a guest joins":
            await slack.join(channel, world.person("Guest", "single_channel_guest"))
        case "a reader becomes a guest":
            await slack.change_user(reader, role="guest")
        case "it gets shared":
            await slack.share(channel)
        case mode:
            await set_mode(world, channel, mode)


@pytest.mark.parametrize("what", CHANGES)
async def test_a_change_during_the_run_is_honoured(world, what):
    asker, reader, channel = scene(world)
    secret = Secret(world, Thought("Harmless."), pause := Pause())
    question = await asker.mention(channel, secret.word)
    await world.sees(reader, question, "Harmless.")
    await change(world, what, channel, reader)
    pause.release()

    await secret.reaches(asker, asker.dm_channel)
    [progress] = await world.settled(question)
    assert "direct message" in progress.text
    assert not secret.was_shown(channel, reader)


async def test_a_failure_that_names_data_moves_too(world):
    asker, reader, channel = scene(world)
    word = world.script(pause := Pause(), Fail("odd_code", "Cannot read salaries_2026"))
    question = await asker.mention(channel, word)
    await pause.reached()
    await world.slack.share(channel)
    pause.release()

    await world.sees(asker, asker.dm_channel, "salaries_2026")
    await world.settled(question)
    assert "salaries_2026" not in world.slack.ever_shown(reader)


async def test_files_follow_a_guest_who_joins_after_the_report(world):
    asker, _, channel = scene(world)
    query = Query("Rows", {"name": "STRING"}, [["only-in-the-file"]])
    upload = world.slack.faults.hold("files.getUploadURLExternal", when=lambda a: "Rows.csv" in a["filename"])
    question = await asker.mention(channel, world.script(query, Answer(f"One row. {cite(query)}")))
    await upload.reached()
    await world.slack.join(channel, guest := world.person("Guest", "guest"))
    upload.release()

    await world.slack.until(lambda: "only-in-the-file" in world.slack.ever_shown(asker))
    await world.settled(question)
    assert "only-in-the-file" not in world.slack.ever_shown(guest)


async def test_an_asker_who_becomes_a_guest_during_the_run_gets_no_report(world):
    asker = world.person()
    word = world.script(pause := Pause(), Answer("Margin is 41%."))
    question = await asker.dm(word)
    await pause.reached()
    await world.slack.change_user(asker, role="guest")
    pause.release()

    await world.sees(asker, question, "full members")
    await world.settled(question)
    assert "41%" not in world.slack.ever_shown(asker)


@pytest.mark.parametrize("what", ["a guest joins", "an edit adds --private"])
async def test_a_run_that_waited_is_placed_again(world, what):
    asker, reader, channel = scene(world)
    first, second = world.script(pause := Pause(), Answer("First.")), Secret(world)
    question = await asker.mention(channel, first)
    await pause.reached()
    follow_up = await asker.reply(question, second.word)
    await world.sees(asker, question, "Waiting for the previous")
    if what == "a guest joins":
        await change(world, what, channel, reader)
    else:
        await asker.edit(follow_up, f"--private {second.word}")
    pause.release()

    await second.reaches(asker, asker.dm_channel)
    await world.settled(question)
    assert not second.was_shown(channel)
    assert second.asked[0].conversation != world.databricks.asked(first)[0].conversation


async def test_follow_ups_work_in_either_place_and_stay_private(world):
    asker, reader, channel = scene(world)
    await world.slack.join(channel, guest := world.person("Guest", "guest"))
    first, in_dm, in_channel = Secret(world), Secret(world), Secret(world)
    question = await asker.mention(channel, first.word)
    report = await first.reaches(asker, asker.dm_channel)
    assert "has a guest" in report.root.text
    await world.slack.leave(channel, guest)

    await asker.reply(report, in_dm.word)
    await in_dm.reaches(asker, report)
    await asker.reply(question, in_channel.word)
    await in_channel.reaches(asker, report)

    assert len({secret.asked[0].conversation for secret in (first, in_dm, in_channel)}) == 1
    assert not any(secret.was_shown(channel, reader) for secret in (first, in_dm, in_channel))
    assert len(question.answers) == 1

    public = Secret(world)  # A colleague's question there knows nothing of the private talk.
    await reader.mention(question, public.word)
    await public.reaches(reader, question)
    assert public.asked[0].history == []
    assert "secret-" not in public.asked[0].text


async def test_a_channel_made_private_mid_thread_keeps_the_thread_private(world):
    asker, _, channel = scene(world)
    first, second, third = Secret(world), Secret(world), Secret(world)
    question = await asker.mention(channel, first.word)
    await first.reaches(asker, question)
    await set_mode(world, channel, "private")
    await asker.reply(question, second.word)
    report = await second.reaches(asker, asker.dm_channel)
    await set_mode(world, channel, "default")
    await asker.reply(question, third.word)
    await third.reaches(asker, report)

    assert first.value in second.asked[0].text
    assert first.asked[0].conversation != second.asked[0].conversation == third.asked[0].conversation
    assert not second.was_shown(channel)
    assert not third.was_shown(channel)


async def test_private_on_purpose_shows_the_channel_nothing_even_after_retry(world):
    asker, _, channel = scene(world)
    word = world.script(lambda asked: [Answer("Margin is 41%.") if asked.attempt else Fail("timeout")])
    await asker.command(channel, f"/genie --private {word}")
    failure = await world.sees(asker, asker.dm_channel, "ran out of time")
    await asker.click(failure, "Retry")

    report = await world.sees(asker, failure, "41%")
    assert "Share" in report.buttons
    assert world.slack.ever_shown(channel) == ""


@pytest.mark.parametrize("options", [{"sharing": "external"}, {"with_bot": False}], ids=str)
async def test_a_slash_command_keeps_even_its_question_out_of_an_unfit_channel(world, options):
    asker, _, channel = scene(world, **options)
    secret = Secret(world, chart=True)
    await asker.command(channel, f"/genie {secret.word}")

    report = await secret.reaches(asker, asker.dm_channel)
    await world.told(asker, "I am answering in a direct message, because")
    assert secret.word in report.root.text
    assert world.slack.ever_shown(channel) == ""


async def test_bots_are_not_served_and_do_not_make_a_channel_private(world):
    asker, robot = world.person(), world.person("Robot", "bot")
    channel, ignored, secret = world.channel(asker, robot), Secret(world), Secret(world)
    attempt = await robot.mention(channel, ignored.word)
    await secret.reaches(asker, await asker.mention(channel, secret.word))
    assert not ignored.asked
    assert not attempt.replies


async def test_a_channel_shared_within_the_grid_is_not_slack_connect(world):
    asker, colleague, secret = world.person(), world.person("Colleague", "colleague"), Secret(world)
    question = await asker.mention(world.channel(asker, colleague, sharing="org"), secret.word)
    report = await secret.reaches(colleague, question)
    assert secret.value in (await world.opens(colleague, report, "Sources")).text


@pytest.mark.parametrize("method", ["conversations.info", "conversations.members", "users.info"])
async def test_an_audience_that_cannot_be_checked_gets_nothing(world, method):
    asker, reader, channel = scene(world)
    secret, is_failing = Secret(world), True

    def is_ours(args):
        return is_failing and (args.get("channel") == channel.id or args.get("user") == reader.id)

    world.slack.faults.fail(method, "missing_scope", times=None, when=is_ours)
    await asker.mention(channel, secret.word)
    report = await secret.reaches(asker, asker.dm_channel)
    is_failing = False
    assert "could not check who can read" in report.root.text
    assert not secret.was_shown(channel)


async def test_an_asker_who_cannot_be_checked_is_told_and_can_retry(world):
    asker, secret = world.person(), Secret(world)
    world.slack.faults.fail("users.info", "missing_scope", when=lambda args: args["user"] == asker.id)
    question = await asker.dm(secret.word)
    refusal = await world.sees(asker, question, "could not check your access")
    assert not secret.asked
    await asker.click(refusal, "Retry")
    await secret.reaches(asker, question)


async def test_a_finished_answer_outlasts_a_failing_look_up_of_its_asker(world):
    asker, is_failing = world.person(), True
    secret = Secret(world, pause := Pause())
    question = await asker.dm(secret.word)
    await pause.reached()
    world.slack.faults.fail(
        "users.info", "odd_error", times=None, when=lambda args: is_failing and args["user"] == asker.id
    )
    await world.slack.change_user(asker, name="Renamed analyst")
    pause.release()

    await world.sees(asker, question, "I will keep trying")
    assert not showing(asker, question, REPORT)
    is_failing = False
    await secret.reaches(asker, question)
    assert len(secret.asked) == 1


async def test_an_asker_whose_direct_messages_are_closed_is_told(world):
    asker, _, channel = scene(world)
    secret = Secret(world)
    world.slack.faults.fail(
        "chat.postMessage",
        "messages_tab_disabled",
        times=None,
        when=lambda args: args["channel"] == asker.dm_channel.id,
    )
    await asker.mention(channel, f"--private {secret.word}")
    await world.told(asker, "Slack does not let me post the answer")
    assert not secret.asked


async def test_half_an_emoji_does_not_cost_a_question_its_answer(world):
    asker, secret = world.person(), Secret(world)
    await secret.reaches(asker, await asker.dm(f"Cut \ud83d {secret.word}"))
    assert secret.asked[0].text == f"Cut \ufffd {secret.word}"


async def test_a_private_report_answers_no_click_but_its_askers(world):
    asker, reader, channel = scene(world)
    secret, own = Secret(world), await reader.say(channel, "Anything to press here?")
    await asker.dm(secret.word)
    run = run_id(await secret.reaches(asker, asker.dm_channel))
    admin = await set_mode(world, channel, "open")

    forged = {"sources": "", "export": "", "download": ":0", "suggestion:0": ":0", "vote": ":up"}
    for person in (reader, admin):
        for action, detail in forged.items():
            await person.forge_click(own, action, run + detail)
            await world.told(person, NO_ACCESS)
        for action in ("share", "retry", "ask_again", "approve"):
            await person.forge_click(own, action, run)
            await world.told(person, "Only the person who asked")
    for value, reply in {
        "1 OR 1": "no longer works",
        "9" * 30: "no longer works",
        "9" * 9: "expired",
    }.items():
        await reader.forge_click(own, "sources", value)
        await world.told(reader, reply)
    assert not secret.was_shown(reader, admin, channel)
    assert len(secret.asked) == 1


async def test_each_click_checks_the_clicker_afresh(world):
    asker, reader, channel = scene(world, kind="private")
    secret = Secret(world)
    report = await secret.reaches(asker, await asker.mention(channel, secret.word))
    assert all(set(c.value or "") <= set("0123456789:updown") for c in report.controls)
    assert secret.value in (await world.opens(reader, report, "Sources")).text

    await world.slack.join(channel, guest := world.person("Guest", "guest"))
    await guest.click(report, "Sources")
    await world.told(guest, NO_ACCESS)
    await world.slack.leave(channel, reader)
    await reader.forge_click(report, "export", run_id(report))
    await world.told(reader, NO_ACCESS)
    assert not guest.views
    assert not secret.was_shown(reader.dm_channel)


@pytest.mark.parametrize("what", ["it gets shared", "private", "off"])
async def test_evidence_is_the_askers_alone_once_a_channel_takes_no_answers(world, what):
    asker, reader, channel = scene(world)
    secret = Secret(world)
    report = await secret.reaches(asker, await asker.mention(channel, secret.word))
    await change(world, what, channel, reader)
    others = [reader, *([world.person("Partner", "external")] if channel.sharing else [])]

    for person in others:
        await world.slack.join(channel, person)
        await person.click(report, "Sources")
        await world.told(person, NO_ACCESS)
        assert not person.views
    assert secret.value in (await world.opens(asker, report, "Sources")).text


async def test_someone_who_left_is_not_told_later_answers_through_context(world):
    asker, reader, channel = scene(world, kind="private")
    first, later, probe = Secret(world), Secret(world), Secret(world)
    question = await asker.mention(channel, f"--private {first.word}")
    report = await first.reaches(asker, asker.dm_channel)
    await world.slack.leave(channel, asker)
    await reader.mention(question, later.word)
    await later.reaches(reader, question)

    await asker.reply(report, probe.word)
    [asked] = await world.databricks.until(lambda: probe.asked)
    assert later.value not in asked.text


@pytest.mark.slow
async def test_a_listed_channel_admits_its_members_there_only(listed):
    channel, asker = listed.slack.channels[LISTED], listed.person()
    here, private, refused = Secret(listed), Secret(listed), Secret(listed)
    await listed.slack.join(channel, asker)
    await here.reaches(asker, await asker.mention(channel, here.word))
    await listed.sees(asker, await asker.dm(refused.word), "not set up to answer you")

    await asker.command(channel, f"/genie --private {private.word}")
    report = await private.reaches(asker, asker.dm_channel)
    await listed.slack.leave(channel, asker)  # The DM thread's permission came from the channel.
    await asker.reply(report, refused.word)
    await listed.sees(asker, report, "not set up to answer you")
    await asker.click(report, "Sources")
    await listed.told(asker, NO_ACCESS)
    assert not refused.asked


@pytest.mark.slow
async def test_a_private_answer_does_not_follow_its_asker_out_of_a_listed_channel(listed):
    channel, asker = listed.slack.channels[LISTED], listed.person()
    await listed.slack.join(channel, asker)
    word = listed.script(pause := Pause(), Answer("Margin is 41%."))
    await asker.command(channel, f"/genie --private {word}")
    await pause.reached()
    await listed.slack.leave(channel, asker)
    pause.release()

    await listed.settled(await listed.sees(asker, asker.dm_channel, "not set up to answer you"))
    assert "41%" not in listed.slack.ever_shown(asker)


@pytest.mark.slow
async def test_leaving_the_allowed_group_ends_access_at_once(listed):
    asker, secret = listed.person(), Secret(listed)
    await listed.slack.change_group(GROUP, add=[asker])
    report = await secret.reaches(asker, await asker.dm(secret.word))
    await listed.slack.change_group(GROUP, remove=[asker])

    await asker.click(report, "Export")
    await listed.told(asker, NO_ACCESS)
    await listed.sees(asker, await asker.dm(secret.word), "not set up to answer you")
    assert len(secret.asked) == 1


@pytest.mark.slow
async def test_an_invitation_that_sends_no_event_is_noticed(listed):
    asker, _, channel = scene(listed)
    await listed.slack.change_group(GROUP, add=[asker])
    await set_mode(listed, channel, "open")
    first, second = Secret(listed), Secret(listed)
    await first.reaches(asker, await asker.mention(channel, first.word))
    channel.sharing = "pending"
    await asker.mention(channel, second.word)
    await second.reaches(asker, asker.dm_channel)
    assert not second.was_shown(channel)


@pytest.mark.slow
def test_start_up_says_whose_access_is_lent_and_where_data_is_kept(listed):
    log = listed.bot.log
    assert any("owner@example.com" in line and GROUP in line for line in log.splitlines())
    assert any("is a person's" in line and '"warning"' in line for line in log.splitlines())
    assert str(listed.folder / "data") in log


async def test_a_guest_who_joined_while_the_socket_was_down_is_noticed(new_world):
    world = new_world
    world.errors_expected = True  # The SDK logs the lost connection.
    await world.start_bot()
    asker, _, channel = scene(world)
    first, second, guest = Secret(world), Secret(world), world.person("Guest", "guest")
    await first.reaches(asker, await asker.mention(channel, first.word))
    await world.slack.drop_sockets()
    channel.members[guest.id] = guest  # Slack gave up on the event.
    await world.slack.connected()

    await asker.mention(channel, second.word)
    await second.reaches(asker, asker.dm_channel)
    assert not second.was_shown(channel)


async def test_a_guest_who_joined_while_the_bot_was_down_is_noticed(new_world):
    world = new_world
    await world.start_bot()
    asker, _, channel = scene(world)
    secret, guest = Secret(world, Thought("Harmless."), pause := Pause()), world.person("Guest", "guest")
    question = await asker.mention(channel, secret.word)
    await world.sees(asker, question, "Harmless.")
    await world.bot.stop()
    channel.members[guest.id] = guest
    pause.release()
    await world.bot.start()

    await secret.reaches(asker, asker.dm_channel)
    await world.settled(question)
    assert not secret.was_shown(channel)


async def test_a_channel_of_ten_thousand_is_listed_once_and_kept_true_by_events(new_world):
    world, slack = new_world, new_world.slack
    people = [world.person() for _ in range(10_000)]
    channel = world.channel(*people)
    await world.start_bot()

    def listings():
        return len(slack.calls_to("conversations.members")), len(slack.calls_to("users.list"))

    async def ask(asker, where):
        secret = Secret(world)
        await asker.mention(channel, secret.word)
        await secret.reaches(asker, where)
        return secret

    await ask(people[0], channel)
    cold = listings()
    await asyncio.gather(*(ask(person, channel) for person in people[1:4]))
    await slack.join(channel, world.person("Newcomer"))
    await ask(people[4], channel)
    await slack.change_user(people[-1], role="guest")
    secret = await ask(people[5], people[5].dm_channel)

    assert not secret.was_shown(channel)
    assert listings() == cold
    assert max(cold) <= 51
    assert len(slack.calls_to("users.info")) <= 10


async def test_a_decision_never_takes_a_private_conversation_public(new_world):
    world = new_world
    await world.databricks.add_durable_app("support")
    await world.start_bot("m2m", config='[agents.support]\nkind = "durable"\napp = "support"\n')
    word = world.script(Approval("refund", {"order": "order-77"}, approved=[Answer("Refunded 41 euros.")]))

    for is_private in (True, False):
        asker, _, channel = scene(world)
        question = await asker.mention(channel, f"--private {word}" if is_private else word)
        request = await world.sees(asker, asker.dm_channel if is_private else question, "order-77")
        await (set_mode(world, channel, "open") if is_private else world.slack.share(channel))
        await asker.click(request, "Approve")

        await world.sees(asker, asker.dm_channel, "41 euros")
        await world.settled(question)
        assert "41 euros" not in world.slack.ever_shown(channel)
        assert ("order-77" in world.slack.ever_shown(channel)) != is_private


@pytest.mark.postgres
async def test_changes_that_reach_only_another_replica_are_honoured(new_world, postgres):
    world, pause = new_world, Pause()
    # With so slow a tick, only the look that precedes each post can bring the news.
    settings = {"http": True, "timers": {"tick": 100}, "GENIEBOT_DATABASE_URL": await postgres.database()}
    await world.start_bot(**settings)
    cases = []
    for what in CHANGES:
        asker, reader, channel = scene(world)
        secret = Secret(world, Thought("Harmless."), pause)
        question = await asker.mention(channel, secret.word)
        await world.sees(asker, question, "Harmless.")
        cases.append((what, reader, question, secret))

    other = await world.start_bot(**settings)
    world.slack.use_http(f"{other.url}/slack/events")
    for what, reader, question, _ in cases:
        await change(world, what, question.channel, reader)
    pause.release()

    for what, _, question, secret in cases:
        await secret.reaches(question.author, question.author.dm_channel)
        await world.settled(question)
        assert not secret.was_shown(question.channel), what
    assert '"finished"' not in other.log
