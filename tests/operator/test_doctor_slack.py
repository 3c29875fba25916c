"""The doctor's checks of Slack: the socket, the look-ups and the samples."""

import asyncio
import socket

import pytest

pytestmark = pytest.mark.slow

SAMPLES = [
    *("First message", "Agent status", "Progress", "Text", "Tables", "Chart as an image"),
    *("Chart from rows", "Chart as a file", "Rows as a file", "Lost reply"),
]


@pytest.fixture
def channel(slack):
    return slack.add_channel("trial", [slack.add_person("Analyst")])


def about_samples(done, verdict):
    return {name: line for line in done.lines(verdict) if (name := line.partition(":")[0]) in SAMPLES}


async def test_a_socket_host_that_cannot_be_reached_is_a_fault(doctor, slack):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        slack.socket_url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        [fault] = (await doctor(timers={"slack_patience": 2})).lines("FAULT")
    assert fault.startswith("Socket: None could be opened (ClientConnectorError)")


async def test_a_question_that_slack_hands_to_the_doctor_still_reaches_the_running_bot(new_world):
    bot, slack = await new_world.start_bot(), new_world.slack
    analyst = slack.add_person("Analyst")
    slack.timing.hello, slack.sender.pick = 1, lambda sockets: sockets[-1]
    checkup = asyncio.create_task(bot.command("doctor"))
    await slack.connected(2)
    question = await analyst.say(slack.dm_with(analyst), "Revenue by region?")
    assert "FAULT" not in await checkup
    await new_world.databricks.until(lambda: new_world.databricks.asked("Revenue by region?"))
    assert [delivery.attempts for delivery in question.deliveries] == [2]


@pytest.mark.parametrize(
    ("method", "subjects"),
    [
        ("users.info", ["People", "GENIEBOT_ALLOW"]),
        ("usergroups.users.list", ["GENIEBOT_ALLOW"]),
        ("conversations.info", ["GENIEBOT_ALLOW"]),
        ("conversations.members", ["GENIEBOT_ALLOW"]),
    ],
)
async def test_a_refused_look_up_is_a_fault(doctor, slack, channel, method, subjects):
    slack.faults.fail(method, "enterprise_is_restricted", times=None)
    done = await doctor(GENIEBOT_ALLOW=f"{channel.id} {slack.add_group(channel.members.values())}")
    assert done.subjects("FAULT") == subjects
    assert all("enterprise_is_restricted" in fault for fault in done.lines("FAULT"))


async def test_a_large_channel_needs_the_list_of_people(doctor, slack):
    large = slack.add_channel("large", [slack.add_person(f"Analyst {n}") for n in range(30)])
    slack.faults.fail("users.list", "enterprise_is_restricted", times=None)
    assert (await doctor("--channel", large.id)).subjects("FAULT") == ["--channel"]


async def test_channels_that_get_no_answers_are_named(doctor, slack):
    with_guest = slack.add_channel("with-guest", [slack.add_person("Guest", "guest")])
    shared, archived = slack.add_channel("shared", sharing="external"), slack.add_channel("archived")
    archived.archived = True
    done = await doctor(GENIEBOT_ALLOW=f"{with_guest.id} {shared.id} {archived.id}")
    assert f"note  GENIEBOT_ALLOW: {with_guest.id} has a guest" in done.out
    assert f"note  GENIEBOT_ALLOW: {shared.id} is shared" in done.out
    assert f"FAULT GENIEBOT_ALLOW: {archived.id} is archived" in done.out


async def test_samples_go_as_the_bots_reports_do_and_leave_nothing_on_disk(doctor, slack, channel, tmp_path):
    slack.api.rate_limits = True
    link = f"https://acme.slack.com/archives/{channel.id}"
    done = await doctor("--channel", link, timers={"post_spacing": 1}, TMPDIR=str(tmp_path))
    assert (done.code, list(about_samples(done, "ok"))) == (0, SAMPLES)
    [root] = channel.messages
    versions = [version for reply in root.replies for version in reply.versions]
    assert {block["type"] for version in [root.content, *versions] for block in version.blocks} == {
        *("section", "header", "rich_text", "divider", "context", "actions", "context_actions"),
        *("plan", "table", "data_table", "image", "data_visualization"),
    }
    assert len(root.replies[0].versions) == 3
    assert [len(reply.versions) for reply in root.replies if reply.images] == [1]
    assert [file.name[-3:] for reply in root.replies for file in reply.files] == ["png", "csv"]
    assert root.session.status == "active"
    assert list(tmp_path.iterdir()) == []


async def test_each_plainer_form_is_named(doctor, slack, channel):
    left_out = {
        "Progress": "plan",
        "Text": "header",
        "Tables": "data_table",
        "Chart as an image": "image",
        "Chart from rows": "data_table, data_visualization",
    }
    slack.faults.refused_blocks = {"plan", "header", "data_table", "image", "data_visualization"}
    done = await doctor("--channel", channel.id)
    notes = about_samples(done, "note")
    assert (done.code, list(notes)) == (0, list(left_out))
    for subject, kind in left_out.items():
        assert "invalid_blocks" in notes[subject]
        assert notes[subject].endswith(f"in a plainer form, without {kind}.")


async def test_a_workspace_that_takes_no_blocks_passes_no_report_in_silence(doctor, slack, channel):
    slack.faults.refused_blocks = {"*"}
    done = await doctor("--channel", channel.id)
    assert list(about_samples(done, "ok")) == ["Agent status", *SAMPLES[-3:]]


def in_a_thread(arguments):
    return arguments.get("thread_ts")


@pytest.mark.parametrize(
    ("method", "code", "when", "subjects"),
    [
        ("chat.postMessage", "restricted_action", None, ["First message"]),
        (
            "chat.postMessage",
            "restricted_action_non_threadable_channel",
            in_a_thread,
            ["Progress", "Text", "Tables", "Chart from rows"],
        ),
        ("chat.update", "edit_window_closed", None, ["Progress"]),
        ("files.getUploadURLExternal", "file_uploads_disabled", None, ["Chart as a file", "Rows as a file"]),
        (
            "files.getUploadURLExternal",
            "file_type_not_allowed",
            lambda arguments: arguments["filename"].endswith(".csv"),
            ["Rows as a file"],
        ),
        ("files.completeUploadExternal", "posting_to_channel_denied", in_a_thread, SAMPLES[-3:-1]),
    ],
)
async def test_what_cannot_be_sent_in_any_form_is_a_fault(
    doctor, slack, channel, method, code, when, subjects
):
    slack.faults.fail(method, code, times=None, when=when)
    done = await doctor("--channel", channel.id)
    assert (done.code, done.subjects("FAULT")) == (1, subjects)
    assert all(code in fault for fault in done.lines("FAULT"))


async def test_a_blocked_upload_host_is_a_fault(doctor, slack, channel):
    slack.faults.server_error("upload", times=None)
    faults = about_samples(await doctor("--channel", channel.id), "FAULT")
    assert "files.slack.com" in faults["Rows as a file"]


async def test_what_the_bot_works_round_is_noted(doctor, slack, channel):
    slack.install.events.remove("agent_session_stopped")
    slack.faults.fail("conversations.replies", "not_allowed_token_type", times=None)
    done = await doctor("--channel", channel.id, timers={"chart_wait": 0.1})
    status, image, lost_reply = about_samples(done, "note").values()
    assert done.code == 0
    assert "does not subscribe to agent_session_stopped" in status
    assert "a report waits 0.1 s" in image
    assert "(not_allowed_token_type), so it appears twice" in lost_reply


async def test_a_refused_status_and_an_image_that_never_gets_ready_are_noted(doctor, slack, channel):
    slack.faults.fail("agents.sessions.setStatus", "feature_disabled", times=None)
    slack.timing.file_ready = 600
    done = await doctor("--channel", channel.id, timers={"slack_patience": 1})
    status, image = about_samples(done, "note").values()
    assert "Failed (feature_disabled)" in status
    assert "Failed (timeout)" in image


async def test_a_channel_without_the_bot_says_to_invite_it(doctor, slack):
    [fault] = (await doctor("--channel", slack.add_channel("trial", with_bot=False).id)).lines("FAULT")
    assert "/invite" in fault


async def test_a_members_id_sends_the_samples_to_their_dm(doctor, slack):
    analyst = slack.add_person("Analyst")
    assert list(about_samples(await doctor("--channel", analyst.id), "ok")) == SAMPLES
    assert len(slack.dm_with(analyst).messages) == 1
    slack.install.manifest["features"]["app_home"]["messages_tab_enabled"] = False
    [fault] = (await doctor("--channel", analyst.id)).lines("FAULT")
    assert "Messages tab" in fault
