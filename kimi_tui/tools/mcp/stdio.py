"""An MCP server that we start as a program, with a message on each line of its stdin and stdout.

The SDK's own transport is not used. It hides the process, which therefore could not be made to end
with ours, and it waits up to four seconds for the process to end.
"""

import asyncio
import contextlib
import math
import os
from collections.abc import AsyncIterator
from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from kimi_tui.config.tools import McpConfig, McpConfigInFolder, with_variables
from kimi_tui.core.process import STDERR, Program, running
from kimi_tui.core.systems import system
from kimi_tui.core.text import parse_json

_LOG_BYTES = 4096


class StdioServer:
    def __init__(self, config: McpConfig) -> None:
        self._config = config
        self._log = b""  # the end of its stderr

    @property
    def last_words(self) -> str:
        return system.decode_output(self._log).strip().rpartition("\n")[2]

    @contextlib.asynccontextmanager
    async def streams(self) -> AsyncIterator[Any]:
        """Start the server, and yield the (incoming, outgoing) streams that the SDK needs."""
        config = self._config
        # The SDK's default is a few plain variables, and so has no API key.
        environment = get_default_environment() | with_variables(config.env)
        folder = os.path.expanduser(config.cwd) if isinstance(config, McpConfigInFolder) else ""
        command = system.program_command(config.command, environment, folder)
        received, incoming = anyio.create_memory_object_stream[SessionMessage](math.inf)
        outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()
        open_line = bytearray()

        def take(stream: int, data: bytes) -> bool:
            if stream == STDERR:
                self._log = (self._log + data)[-_LOG_BYTES:]
                return True
            open_line.extend(data)
            if b"\n" in data:
                *lines, open_line[:] = open_line.split(b"\n")
                for line in lines:
                    _pass_on(line, received)
            return True

        with received, incoming, outgoing, to_send:
            async with running(command, environment, take, cwd=folder or None) as program:
                writing = asyncio.create_task(_write(to_send, program))
                ending = asyncio.create_task(program.output_closed.wait())
                ending.add_done_callback(lambda _: received.close())
                try:
                    yield incoming, outgoing
                finally:
                    writing.cancel()
                    ending.cancel()
                    await program.ask_to_end()


def _pass_on(line: bytearray, received: MemoryObjectSendStream[SessionMessage]) -> None:
    """Pass a line on as a message. Other lines, such as banners and logs, are ignored."""
    with contextlib.suppress(ValueError, anyio.BrokenResourceError, anyio.ClosedResourceError):
        text = line.decode("utf-8-sig", "replace")
        try:
            message = jsonrpc_message_adapter.validate_json(text, by_name=False)
        except ValueError:  # the SDK refuses half an emoji, which `parse_json` repairs
            message = jsonrpc_message_adapter.validate_python(parse_json(text), by_name=False)
        received.send_nowait(SessionMessage(message))


async def _write(to_send: MemoryObjectReceiveStream[SessionMessage], program: Program) -> None:
    with contextlib.suppress(anyio.ClosedResourceError):
        async for item in to_send:
            text = item.message.model_dump_json(by_alias=True, exclude_unset=True)
            program.write(f"{text}\n".encode())
