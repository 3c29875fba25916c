"""Which certificates the bot trusts and which proxy it uses, for Slack and Databricks alike.

Both come from the usual variables of the process. Loading the settings copies those of `.env` there.
"""

import functools
import ipaddress
import os
import platform
import ssl
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import certifi
import truststore

CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE")
PROXY_VARIABLES = ("HTTPS_PROXY", "ALL_PROXY", "HTTP_PROXY", "NO_PROXY")


@functools.cache
def tls_context() -> ssl.SSLContext:
    """Trust the system's certificates, and any that the environment adds."""
    if platform.system() == "Linux":
        # Here truststore would read the same files again for each connection, and hold the event loop 25 ms.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        system = ssl.get_default_verify_paths()  # By name, or SSL_CERT_FILE would take their place.
        with suppress(OSError):
            context.load_verify_locations(cafile=system.openssl_cafile)
        # A small container image may have no certificates, so the public ones are added too.
        context.load_verify_locations(cafile=certifi.where(), capath=system.openssl_capath)
    else:
        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for name in CERTIFICATE_VARIABLES:
        _add_certificates(context, name)
    return context


def _add_certificates(context: ssl.SSLContext, variable: str) -> None:
    if not (path := os.environ.get(variable)):
        return
    if variable == "SSL_CERT_DIR" or Path(path).is_dir():
        context.load_verify_locations(capath=path)
    else:
        context.load_verify_locations(cafile=path)


def certificate_fault(error: BaseException | None, host: str) -> str | None:
    """If a connection failed over a certificate, say what is wrong with it and what the operator can do."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    if error is None:
        return None
    reason = getattr(error, "verify_message", "it could not be verified").rstrip(".")
    return (
        f"The certificate of {host} is not trusted ({reason}). If the network inspects TLS, add its root "
        "certificate to the system's, or name a PEM file that holds it in SSL_CERT_FILE."
    )


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@functools.lru_cache(maxsize=32)
def proxy_for(host: str) -> str | None:
    """Give the proxy that the environment names for a host. Loopback never has one."""
    if is_loopback(host) or urllib.request.proxy_bypass(host):
        return None
    return next(iter(_proxies().values()), None)


def _proxies() -> dict[str, str]:
    """Give each proxy by the name of its variable. The first is the one to use."""
    found = urllib.request.getproxies()
    return {
        f"{kind.upper()}_PROXY": found[kind] if "://" in found[kind] else f"http://{found[kind]}"
        for kind in ("https", "all", "http")
        if kind in found
    }


def problems() -> Iterator[str]:
    """Say what is wrong with the variables. No value is repeated, as a proxy's may hold a password."""
    for name in CERTIFICATE_VARIABLES:
        try:
            _add_certificates(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), name)
        except ssl.SSLError:
            yield (
                f"{name} names a file with no certificate in PEM form. "
                "Convert it with: openssl x509 -inform der -in root.cer -out root.pem"
            )
        except OSError as error:
            yield f"{name} names no file that can be read: {error.strerror}."
    name, proxy = next(iter(_proxies().items()), ("", ""))
    if proxy and not _is_http_address(proxy):
        yield (
            f"{name} is not the address of an HTTP proxy. Set HTTPS_PROXY to http://host:port or "
            "http://user:password@host:port, with any punctuation in the password percent-encoded."
        )


def _is_http_address(address: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(address)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    return False
