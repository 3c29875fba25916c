"""The HTTP connections to Databricks.

For each request, httpx looks at every connection in its pool. With 2,000 streams open in one pool, that adds
a third to the processor time of a question. So connections are spread over many small pools.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from bot import network

POOL_SIZE = 8


class Pools:
    def __init__(self) -> None:
        # By proxy, or None: the pools that use it, and how many requests each one is serving.
        self._loads: dict[str | None, dict[httpx.AsyncClient, int]] = {}

    @contextmanager
    def lend(self, host: str) -> Iterator[httpx.AsyncClient]:
        """Lend the first pool that has room, for one request to a host."""
        proxy = network.proxy_for(host)
        loads = self._loads.setdefault(proxy, {})
        pool = next((pool for pool, load in loads.items() if load < POOL_SIZE), None) or _open_pool(proxy)
        loads[pool] = loads.get(pool, 0) + 1
        try:
            yield pool
        finally:
            loads[pool] -= 1

    async def close(self) -> None:
        for pool in [pool for loads in self._loads.values() for pool in loads]:
            await pool.aclose()


def _open_pool(proxy: str | None) -> httpx.AsyncClient:
    tls = network.tls_context()
    return httpx.AsyncClient(
        verify=tls,
        proxy=httpx.Proxy(proxy, ssl_context=tls if proxy.startswith("https:") else None) if proxy else None,
        trust_env=False,
        # A pool with more connections than this, even busy ones, closes each as soon as it is idle.
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=POOL_SIZE),
        follow_redirects=False,
    )
