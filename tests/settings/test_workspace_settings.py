"""The `[workspaces.NAME]` tables, as people write them."""

import pytest

from bot.settings import SettingsError, load

AGENT = "01f1a2b3c4d5e6f708192a3b4c5d6e7f"
US, EU = "https://us.cloud.databricks.com", "https://eu.cloud.databricks.com"
SECRET = "dapi" + "0123456789abcdef" * 2
TABLE = f'[workspaces.eu]\nhost = "{EU}"\ntoken_env = "EU_TOKEN"\n'
LEGAL = f'[agents.legal]\nkind = "genie"\nid = "{AGENT}"\n'
NO_DEFAULT = {"DATABRICKS_HOST": "", "DATABRICKS_TOKEN": ""}


@pytest.fixture
def loaded(tmp_path):
    def load_with(text, **changes):
        (tmp_path / "agents.toml").write_text(text)
        given = {"SLACK_BOT_TOKEN": "xoxb-1", "SLACK_APP_TOKEN": "xapp-1", "GENIEBOT_ALLOW": "everyone"}
        given |= {"DATABRICKS_HOST": US, "DATABRICKS_TOKEN": "dapi1", "EU_TOKEN": SECRET}
        return load(given | {"GENIEBOT_CONFIG": str(tmp_path / "agents.toml")} | changes)

    return load_with


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("[workspaces.eu]", "[workspaces.EU]"),
        (EU, " EU.cloud.databricks.com/genie/rooms/ "),
        ('"EU_TOKEN"', '"${EU_TOKEN}"'),
        ('"EU_TOKEN"', '"$eu_token"'),
        ('workspace = "eu"', 'workspace = " EU "'),
        (f'{AGENT}"\nworkspace = "eu"', f'{EU}/genie/rooms/{AGENT}?o=7"'),
    ],
)
def test_sloppy_forms_read_as_the_clean_one(loaded, clean, typed):
    settings = loaded(f'{TABLE}{LEGAL}workspace = "eu"'.replace(clean, typed))
    eu = settings.workspaces[settings.agents["legal"].workspace]
    assert (eu.name, eu.host, eu.token.get_secret_value(), eu.discover) == ("eu", EU, SECRET, False)
    assert SECRET not in repr(settings)


def test_an_agent_that_names_no_workspace_is_in_the_default_one_or_the_only_one(loaded):
    assert loaded(TABLE + LEGAL).agents["legal"].workspace == "default"
    assert loaded(TABLE + LEGAL, **NO_DEFAULT).agents["legal"].workspace == "eu"
    as_table = TABLE.replace(".eu]", ".default]") + LEGAL
    assert loaded(as_table, **NO_DEFAULT).workspaces["default"].host == EU


def test_workspaces_on_one_host_are_told_apart_by_their_ids(loaded):
    text = f"{TABLE}workspace_id = 22\n{LEGAL.replace(AGENT, f'{EU}/genie/rooms/{AGENT}?o=22')}"
    settings = loaded(text, DATABRICKS_HOST=f"{EU}/?o=11")
    assert (settings.agents["legal"].workspace, settings.workspaces["eu"].workspace_id) == ("eu", "22")


def test_a_variable_may_look_like_one_of_the_bots(loaded):
    assert (
        loaded(TABLE.replace("EU_", "GENIEBOT_EU_") + LEGAL, GENIEBOT_EU_TOKEN="dapi2").workspaces["eu"].token
    )


@pytest.mark.parametrize(
    ("text", "changes", "told"),
    [
        (
            TABLE.replace('token_env = "EU_TOKEN"', f'token = "{SECRET}"') + LEGAL,
            {},
            "would put a secret in this file",
        ),
        (TABLE.replace("EU_TOKEN", SECRET) + LEGAL, {}, "should be the name of a variable"),
        (TABLE.replace("EU_TOKEN", "SLACK_BOT_TOKEN") + LEGAL, {}, "not for Databricks"),
        (TABLE + LEGAL, {"EU_TOKEN": ""}, "token_env names EU_TOKEN, which is not set"),
        (TABLE + LEGAL, {"EU_TOKEN": f"Bearer {SECRET}"}, "which holds a space"),
        (TABLE + LEGAL, {"DATABRICKS_TOKEN": SECRET}, "have the same access token"),
        (TABLE + LEGAL, {"DATABRICKS_TOKEN": ""}, "DATABRICKS_TOKEN is not set"),
        (TABLE.replace("https", "http") + LEGAL, {}, "plain http"),
        (TABLE.replace("host", "hots") + LEGAL, {}, "Did you mean host?"),
        (TABLE.replace("workspaces", "workspace") + LEGAL, {}, "Did you mean workspaces?"),
        (TABLE.replace('token_env = "EU_TOKEN"', "") + LEGAL, {}, "workspaces.eu.token_env is missing"),
        (TABLE.replace("token_env", "client_secret_env") + LEGAL, {}, "workspaces.eu.client_id is missing"),
        (TABLE + 'client_id = "a"\n' + LEGAL, {}, "both set"),
        (TABLE + 'discover = "perhaps"\n' + LEGAL, {}, "should be true or false"),
        (TABLE.replace(".eu]", ".default]") + LEGAL, {}, "workspaces.default.host are both set"),
        (TABLE + LEGAL + 'workspace = "uk"', {}, "names no workspace. Use one of: default, eu."),
        (TABLE + LEGAL + 'workspace = "default"', NO_DEFAULT, "DATABRICKS_HOST is not set"),
        (
            TABLE + LEGAL.replace(AGENT, f"{US}/genie/rooms/{AGENT}") + 'workspace = "eu"',
            {},
            "address is in default",
        ),
        (
            TABLE + '[agents.a]\nkind = "durable"\nurl = "https://a.databricksapps.com"',
            {},
            "whose credential is sent",
        ),
        (f'default_agent = "stock"\n{TABLE}discover = true', {}, "give it a table"),
        (TABLE, {}, "there is no agent"),
    ],
)
def test_a_fault_is_named_and_no_secret_is_repeated(loaded, text, changes, told):
    with pytest.raises(SettingsError) as raised:
        loaded(text, **changes)
    assert told in str(raised.value) and SECRET not in str(raised.value)
