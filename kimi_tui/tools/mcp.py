"""One MCP server's connection, through the official SDK."""

import asyncio
import importlib
import json
import os
import tempfile
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any, TextIO

from kimi_tui.config.tools import McpConfig
from kimi_tui.core.text import one_line, redact
from kimi_tui.tools.tool import Result, failure, tidy_output

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult
    from mcp.types import Tool as McpTool

_MAX_PAGES = 1000
_INSTALL = "MCP needs the `mcp` extra: reinstall kimi-tui from its folder as '.[mcp]'"


class McpServer:
    """The SDK must be entered and left in one task, so each server has its own."""

    def __init__(self, name: str, config: McpConfig, report: Callable[[str], None]) -> None:
        self.name = name
        self.config = config
        self.tools: list[McpTool] = []
        self.problem = ""
        self.settled = asyncio.Event()
        self._report = report
        self._client: Client | None = None
        self._task = asyncio.create_task(self._serve())

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _serve(self) -> None:
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                await asyncio.to_thread(importlib.import_module, "mcp")
                async with asyncio.timeout(self.config.timeout) as deadline:
                    async with AsyncExitStack() as stack:
                        client = await self._connect(stack, log)
                        self.tools = await _list_tools(client)
                        self._client = client
                        deadline.reschedule(None)
                        self.settled.set()
                        await asyncio.Future()
            except ImportError:
                self._fail(_INSTALL)
            except Exception as error:  # whatever one server does, the chat goes on
                log.seek(0)
                last_words = log.read().strip().rpartition("\n")[2]
                self._fail(_describe(error) + (f" ({last_words})" if last_words else ""))
            finally:
                self._client = None
                self.settled.set()

    def _fail(self, reason: str) -> None:
        self.problem = one_line(redact(reason), 300)
        self._report(f"MCP server {self.name} is not available: {self.problem}")

    async def _connect(self, stack: AsyncExitStack, log: TextIO) -> "Client":
        import httpx2
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        config = self.config
        if config.url:
            timeout = httpx2.Timeout(config.timeout, read=None)
            http = httpx2.AsyncClient(headers=config.headers, timeout=timeout)
            await stack.enter_async_context(http)
            transport = streamable_http_client(config.url, http_client=http)
        else:
            # The SDK passes on only a few plain variables, and so no API key.
            program = os.path.expanduser(config.command[0])
            parameters = StdioServerParameters(
                command=program, args=list(config.command[1:]), env=config.env
            )
            transport = stdio_client(parameters, errlog=log)
        client = Client(transport, read_timeout_seconds=config.timeout)
        return await stack.enter_async_context(client)

    async def call(self, tool: str, arguments: dict[str, Any]) -> Result:
        from mcp import ConnectionClosedError

        if self._client is None:
            return failure(f"the MCP server {self.name} is not connected: {self.problem}")
        try:
            async with asyncio.timeout(self.config.timeout):
                result = await self._client.call_tool(tool, arguments)
        except Exception as error:
            if isinstance(error, ConnectionClosedError) and not self.problem:
                self._fail("it closed the connection")
            return failure(f"the MCP server {self.name} failed: {redact(_describe(error))}")
        text = tidy_output(_text(result), self.config.max_output)
        return failure(text) if result.is_error else Result(text)


async def _list_tools(client: "Client") -> list["McpTool"]:
    tools, cursor = [], None
    for _ in range(_MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            return tools
    raise ValueError("its list of tools does not end")


def _text(result: "CallToolResult") -> str:
    parts = []
    for block in result.content:
        inner = getattr(block, "resource", block)
        text = getattr(inner, "text", None) or getattr(inner, "uri", None)
        parts.append(
            str(text or "") if text or block.type == "text" else f"[{block.type} left out]"
        )
    if not parts and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(parts)


def _describe(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return "it timed out" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
