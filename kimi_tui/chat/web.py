"""Searching and fetching through a provider's own endpoints, each call a charge."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, Literal, TypeVar

from kimi_tui.chat.fees import Fee
from kimi_tui.chat.workspace import Workspace
from kimi_tui.core.catalog import Provider
from kimi_tui.core.errors import ApiError, Retry

Kind = Literal["search", "fetch"]
T = TypeVar("T")

# A tool is called with its arguments alone, so a run's task says here who is to hear of a wait,
# and who pays.
RETRY_LISTENER: ContextVar[Callable[[Retry], None]] = ContextVar("retry_listener")
PAYER: ContextVar[Callable[[Kind], Fee]] = ContextVar("payer")


def _tell_retry(retry: Retry) -> None:
    if listener := RETRY_LISTENER.get(None):
        listener(retry)


class Web:
    def __init__(self, workspace: Workspace, provider: Provider) -> None:
        self._workspace = workspace
        self._provider = provider

    async def search(self, query: str, limit: int) -> list[dict[str, Any]]:
        client = await self._workspace.client(self._provider)
        return await _billed("search", client.search(query, limit, _tell_retry))

    async def fetch(self, url: str) -> dict[str, Any]:
        client = await self._workspace.client(self._provider)
        return await _billed("fetch", client.fetch(url, _tell_retry))


async def _billed(kind: Kind, call: Awaitable[T]) -> T:
    fee = PAYER.get()(kind)
    try:
        result = await call
    except ApiError as error:
        if error.maybe_billed:
            fee.settle(estimated=True)
        else:
            fee.withdraw()
        raise
    except BaseException:
        fee.settle(estimated=True)  # stopped, perhaps after the service had done the work
        raise
    fee.settle()
    return result
