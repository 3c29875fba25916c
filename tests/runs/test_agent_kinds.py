"""Every kind of agent gets the same threads, progress, reports, Stop and recovery."""

import asyncio
from io import BytesIO
from types import SimpleNamespace

import openpyxl
import pytest

from bot.sandbox.databricks import (
    Answer,
    Approval,
    Drop,
    Fail,
    FileSearch,
    Pause,
    Query,
    Source,
    SubAgent,
    Tool,
    cite,
)
from tests.helpers.questions import regions
from tests.helpers.waiting import eventually
from tests.helpers.world import World, showing

KINDS = ["genie", "chat", "langgraph", "openai", "plain", "background", "serving", "chatagent", "chatmodel"]
ASKED_ONCE_ONLY = ["plain", "serving", "chatagent", "chatmodel"]  # Nothing to re-attach to.
APPROVERS = ["langgraph", "openai", "plain", "serving"]
TOOL_USERS = ["langgraph", "openai", "plain", "background", "serving", "chatagent", "supervisor"]
TIMERS = {"stop_grace": 0.1}


@pytest.fixture(scope="module")
async def company(tmp_path_factory):
    async with World(tmp_path_factory.mktemp("agents")) as world:
        databricks = world.databricks
        world.trusted = world.person("Controller")
        for template in ("langgraph", "openai"):
            await databricks.add_durable_app(template, template=template)
        await databricks.add_responses_app("plain")
        await databricks.add_responses_app("background", "long_running")
        for name, interface in (
            ("serving", "responses"),
            ("chatagent", "chat_agent"),
            ("chatmodel", "chat_model"),
            ("knowledge", "knowledge_assistant"),
            ("supervisor", "supervisor"),
        ):
            databricks.add_endpoint(name, interface)
        genie = f'kind = "genie"\nid = "{databricks.agent.id}"'
        agents = {
            "genie": f'{genie}\ndescription = "Sales figures"',
            "chat": f'{genie}\nmode = "chat"',
            "preview": f'kind = "genie"\nid = "{databricks.add_agent("Preview", agent_mode=False).id}"',
            "payroll": f'{genie}\nallow = ["{world.trusted.id}"]',
            **{name: f'kind = "durable"\napp = "{name}"' for name in ("langgraph", "openai")},
            **{name: f'kind = "responses"\napp = "{name}"' for name in ("plain", "background")},
            **{
                name: f'kind = "serving"\nendpoint = "{name}"'
                for name in ("serving", "chatagent", "chatmodel", "knowledge", "supervisor")
            },
        }
        tables = "\n".join(f"[agents.{name}]\n{keys}" for name, keys in agents.items())
        await world.start_bot("m2m", config=f'default_agent = "genie"\n{tables}', timers=TIMERS)
        yield world


async def ask(world, agent, *steps):
    person, word = world.person(), world.script(*steps)
    question = await person.mention(world.channel(person), f"--agent {agent} {word}")
    return SimpleNamespace(person=person, word=word, question=question, agent=agent)


@pytest.mark.parametrize("agent", KINDS)
async def test_answer_and_follow_up(company, agent):
    first = await ask(company, agent, Answer("Revenue was **7**."))
    report = await company.sees(first.person, first.question, "Revenue was 7.")
    assert agent in report.text

    word = company.script(Answer("Costs were 5."))
    await first.person.reply(first.question, f"and costs? {word}")
    await company.sees(first.person, first.question, "Costs were 5.")
    await company.settled(first.question)
    [before], [after] = company.databricks.asked(first.word), company.databricks.asked(word)
    assert (after.agent, after.kind, after.history) == (before.agent, before.kind, [first.word])


@pytest.mark.parametrize("agent", KINDS)
async def test_failure_is_explained_and_retried_only_on_request(company, agent):
    asked = await ask(
        company, agent, lambda asked: [Answer("Second time.")] if asked.attempt else [Fail("timeout")]
    )
    await company.sees(asked.person, asked.question, "Retry")
    await company.settled(asked.question)
    assert len(company.databricks.asked(asked.word)) == 1

    await asked.person.click(asked.question, "Retry")
    await company.sees(asked.person, asked.question, "Second time.")


@pytest.mark.parametrize("agent", KINDS)
async def test_dropped_stream_never_asks_twice(company, agent):
    asked = await ask(company, agent, Tool("look_up"), Drop(), Answer("Found it."))
    await company.sees(
        asked.person, asked.question, "not asked again" if agent in ASKED_ONCE_ONLY else "Found it."
    )
    await company.settled(asked.question)
    assert len(company.databricks.asked(asked.word)) == 1


@pytest.mark.parametrize("agent", KINDS)
async def test_stop_says_whether_the_agent_may_still_be_working(company, agent):
    asked = await ask(company, agent, Tool("look_up"), pause := Pause(), Answer("Too late."))
    await pause.reached()
    await company.sees(asked.person, asked.question, "Stop")
    await asked.person.click(asked.question, "Stop")
    stopped = await company.sees(asked.person, asked.question, "Stopped")
    pause.release()
    assert ("may still be working" in stopped.text) == (agent != "genie")


async def test_restart_finishes_every_kind_without_asking_twice(company):
    pause = Pause()
    running = [
        await ask(company, kind, Query(), Tool("look_up"), pause, Answer("Survived.")) for kind in KINDS
    ]
    await company.slack.until(lambda: pause.arrivals == len(KINDS))
    for asked in running:  # The ids are stored before any step is shown.
        if asked.agent != "chatmodel":
            await company.slack.until(
                lambda asked=asked: any(
                    len(m.versions) > 1 or "look_up" in m.text for m in asked.question.answers
                )
            )
    paused = await ask(company, "langgraph", Approval("refund", approved=[Answer("Refunded.")]))
    await company.sees(paused.person, paused.question, "Approve")

    await company.bot.restart()
    pause.release()

    for asked in running:
        expected = "not asked again" if asked.agent in ASKED_ONCE_ONLY else "Survived."
        await company.sees(asked.person, asked.question, expected)
        await company.settled(asked.question)
        assert (
            len(company.databricks.asked(asked.word))
            == len(showing(asked.person, asked.question, expected))
            == 1
        )
    await paused.person.click(paused.question, "Approve")
    await company.sees(paused.person, paused.question, "Refunded.")


async def test_tool_calls_show_as_steps_and_streamed_text_does_not(company):
    asked = await ask(company, "langgraph", Tool("search_tickets"), Answer("A draft."), pause := Pause())
    progress = await company.sees(asked.person, asked.question, "search_tickets")
    pause.release()
    await company.sees(asked.person, asked.question, "A draft.")
    assert not any("A draft." in version.text for version in progress.versions)


async def report_and_sources(world, asked):
    report = await world.sees(asked.person, asked.question, "AI-generated")
    await world.settled(asked.question)
    return report, await world.opens(asked.person, report, "Sources")


@pytest.mark.parametrize("agent", TOOL_USERS)
async def test_a_tools_rows_and_sql_are_in_sources(company, agent):
    asked = await ask(company, agent, query := regions(), Answer("West leads."))
    _, sources = await report_and_sources(company, asked)
    assert sources.text.count(query.sql) == sources.text.count("East") == 1
    assert "Orders by region" in sources.text and "2 rows" in sources.text


async def test_a_tools_rows_stay_out_of_the_thread(company):
    asked = await ask(
        company, "serving", regions(), Tool("notes", output="Aside."), Answer("West leads [1].")
    )
    await report_and_sources(company, asked)
    unfinished = """SELECT id FROM gb_runs WHERE "user" = :user AND state != 'done'"""
    await eventually(lambda: not company.sql(unfinished, user=asked.person.id))
    uploads = company.slack.calls_to("files.completeUploadExternal")  # A file shows only a while after this.
    assert asked.question.channel.id not in [call.args.get("channel_id") for call in uploads]
    assert not any(word in company.slack.ever_shown(asked.question.channel) for word in ("East", "Aside"))


async def test_a_supervisor_brings_its_agents_rows_and_footnotes(company):
    policy = Source("https://example.com/policy.pdf#:~:text=a", "Orders count once paid.", "ab-1")
    terms = Source("https://example.com/terms.pdf", "Net of tax.", "ab-2")
    asked = await ask(
        company,
        "supervisor",
        SubAgent("sales", Answer(regions())),
        SubAgent("docs", Answer("Once paid.", sources={"policy.pdf": policy, "terms.pdf": terms})),
        Answer("West has 1,200 paid orders.[^ab-1]"),
    )
    report, sources = await report_and_sources(company, asked)
    assert "orders.[1]" in report.text and "policy.pdf" in report.text and "terms.pdf" not in report.text
    assert all(words in sources.text for words in ("[1] policy.pdf", "[2] terms.pdf", "East", "2 rows"))

    await asked.person.close_dialog()
    await asked.person.click(report, "Export")
    dm = asked.person.dm_channel
    [file] = await company.slack.until(lambda: [file for message in dm.messages for file in message.files])
    sheet = openpyxl.load_workbook(BytesIO(file.data))["Orders by region"]
    assert [region for region, _ in sheet.values] == ["region", "West", "East"]


async def test_rows_that_a_tool_cut_say_so(company):
    output = '{"columns": ["region"], "rows": [["West"]], "truncated": true}'
    asked = await ask(company, "plain", Tool("regions", output=output), Answer("West leads."))
    _, sources = await report_and_sources(company, asked)
    assert "At least 1 row, and there may be more" in sources.text


async def test_a_long_footnote_is_a_title_and_a_link(company):
    words = "Leave accrues monthly. " * 50 + "\n\n| Grade | Days |\n|---|---|\n| Senior | 30 |\n\n"
    source = Source(f"{company.databricks.url}/leave.pdf#:~:text=Leave", words)
    asked = await ask(company, "knowledge", Answer("Thirty days.", sources={"leave.pdf": source}))
    report, sources = await report_and_sources(company, asked)
    assert report.text.startswith("Thirty days.[1]\n\n[1] leave.pdf\n")
    assert "Senior" not in company.slack.ever_shown(asked.question.channel) and "leave.pdf" in sources.text


async def test_a_file_in_a_volume_is_cited_by_name(company):
    found, unknown = FileSearch("handbook.pdf", "Ships in 12 days.", page=3), FileSearch("old.pdf", "")
    answer = Answer(f"Twelve days {cite(found, 'file')}, as before {cite(unknown, 'file')}.")
    report, sources = await report_and_sources(company, await ask(company, "genie", found, answer))
    assert "Twelve days [1], as before [2]." in report.text and "[1] handbook.pdf (p.3)" in report.text
    assert "[1] handbook.pdf (p.3)" in sources.text and "[2] A file in a volume" in sources.text
    assert "file_" not in report.text + sources.text


async def test_actor_is_the_verified_asker_and_keeps_private_talks_apart(company):
    person, word = company.person(), company.script(Answer("Noted."))
    in_channel = await person.mention(company.channel(person), f"--agent openai actor=U0OTHER {word}")
    await company.sees(person, in_channel, "Noted.")
    await company.sees(person, await person.dm(f"--agent openai {word}"), "Noted.")
    public, private = (asked.body["input"]["actor"] for asked in company.databricks.asked(word))
    assert person.id in public and person.id in private and public != private


def decisions(company, asked):
    conversation = company.databricks.asked(asked.word)[0].conversation
    return [
        each
        for run in company.databricks.questions
        if run.conversation == conversation
        for each in run.decisions
    ]


@pytest.mark.parametrize("agent", APPROVERS)
@pytest.mark.parametrize(
    ("label", "result"), [("Approve", "Approved and done."), ("Reject", "nothing was done")]
)
async def test_only_the_asker_decides_and_only_once(company, agent, label, result):
    asked = await ask(company, agent, Approval("refund", {"order": 7, "note": "<!channel>"}))
    request = await company.sees(asked.person, asked.question, "Approve")
    assert "refund" in request.text and "<!channel>" in request.text and not request.mentions

    admin = company.person("Admin", "admin")
    await company.slack.join(asked.question.channel, admin)
    await admin.click(request, label)
    await company.sees(admin, asked.question, "Only the person who asked")

    await asyncio.gather(asked.person.click(request, label), asked.person.click(request, label))
    await company.sees(asked.person, asked.question, result)
    await company.slack.until(lambda: not request.buttons)
    assert decisions(company, asked) == [label == "Approve"]


@pytest.mark.parametrize("agent", APPROVERS)
async def test_new_message_rejects_first_and_the_old_button_cannot_approve_the_newer_call(company, agent):
    asked = await ask(company, agent, Approval("refund"))
    old = await company.sees(asked.person, asked.question, "Approve")
    stale = next(control for control in old.controls if control.label == "Approve")

    await asked.person.reply(
        asked.question, company.script(Approval("delete_account", approved=[Answer("Deleted.")]))
    )
    newer = await company.sees(asked.person, asked.question, "a tool\n\ndelete_account")
    await company.slack.until(lambda: "Rejected" in old.text)
    await asked.person.forge_click(old, stale.action_id, stale.value)
    await company.sees(asked.person, asked.question, "no longer open")
    assert True not in decisions(company, asked)

    await asked.person.click(newer, "Approve")
    await company.sees(asked.person, asked.question, "Deleted.")


async def test_a_pause_holds_no_place_in_the_queue(company):
    person = company.person()
    for _ in range(6):  # One more than a person may have unfinished.
        await company.sees(
            person, await person.dm(f"--agent openai {company.script(Approval('refund'))}"), "Approve"
        )


async def test_chat_mode_offers_its_suggestions_as_buttons(company):
    word = company.script(Answer("By month."))
    asked = await ask(company, "chat", Query(), Answer("By year.", suggestions=[f"By month? {word}"]))
    report = await company.sees(asked.person, asked.question, "By year.")
    await asked.person.click(report, f"By month? {word}")
    await company.sees(asked.person, asked.question, "By month.")
    assert (
        company.databricks.asked(word)[0].conversation == company.databricks.asked(asked.word)[0].conversation
    )


async def test_workspace_without_agent_mode_falls_back_to_chat_and_says_so(company):
    asked = await ask(company, "preview", Answer("Quick answer."))
    assert "chat mode" in (await company.sees(asked.person, asked.question, "Quick answer.")).text


async def kind_that_answers(company, person, send):
    word = company.script(Answer("Done."))
    await send(word)
    return (await company.databricks.until(lambda: company.databricks.asked(word)))[0].kind


async def test_admins_choose_a_channels_agent_and_a_thread_keeps_its_own(company):
    person, admin = company.person(), company.person("Admin", "admin")
    channel = company.channel(person, admin)
    earlier = await person.mention(channel, company.script(Answer("Before.")))
    await company.sees(person, earlier, "Before.")

    await person.command(channel, "/genie use chat")
    await company.sees(person, channel, "Only an admin")
    await admin.command(channel, "/genie use Chat")
    await company.sees(admin, channel, "now go to chat")

    assert await kind_that_answers(company, person, lambda word: person.mention(channel, word)) == "chat"
    assert await kind_that_answers(company, person, lambda word: person.reply(earlier, word)) == "genie"
    assert await kind_that_answers(company, person, person.dm) == "genie"


async def test_anyone_chooses_their_own_agent_in_dms(company):
    person = company.person()
    await person.command(person.dm_channel, "/genie use serving")
    await company.sees(person, person.dm_channel, "now go to serving")
    assert await kind_that_answers(company, person, person.dm) == "serving"


@pytest.mark.parametrize(
    ("typed", "kind"), [("—agent Chat {}", "chat"), ("use of coupons by region? {}", "genie")]
)
async def test_options_and_questions_in_commands(company, typed, kind):
    person = company.person()
    channel = company.channel(person)
    send = lambda word: person.command(channel, f"/genie {typed.format(word)}")  # noqa: E731
    assert await kind_that_answers(company, person, send) == kind


async def test_unknown_agent_is_named_and_nothing_is_asked(company):
    asked = await ask(company, "marketing", Answer("No."))
    refusal = await company.sees(asked.person, asked.question.channel, "no agent called “marketing”")
    assert "Send me “agents”" in refusal.text and not company.databricks.asked(asked.word)


async def test_bare_command_opens_a_dialog_with_agent_question_and_privacy(company):
    person, word = company.person(), company.script(Answer("From the dialog."))
    channel = company.channel(person)
    await person.command(channel, "/genie")
    await company.dialog(person)
    await person.submit({"Agent": "chat", "Question": f"a < b & {word}", "Privacy": ["yes"]})
    await company.sees(person, person.dm_channel, "From the dialog.")
    [asked] = company.databricks.asked(word)
    assert (asked.kind, asked.text) == ("chat", f"a < b & {word}")
    assert word not in company.slack.ever_shown(channel)


async def test_an_agents_own_allow_narrows_who_asks_and_where_answers_go(company):
    person, word = company.person(), company.script(Answer("Salaries total 9."))
    channel = company.channel(person, company.trusted)
    await person.command(channel, "/genie agents")
    listed = await company.sees(person, channel, "Sales figures")
    assert "payroll" not in listed.text

    await person.mention(channel, f"--agent payroll {word}")
    await company.sees(person, channel, "not set up to answer you")
    await company.trusted.mention(channel, f"--agent payroll {word}")
    await company.sees(company.trusted, company.trusted.dm_channel, "Salaries total 9.")
    assert len(company.databricks.asked(word)) == 1
    assert "Salaries" not in company.slack.ever_shown(channel)


async def test_personal_access_token_for_an_app_sends_the_asker_to_an_admin(new_world):
    await new_world.databricks.add_durable_app("support")
    await new_world.start_bot(config='[agents.support]\nkind = "durable"\napp = "support"')
    person = new_world.person()
    await new_world.sees(person, await person.dm("Open tickets?"), "not set up correctly. Please tell")
