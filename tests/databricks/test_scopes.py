"""Credentials that may do less than everything."""

import pytest

from bot.sandbox.databricks import Answer, cite
from tests.agents.support import JARGON
from tests.helpers.questions import Talk, numbers
from tests.helpers.steps import home, sign_in, sign_in_link
from tests.helpers.world import rows_in


async def long_result(world, talk=None, where=None):
    """Ask for 300 rows that come in two chunks, and give the file that the bot makes of them."""
    talk, query = talk or Talk(world), numbers(300, chunk_rows=200)
    question, _ = await talk.answered(query, Answer(f"Many. {cite(query)}", query), where=where)
    [file] = await talk.files(question)
    return file


def scopes_in_use(world):
    return [*world.databricks.accounts.tokens.values()][-1].scopes


async def advice_to_admins(talk):
    """Ask a question that fails, and give an admin's Home tab."""
    failure = await talk.sees(await talk.ask(), "Please tell an admin")
    assert not JARGON.search(failure.text)
    return (await home(talk.world, talk.world.person("Admin", "admin"), "Needs attention")).text


async def doctor(bot, verdict):
    return "\n".join(line for line in (await bot.command("doctor")).splitlines() if line.startswith(verdict))


async def test_a_secret_scoped_to_genie_answers_and_a_long_result_is_marked_partial(new_world):
    new_world.databricks.principal.secret_scopes = ["genie"]
    bot = await new_world.start_bot("m2m")
    file = await long_result(new_world)
    assert len(rows_in(file)) == 201
    assert "200" in file.title and "300" in file.title

    new_world.databricks.expire_tokens()
    before = len(new_world.databricks.calls)
    await Talk(new_world).answered()
    assert sum("/oidc/" in call.path for call in [*new_world.databricks.calls][before:]) == 1
    assert not await doctor(bot, "FAULT")
    assert "sql:read" in await doctor(bot, "note")


@pytest.mark.parametrize("sql", ["sql", "sql:read", "sql:read:restricted-query"])
async def test_a_secret_that_also_has_a_sql_scope_gets_whole_results(new_world, sql):
    new_world.databricks.principal.secret_scopes = ["genie", sql, "jobs"]
    await new_world.start_bot("m2m")
    assert len(rows_in(await long_result(new_world))) == 301
    assert scopes_in_use(new_world) == ["genie", sql]


async def test_a_scoped_secret_serves_the_agents_that_it_covers_and_the_rest_name_their_scope(new_world):
    databricks, talk = new_world.databricks, Talk(new_world)
    databricks.principal.secret_scopes = ["model-serving", "apps", "postgres"]
    databricks.add_endpoint("handbook")
    await databricks.add_durable_app("support")
    config = f"""
        agents.sales = {{ kind = "genie", id = "{databricks.agent.id}" }}
        agents.handbook = {{ kind = "serving", endpoint = "handbook" }}
        agents.support = {{ kind = "durable", app = "support" }}
    """
    await new_world.start_bot("m2m", config=config)
    for name in ("handbook", "support"):
        word = talk.word()
        await talk.sees(
            await talk.analyst.mention(talk.channel, f"--agent {name} {word}"), f"Answer to {word}"
        )
    assert "lacks a scope that this needs (genie). Make an OAuth secret" in await advice_to_admins(talk)
    assert "postgres" in scopes_in_use(new_world)


async def test_databricks_scopes_narrows_a_secret_that_has_them_all(new_world):
    await new_world.start_bot("m2m", DATABRICKS_SCOPES="genie, sql:read")
    assert len(rows_in(await long_result(new_world))) == 301
    assert scopes_in_use(new_world) == ["genie", "sql:read"]


@pytest.mark.parametrize(
    ("account", "scopes", "advice"),
    [
        ({"secret_scopes": ["genie"]}, "genie sql", "does not cover DATABRICKS_SCOPES (genie sql)"),
        ({"secret_scopes": ["jobs"]}, None, "has none of the scopes"),
        ({"is_entitled": False}, None, "databricks-sql-access or workspace-consume"),
    ],
)
async def test_a_scope_or_an_entitlement_is_named_to_admins_and_by_the_doctor(
    new_world, account, scopes, advice
):
    vars(new_world.databricks.principal).update(account)
    bot, talk = await new_world.start_bot("m2m", DATABRICKS_SCOPES=scopes), Talk(new_world)
    shown = await advice_to_admins(talk)
    assert advice in shown and "CAN VIEW" not in shown
    assert advice in await doctor(bot, "FAULT")


async def test_a_token_that_may_only_read_is_told_so(new_world):
    databricks, talk = new_world.databricks, Talk(new_world)
    await new_world.start_bot(DATABRICKS_TOKEN=databricks.add_token(databricks.owner, ["genie:read"]))
    assert "has too narrow a scope for this (genie:read)" in await advice_to_admins(talk)


async def test_lakebase_names_the_scope_that_it_needs(new_world):
    new_world.databricks.principal.secret_scopes = ["genie"]
    lakebase = {"PGHOST": "127.0.0.1", "PGPORT": 1, "PGDATABASE": "bot", "PGUSER": "bot"}
    bot = new_world.add_bot(
        "m2m", GENIEBOT_LAKEBASE_ENDPOINT=new_world.databricks.lakebase_endpoint, **lakebase
    )
    assert "the postgres scope" in await bot.refusal()


async def test_a_sign_in_with_the_read_only_scopes_gets_whole_results(new_world):
    new_world.databricks.oauth.integration.scopes = {"genie", "sql:read", "offline_access"}
    await new_world.start_bot("personal", GENIEBOT_OAUTH_SCOPES="genie sql:read offline_access")
    talk = Talk(new_world)
    await sign_in(new_world, talk.analyst)
    assert len(rows_in(await long_result(new_world, talk, talk.analyst.dm_channel))) == 301


@pytest.mark.parametrize("single_use", [True, False])
async def test_use_keeps_a_sign_in_alive_only_with_single_use_refresh_tokens(new_world, single_use):
    oauth, talk = new_world.databricks.oauth, Talk(new_world)
    oauth.single_use_refresh_tokens = single_use
    bot = await new_world.start_bot("personal")
    await sign_in(new_world, talk.analyst)

    async def ask_after_days(days):
        new_world.databricks.expire_tokens()
        for grant in oauth.refresh_tokens.values():
            grant.expires_at -= days * 86_400
        return await talk.ask(where=talk.analyst.dm_channel)

    await talk.report(await ask_after_days(5))
    question = await ask_after_days(5)
    await (talk.report(question) if single_use else sign_in_link(new_world, talk.analyst, 2))
    assert len(new_world.databricks.questions) == 1 + single_use
    assert "single-use refresh tokens" in await doctor(bot, "note")
