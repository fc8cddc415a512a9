"""One connection to an MCP server, from its handshake until it is lost."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Any

from mcp import Client, ConnectionClosedError, MCPError
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import SessionNotFoundError
from mcp.types import Tool, ToolListChangedNotification

from kimi_tui.config.tools import McpConfig
from kimi_tui.core.errors import KimiError
from kimi_tui.tools.mcp.results import tool_result
from kimi_tui.tools.mcp.transport import Delivery, Transport, delivery
from kimi_tui.tools.tool import Result, failure

_MAX_PAGES = 1000
_LIST_PAUSE = 0.2  # seconds; a server may announce a change in answer to every listing

# With no handler, what the SDK logs would be printed over the screen.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class Connection:
    """`listed` is clear while the server's list of tools is known to be out of date."""

    def __init__(
        self, name: str, config: McpConfig, on_list: Callable[[list[Tool], str], None]
    ) -> None:
        self.lost = asyncio.Event()
        self.listed = asyncio.Event()
        self._name = name
        self._config = config
        self._on_list = on_list
        self._transport = Transport(config, lambda: self._lose("it closed the connection"))
        self._client: Client | None = None
        self._reason = ""
        self._stale = asyncio.Event()
        self._calls = 0
        self._idle = asyncio.Event()

    async def serve(self, on_ready: "Callable[[Connection], None]") -> None:
        """Returns if the session merely expired. Raises KimiError with any other end's reason."""
        try:
            async with asyncio.timeout(self._config.timeout) as deadline, AsyncExitStack() as stack:
                client = await self._transport.connect(stack, self._on_message)
                await self._list_tools(client)
                deadline.reschedule(None)
                self._client = client
                self.listed.set()
                on_ready(self)
                await self._until_lost(client)
        except Exception as error:  # whatever one server does, the chat goes on
            self._reason = self._transport.describe(error)
        finally:
            self._lose()
            last_words = self._transport.close()
        if self._reason:
            raise KimiError(self._reason + (f" ({last_words})" if last_words else ""))

    async def call(self, tool: str, arguments: dict[str, Any]) -> Result | None:
        """None if the call did not reach a session, and so is safe to send again."""
        if self._client is None or self.lost.is_set():
            return None
        self._calls += 1
        self._idle.clear()
        sent = Delivery()
        token = delivery.set(sent)
        try:
            async with asyncio.timeout(self._config.timeout):
                answer = await self._client.call_tool(tool, arguments)
        except Exception as error:
            return self._failed(error, sent)
        finally:
            delivery.reset(token)
            self._calls -= 1
            if not self._calls:
                self._idle.set()
        return await asyncio.to_thread(tool_result, answer, self._config.max_output)

    def _failed(self, error: Exception, sent: Delivery) -> Result | None:
        if sent.never_left(error) or isinstance(error, SessionNotFoundError):
            self._lose()
            return None
        reason = self._transport.describe(error)
        if isinstance(error, ConnectionClosedError):
            self._lose(reason)
        if isinstance(error, ConnectionClosedError | TimeoutError):
            reason += ". The call may have run, so it was not sent again."
        return failure(f"the MCP server {self._name} failed: {reason}")

    def _lose(self, reason: str = "") -> None:
        if not self.lost.is_set():
            self._reason = self._reason or reason
            self.lost.set()
            self.listed.set()

    async def _until_lost(self, client: Client) -> None:
        async with asyncio.TaskGroup() as group:
            watchers = [group.create_task(job(client)) for job in (self._relist, self._subscribe)]
            await self.lost.wait()
            for watcher in watchers:
                watcher.cancel()
        if self._calls:
            await self._idle.wait()  # each learns for itself whether it ran

    async def _on_message(self, message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            self._mark_stale()

    def _mark_stale(self) -> None:
        if not self.lost.is_set():
            self.listed.clear()
            self._stale.set()

    async def _subscribe(self, client: Client) -> None:
        """From the protocol of 2026 on, a server announces changes only to those who ask."""
        tools = client.server_capabilities.tools
        if not (tools and tools.list_changed):
            return
        with contextlib.suppress(ListenNotSupportedError, MCPError, SubscriptionLost, TimeoutError):
            async with client.listen(tools_list_changed=True) as changes:
                self._stale.set()  # for a change between the first listing and this
                with contextlib.suppress(SubscriptionLost):
                    async for _ in changes:
                        self._mark_stale()
                    return
            self._lose()

    async def _relist(self, client: Client) -> None:
        while await self._stale.wait():
            try:
                await self._list_tools(client)
            except (ConnectionClosedError, SessionNotFoundError):
                self._lose()
            except (MCPError, ValueError):
                pass  # the last list stands
            self.listed.set()
            await asyncio.sleep(_LIST_PAUSE)

    async def _list_tools(self, client: Client) -> None:
        self._stale.clear()
        tools: list[Tool] = []
        cursor = None
        for _ in range(_MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                return self._on_list(tools, client.instructions or "")
        raise ValueError("its list of tools does not end")
