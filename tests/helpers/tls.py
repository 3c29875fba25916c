"""Real TLS and a real proxy on loopback, in front of the stand-ins."""

import asyncio
import base64
import contextlib
import ssl

import trustme
from yarl import URL

SLACK, WORKSPACE = "slack.test", "workspace.test"


class Gateway:
    """Ends TLS with a private root certificate and passes the bytes on, as a network that inspects TLS does.

    It knows only the stand-ins that it was given, so nothing can go through it to anywhere else.
    """

    def __init__(self, folder):
        self._root = trustme.CA()
        self.root_file = folder / "root.pem"
        self._root.cert_pem.write_to_path(self.root_file)
        self.tunnels = []  # The host of each tunnel that the proxy opened.
        self.is_forged = lambda host: False  # Whether a new tunnel gets a certificate from an unknown root.
        self._ports, self._servers, self._writers = {}, [], []

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        for server in self._servers:
            server.close()
        self.hang_up()

    def hang_up(self):
        for writer in self._writers:
            writer.transport.abort()

    async def serve_tls(self, stand_in):
        """Move a stand-in to an https address on loopback."""
        port = URL(stand_in.url).port
        own_port = await self._listen(lambda *client: self._relay(*client, port), self._context("127.0.0.1"))
        stand_in.url = f"https://127.0.0.1:{own_port}"

    def hide(self, stand_in, host):
        """Move a stand-in to a name that only the proxy knows."""
        self._ports[host] = URL(stand_in.url).port
        stand_in.url = f"https://{host}"

    def alias(self, name, host):
        self._ports[name] = self._ports[host]

    async def serve_proxy(self, scheme="http"):
        """Start a proxy that asks for a password, and give its address."""
        port = await self._listen(self._tunnel, self._context("127.0.0.1") if scheme == "https" else None)
        return f"{scheme}://bot:hunter%402@127.0.0.1:{port}"

    def _context(self, host, root=None):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        (root or self._root).issue_cert(host).configure_cert(context)
        return context

    async def _listen(self, serve, context):
        async def accept(reader, writer):
            self._writers.append(writer)
            with contextlib.suppress(OSError, asyncio.IncompleteReadError), contextlib.closing(writer):
                await serve(reader, writer)

        self._servers.append(await asyncio.start_server(accept, "127.0.0.1", 0, ssl=context))
        return self._servers[-1].sockets[0].getsockname()[1]

    async def _tunnel(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        host = head.split()[1].decode().removesuffix(":443")
        if base64.b64encode(b"bot:hunter@2") not in head or host not in self._ports:
            writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
            return
        context = self._context(host, trustme.CA() if self.is_forged(host) else None)
        self.tunnels.append(host)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await writer.start_tls(context)
        await self._relay(reader, writer, self._ports[host])

    async def _relay(self, client_reader, client, port):
        async def pipe(reader, writer):
            with contextlib.suppress(OSError), contextlib.closing(writer):
                while data := await reader.read(65_536):
                    writer.write(data)

        server_reader, server = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pipe(client_reader, server), pipe(server_reader, client))
