"""--quick, as it is typed and at each way in."""

import pytest

from bot.inbox.options import Options, parse
from bot.inbox.payloads import Refused
from bot.sandbox.databricks import Answer, Refuse
from tests.helpers.steps import consent, home, schedule, sign_in_link
from tests.helpers.world import World, press

AGENTS = ("sales", "support")
USUAL_WAY = "asked in the usual way"


@pytest.mark.parametrize(
    "typed",
    [
        *("--quick Revenue?", "--QUICK: Revenue?", "—quick Revenue?", "–Quick, Revenue?", "-quick Revenue?"),
        *("-- quick Revenue?", "`--quick` Revenue?", "*--quick* Revenue?", "--quick\u00a0Revenue?"),
        *("Revenue? --quick", "Revenue?--quick", "Revenue? —quick.", "Revenue? -- quick", "Revenue? -quick"),
        *("Revenue?\n--quickly", "Revenue? --quick!", "--quick --quick Revenue?"),
    ],
)
def test_quick_as_people_type_it(typed):
    assert parse(typed, AGENTS) == Options("Revenue?", quick=True)


@pytest.mark.parametrize(
    "typed",
    [
        "—quick —agent sales —private Revenue?",
        "—private —agent sales —quick Revenue?",
        "Revenue? —quick —agent sales —private",
        "Revenue? —agent sales —quick —private",
    ],
)
def test_quick_among_other_options(typed):
    options = parse(typed, AGENTS)
    assert (options.text, options.agent, options.private, options.quick) == ("Revenue?", "sales", True, True)


@pytest.mark.parametrize(
    "typed",
    [
        "Liquidity — quick ratio by month?",
        "- quick ratio?",
        "Ratios —quick and current?",
        "Is `a --quick` set?",
    ],
)
def test_a_quick_that_belongs_to_the_question_stays(typed):
    assert parse(typed, AGENTS) == Options(typed)


@pytest.mark.parametrize("typed", ["--quik Revenue?", "Revenue? —qiuck"])
def test_a_slip_is_named(typed):
    with pytest.raises(Refused, match="Did you mean --quick"):
        parse(typed, AGENTS)


def mode_of(talk, word):
    return talk.asked(word).body.get("execution_mode")


async def test_a_mention_and_its_follow_up(talk):
    first, second = talk.word(), talk.word()
    question = await talk.analyst.mention(talk.channel, f"—Quick {first}")
    await talk.report(question)
    await talk.analyst.mention(question, f"{second} --quick")
    report = await talk.sees(question, f"Answer to {second}.")
    assert (talk.asked(first).text[-len(first) :], mode_of(talk, first)) == (first, "FLASH")
    assert talk.asked(second).conversation == talk.asked(first).conversation
    assert "quick" not in talk.asked(first).text.lower() and USUAL_WAY not in report.text


async def test_alone_it_goes_with_the_question_that_follows(talk):
    await talk.analyst.reply(
        bare := await talk.analyst.mention(talk.channel, "--quick"), f"Revenue? {(word := talk.word())}"
    )
    await talk.sees(bare, f"Answer to {word}.")
    assert mode_of(talk, word) == "FLASH"


async def test_on_a_follow_up_it_is_no_error(talk):
    question, _ = await talk.answered()
    await talk.analyst.mention(question, f"--quick {(word := talk.word())}")
    assert "only on a thread’s first question" in (await talk.sees(question, f"Answer to {word}.")).text
    assert talk.asked(word).conversation == talk.asked(question).conversation


async def test_a_dm_a_command_and_the_dialog(talk):
    analyst, words = talk.analyst, [talk.word() for _ in range(4)]
    await analyst.say(analyst.dm_channel, f"--quick Revenue {words[0]}")
    await analyst.command(talk.channel, f"/genie --quick Revenue {words[1]}")
    for command, typed in (("/genie --quick", words[2]), ("/genie", f"--quick {words[3]}")):
        await analyst.command(talk.channel, command)
        await talk.dialog("Ask a question")
        await analyst.submit({"Question": typed})
    await talk.world.databricks.until(lambda: all(map(talk.world.databricks.asked, words)))
    assert [mode_of(talk, word) for word in words] == ["FLASH"] * 4


async def test_a_schedule_keeps_it(talk):
    (_, report), word = await talk.answered(), talk.word()
    await schedule(talk.world, talk.analyst, report, f"{word} --quick")
    await press(talk.analyst, await home(talk.world, talk.analyst, word), "Run now")
    [asked] = await talk.world.databricks.until(lambda: talk.world.databricks.asked(word))
    assert asked.body["execution_mode"] == "FLASH" and "quick" not in asked.text


async def test_retry_keeps_it(talk):
    word = talk.word(Refuse(429, retry_after=3600), Answer("Seven."))
    question = await talk.analyst.mention(talk.channel, f"--quick {word}")
    await press(talk.analyst, await talk.sees(question, "too busy"), "Retry")
    await talk.sees(question, "Seven.")
    assert mode_of(talk, word) == "FLASH"


async def test_where_it_is_off_the_report_says_so(talk, monkeypatch):
    monkeypatch.setattr(talk.world.databricks.agent, "flash", False)
    question = await talk.analyst.mention(talk.channel, f"--quick {(word := talk.word())}")
    assert USUAL_WAY in (await talk.report(question)).text
    assert mode_of(talk, word) is None


@pytest.mark.slow
async def test_a_wait_for_a_sign_in_keeps_it(tmp_path):
    async with World(tmp_path) as world:
        await world.start_bot("personal")
        person, word = world.person(), world.script(Answer("Seven."))
        question = await person.say(person.dm_channel, f"--quick Revenue {word}")
        await consent(world, await sign_in_link(world, person), world.databricks.add_account(person.email))
        await world.sees(person, question, "Seven.")
        assert [asked.body["execution_mode"] for asked in world.databricks.questions] == ["FLASH"]
