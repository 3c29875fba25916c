"""An approval belongs to its asker, is decided once, and stays as it was decided."""

import pytest

from bot.sandbox.databricks import Answer, Approval, Fail
from tests.helpers.steps import command, consent, sign_in_link
from tests.helpers.world import World, showing

AGENTS = ["langgraph", "openai", "plain"]


@pytest.fixture(scope="module")
async def approvers(tmp_path_factory):
    async with World(tmp_path_factory.mktemp("approvals")) as world:
        for template in AGENTS[:2]:
            await world.databricks.add_durable_app(template, template=template)
        await world.databricks.add_responses_app("plain")
        kinds = zip(AGENTS, ("durable", "durable", "responses"), strict=True)
        tables = "".join(f'[agents.{name}]\nkind = "{kind}"\napp = "{name}"\n' for name, kind in kinds)
        await world.start_bot("m2m", config=f'default_agent = "langgraph"\n{tables}')
        yield world


class Request:
    """An asker's open request for approval, in a channel with a colleague."""

    @classmethod
    async def open(cls, world, agent="langgraph", approved=None, *, in_dm=False):
        self = cls()
        self.world, self.asker, self.colleague = world, world.person(), world.person("Colleague")
        self.word = world.script(Approval("refund", approved=approved or [Answer("Refunded.")]))
        where = self.asker.dm_channel if in_dm else world.channel(self.asker, self.colleague)
        if in_dm:
            await world.sees(self.asker, await self.asker.dm(world.script(Answer("Earlier."))), "Earlier.")
        self.question = await self.asker.mention(where, f"--agent {agent} {self.word}")
        self.message = await world.sees(self.asker, self.question, "Approve")
        await world.settled(self.question)
        return self

    @property
    def decisions(self):
        """List what the agent was told of this request."""
        conversation = self.world.databricks.asked(self.word)[0].conversation
        asked = self.world.databricks.questions
        return [each for run in asked if run.conversation == conversation for each in run.decisions]

    async def follow_up(self, person, text):
        word = self.world.script(Answer(answer := f"Answer for {person.id}."))
        await person.mention(self.question, f"{text} {word}")
        await self.world.sees(person, self.question, answer)
        await self.world.settled(self.question)

    async def shows(self, decision):
        await self.world.slack.until(lambda: decision in self.message.text and not self.message.buttons)


@pytest.mark.parametrize("agent", AGENTS[:2])
async def test_an_approval_stays_approved_when_the_agent_then_fails(approvers, agent):
    request = await Request.open(approvers, agent, [Fail("timeout")])
    await request.asker.click(request.message, "Approve")
    await approvers.sees(request.asker, request.question, "Retry")
    await request.follow_up(request.asker, "did it go through?")
    await request.shows("Approved")
    await request.asker.click(request.question, "Retry")
    await approvers.sees(request.asker, request.question, "no longer open")
    assert request.decisions == [True]
    assert "Rejected" not in approvers.slack.ever_shown(request.question.channel)


@pytest.mark.parametrize("agent", AGENTS)
async def test_a_colleague_is_answered_and_decides_nothing(approvers, agent):
    request = await Request.open(approvers, agent)
    await request.follow_up(request.colleague, "what is this about?")
    await request.colleague.reply(request.question, "reject")
    await approvers.told(request.colleague, "Only the person who asked")
    assert request.message.buttons == ["Approve", "Reject"] and request.decisions == []
    await request.asker.reply(request.question, "Approve.")
    await approvers.sees(request.asker, request.question, "Refunded.")
    assert request.decisions == [True]


@pytest.mark.parametrize("word", ["cancel", "Stop!"])
async def test_cancel_rejects(approvers, word):
    request = await Request.open(approvers)
    await request.asker.reply(request.question, word)
    await approvers.sees(request.asker, request.question, "nothing was done")
    await request.shows("Rejected")
    assert request.decisions == [False]


@pytest.mark.parametrize("words", ["go ahead", "Yes please", "ok", ":+1:", "lgtm", "approved", "sure, do it"])
async def test_assent_in_other_words_decides_nothing_and_points_to_the_buttons(approvers, words):
    request = await Request.open(approvers)
    await request.asker.reply(request.question, words)
    await approvers.told(request.asker, "I would rather not guess")
    await request.asker.click(request.message, "Approve")
    await approvers.sees(request.asker, request.question, "Refunded.")
    assert request.decisions == [True]


@pytest.mark.parametrize("option", ["--private", "--agent plain"])
async def test_a_question_that_goes_to_another_conversation_rejects_too(approvers, option):
    request = await Request.open(approvers)
    await request.asker.reply(request.question, f"{option} {approvers.script(Answer('Elsewhere.'))}")
    await request.shows("Rejected")


async def test_deleting_the_question_rejects(approvers):
    request = await Request.open(approvers)
    await request.asker.delete(request.question)
    await request.shows("Rejected")


async def test_asking_as_a_follow_up_closes_the_first_request(approvers):
    request = await Request.open(approvers, in_dm=True)
    asker, approve = request.asker, request.message.controls[0]
    await asker.click(request.question, "Ask as a follow-up instead")
    await request.shows("Rejected")
    second = await approvers.sees(asker, asker.dm_channel.messages[0], "Approve")
    await asker.forge_click(request.message, approve.action_id, approve.value)
    await approvers.told(asker, "no longer open")
    await asker.click(second, "Approve")
    await approvers.sees(asker, second, "Refunded.")
    assert len(showing(asker, asker.dm_channel, "Refunded.")) == 1


async def test_an_approved_request_is_not_asked_again_as_a_follow_up(approvers):
    request = await Request.open(approvers, in_dm=True)
    await request.asker.click(request.message, "Approve")
    await approvers.sees(request.asker, request.question, "Refunded.")
    await request.asker.click(request.question, "Ask as a follow-up instead")
    await approvers.told(request.asker, "not ask it a second time")
    assert len(showing(request.asker, request.asker.dm_channel, "asks to use")) == 1


async def test_asking_as_a_follow_up_closes_a_question_that_waits_for_a_sign_in(new_world):
    world = new_world
    await world.start_bot("personal")
    asker = world.person()
    account = world.databricks.add_account(asker.email)

    async def sign_in(number):
        await consent(world, await sign_in_link(world, asker, number), account)

    earlier = await asker.dm(world.script(Answer("Earlier.")))
    await sign_in(1)
    await world.sees(asker, earlier, "Earlier.")
    await asker.command(asker.dm_channel, "/genie logout")
    await world.told(asker, "signed out")
    question = await asker.dm(word := world.script(Answer("Later.")))
    await world.sees(asker, question, "Waiting for a sign-in")
    await asker.click(question, "Ask as a follow-up instead")
    await sign_in(3)
    await world.sees(asker, earlier, "Later.")
    await world.settled(earlier)
    assert len(world.databricks.asked(word)) == len(showing(asker, asker.dm_channel, "Later.")) == 1


async def test_no_retry_is_offered_where_it_could_make_an_approved_call_twice(approvers):
    request = await Request.open(approvers, "plain", [Fail("timeout")])
    await request.asker.click(request.message, "Approve")
    failure = await approvers.sees(request.asker, request.question, "may already have been done")
    assert "Retry" not in failure.buttons
    await request.follow_up(request.asker, "did it go through?")
    await request.shows("Approved")
    assert request.decisions == [True]


async def test_editing_the_question_rejects_what_its_old_wording_asked_for(approvers):
    request = await Request.open(approvers)
    await request.asker.edit(request.question, f"<@{approvers.slack.bot.id}> refund nobody at all")
    await request.shows("Rejected")
    assert True not in request.decisions


async def test_a_request_can_be_rejected_while_the_bot_is_paused(approvers):
    request, admin = await Request.open(approvers), approvers.person("Admin", "admin")
    await command(approvers, admin, admin.dm_channel, "pause", "paused everywhere")
    try:
        await request.asker.reply(request.question, "cancel")
        await request.shows("Rejected")
    finally:
        await command(approvers, admin, admin.dm_channel, "resume", "taking questions")


async def test_deleting_the_question_ends_a_second_request_that_came_of_it(approvers):
    request = await Request.open(approvers, approved=[Approval("wire", approved=[Answer("Wired.")])])
    await request.asker.click(request.message, "Approve")
    await request.shows("Approved")
    [second] = await approvers.slack.until(
        lambda: [each for each in request.question.replies if "Approve" in each.buttons]
    )
    await request.asker.delete(request.question)
    await approvers.slack.until(lambda: not second.buttons)
    assert request.decisions == [True]


async def test_a_request_is_approved_after_its_channel_got_a_new_id(approvers):
    request = await Request.open(approvers)
    await approvers.slack.change_id(request.question.channel)
    await request.asker.click(request.message, "Approve")
    await approvers.sees(request.asker, request.question, "Refunded.")
    await request.shows("Approved")


async def test_a_request_that_is_called_off_leaves_its_thread_not_suspended(approvers):
    request = await Request.open(approvers, in_dm=True)
    await request.asker.click(request.question, "Ask as a follow-up instead")
    await request.shows("Rejected")
    await approvers.slack.until(lambda: request.question.session.status == "active")
