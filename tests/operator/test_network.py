"""Both services, behind a private root certificate and a proxy."""

import ssl

import pytest

from bot import network
from bot.sandbox.databricks import Answer, cite
from tests.helpers.questions import Talk, numbers
from tests.helpers.tls import SLACK, WORKSPACE, Gateway
from tests.helpers.waiting import eventually
from tests.helpers.world import rows_in


@pytest.fixture
async def gateway(tmp_path):
    async with Gateway(tmp_path) as gateway:
        yield gateway


@pytest.fixture
async def proxied(new_world, gateway):
    """A world whose services only the proxy can reach, with the proxy and the root certificate in `.env`."""
    gateway.hide(new_world.slack, SLACK)
    gateway.hide(new_world.databricks, WORKSPACE)
    text = f"https_proxy={await gateway.serve_proxy()}\nSSL_CERT_FILE=root.pem\n"
    (new_world.folder / ".env").write_text(text)
    return new_world


async def use_every_route(world):
    """Go through the socket, the Web API, Genie, an upload and a response_url."""
    talk, query = Talk(world), numbers(300)
    question, _ = await talk.answered(query, Answer(f"Many. {cite(query)}", query))
    [file] = await talk.files(question)
    assert len(rows_in(file)) == 301
    await talk.analyst.command(talk.channel, "/genie help")
    await talk.sees(talk.channel, "/genie")


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
async def test_a_named_root_certificate_is_trusted(new_world, gateway, variable):
    await gateway.serve_tls(new_world.slack)
    await gateway.serve_tls(new_world.databricks)
    await new_world.start_bot("m2m", **{variable: gateway.root_file})
    await use_every_route(new_world)


async def test_the_proxy_and_the_root_certificate_can_come_from_dotenv(proxied, gateway):
    bot = await proxied.start_bot("m2m", https_proxy="")
    await use_every_route(proxied)
    assert set(gateway.tunnels) == {SLACK, WORKSPACE}
    assert "FAULT" not in await bot.command("doctor")
    assert "hunter" not in bot.log


async def test_a_proxy_that_speaks_tls_is_taken_from_the_environment_first(proxied, gateway):
    (proxied.folder / ".env").write_text("HTTPS_PROXY=socks5://127.0.0.1:1\nSSL_CERT_FILE=root.pem")
    await proxied.start_bot(https_proxy=await gateway.serve_proxy("https"))
    await use_every_route(proxied)


async def test_slacks_untrusted_certificate_stops_the_start_and_the_doctor_names_both(new_world, gateway):
    new_world.errors_expected = True
    await gateway.serve_tls(new_world.slack)
    await gateway.serve_tls(new_world.databricks)
    bot = new_world.add_bot("m2m", timers={"slack_patience": 600})
    last_words = (await bot.refusal()).splitlines()[-1]
    faults = [line for line in (await bot.command("doctor")).splitlines() if line.startswith("FAULT")]
    assert [line.split()[1] for line in faults] == ["Slack:", "Databricks:"]
    for line in (last_words, *faults):
        assert "certificate of 127.0.0.1 is not trusted (unable to get local issuer certificate)" in line
        assert "SSL_CERT_FILE" in line


async def test_an_untrusted_certificate_on_the_socket_alone_stops_the_start(proxied, gateway):
    proxied.errors_expected = True
    gateway.alias(sockets := f"wss.{SLACK}", SLACK)
    proxied.slack.socket_url, gateway.is_forged = f"https://{sockets}", lambda host: host == sockets
    assert (await proxied.add_bot().refusal()).splitlines()[-1].startswith(f"The certificate of {sockets}")
    assert f"FAULT Socket: The certificate of {sockets}" in await proxied.bot.command("doctor")


@pytest.mark.parametrize("auth", ["pat", "m2m"])
async def test_databricks_untrusted_certificate_is_logged_and_the_asker_is_told_plainly(
    proxied, gateway, auth
):
    proxied.errors_expected = True
    gateway.is_forged = lambda host: host == WORKSPACE
    bot = await proxied.start_bot(auth)
    assert "SSL_CERT_FILE" in (await eventually(lambda: bot.errors))[0]
    talk = Talk(proxied)
    failure = await talk.sees(await talk.ask(), "I cannot connect to Databricks")
    assert "SSL_CERT_FILE" not in failure.text
    [line] = await eventually(lambda: [line for line in bot.log.splitlines() if "needs_attention" in line])
    assert "is not trusted" in line and "SSL_CERT_FILE" in line
    assert gateway.tunnels.count(WORKSPACE) <= 4


async def test_a_running_bot_names_slacks_certificate_and_carries_on_once_it_is_mended(proxied, gateway):
    proxied.errors_expected = True
    bot = await proxied.start_bot(timers={"socket_ping": 0.5})
    gateway.is_forged = lambda host: host == SLACK
    gateway.hang_up()
    await eventually(lambda: f"The certificate of {SLACK} is not trusted" in bot.log)
    gateway.is_forged = lambda host: False
    await proxied.slack.connected()
    _, report = await Talk(proxied).answered()
    assert "Answer to" in report.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("SSL_CERT_FILE=missing.pem", "SSL_CERT_FILE names no file that can be read"),
        ("REQUESTS_CA_BUNDLE=.env", "REQUESTS_CA_BUNDLE names a file with no certificate in PEM form"),
        ("HTTPS_PROXY=socks5://bot:hunter2@127.0.0.1:1", "HTTPS_PROXY is not the address of an HTTP proxy"),
        ("HTTP_PROXY=http://bot:hunter2/@127.0.0.1:1", "HTTP_PROXY is not the address of an HTTP proxy"),
    ],
)
async def test_a_malformed_variable_is_refused_with_its_cause(new_world, line, cause):
    (new_world.folder / ".env").write_text(line)
    said = await new_world.add_bot().refusal()
    assert said.startswith(cause)
    assert "hunter2" not in said


@pytest.mark.parametrize("system", ["Linux", "Darwin"])
def test_a_named_root_is_added_to_those_of_the_system(gateway, monkeypatch, system):
    """On Linux, truststore too reads OpenSSL's files, which it does as it begins a connection."""
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(gateway.root_file))
    monkeypatch.setattr("platform.system", lambda: system)
    context = network.tls_context.__wrapped__()
    connection = context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_hostname=SLACK)
    trusted = set(connection.context.get_ca_certs(binary_form=True))
    assert ssl.PEM_cert_to_DER_cert(gateway.root_file.read_text()) in trusted
    assert len(trusted) > 1
    assert (context.check_hostname, context.verify_mode) == (True, ssl.CERT_REQUIRED)
