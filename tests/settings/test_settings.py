import json
import os
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given, strategies
from hypothesis import settings as hypothesis_settings
from sqlalchemy import make_url

from bot.agents.kinds import KINDS
from bot.model import AgentConfig, Allow
from bot.settings import Settings, SettingsError, load, load_storage, workspaces
from bot.settings.agents import COMMON_KEYS, KIND_KEYS
from bot.settings.schema import VARIABLES

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs/settings.md").read_text()
AGENT = "01f1a2b3c4d5e6f708192a3b4c5d6e7f"
HOST = "https://dbc-1.cloud.databricks.com"
BASE = {
    "SLACK_BOT_TOKEN": "xoxb-1",
    "SLACK_APP_TOKEN": "xapp-1",
    "DATABRICKS_HOST": HOST,
    "DATABRICKS_TOKEN": "dapi1",
    "GENIE_AGENT_ID": AGENT,
    "GENIEBOT_ALLOW": "everyone",
}
DOTENV = "".join(f"{name}={value}\n" for name, value in BASE.items())
PERSONAL = {
    "DATABRICKS_TOKEN": "",
    "GENIEBOT_ALLOW": "",
    "GENIEBOT_OAUTH_CLIENT_ID": "client",
    "GENIEBOT_PUBLIC_URL": "bot.example.com/oauth/callback",
    "GENIEBOT_SECRET_KEY": f"{'n' * 32}, {'o' * 40}",
}
INJECTED_BY_APPS = {
    "DATABRICKS_APP_PORT": "8000",
    "DATABRICKS_HOST": "dbc-1.cloud.databricks.com",
    "DATABRICKS_WORKSPACE_ID": "77",
    "DATABRICKS_CLIENT_ID": "principal",
    "DATABRICKS_CLIENT_SECRET": "secret",
    "PGHOST": "lakebase.example.com",
    "PGPORT": "5432",
    "PGDATABASE": "databricks_postgres",
    "PGUSER": "principal",
    "PGSSLMODE": "require",
}


def loaded(**changes):
    return load(BASE | changes)


def problems(**changes):
    with pytest.raises(SettingsError) as raised:
        loaded(**changes)
    return raised.value.problems


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory, and an environment without settings."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("SLACK_", "DATABRICKS_", "GENIE", "PG")):
            monkeypatch.delenv(name)
    return tmp_path


@pytest.fixture
def config(tmp_path):
    def write(text):
        (tmp_path / "agents.toml").write_text(text)
        return {"GENIE_AGENT_ID": "", "GENIEBOT_CONFIG": str(tmp_path / "agents.toml")}

    return write


def test_six_variables_are_a_whole_set_up():
    settings = loaded()
    assert settings.agents == {"genie": AgentConfig("genie", "genie", id=AGENT)}
    assert settings.default_agent == "genie"
    assert not settings.personal
    assert make_url(settings.database_url).database == str(Path("data/geniebot.db").absolute())


def test_missing_and_malformed_settings_are_listed_together():
    found = problems(SLACK_BOT_TOKEN="", GENIEBOT_ALLOW="", GENIEBOT_PORT="x", GENIE_AGENT_ID="sales")
    assert {line.split()[0] for line in found} == {
        "SLACK_BOT_TOKEN",
        "GENIEBOT_ALLOW",
        "GENIEBOT_PORT",
        "GENIE_AGENT_ID",
    }


@pytest.mark.parametrize("name", sorted(VARIABLES))
def test_no_message_repeats_a_value(name):
    found = problems(**{name: "hunter2 @hunter2:/x", "GENIEBOT_MISTAKE": "hunter2"})
    assert "hunter2" not in "".join(found).lower()


def test_repr_holds_no_secret():
    settings = loaded(DATABRICKS_TOKEN="hunter2", GENIEBOT_DATABASE_URL="postgres://u:hunter2@h/d")
    assert "hunter2" not in repr(settings)


@hypothesis_settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    strategies.sampled_from(sorted(VARIABLES)),
    strategies.sampled_from(["", "https://", "postgres://", "sqlite:///", "~", "<@", "{"]),
    strategies.text("aZ09 .,:/@[]%?=-é²\n", max_size=12),
)
def test_any_value_loads_or_is_named(name, start, rest):
    try:
        loaded(**{name: start + rest})
    except SettingsError as error:
        assert name in str(error)


@pytest.mark.parametrize(
    ("typed", "host", "workspace"),
    [
        ("dbc-1.cloud.databricks.com", HOST, None),
        (' "HTTPS://DBC-1.cloud.databricks.com:443/" ', HOST, None),
        ("dbc-1.cloud.databricks.com?o=123", HOST, "123"),
        (f"{HOST}/genie/rooms/{AGENT}?x=1&o=123#top", HOST, "123"),
        ("http://127.0.0.1:8123/", "http://127.0.0.1:8123", None),
        ("http://[::1]:8123", "http://[::1]:8123", None),
    ],
)
def test_host_as_pasted(typed, host, workspace):
    settings = loaded(DATABRICKS_HOST=typed)
    assert (settings.databricks_host, settings.databricks_workspace_id) == (host, workspace)


@pytest.mark.parametrize(
    "typed",
    [
        AGENT.upper(),
        f"{HOST}/genie/rooms/{AGENT}?o=1",
        f"{HOST}/genie/rooms/{AGENT}/chats/{'b' * 32}",
        "01f1a2b3-c4d5-e6f7-0819-2a3b4c5d6e7f",
    ],
)
def test_agent_as_pasted(typed):
    assert loaded(GENIE_AGENT_ID=typed).agents["genie"].id == AGENT


@pytest.mark.parametrize(
    "typed",
    [
        "U012AB3CD,S012AB3CD,C012AB3CD",
        "@u012ab3cd; s012ab3cd  c012ab3cd,",
        '["U012AB3CD", "S012AB3CD", "C012AB3CD"]',
        "<@U012AB3CD> <!subteam^S012AB3CD|@data team> <#C012AB3CD|sales>",
        "U012AB3CD S012AB3CD https://acme.slack.com/archives/C012AB3CD",
    ],
)
def test_allow_as_pasted(typed):
    expected = Allow(False, frozenset({"U012AB3CD"}), frozenset({"S012AB3CD"}), frozenset({"C012AB3CD"}))
    assert loaded(GENIEBOT_ALLOW=typed).allow == expected


@pytest.mark.parametrize("typed", ["postgres://u:p%40@h/d", "postgresql+psycopg2://u:p%40@h/d"])
def test_postgres_urls_get_our_driver(typed):
    assert loaded(GENIEBOT_DATABASE_URL=typed).database_url == "postgresql+psycopg://u:p%40@h/d"


def test_odd_folder_name_survives_the_url(tmp_path):
    odd = tmp_path / "a b?c#d%41"
    assert make_url(loaded(GENIEBOT_DATA_DIR=str(odd)).database_url).database == str(odd / "geniebot.db")


@pytest.mark.parametrize(
    ("name", "value", "mend"),
    [
        ("SLACK_BOT_TOKEN", "xapp-1", "xoxb-"),
        ("SLACK_APP_TOKEN", "xoxb-1", "xapp-"),
        ("SLACK_APP_TOKEN", "", "SLACK_SIGNING_SECRET"),
        ("DATABRICKS_TOKEN", "Bearer dapi1", "Copy it again"),
        ("DATABRICKS_HOST", "http://dbc-1.cloud.databricks.com", "Use https"),
        ("DATABRICKS_HOST", "http://127.0.0.1.example.com", "Use https"),
        ("DATABRICKS_HOST", "https://a.example.com@b.example.com", "no user name"),
        ("DATABRICKS_HOST", "accounts.cloud.databricks.com", "account console"),
        ("DATABRICKS_CLIENT_ID", "principal", "Remove one"),
        ("GENIE_AGENT_ID", AGENT[:-1], "32 hex"),
        ("GENIEBOT_ALLOW", "U012AB3CD, sales2026", "entry 2"),
        ("GENIEBOT_ALLOW", "#everyone", "entry 1"),
        ("GENIEBOT_ALLOW", ",", "nobody"),
        ("GENIEBOT_ADMINS", "C012AB3CD", "user ids"),
        ("GENIEBOT_MAX_BACKLOG", "5.000", "digits only"),
        ("GENIEBOT_MAX_RUNS", "0", "greater than or equal to 1"),
        ("GENIEBOT_RETENTION_DAYS", "nan", "should be"),
        ("GENIEBOT_DATABASE_URL", "sqlite://", "SQLite file"),
        ("GENIEBOT_DATABASE_URL", "postgres://u:p@ss@h/d", "%40"),
        ("GENIEBOT_SECRET_KEY", "short", "openssl"),
        ("GENIEBOT_OAUTH_CLIENT_SECRET", "secret", "GENIEBOT_OAUTH_CLIENT_ID is not set"),
        ("GENIEBOT_TIMERS", '{"swep": 1}', "sweep"),
        ("GENIEBOT_ADMIN", "U012AB3CD", "Did you mean GENIEBOT_ADMINS?"),
        ("GENIE_BOT_MAX_RUNS", "5", "Did you mean GENIEBOT_MAX_RUNS?"),
    ],
)
def test_a_fault_is_one_line_with_its_mend(name, value, mend):
    [line] = problems(**{name: value})
    assert mend in line


def test_personal_identities_need_no_shared_credential():
    settings = loaded(**PERSONAL)
    assert settings.personal
    assert settings.allow == Allow(everyone=True)
    assert settings.public_url == "https://bot.example.com"
    assert [key.get_secret_value() for key in settings.secret_keys] == ["n" * 32, "o" * 40]
    [line] = problems(
        **PERSONAL,
        GENIEBOT_LAKEBASE_ENDPOINT="projects/p/branches/b/endpoints/e",
        PGHOST="h",
        PGUSER="u",
        PGDATABASE="d",
    )
    assert line.startswith("DATABRICKS_TOKEN is not set")


def test_scopes_widen_only_for_other_kinds(config):
    serving = config('[agents.a]\nkind = "serving"\nendpoint = "e"')
    assert loaded(**PERSONAL).oauth_scopes == "genie sql offline_access"
    assert loaded(**PERSONAL, **serving).oauth_scopes == "all-apis offline_access"
    assert loaded(**PERSONAL, **serving, GENIEBOT_OAUTH_SCOPES="a, b").oauth_scopes == "a b"


def test_kubernetes_service_variables_are_not_settings():
    links = {
        "GENIEBOT_PORT": "tcp://10.0.0.1:80",
        "GENIEBOT_PORT_80_TCP_ADDR": "x",
        "GENIEBOT_SERVICE_HOST": "x",
    }
    assert loaded(**links).port == 3000


def test_app_yaml_and_what_apps_injects_are_a_whole_set_up():
    resources = {
        "slack-bot-token": "xoxb-1",
        "slack-app-token": "xapp-1",
        "genie-space": AGENT,
        "postgres": "projects/p/branches/b/endpoints/e",
    }
    entries = yaml.safe_load((ROOT / "app.yaml").read_text())["env"]
    variables = {each["name"]: each.get("value") or resources[each["valueFrom"]] for each in entries}
    with pytest.raises(SettingsError, match="GENIEBOT_ALLOW"):  # Nobody is let in by an unedited file.
        load(INJECTED_BY_APPS | variables)
    settings = load(INJECTED_BY_APPS | variables | {"GENIEBOT_ALLOW": "U012AB3CD"})
    assert (settings.host, settings.port, settings.databricks_workspace_id) == ("0.0.0.0", 8000, "77")
    assert settings.database_url == (
        "postgresql+psycopg://principal@lakebase.example.com:5432/databricks_postgres?sslmode=require"
    )


def test_apps_refuses_sqlite_and_http_mode():
    http, sqlite = problems(DATABRICKS_APP_PORT="8000", SLACK_APP_TOKEN="", SLACK_SIGNING_SECRET="s")
    assert "cannot call into Databricks Apps" in http
    assert "SQLite would lose" in sqlite


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + DOTENV.replace("\n", "\r\n"),
        re.sub(r"(.+)=(.+)", r'export \1 = "\2"  # note', DOTENV),
        re.sub(r"=(.+)", r"=“\1”", DOTENV),
        DOTENV.lower(),
        DOTENV + "GENIEBOT_ADMINS= # later\nGENIEBOT_PORT=\n",
    ],
)
def test_dotenv_as_saved(folder, text):
    (folder / ".env").write_bytes(text.encode())
    assert load() == loaded()


def test_environment_wins_unless_it_is_empty(folder, monkeypatch):
    (folder / ".env").write_text(DOTENV + "GENIEBOT_PORT=1\nSLACK_SIGNING_SECRET='a${HOME}b#c'")
    monkeypatch.setenv("GENIEBOT_PORT", "0")
    monkeypatch.setenv("GENIEBOT_ALLOW", "")
    settings = load()
    assert (settings.port, settings.allow.everyone) == (0, True)
    assert settings.slack_signing_secret.get_secret_value() == "a${HOME}b#c"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ((DOTENV + "\n\nGENIEBOT_ADMINS: hunter2\n").encode(), ".env, line 9, cannot be read"),
        (DOTENV.encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_unreadable_dotenv_is_named(folder, content, message):
    (folder / ".env").write_bytes(content)
    with pytest.raises(SettingsError, match=message) as raised:
        load()
    assert "hunter2" not in str(raised.value)


def test_storage_alone_ignores_other_faults(folder):
    (folder / ".env").write_text("SLACK_BOT_TOKEN=wrong\nGENIEBOT_DATA_DIR=kept")
    assert make_url(load_storage().database_url).database == str(folder / "kept/geniebot.db")


def test_agents_file(config):
    text = """
        [agents.Support]
        kind = "Responses"
        url = "support.example.com/responses/"
        allow = "S012AB3CD"
        sample_questions = "Open tickets?"
        custom_inputs = { region = "EU" }
    """
    settings = loaded(**config(text))
    assert settings.default_agent == "support"
    assert settings.agents["support"] == AgentConfig(
        "support",
        "responses",
        url="https://support.example.com",
        allow=Allow(groups=frozenset({"S012AB3CD"})),
        sample_questions=("Open tickets?",),
        custom_inputs={"region": "EU"},
    )


SERVING = '[agents.a]\nkind = "serving"\nendpoint = "e"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "there is no agent"),
        ('[[agents]]\nkind = "genie"', "such as [agents.sales]"),
        ("[agents.a]\nkind = genie", "line 2"),
        ('[agents.a]\nkind = "mlflow"', "agents.a.kind should be one of: genie, genie-one"),
        ('[agents.a]\nkind = "durable"', "agents.a.app is missing. A durable agent needs app or url"),
        ('[agents.a]\nkind = "durable"\napp = "x"\nurl = "a.example.com"', "has both app and url"),
        ('[agents.a]\nkind = "durable"\nurl = "http://a.example.com"', "agents.a.url uses plain http"),
        ('[agents.a]\nkind = "durable"\napp = "../x"', "agents.a.app should be the bare name"),
        (SERVING + 'alow = "U1"', "agents.a.alow has no meaning here. Did you mean allow?"),
        (SERVING + 'mode = "chat"', "agents.a.mode has no meaning here"),
        (SERVING + 'default_agent = "a"', "top of the file"),
        (SERVING + "allow = []", "agents.a.allow names nobody"),
        (SERVING + 'history = "maybe"', "agents.a.history should be true or false"),
        (SERVING + "custom_inputs = { day = 2027-01-01 }", "agents.a.custom_inputs holds a date"),
        (SERVING + SERVING.replace(".a]", ".A]"), "twice"),
        (SERVING.replace(".a]", '."a b"]'), "one word"),
        ('default_agent = "b"\n' + SERVING, "default_agent names no agent. Use one of: a."),
    ],
)
def test_a_mistake_in_the_agents_file_names_the_key(config, text, message):
    [line] = problems(**config(text))
    assert message in line
    assert "agents.toml" in line


def documented(pattern, text=REFERENCE):
    rows = re.findall(rf"^\| `({pattern})` \|(.*?)\|", text, re.MULTILINE)
    return {name: second.strip(" `") for name, second in rows}


def test_reference_lists_every_variable_with_its_default():
    defaults = documented("[A-Z_]+")
    assert defaults.keys() == VARIABLES
    for field in Settings.model_fields.values():
        if field.alias in VARIABLES:
            is_shown = isinstance(field.default, str | int | float | Path)
            assert defaults[field.alias] == (str(field.default) if is_shown else ""), field.alias


def test_every_kind_has_its_keys():
    assert KIND_KEYS.keys() == KINDS.keys()


def test_a_kind_may_need_no_key(config, monkeypatch):
    monkeypatch.setitem(KIND_KEYS, "echo", ((), ()))
    assert loaded(**config('[agents.parrot]\nkind = "echo"')).agents["parrot"].kind == "echo"


def test_reference_lists_every_agent_key_with_its_kinds():
    expected = dict.fromkeys(COMMON_KEYS, "all")
    for kind, (locators, options) in KIND_KEYS.items():
        for key in locators + options:
            expected[key] = f"{expected[key]}, {kind}" if key in expected else kind
    of_agents, of_workspaces = REFERENCE.split("## Several workspaces")
    assert documented("[a-z_]+", of_agents) == expected
    assert tuple(documented("[a-z_]+", of_workspaces)) == workspaces.KEYS


def test_reference_examples_load(folder, config):
    [dotenv] = re.findall(r"```sh\n(.*?)```", REFERENCE, re.DOTALL)
    (folder / ".env").write_text(dotenv)
    assert load().allow.users == {"U012AB3CD"}
    [toml, with_workspace] = re.findall(r"```toml\n(.*?)```", REFERENCE, re.DOTALL)
    assert list(loaded(**config(toml)).agents) == ["sales", "support", "handbook"]
    assert loaded(**config(with_workspace), EU_TOKEN="dapi2").agents["legal"].workspace == "eu"
    [timers] = re.findall(r"`(\{.*?\})`", REFERENCE)
    assert loaded(GENIEBOT_TIMERS=timers).timers.sweep == json.loads(timers)["sweep"]


def test_env_example_asks_for_exactly_what_is_required():
    assert re.findall(r"^(\w+)=$", (ROOT / ".env.example").read_text(), re.MULTILINE) == list(BASE)
