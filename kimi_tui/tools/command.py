"""Tools that are programs: JSON on stdin, the result on stdout, and no shell."""

import asyncio
import contextlib
import json
import os
import shlex
import signal
import sys
from collections.abc import Collection
from functools import partial
from typing import Any

from kimi_tui.config.tools import ToolConfig
from kimi_tui.core.text import redact
from kimi_tui.tools.dialect import wire_schema
from kimi_tui.tools.tool import Result, Tool, failure, tidy_output


def command_tool(name: str, config: ToolConfig, key_variables: Collection[str]) -> Tool:
    schema = config.parameters or {"type": "object"}
    run = partial(_run, config, key_variables)
    origin = shlex.join(config.command)
    return Tool(name, config.description, schema, wire_schema(schema), run, origin, config.trusted)


class _Output(asyncio.SubprocessProtocol):
    """Collects both streams until they close, or until stdout has more than anyone will read."""

    def __init__(self, limit: int) -> None:
        self.streams = {1: bytearray(), 2: bytearray()}
        self.overflowed = False
        self.ended = asyncio.Event()
        self.exited = asyncio.Event()
        self._room = limit * 4 + 1024  # a character takes up to four bytes

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if len(self.streams[fd]) <= self._room:
            self.streams[fd] += data
        elif fd == 1:
            self.overflowed = True
            self.ended.set()

    def process_exited(self) -> None:
        self.exited.set()
        # A child left in the background may hold the pipes open for ever.
        asyncio.get_running_loop().call_later(0.5, self.ended.set)

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()

    def text(self, *fds: int) -> str:
        return "".join(self.streams[fd].decode(errors="replace") for fd in fds)


async def _run(config: ToolConfig, key_variables: Collection[str], arguments: Any) -> Result:
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in key_variables and redact(value) == value
    }
    try:
        process, output = await asyncio.get_running_loop().subprocess_exec(
            lambda: _Output(config.max_output),
            os.path.expanduser(config.command[0]),
            *config.command[1:],
            env=environment,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return failure(f"{config.command[0]} could not be started: {error}")
    try:
        stdin = process.get_pipe_transport(0)
        assert isinstance(stdin, asyncio.WriteTransport)
        stdin.write(json.dumps(arguments, ensure_ascii=False).encode())
        stdin.close()
        await asyncio.wait_for(output.ended.wait(), config.timeout)
    except TimeoutError:
        text = tidy_output(output.text(1), config.max_output)
        return failure(f"the tool timed out after {config.timeout:g} s.\n{text}".rstrip())
    finally:
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.get_pid(), signal.SIGKILL)
        else:
            process.close()
        try:
            await output.exited.wait()
        finally:
            process.close()
    if (status := process.get_returncode()) and not output.overflowed:
        text = tidy_output(output.text(2, 1), config.max_output)
        return failure(f"the tool exited with status {status}.\n{text}".rstrip())
    return Result(tidy_output(output.text(1), config.max_output, cut=output.overflowed))
