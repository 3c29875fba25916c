import json
import math
import socket

import pytest
import yaml
from sqlalchemy import text

from bot import manifest
from bot.render.samples import samples
from bot.sandbox.databricks import Answer, Chart, FakeDatabricks, Query, Refuse, cite
from bot.sandbox.slack import FakeSlack
from bot.store import audit
from bot.store.connections import open_engine
from bot.store.migrate import migrate

TIMERS = {"databricks_retry": 0.01, "agent_poll": 0.01, "slack_retry": 0.01, "image_retry": 0.05}


@pytest.fixture
async def slack():
    async with FakeSlack(yaml.safe_load(manifest.text())) as slack:
        yield slack


@pytest.fixture
async def databricks():
    async with FakeDatabricks() as databricks:
        yield databricks


@pytest.fixture
def doctor(geniebot, slack, databricks):
    async def run(*arguments, auth="m2m", timers=None, **changes):
        env = slack.env() | databricks.env(auth, public_url="https://bot.example.com")
        env |= {
            "GENIEBOT_ALLOW": "everyone",
            "GENIEBOT_TIMERS": json.dumps(TIMERS | (timers or {})),
        } | changes
        done = await geniebot("doctor", *arguments, env=env)
        for name, value in env.items():
            if value and name.endswith(("_TOKEN", "_SECRET", "_KEY")):
                assert value not in done.out + done.err
        return done

    return run


def subjects(lines):
    return [line.partition(":")[0] for line in lines]


async def test_a_sound_set_up_passes_and_is_left_untouched(doctor, slack, databricks, tmp_path):
    analyst = slack.add_person("Analyst")
    ids = [analyst.id, slack.add_group([analyst]), slack.add_channel("sales", [analyst]).id]
    done = await doctor(GENIEBOT_ALLOW=",".join(ids))
    assert done.code == 0
    assert subjects(done.lines("ok")) == [
        *("Settings", "Bot token", "App token", "Scopes", "GENIEBOT_ALLOW"),
        *("Databricks", "Agent genie", "Database"),
    ]
    assert list(tmp_path.iterdir()) == []
    assert not databricks.questions
    assert not slack.calls_to("chat.postMessage")


async def test_every_fault_is_reported_with_its_mend(doctor, slack, databricks, tmp_path):
    slack.install.scopes -= {"files:write"}
    databricks.principal.agents = []
    guest, elsewhere = slack.add_person("Guest", "guest"), slack.add_channel("other", with_bot=False)
    (tmp_path / "data").write_text("A file, where the folder should be.")
    done = await doctor(
        SLACK_APP_TOKEN="xapp-wrong", GENIEBOT_ALLOW=f"{elsewhere.id} SALES", GENIEBOT_ADMINS=guest.id
    )
    assert done.code == 1
    mends = ["connections:write", "lacks files:write", "/invite", "no user group", "no full member"]
    for line, mend in zip(done.lines("FAULT"), [*mends, "CAN VIEW", "GENIEBOT_DATA_DIR"], strict=True):
        assert mend in line


async def test_refused_credentials_are_named(doctor):
    done = await doctor(auth="pat", SLACK_BOT_TOKEN="xoxb-wrong", DATABRICKS_TOKEN="dapi-wrong")
    bot_token, credential = done.lines("FAULT")
    assert "SLACK_BOT_TOKEN" in bot_token
    assert "Renew DATABRICKS_TOKEN" in credential


async def test_unreachable_servers_are_named(doctor):
    with socket.socket() as deaf:  # Bound, so that nothing else can be there, but not listening.
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        done = await doctor(
            timers={"slack_patience": 0.2},
            SLACK_API_URL=f"http://{address}",
            DATABRICKS_HOST=f"http://{address}",
            GENIEBOT_DATABASE_URL=f"postgres://bot:hunter2@{address}/bot",
        )
    assert subjects(done.lines("FAULT")) == ["Slack", "Databricks", "Database"]
    assert "hunter2" not in done.out


async def test_malformed_settings_are_all_listed(doctor):
    done = await doctor(GENIE_AGENT_ID="", GENIEBOT_PORT="x")
    assert (done.code, subjects(done.lines("FAULT"))) == (1, ["Settings", "Settings"])


async def test_a_newer_database_is_a_fault(doctor, tmp_path):
    url = f"sqlite:///{tmp_path}/bot.db"
    engine = open_engine(url)
    migrate(engine)
    with engine.begin() as connection:  # As the running bot may, this holds the write lock meanwhile.
        connection.execute(text("UPDATE gb_version SET version_num = 'future'"))
        assert "up to date" in (await doctor(GENIEBOT_DATABASE_URL=url)).lines("ok")[-1]
    engine.dispose()
    [fault] = (await doctor(GENIEBOT_DATABASE_URL=url)).lines("FAULT")
    assert "newer geniebot" in fault


async def test_personal_identities_say_what_to_register(doctor):
    done = await doctor(auth="personal", GENIEBOT_SECRET_KEY="k" * 32)
    sign_in, agents = done.lines("note")
    assert done.code == 0
    assert "https://bot.example.com/oauth/callback and the scopes genie sql offline_access" in sign_in
    assert "Not tried" in agents


async def test_ask_fetches_rows_and_chart(doctor, databricks):
    query = Query("Orders", {"region": "STRING", "orders": "BIGINT"}, [["West", 7], ["East", 9]])
    chart = Chart("By region", query)
    databricks.script("orders", query, chart, Answer(f"Sixteen. {cite(query)}", chart))
    done = await doctor("--ask", "How many orders?", auth="pat")
    assert done.code == 0
    assert "Rows: Orders: 2." in done.lines("ok")
    assert "Chart" in subjects(done.lines("ok"))
    assert "access of a person, owner@example.com" in done.out
    assert [asked.text for asked in databricks.questions] == ["How many orders?"]


async def test_ask_has_the_last_word_on_an_agent_that_cannot_be_looked_up(doctor, databricks):
    databricks.faults.refuse("/genie/spaces/", error=Refuse(403))
    databricks.script("orders", Answer("Sixteen."))
    done = await doctor("--ask", "How many orders?")
    assert done.code == 0
    assert "Question" in subjects(done.lines("ok"))


async def test_ask_catches_a_missing_grant(doctor, databricks):
    databricks.principal.can_select = False
    [fault] = (await doctor("--ask", "Revenue by region?")).lines("FAULT")
    assert "SELECT" in fault


async def test_ask_catches_evidence_that_cannot_be_had(doctor, databricks):
    query = Query("Orders", {"region": "STRING", "orders": "BIGINT"}, [["West", 7]], expired="empty")
    chart = Chart("By region", query, unavailable=math.inf)
    databricks.script("orders", query, chart, Answer("Seven.", chart))
    assert subjects((await doctor("--ask", "How many orders?")).lines("FAULT")) == ["Rows", "Chart"]


async def test_channel_gets_every_sample_and_refusals_are_named(doctor, slack):
    channel = slack.add_channel("trial")
    slack.faults.refused_blocks = {"plan", "data_table"}
    done = await doctor("--channel", f"https://acme.slack.com/archives/{channel.id}")
    assert done.code == 0
    assert subjects(done.lines("note")) == ["Block data_table", "Block plan"]
    [root] = channel.messages
    shown = {block["type"] for reply in root.replies for block in reply.blocks}
    assert shown >= {*samples(), "image"} - {"plan", "data_table"}
    await slack.until(lambda: [reply.files for reply in root.replies if reply.files])


async def test_refused_uploads_are_a_fault(doctor, slack):
    slack.faults.refuse_uploads = True
    done = await doctor("--channel", slack.add_channel("trial").id)
    assert (done.code, subjects(done.lines("FAULT"))) == (1, ["File"])


async def test_a_channel_without_the_bot_says_to_invite_it(doctor, slack):
    [fault] = (await doctor("--channel", slack.add_channel("trial", with_bot=False).id)).lines("FAULT")
    assert "/invite" in fault


@pytest.mark.postgres
async def test_lakebase_grant_that_the_doctor_prints_is_enough(doctor, geniebot, databricks, postgres):
    url, role = await postgres.database(), databricks.principal.user_name
    name = url.rpartition("/")[2]
    await postgres.execute(f'CREATE ROLE "{role}" LOGIN')
    await postgres.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC", url)
    databricks.on_database_token = lambda token: postgres.execute(f"ALTER ROLE \"{role}\" PASSWORD '{token}'")
    lakebase = {
        "GENIEBOT_LAKEBASE_ENDPOINT": databricks.lakebase_endpoint,
        "PGHOST": "127.0.0.1",
        "PGPORT": str(postgres.port),
        "PGDATABASE": name,
        "PGUSER": role,
        "PGSSLMODE": "disable",
    }
    [fault] = (await doctor(**lakebase)).lines("FAULT")
    await postgres.execute(fault.partition("run: ")[2], url)
    assert (await doctor(**lakebase)).code == 0

    await postgres.execute(f"ALTER ROLE \"{role}\" PASSWORD 'known'")
    engine = open_engine(f"postgresql+psycopg://{role}:known@127.0.0.1:{postgres.port}/{name}")
    migrate(engine)
    with engine.begin() as connection:
        audit.record(connection, "sign_in", "U1")
    engine.dispose()
    done = await geniebot("audit", env=databricks.env("m2m") | lakebase)
    assert json.loads(done.out)["action"] == "sign_in"
