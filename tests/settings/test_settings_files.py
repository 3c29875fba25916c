"""`.env` and the file of agents, as people write and paste them."""

import os

import pytest

from bot import network
from bot.settings import SettingsError, environment, load
from tests.helpers.questions import Talk
from tests.settings.test_settings import BASE, DOTENV

AGENTS = '[agents.a]\nkind = "serving"\nendpoint = "e"\nsample_questions = ["Combien\u00a0?", "Why?"]\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty working directory, and an environment that loading may write to."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {"PATH": os.environ["PATH"], "HOME": "/home/bot", "OUTER": "outer"})
    return tmp_path


def agents_of(folder, text):
    (folder / "agents.toml").write_text(text)
    return load(BASE | {"GENIE_AGENT_ID": "", "GENIEBOT_CONFIG": "agents.toml"}).agents


async def test_the_bot_answers_with_a_token_by_reference_and_agents_pasted_from_a_chat(new_world):
    (new_world.folder / ".env").write_text("```sh\nDATABRICKS_TOKEN=${MY_TOKEN}\n```\n")
    config = (
        f'```toml\n[agents.sales]\nkind\u00a0=\u00a0"genie"\nid = "{new_world.databricks.agent.id}"\n```\n'
    )
    await new_world.start_bot(config=config, DATABRICKS_TOKEN=None, MY_TOKEN=new_world.databricks.token)
    _, report = await Talk(new_world).answered()
    assert "Answer to" in report.text


async def test_a_windows_path_in_double_quotes_is_refused_and_no_folder_is_made(new_world):
    (new_world.folder / ".env").write_text('\nGENIEBOT_DATA_DIR="C:\\bots\\new"\n')
    said = await new_world.add_bot().refusal()
    assert said.startswith(".env, line 2: GENIEBOT_DATA_DIR holds a control character")
    assert "single quotes" in said
    assert not list(new_world.folder.glob("C:*"))


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("${OUTER}", "outer"),
        ("$OUTER", "outer"),
        ('"a ${above} ${OUTER}"', "a inner outer"),
        ("${EMPTY:-default}", "default"),
        ("a${UNSET:-}", "a"),
        ("'${OUTER}'", "${OUTER}"),
        ("pa$OUTER", "pa$OUTER"),
        ("$ecret", "$ecret"),
        ("'C:\\bots\\new'", "C:\\bots\\new"),
        ("C:\\bots\\new", "C:\\bots\\new"),
        ("\u200bdata\u200e", "data"),
    ],
)
def test_a_value_in_dotenv(folder, written, read):
    (folder / ".env").write_text(f"above=inner\nOUTER=overridden\nEMPTY=\nGENIEBOT_DATA_DIR={written}\n")
    assert environment()["GENIEBOT_DATA_DIR"] == read


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("GENIEBOT_ALLOW=${TEAM}", "line 7: GENIEBOT_ALLOW refers to TEAM, which is not set"),
        ("PGPASSWORD=a${hunter2}", "line 7: PGPASSWORD refers to a variable, which is not set"),
        ('GENIEBOT_DATA_DIR="\\temp"', "line 7: GENIEBOT_DATA_DIR holds a control character"),
        ('GENIEBOT_CONFIG="C:\\agents.toml"', "line 7: GENIEBOT_CONFIG holds a control character"),
        ('SSL_CERT_FILE="C:\\root.pem"', "line 7: SSL_CERT_FILE holds a control character"),
        ('GENIEBOT_DATABASE_URL="sqlite:///C:\\bot.db"', "line 7: GENIEBOT_DATABASE_URL holds a control"),
    ],
)
def test_a_mistake_in_dotenv_names_its_line_and_cause(folder, line, cause):
    (folder / ".env").write_text(DOTENV + line)
    with pytest.raises(SettingsError, match=cause) as raised:
        load()
    assert "hunter2" not in str(raised.value)


def test_a_line_that_has_no_effect_on_the_bot_is_not_judged(folder):
    (folder / ".env").write_text(DOTENV + "OTHER_PROGRAM=${UNSET}\nGENIEBOT_PORT=${UNSET}\n")
    os.environ["GENIEBOT_PORT"] = "8000"
    assert load().port == 8000


def test_libraries_get_their_variables_from_dotenv_and_no_others(folder):
    lines = (
        "PGPASSWORD=secret\nPGSSLROOTCERT=~/root.pem\nHTTPS_PROXY=proxy.test:3128\nno_proxy=.inside.test\n"
    )
    (folder / ".env").write_text(DOTENV + lines)
    load()
    assert (os.environ["PGPASSWORD"], os.environ["PGSSLROOTCERT"]) == ("secret", "/home/bot/root.pem")
    assert "DATABRICKS_TOKEN" not in os.environ
    proxies = [network.proxy_for.__wrapped__(host) for host in ("outside.test", "workspace.inside.test")]
    assert proxies == ["http://proxy.test:3128", None]


@pytest.mark.parametrize(
    "text",
    [
        AGENTS.replace(" ", "\u00a0"),
        AGENTS.replace("\n", "\u202f\n\u3000"),
        AGENTS.replace("kind", "\u200bki\u200bnd"),
        f"```toml\n{AGENTS}```",
        f"\n  ~~~\n{AGENTS}  ~~~\n",
    ],
)
def test_a_pasted_file_of_agents_reads_as_a_clean_one(folder, text):
    agents = agents_of(folder, text)
    assert agents == agents_of(folder, AGENTS)
    assert agents["a"].sample_questions == ("Combien\u00a0?", "Why?")


def test_a_fence_within_a_text_is_kept(folder):
    agents = agents_of(folder, f'```\n{AGENTS}description = """\n```\nSQL\n```\n"""\n```\n')
    assert agents["a"].description == "```\nSQL\n```\n"


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("description = “Sales”", "straight quotes"),
        ("description = Sales", "straight quotes"),
        ('description = "In C:\\data"', "backslash"),
        ('kind = "genie"', "twice"),
        ("Here is your file:", "Each line is a [table]"),
    ],
)
def test_the_advice_fits_the_mistake_in_the_file_of_agents(folder, line, advice):
    with pytest.raises(SettingsError, match="line 6") as raised:
        agents_of(folder, f"```toml\n{AGENTS}{line}\n```\n")
    assert advice in str(raised.value)
