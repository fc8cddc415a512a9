"""The connections that all open chats share: one client, key and rate limit per provider."""

import asyncio
from collections import defaultdict
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kimi_tui.config.credentials import KeySource, read_key, refuse_subscription_key
from kimi_tui.config.file import Config
from kimi_tui.core.catalog import Provider
from kimi_tui.core.threads import in_thread

if TYPE_CHECKING:
    from kimi_tui.api.client import Client


class ProviderPool:
    def __init__(self, config: Config, *, demo: bool) -> None:
        self._config = config
        self._demo = demo
        # A client with an old key is kept until the pool closes, since a reply may be using it.
        self._clients: dict[tuple[Provider, KeySource | None], Client] = {}
        self._keys: dict[KeySource | None, asyncio.Task[str]] = {}
        self._connecting: dict[Provider, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def client(self, provider: Provider, source: KeySource | None) -> "Client":
        key = await self._key(source) if source else ""
        self.check_key(key, provider)
        # Leave the models out of the dict key. Otherwise finding a new model would create a second
        # client, with a throttle of its own.
        provider = replace(provider, models=(), default_model="")
        async with self._connecting[provider]:
            if (provider, source) not in self._clients:
                # Importing httpx and loading certificates take too long for the event loop.
                client = await asyncio.to_thread(self._connect, provider, key)
                self._clients[provider, source] = client
        return self._clients[provider, source]

    def check_key(self, key: str, provider: Provider) -> None:
        table = self._config.providers.get(provider.name)
        if not (table and table.base_url):  # an address of the user's own may take any key
            refuse_subscription_key(key, provider)

    async def _key(self, source: KeySource) -> str:
        """Read a key once for all chats, because a key command may ask for a passphrase."""
        reading = self._keys.get(source)
        if reading is None or (reading.done() and (reading.cancelled() or reading.exception())):
            reading = self._keys[source] = asyncio.create_task(in_thread(read_key, source))
        return await asyncio.shield(reading)

    def _connect(self, provider: Provider, key: str) -> "Client":
        from kimi_tui.api.client import Client

        transport = None
        if self._demo:
            from kimi_tui.api import demo

            transport = demo.transport()
        return Client(
            provider,
            key,
            timeout=self._config.timeout,
            retry_delay=self._config.retry_delay,
            transport=transport,
        )

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()
