import time

import pytest

from bot.sandbox.databricks import Answer, Fail, Pause, Thought, cite
from tests.features.schedules.support import (
    add_question,
    after_a_long_month,
    digests,
    edit,
    ended,
    run_now,
    scheduled,
)
from tests.helpers.questions import Secret, answered, regions
from tests.helpers.steps import LINK, TICK, consent, home, make_due, schedule, set_mode, sign_in, sign_in_link
from tests.helpers.waiting import eventually
from tests.helpers.world import World, holding, marker, showing

DAY = 86_400


def answers(world, *headlines):
    return [world.script(Answer(f"{headline} More follows.")) for headline in headlines]


def two_agents(world, insider):
    genie = f'kind = "genie"\nid = "{world.databricks.agent.id}"\n'
    return f'default_agent = "sales"\n[agents.sales]\n{genie}[agents.pay]\n{genie}allow = ["{insider.id}"]\n'


async def test_a_digest_is_one_message_that_notifies_once_with_the_reports_in_its_thread(ticking):
    headlines = ["Revenue was 7.", "Churn fell 2%.", "<!channel> 3 stores opened."]
    words = [ticking.script(pause := Pause(), Answer(headlines[0])), *answers(ticking, *headlines[1:])]
    owner, channel = await scheduled(ticking, *words)
    before = set(owner.sees(channel))
    make_due(ticking, owner)
    await ticking.databricks.until(lambda: all(map(ticking.databricks.asked, words)))
    assert set(owner.sees(channel)) == before
    pause.release()
    await ended(ticking, owner, 3)

    [digest] = digests(owner, channel)
    assert sorted(headlines, key=digest.text.index) == headlines
    assert "More follows" not in digest.text
    assert (len(digest.versions), digest.mentions) == (1, {owner.id})
    for word, headline, report in zip(words, headlines, digest.replies, strict=True):
        assert word in report.text
        assert headline in report.text
    new = [each for each in (*owner.sees(channel), *owner.sees(owner.dm_channel)) if each not in before]
    assert [each for each in new if owner.id in each.notified] == [digest]

    await owner.reply(digest, follow_up := f"Why {marker()}?")
    [asked] = await ticking.databricks.until(lambda: ticking.databricks.asked(follow_up))
    assert words[0] in asked.history[0]
    assert all(headline in asked.text for headline in headlines[1:])


async def test_in_a_dm_the_answer_comes_first_and_its_conversation_goes_on(ticking):
    word = ticking.script(pause := Pause(), Answer("Revenue was 9."))
    owner, dm = await scheduled(ticking, word, in_dm=True)
    before = owner.sees(dm)
    make_due(ticking, owner)
    await pause.reached()
    assert owner.sees(dm) == before
    pause.release()
    await ended(ticking, owner)
    [digest] = digests(owner, dm)
    assert digest.content.fallback == "Revenue was 9."
    for _ in range(2):
        await owner.reply(digest, follow_up := ticking.script(Answer(reply := f"Reply {time.time()}")))
        await ticking.sees(owner, digest, reply)
        assert (
            ticking.databricks.asked(follow_up)[0].conversation
            == ticking.databricks.asked(word)[0].conversation
        )


async def test_a_headline_says_when_its_report_carries_a_warning(ticking):
    query = regions()
    wrong = ticking.script(query, Answer(f"West had 1,300 orders {cite(query)}."))
    owner, channel = await scheduled(ticking, wrong)
    make_due(ticking, owner)
    await ended(ticking, owner)
    assert "See the warning under this report" in digests(owner, channel)[0].text


async def test_a_failed_question_costs_the_others_nothing_and_can_be_retried(ticking):
    flaky = ticking.script(lambda asked: [Answer("Mended.")] if asked.attempt else [Fail()])
    owner, channel = await scheduled(ticking, flaky, *answers(ticking, "Revenue was 7."))
    make_due(ticking, owner)
    await ended(ticking, owner, 2)
    [digest] = digests(owner, channel)
    assert "Not answered" in digest.text
    assert "Revenue was 7." in digest.text
    assert not owner.sees(owner.dm_channel)
    assert "No answer last time" not in (await home(ticking, owner)).text
    await owner.click(digest, "Retry")
    assert (await ticking.sees(owner, digest, "Mended.")).parent is digest


@pytest.mark.slow
async def test_a_digest_with_no_answer_is_one_failure_and_one_notice(ticking):
    owner, channel = await scheduled(ticking, *(ticking.script(Fail("odd", "It broke.")) for _ in range(3)))
    for number in (1, 2, 3):
        assert "Paused" not in (await home(ticking, owner)).text
        make_due(ticking, owner, at=time.time() - number * DAY)
        await ticking.slack.until(lambda n=number: len(owner.sees(owner.dm_channel)) == n)
    first, _, last = owner.sees(owner.dm_channel)
    assert "3 of your 3 scheduled questions were not answered" in first.text
    assert "so I have paused it" in last.text
    assert not digests(owner, channel)


async def test_the_audience_is_checked_when_the_headlines_are_posted(ticking):
    quick, slow = Secret(ticking), Secret(ticking, pause := Pause())
    owner, channel = await scheduled(ticking, quick.word, slow.word)
    make_due(ticking, owner)
    await pause.reached()
    await ticking.slack.join(channel, ticking.person("Guest", "guest"))
    pause.release()
    await ended(ticking, owner, 2)
    [digest] = digests(owner, owner.dm_channel)
    assert all(text in digest.text for text in (quick.value, slow.value, "has a guest"))
    assert len(showing(owner, digest, "Sources")) == 2
    assert not any(
        text in ticking.slack.ever_shown(channel) for text in (quick.value, slow.value, quick.word)
    )


async def test_an_owner_who_loses_access_midway_gets_no_headline(ticking):
    quick, slow = Secret(ticking), Secret(ticking, pause := Pause())
    owner, channel = await scheduled(ticking, quick.word, slow.word)
    make_due(ticking, owner)
    await pause.reached()
    await ticking.slack.change_user(owner, role="guest")
    pause.release()
    await ticking.sees(owner, owner.dm_channel, "2 of your 2 scheduled questions were not answered")
    assert not quick.was_shown(channel, owner.dm_channel)
    assert not slow.was_shown(channel, owner.dm_channel)


async def test_access_is_checked_again_when_slack_has_kept_a_headline_waiting(ticking):
    owner, channel = await scheduled(ticking, (secret := Secret(ticking)).word)
    hold = ticking.slack.faults.hold("chat.postMessage", when=holding(secret.value))
    make_due(ticking, owner)
    await hold.reached()
    await ticking.slack.change_user(owner, role="guest")
    hold.drop()
    await ticking.sees(owner, owner.dm_channel, "only answer full members")
    assert not secret.was_shown(channel, owner.dm_channel)


async def test_a_schedule_made_private_midway_posts_nothing_in_its_channel(ticking):
    owner, channel = await scheduled(ticking, (secret := Secret(ticking, pause := Pause())).word)
    make_due(ticking, owner)
    await pause.reached()
    await edit(ticking, owner)
    await owner.submit({"Send to": "My direct messages"})
    pause.release()
    await secret.reaches(owner, owner.dm_channel)
    assert not secret.was_shown(channel)


@pytest.mark.slow
async def test_a_running_digest_does_not_use_up_its_owners_questions(ticking):
    pause = Pause()
    words = [ticking.script(pause, Answer("Done.")) for _ in range(5)]
    owner, channel = await scheduled(ticking, *words)
    make_due(ticking, owner)
    await ticking.databricks.until(lambda: all(map(ticking.databricks.asked, words)))
    report = await answered(ticking, owner, channel, words="At once.")
    assert "Add to" not in str((await ticking.opens(owner, report, "Schedule")).blocks)  # It is full.
    pause.release()
    await ended(ticking, owner, 5)


@pytest.mark.slow
async def test_each_run_gets_its_questions_last_answer_if_its_audience_may_see_that(ticking):
    long = "売上は増えました 1,234,567. " * 1_500
    word = ticking.script(
        lambda asked: [Answer(f"Round {asked.attempt} is in. {long if asked.attempt == 1 else ''}")]
    )
    owner, channel = await scheduled(ticking, word, *answers(ticking, "Something else."))
    guest = ticking.person("Guest", "guest")

    async def next_round(number, where):
        await run_now(ticking, owner)
        await ended(ticking, owner, 2 * (number + 1))
        thread = digests(owner, where)[-1]
        return ticking.databricks.asked(word)[number].text, "\n".join(each.text for each in thread.replies)

    prompt, shown = await next_round(0, channel)
    assert "last answer" not in prompt + shown
    prompt, shown = await next_round(1, channel)
    assert "> Round 0 is in." in prompt
    assert "Something else" not in prompt
    assert any(
        time.strftime("%Y", time.gmtime(time.time() + days * DAY)) + "-" in prompt for days in (-1, 0, 1)
    )
    assert "also read this question’s last answer, of " in shown

    await ticking.slack.join(channel, guest)
    prompt, shown = await next_round(2, owner.dm_channel)
    assert "> Round 1 is in." in prompt
    assert len(prompt.encode()) < 9_000
    assert "also read the start of this question’s last answer" in shown

    await ticking.slack.leave(channel, guest)
    prompt, shown = await next_round(3, channel)
    assert "Round" not in prompt  # The last answer was private.
    assert "did not get this question’s last answer" in shown


@pytest.mark.parametrize("retention", [None, 35])
async def test_a_monthly_run_gets_its_last_answer_or_says_that_none_was_kept(new_world, retention):
    world = new_world
    await world.start_bot(timers={"clean_up": 0.2}, GENIEBOT_RETENTION_DAYS=retention)
    word = world.script(Answer("Revenue was 7."))
    owner, channel = await scheduled(world, word, Repeat="Monthly on the 1st")
    await run_now(world, owner)
    await ended(world, owner)
    await after_a_long_month(world, await answered(world, owner, channel))
    await run_now(world, owner)
    await ended(world, owner, 2 if retention else 1)
    [report] = digests(owner, channel)[-1].replies
    assert ("> Revenue was 7." in world.databricks.asked(word)[1].text) == bool(retention)
    assert ("no earlier answer to compare with. I keep answers for 30 days" in report.text) == (not retention)


async def test_a_slow_or_private_question_holds_no_other_and_a_waiting_answer_holds_no_slot(new_world):
    world, owner = new_world, new_world.person()
    await world.start_bot(
        timers=TICK | {"digest_wait": 1}, config=two_agents(world, owner), GENIEBOT_MAX_RUNS=4
    )
    channel, pay = world.channel(owner), Secret(world)
    report = await answered(world, owner, channel)
    await schedule(world, owner, report, *answers(world, "Revenue was 7."))
    said = await add_question(world, owner, report, f"{pay.word} --agent pay")
    assert "only for pay" in said.text
    await add_question(world, owner, report, world.script(pause := Pause(), Answer("Churn fell 2%.")))
    make_due(world, owner)
    digest = await world.sees(owner, channel, "Not ready yet")
    assert "Revenue was 7." in digest.text
    assert "Not shown here: 1 of the 3" in digest.text
    await pay.reaches(owner, owner.dm_channel)
    pause.release()
    await ended(world, owner, 3)
    assert digests(owner, channel) == [digest]
    assert "Churn fell 2%." in digest.text
    assert "Churn fell 2%." in digest.replies[-1].text
    assert not pay.was_shown(channel)
    assert pay.word not in world.slack.ever_shown(channel)

    await set_mode(world, channel, "open")
    await run_now(world, owner)
    await ended(world, owner, 6)
    assert pay.value in digests(owner, channel)[-1].text
    assert pay.value not in pay.asked[-1].text


async def test_a_digest_outlives_a_kill_while_it_waits_and_another_while_it_is_posted(new_world):
    world = new_world
    bot = await world.start_bot(timers=TICK)
    words = [
        *answers(world, "Revenue was 7."),
        world.script(Thought("Counting"), pause := Pause(), Answer("Churn fell 2%.")),
    ]
    owner, channel = await scheduled(world, *words)
    make_due(world, owner)
    await pause.reached()
    # The first has its answer, and the second can be found again at the agent.
    await eventually(lambda: world.sql("SELECT 1 FROM gb_runs WHERE state = 'answered'"), 20)
    await eventually(
        lambda: world.sql("""SELECT 1 FROM gb_runs WHERE state = 'asking' AND handle LIKE '%"turn":"%'"""), 20
    )
    await bot.restart()
    hold = world.slack.faults.hold("chat.postMessage", after_effect=True, when=holding("scheduled questions"))
    pause.release()
    await hold.reached()
    await bot.stop()
    hold.drop()
    await bot.start()
    await ended(world, owner, 2)
    [digest] = digests(owner, channel)
    assert ["Revenue" in each.text for each in digest.replies] == [True, False]
    assert [len(world.databricks.asked(word)) for word in words] == [1, 1]


async def test_a_lapsed_sign_in_is_asked_for_once_and_the_digest_then_comes_whole(new_world):
    world, owner = new_world, new_world.person()
    await world.start_bot("personal", timers=TICK)
    account, dm = await sign_in(world, owner), owner.dm_channel
    first, *others = answers(world, "Revenue was 7.", "Churn fell 2%.", "3 stores opened.")
    await schedule(world, owner, report := await answered(world, owner, dm), first)
    for word in others:
        await add_question(world, owner, report, word)
    world.databricks.oauth.revoke(account)
    make_due(world, owner)
    await ended(world, owner, 3)
    assert len(showing(owner, dm, LINK)) == 2
    await consent(world, await sign_in_link(world, owner, 2), account)
    await ended(world, owner, 6)
    [digest] = digests(owner, dm)
    assert all(text in digest.text for text in ("Revenue", "Churn", "stores"))


@pytest.mark.postgres
async def test_replicas_post_one_digest(new_world, postgres):
    world, url = new_world, await postgres.database()
    for _ in range(2):
        await world.start_bot(timers=TICK, GENIEBOT_DATABASE_URL=url, GENIEBOT_MAX_RUNS=2)
    words = answers(world, *(f"Store {number} sold 7." for number in range(5)))
    owner, channel = await scheduled(world, *words)
    for number in (1, 2):
        make_due(world, owner, at=time.time() - number * DAY)
        await ended(world, owner, 5 * number)
    assert [len(digest.replies) for digest in digests(owner, channel)] == [5, 5]
    assert "> Store 4 sold 7." in world.databricks.asked(words[4])[1].text


@pytest.mark.slow
async def test_a_digest_with_default_timers_and_slacks_limits(tmp_path):
    async with World(tmp_path, rate_limits=True) as world:
        await world.start_bot(GENIEBOT_TIMERS=None)
        headlines = [f"Store {number} sold 7." for number in range(5)]
        owner, channel = await scheduled(world, *answers(world, *headlines))
        await run_now(world, owner)
        await ended(world, owner, 5)
        [digest] = digests(owner, channel)
        assert [
            headline in digest.text and headline in report.text
            for headline, report in zip(headlines, digest.replies, strict=True)
        ] == [True] * 5
