import pytest

from bot.agents.coroutine_agent import NO_QUICK_MODE
from bot.agents.genie.flash import ONLY_AT_FIRST
from bot.sandbox.databricks import Answer, Fail, Refuse
from tests.agents.support import question


@pytest.fixture(autouse=True)
def script(fake):
    fake.script("Q", Answer("Seven."))


def modes(fake):
    return [asked.body.get("execution_mode") for asked in fake.questions]


@pytest.mark.parametrize(("mode", "quick"), [("flash", False), ("agent", True)])
async def test_flash_is_chosen_once_for_a_conversation(fake, deploy, mode, quick):
    genie = await deploy("genie", mode)
    first = await genie.ask(question("Q", quick=quick))
    second = await genie.ask(first.then("Q", quick=True))
    assert first.outcome.notes == second.outcome.notes == ()
    assert (modes(fake), fake.questions[1].history) == (["FLASH", None], ["Q"])
    fake.delete_conversation(second.handle.conversation)
    await genie.ask(second.then("Q", quick=False))
    assert modes(fake)[2] == "FLASH"


async def test_quick_on_a_follow_up_stays_in_the_conversation(fake, deploy):
    genie = await deploy("genie", "agent")
    second = await genie.ask((await genie.ask("Q")).then("Q", quick=True))
    assert second.outcome.notes == (ONLY_AT_FIRST,)
    assert (modes(fake), fake.questions[1].history) == ([None, None], ["Q"])


@pytest.mark.parametrize(
    "refusal", [Refuse(400), Refuse(403), Refuse(404, "FEATURE_DISABLED"), Fail("invalid_request")]
)
async def test_however_flash_is_refused_the_question_is_asked_in_agent_mode(fake, deploy, refusal):
    fake.script("Q", lambda asked: [refusal if "execution_mode" in asked.body else Answer("Seven.")])
    genie = await deploy("genie", "flash")
    first = await genie.ask("Q")
    assert (first.outcome.notes, fake.questions[-1].kind) == ((NO_QUICK_MODE,), "genie")
    assert (await genie.attach(first)).outcome.notes == (NO_QUICK_MODE,)
    assert (await genie.ask(first.then("Q"))).outcome.notes == ()
    assert fake.questions[-1].history == ["Q"]


async def test_without_agent_mode_only_that_is_said(fake, deploy):
    fake.agent.agent_mode = False
    genie = await deploy("genie", "flash")
    first = await genie.ask("Q")
    [note] = (await genie.ask(first.then("Q"))).outcome.notes
    assert "chat mode" in note and first.outcome.notes == (note,)
    assert fake.questions[-1].history == ["Q"]


async def test_another_failure_is_not_asked_again(fake, deploy):
    fake.script("Q", Fail("sql_execution_error"))
    assert (await (await deploy("genie", "flash")).ask("Q")).outcome.cause == "sql_execution_error"
    assert modes(fake) == ["FLASH"]


async def test_quick_with_an_agent_that_has_no_flash(deploy):
    for variant, notes in {("genie", "chat"): (), ("serving", "responses"): (NO_QUICK_MODE,)}.items():
        assert (await (await deploy(*variant)).ask(question("Q", quick=True))).outcome.notes == notes
