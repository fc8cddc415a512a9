"""Searching and fetching through a provider's own endpoints, each call a charge."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, Literal, TypeVar

from kimi_tui.chat.workspace import Workspace
from kimi_tui.core.catalog import Provider
from kimi_tui.core.errors import ApiError, Retry
from kimi_tui.core.usage import Bill, Usage

# A tool is called with its arguments alone, so a run's task says here who is to hear of a wait.
RETRY_LISTENER: ContextVar[Callable[[Retry], None]] = ContextVar("retry_listener")

Kind = Literal["search", "fetch"]
T = TypeVar("T")


def _tell_retry(retry: Retry) -> None:
    if listener := RETRY_LISTENER.get(None):
        listener(retry)


class Web:
    def __init__(
        self,
        workspace: Workspace,
        provider: Provider,
        charge: Callable[[Kind, Provider, str, Bill], None],
    ) -> None:
        self._workspace = workspace
        self._provider = provider
        self._charge = charge

    async def search(self, query: str, limit: int) -> list[dict[str, Any]]:
        client = await self._workspace.client(self._provider)
        call = client.search(query, limit, _tell_retry)
        return await self._billed("search", self._provider.search_price, call)

    async def fetch(self, url: str) -> dict[str, Any]:
        client = await self._workspace.client(self._provider)
        return await self._billed("fetch", None, client.fetch(url, _tell_retry))

    async def _billed(self, kind: Kind, price: float | None, call: Awaitable[T]) -> T:
        try:
            result = await call
        except ApiError as error:
            if error.maybe_billed:
                self._charge(kind, self._provider, "", Bill(Usage(estimated=True), price, 0, 1))
            raise
        self._charge(kind, self._provider, "", Bill(cost=price, requests=1))
        return result
