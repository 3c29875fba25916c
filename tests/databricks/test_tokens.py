import asyncio
import os
import time
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest
from aiohttp import web

from bot.databricks import errors, lakebase
from bot.databricks.oauth import OAuthApp
from bot.databricks.tokens import ServicePrincipal, StaticToken
from bot.sandbox.databricks import Refuse
from tests.databricks.support import canned

CALLBACK = "http://127.0.0.1:3000/oauth/callback"


@pytest.fixture
def principal(fake, connect):
    databricks = connect(fake.url)
    return databricks.caller(ServicePrincipal(databricks, fake.principal.user_name, fake.principal.secret))


@pytest.fixture(params=["confidential", "public"])
def app(request, fake, connect):
    integration = fake.oauth.integration
    integration.redirect_urls.add(CALLBACK)
    if request.param == "public":
        integration.secret = None
    return OAuthApp(
        connect(fake.url), integration.client_id, integration.secret, CALLBACK, "genie, offline_access"
    )


async def sign_in(fake, app, verifier=None):
    url, own_verifier = await app.authorization("a state")
    back = parse_qs(urlsplit(fake.oauth.consent(url, fake.owner)).query)
    assert back["state"] == ["a state"]
    return await app.exchange(back["code"][0], verifier or own_verifier)


async def test_many_callers_share_one_token_and_one_renewal(fake, principal):
    await asyncio.gather(*(principal.me() for _ in range(20)))
    assert len(fake.oauth.issued) == 1
    fake.expire_tokens()
    await asyncio.gather(*(principal.me() for _ in range(20)))
    assert len(fake.oauth.issued) == 2


async def test_a_token_is_renewed_before_it_expires(principal, monkeypatch):
    first, now = await principal.tokens.token(), time.time()
    monkeypatch.setattr("bot.databricks.tokens.time.time", lambda: now + 3570)
    assert await principal.tokens.token() != first


async def test_a_fresh_token_is_asked_for_only_once(fake, principal):
    fake.faults.refuse("/Me", error=Refuse(403, message="Token is expired", times=5))
    with pytest.raises(errors.SignInNeeded):
        await principal.me()
    assert len(fake.oauth.issued) == 2


async def test_a_refused_static_token_is_not_sent_again(fake, connect):
    with pytest.raises(errors.SignInNeeded):
        await connect(fake.url).caller(StaticToken("wrong")).me()
    assert len(fake.calls) == 1


async def test_a_wrong_secret_is_no_outage(fake, connect):
    with pytest.raises(errors.SignInNeeded):
        await ServicePrincipal(connect(fake.url), fake.principal.user_name, "wrong").token()


async def test_without_a_token_nothing_was_sent_and_the_next_call_works(fake, principal):
    fake.faults.refuse("/oidc", error=Refuse(500))
    with pytest.raises(errors.NotSent):
        await principal.me()
    assert (await principal.me()).id == fake.principal.id


async def test_sign_in_and_refresh(fake, connect, app):
    grant = await sign_in(fake, app)
    renewed = await app.refresh(grant.refresh_token)
    assert (await connect(fake.url).caller(StaticToken(renewed.access_token)).me()).id == fake.owner.id
    assert renewed.refresh_token != grant.refresh_token
    assert renewed.expires_at == pytest.approx(time.time() + 3600, abs=120)
    assert grant.access_token not in repr(grant) and grant.refresh_token not in repr(grant)
    assert "OAUTHLIB_INSECURE_TRANSPORT" not in os.environ


async def test_a_sign_in_whose_scopes_do_not_reach_scim_is_named_by_its_token(fake, app):
    grant = await sign_in(fake, app)
    assert (await app.account(grant)).id == fake.owner.id
    fake.faults.refuse("/Me", error=Refuse(403, message="Invalid scope, required scopes: scim", times=2))
    assert (await app.account(grant)).user_name == fake.owner.user_name
    with pytest.raises(errors.ScopeMissing):
        await app.account(replace(grant, access_token="opaque"))


async def test_a_code_needs_its_own_verifier(fake, app):
    with pytest.raises(errors.SignInNeeded):
        await sign_in(fake, app, verifier=(await app.authorization("other"))[1])


@pytest.mark.parametrize("error", ["invalid_grant", "invalid_request"])
async def test_a_dead_refresh_token_needs_a_sign_in(fake, app, error):
    fake.oauth.dead_refresh_error = error
    with pytest.raises(errors.SignInNeeded):
        await app.refresh("dead")


async def test_an_outage_does_not_end_a_sign_in(fake, app):
    grant = await sign_in(fake, app)
    fake.begin_outage()
    with pytest.raises(errors.Unavailable):
        await app.refresh(grant.refresh_token)


async def test_nor_does_a_blocked_address(connect):
    blocked = [web.json_response({"message": "Blocked by Databricks IP ACL"}, status=403) for _ in range(3)]
    async with canned(*blocked) as server:
        with pytest.raises(errors.Forbidden):
            await OAuthApp(connect(server.url), "id", None, CALLBACK, "genie").refresh("kept")


async def test_a_refresh_token_that_is_not_rotated_is_kept(connect):
    no_discovery = [web.Response(text="<html>Sign in</html>"), web.Response(status=404)]
    async with canned(*no_discovery, {"access_token": "new", "expires_in": "60"}) as server:
        grant = await OAuthApp(connect(server.url), "id", None, CALLBACK, "genie").refresh("kept")
    assert (grant.access_token, grant.refresh_token) == ("new", "kept")


async def test_lakebase_password(fake, principal):
    token, expiry = await lakebase.password(principal, fake.lakebase_endpoint)
    assert token.startswith("eyJ")
    assert expiry == pytest.approx(time.time() + 3600, abs=120)
