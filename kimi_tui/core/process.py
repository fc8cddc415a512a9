"""Running a program in a process group of its own, without the API keys."""

import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple

from kimi_tui.core.text import redact

# Is given each piece of output and its stream's number. Returns whether more is wanted.
Sink = Callable[[int, bytes], bool]

_LINGER_SECONDS = 0.5


class Ending(NamedTuple):
    """`status` is negative if a signal ended the program."""

    status: int
    cause: Literal["exit", "timeout", "enough"]


class _Watcher(asyncio.SubprocessProtocol):
    def __init__(self, sink: Sink) -> None:
        self.enough = False
        self.ended = asyncio.Event()
        self.exited = asyncio.Event()
        self._sink = sink

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if not self._sink(fd, data):
            self.enough = True
            self.ended.set()

    def process_exited(self) -> None:
        self.exited.set()
        # A child left in the background may hold the pipes open for ever.
        asyncio.get_running_loop().call_later(_LINGER_SECONDS, self.ended.set)

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()


def keyless_environment(key_variables: Collection[str]) -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name not in key_variables and redact(value) == value
    }


async def run_process(
    command: Sequence[str],
    environment: dict[str, str],
    sink: Sink,
    timeout: float,
    *,
    stdin: bytes | None = None,
    merge_stderr: bool = False,
) -> Ending:
    """However this ends, so does the group. Raises OSError or ValueError if it cannot start."""
    pipes = asyncio.subprocess
    start = asyncio.get_running_loop().subprocess_exec(
        lambda: _Watcher(sink),
        *command,
        stdin=pipes.DEVNULL if stdin is None else pipes.PIPE,
        stderr=pipes.STDOUT if merge_stderr else pipes.PIPE,
        env=environment,
        start_new_session=True,  # which also keeps it from the terminal
    )
    starting = asyncio.create_task(start)
    try:
        # If the start itself were cancelled, asyncio would end the program but not its children.
        process, watcher = await asyncio.shield(starting)
    except asyncio.CancelledError:
        with contextlib.suppress(OSError, ValueError):
            await _end_group(*await starting)
        raise
    cause: Literal["exit", "timeout", "enough"]
    try:
        if stdin is not None:
            pipe = process.get_pipe_transport(0)
            assert isinstance(pipe, asyncio.WriteTransport)
            pipe.write(stdin)
            pipe.close()
        async with asyncio.timeout(timeout):
            await watcher.ended.wait()
        cause = "enough" if watcher.enough else "exit"
    except TimeoutError:
        cause = "timeout"
    finally:
        await _end_group(process, watcher)
    return Ending(process.get_returncode() or 0, cause)


async def _end_group(process: asyncio.SubprocessTransport, watcher: _Watcher) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.get_pid(), signal.SIGKILL)
    else:
        process.close()
    try:
        await watcher.exited.wait()
    finally:
        process.close()
