"""Every configured tool, in an order that is the same on each run, for the cache's sake."""

import asyncio
from collections.abc import Callable, Collection
from functools import partial
from typing import TYPE_CHECKING

from kimi_tui.config.file import Config
from kimi_tui.core.text import repair
from kimi_tui.tools.search import SEARCH_NAMES
from kimi_tui.tools.tool import Tool

if TYPE_CHECKING:
    from kimi_tui.tools.mcp import McpServer


class Toolbox:
    """`report` is told of servers that fail and of tools that are left out.

    Each tool carries its server's instructions: see `server_instructions` in `tool.py`.
    """

    def __init__(self, config: Config, key_variables: Collection[str]) -> None:
        self.report: Callable[[str], None] = lambda _: None
        self.on_change: Callable[[], None] = lambda: None
        self.tools: list[Tool] = []
        self.left_out: list[str] = []
        self.servers: list[McpServer] = []
        self._config = config
        self._key_variables = key_variables
        self._loading: asyncio.Task[None] | None = None
        self._waited = False

    @property
    def loading(self) -> bool:
        """Whether `tools` may yet grow."""
        configured = bool(self._config.tools or self._config.mcp)
        return configured and not (self._loading and self._loading.done())

    def start(self) -> None:
        """Connect and check schemas in the background."""
        if self._loading is None and self.loading:
            self._loading = asyncio.create_task(self._load())

    async def loaded(self) -> None:
        self.start()
        if self._loading:
            await asyncio.wait([self._loading])

    async def settle(self) -> None:
        """Wait for the servers, but once only and for no longer than `mcp_wait`."""
        self.start()
        if self._loading is None or self._loading.done() or self._waited:
            return
        await asyncio.wait([self._loading], timeout=self._config.mcp_wait)
        self._waited = True
        if not self._loading.done():
            await self._rebuild()
        for server in self.servers:
            if not server.settled.is_set():
                self.report(f"MCP server {server.name} has not answered; going on without it.")

    async def close(self) -> None:
        if self._loading:
            self._loading.cancel()
        await asyncio.gather(*(server.close() for server in self.servers))

    async def _load(self) -> None:
        from kimi_tui.tools.mcp import McpServer

        tables = sorted(self._config.mcp.items())
        self.servers = [McpServer(name, table, self._tell) for name, table in tables]
        for server in self.servers:
            await server.settled.wait()
        await self._rebuild()

    def _tell(self, text: str) -> None:
        self.report(text)

    async def _rebuild(self) -> None:
        self.tools, left_out = await asyncio.to_thread(self._build)
        for text in left_out:
            if text not in self.left_out:
                self.report(text)
        self.left_out = left_out

    def _build(self) -> tuple[list[Tool], list[str]]:
        from kimi_tui.tools.command import command_tool
        from kimi_tui.tools.dialect import wire_name, wire_schema

        tools, left_out = [], []
        for name, table in sorted(self._config.tools.items()):
            try:
                tools.append(command_tool(name, table, self._key_variables))
            except ValueError as error:
                left_out.append(f"Tool {name} is left out: {error}.")
        taken = {*SEARCH_NAMES, *self._config.tools}
        for server in self.servers:
            trusted = server.config.trusted
            for listed in sorted(server.tools, key=lambda listed: listed.name):
                try:
                    offered = wire_schema(listed.input_schema)
                except ValueError as error:
                    left_out.append(f"Tool {listed.name} of {server.name} is left out: {error}.")
                    continue
                name = wire_name(f"{server.name}__{listed.name}", taken)
                taken.add(name)
                tools.append(
                    Tool(
                        name,
                        repair(listed.description or ""),
                        listed.input_schema,
                        offered,
                        partial(server.call, listed.name),
                        f"{listed.name} on the MCP server {server.name}",
                        trusted if isinstance(trusted, bool) else listed.name in trusted,
                    )
                )
        return tools, left_out
