"""Running a program in a process group of its own, without the API keys."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Callable, Collection
from typing import Any, Literal, NamedTuple, cast

from kimi_tui.core.systems import system
from kimi_tui.core.text import redact

# A callback that gets a stream's number and a piece of its output, and returns whether more output
# is wanted.
Sink = Callable[[int, bytes], bool]

STDOUT, STDERR = 1, 2

_LINGER_SECONDS = 0.5
_GRACE_SECONDS = 0.2  # for each of the two ways in which a program is asked to end


class Ending(NamedTuple):
    """How a program ended. `status` is negative if a signal ended it."""

    status: int
    cause: Literal["exit", "timeout", "enough"]


class Program(asyncio.SubprocessProtocol):
    """A running program, whose output goes to a sink.

    `ended` is set once the program has exited and its output has arrived, or once the sink wants no
    more output.
    """

    def __init__(self, sink: Sink, lifeline: system.Lifeline) -> None:
        self.enough = False
        self.ended = asyncio.Event()
        self.output_closed = asyncio.Event()
        self._exited = asyncio.Event()
        self._sink = sink
        self._lifeline = lifeline

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast(asyncio.SubprocessTransport, transport)
        self._stdin = cast(asyncio.WriteTransport | None, self._process.get_pipe_transport(0))

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if not self._sink(fd, data):
            self.enough = True
            self.ended.set()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == STDOUT:
            self.output_closed.set()

    def process_exited(self) -> None:
        self._exited.set()
        # A child left in the background may hold the pipes open for ever.
        asyncio.get_running_loop().call_later(_LINGER_SECONDS, self.ended.set)

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()

    @property
    def status(self) -> int:
        return self._process.get_returncode() or 0

    def write(self, data: bytes) -> None:
        if self._stdin and not self._stdin.is_closing():
            self._stdin.write(data)

    def close_input(self) -> None:
        if self._stdin:
            self._stdin.close()

    async def ask_to_end(self) -> None:
        """Ask the program to end: close its input, then signal it. Wait briefly after each."""
        self.close_input()
        if not await self._ends_soon():
            self._lifeline.end_programs(force=False)
            await self._ends_soon()

    async def kill(self) -> None:
        self._lifeline.end_programs(force=True)
        try:
            await self._exited.wait()
        finally:
            self._process.close()

    async def _ends_soon(self) -> bool:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_GRACE_SECONDS):
                await self.ended.wait()
        return self.ended.is_set()


def keyless_environment(key_variables: Collection[str]) -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name not in key_variables and redact(value) == value
    }


@contextlib.asynccontextmanager
async def running(
    command: list[str] | str,
    environment: dict[str, str],
    sink: Sink,
    *,
    has_input: bool = True,
    merge_stderr: bool = False,
    cwd: str | None = None,
) -> AsyncIterator[Program]:
    """Run a program for the duration of the `async with` block.

    The program and its children end with the block, or with our process if that is killed.
    `command` comes from `system.program_command` or `system.shell_command`. Raises OSError or
    ValueError if the program cannot start.
    """
    pipes = asyncio.subprocess
    options: dict[str, Any] = system.START_OPTIONS | {
        "stdin": pipes.PIPE if has_input else pipes.DEVNULL,
        "stderr": pipes.STDOUT if merge_stderr else pipes.PIPE,
        "env": system.PROGRAM_VARIABLES | environment,
        "cwd": cwd,
    }

    async def start() -> Program:
        loop, program = asyncio.get_running_loop(), Program(sink, lifeline)
        if isinstance(command, str):
            process, _ = await loop.subprocess_shell(lambda: program, command, **options)
        else:
            process, _ = await loop.subprocess_exec(lambda: program, *command, **options)
        try:
            lifeline.attach(process.get_pid())
        except OSError:
            process.close()
            raise
        return program

    with contextlib.closing(system.Lifeline()) as lifeline:
        starting = asyncio.create_task(start())
        try:
            # If cancelled during the start, asyncio would end the program but not its children.
            program = await asyncio.shield(starting)
        except asyncio.CancelledError:
            with contextlib.suppress(OSError, ValueError):
                await (await starting).kill()
            raise
        try:
            yield program
        finally:
            await program.kill()


async def run_process(
    command: list[str] | str,
    environment: dict[str, str],
    sink: Sink,
    timeout: float,
    *,
    stdin: bytes | None = None,
    merge_stderr: bool = False,
) -> Ending:
    """Run a program until it exits, times out or has given the sink enough output.

    Its whole process group is ended in every case. Raises OSError or ValueError if the program
    cannot start.
    """
    cause: Literal["exit", "timeout", "enough"]
    async with running(
        command, environment, sink, has_input=stdin is not None, merge_stderr=merge_stderr
    ) as program:
        program.write(stdin or b"")
        program.close_input()
        try:
            async with asyncio.timeout(timeout):
                await program.ended.wait()
            cause = "enough" if program.enough else "exit"
        except TimeoutError:
            cause = "timeout"
    return Ending(program.status, cause)
