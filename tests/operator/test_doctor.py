import json
import math
import socket

import pytest
from sqlalchemy import text

from bot.sandbox.databricks import Answer, Chart, Query, Refuse, cite
from bot.store import audit
from bot.store.connections import open_engine
from bot.store.migrate import migrate

pytestmark = pytest.mark.slow


async def test_a_sound_set_up_passes_and_is_left_untouched(doctor, slack, databricks, tmp_path):
    analyst = slack.add_person("Analyst")
    ids = [analyst.id, slack.add_group([analyst]), slack.add_channel("sales", [analyst]).id]
    done = await doctor(GENIEBOT_ALLOW=",".join(ids))
    assert done.code == 0
    assert done.subjects("ok") == [
        *("Settings", "Bot token", "Socket", "Scopes", "GENIEBOT_ALLOW"),
        *("Databricks", "Agent genie", "Database", "GENIEBOT_PORT"),
    ]
    events, untried = done.lines("note")
    assert "channel_id_changed" in events and "geniebot manifest" in events
    assert "--ask" in untried and "--channel" in untried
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
    assert done.subjects("FAULT") == ["Slack", "Databricks", "Database"]
    assert "hunter2" not in done.out


async def test_malformed_settings_are_all_listed(doctor):
    done = await doctor(GENIE_AGENT_ID="", GENIEBOT_PORT="x")
    assert (done.code, done.subjects("FAULT")) == (1, ["Settings", "Settings"])


async def test_a_newer_database_is_a_fault(doctor, tmp_path):
    url = f"sqlite:///{tmp_path}/bot.db"
    engine = open_engine(url)
    migrate(engine)
    with engine.begin() as connection:  # As the running bot may, this holds the write lock meanwhile.
        connection.execute(text("UPDATE gb_version SET version_num = 'future'"))
        assert "is up to date" in (await doctor(GENIEBOT_DATABASE_URL=url)).out
    engine.dispose()
    [fault] = (await doctor(GENIEBOT_DATABASE_URL=url)).lines("FAULT")
    assert "newer geniebot" in fault


async def test_personal_identities_say_what_to_register(doctor):
    done = await doctor(auth="personal", GENIEBOT_SECRET_KEY="k" * 32)
    _, sign_in, agents, _ = done.lines("note")
    assert done.code == 0
    assert "https://bot.example.com/oauth/callback and the scopes genie sql offline_access" in sign_in
    assert "Not tried" in agents


async def test_a_wrong_secret_for_sign_ins_is_a_fault(doctor):
    done = await doctor(
        auth="personal", GENIEBOT_SECRET_KEY="k" * 32, GENIEBOT_OAUTH_CLIENT_SECRET="dose-old"
    )
    [fault] = done.lines("FAULT")
    assert "GENIEBOT_OAUTH_CLIENT_SECRET" in fault


async def test_a_port_in_use_is_noted_and_a_host_that_cannot_be_listened_on_is_a_fault(doctor):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = await doctor(GENIEBOT_METRICS_PORT=str(taken.getsockname()[1]))
    assert (done.code, done.subjects("note")[1]) == (0, "GENIEBOT_METRICS_PORT")
    assert (await doctor(GENIEBOT_HOST="127.0.0..1")).subjects("FAULT") == ["GENIEBOT_PORT"]


async def test_ask_fetches_rows_and_chart(doctor, databricks):
    query = Query("Orders", {"region": "STRING", "orders": "BIGINT"}, [["West", 7], ["East", 9]])
    chart = Chart("By region", query)
    databricks.script("orders", query, chart, Answer(f"Sixteen. {cite(query)}", chart))
    databricks.faults.refuse("/query-result", error=Refuse(503))  # The bot would ask again.
    done = await doctor("--ask", "How many orders?", auth="pat")
    assert done.code == 0
    assert "Rows: Orders: 2." in done.lines("ok")
    assert {"Chart", "Recovery"} <= set(done.subjects("ok"))
    assert "access of a person, owner@example.com" in done.out
    assert [asked.text for asked in databricks.questions] == ["How many orders?"]


async def test_ask_has_the_last_word_on_an_agent_that_cannot_be_looked_up(doctor, databricks):
    databricks.faults.refuse("/genie/spaces/", error=Refuse(403))
    databricks.script("orders", Answer("Sixteen."))
    done = await doctor("--ask", "How many orders?")
    assert done.code == 0
    assert "Question" in done.subjects("ok")


async def test_ask_catches_a_missing_grant(doctor, databricks):
    databricks.principal.can_select = False
    [fault] = (await doctor("--ask", "Revenue by region?")).lines("FAULT")
    assert "SELECT" in fault and databricks.principal.user_name in fault
    assert "tell an admin" not in fault


async def test_ask_shows_a_reason_of_the_servers_that_askers_and_admins_are_spared(doctor, databricks):
    databricks.script("orders", Refuse(400, "BAD_REQUEST", "Unknown field ENABLE_VIZ", times=math.inf))
    [fault] = (await doctor("--ask", "How many orders?")).lines("FAULT")
    assert "HTTP 400" in fault and "The server said: Unknown field ENABLE_VIZ." in fault


async def test_ask_catches_evidence_that_cannot_be_had(doctor, databricks):
    query = Query("Orders", {"region": "STRING", "orders": "BIGINT"}, [["West", 7]], expired="empty")
    chart = Chart("By region", query, unavailable=math.inf)
    databricks.script("orders", query, chart, Answer("Seven.", chart))
    assert (await doctor("--ask", "How many orders?")).subjects("FAULT") == ["Rows", "Chart"]


async def test_ask_catches_an_answer_that_a_restart_would_lose(doctor, databricks):
    databricks.faults.refuse("/items", error=Refuse(403, times=math.inf))
    assert (await doctor("--ask", "Revenue by region?")).subjects("FAULT") == ["Recovery"]


@pytest.mark.postgres
async def test_a_read_only_database_is_a_fault(doctor, postgres):
    url = await postgres.database()
    assert (await doctor(GENIEBOT_DATABASE_URL=url)).code == 0
    await postgres.execute(f"ALTER DATABASE {url.rpartition('/')[2]} SET default_transaction_read_only = on")
    [fault] = (await doctor(GENIEBOT_DATABASE_URL=url)).lines("FAULT")
    assert "read-only" in fault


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
