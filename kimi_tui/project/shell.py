"""The user's own shell command, with its output made fit to attach to a message."""

import re
from collections.abc import Collection

from msgspec import Struct

from kimi_tui.core.errors import UsageError
from kimi_tui.core.language import phrase
from kimi_tui.core.process import keyless_environment, run_process
from kimi_tui.core.systems import system
from kimi_tui.core.text import redact, safe

TIMEOUT = 600.0
MAX_BYTES = 100_000

# Kept past each edge of a cut, so that a key that lies across the edge is still seen whole.
_MARGIN = 4096
_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    r"|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # titles and links
    r"|[ -/]*[0-~])"
)
_OVERSTRUCK = re.compile(r"[^\n\x08]\x08")  # the bold and underline of `man`
_NOT_A_TERMINAL = {"NO_COLOR": "1", "TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat"}


class ShellRun(Struct, frozen=True):
    """The result of one shell command.

    `output` is stdout and stderr in the order they arrived. `status` is negative after a signal.
    `timed_out` holds the limit in seconds if it was reached. `cut` says that the middle of the
    output was left out.
    """

    command: str
    output: str
    status: int
    timed_out: float | None = None
    cut: bool = False

    @property
    def ending(self) -> str:
        if self.timed_out:
            return phrase("stopped after {seconds} s", seconds=format(self.timed_out, "g"))
        if self.status < 0:
            return phrase("ended by signal {signal}", signal=-self.status)
        return phrase("exit status {status}", status=self.status)

    @property
    def text(self) -> str:
        """All that the model should see."""
        return f"$ {self.command}\n{self.output or '(no output)'}\n[{self.ending}]"


class _Ends:
    """Keeps the start and the end of a stream of any length. Errors tend to be at the end."""

    def __init__(self, limit: int) -> None:
        self.size = 0
        self._limit = limit
        self._head = bytearray()
        self._tail = bytearray()

    def add(self, _: int, data: bytes) -> bool:
        self.size += len(data)
        room = self._limit + _MARGIN
        self._head += data[: room - len(self._head)]
        self._tail += data
        del self._tail[:-room]
        return True

    def text(self) -> tuple[str, bool]:
        """The text, and whether it is cut."""
        head = _plain(self._head).encode()
        if self.size == len(self._head) and len(head) <= self._limit:
            return head.decode(), False
        # Drop the end of the head and the start of the tail: the stream was cut there, perhaps
        # inside a key.
        tail = _plain(self._tail).encode()
        start = head[: min(self._limit // 4, len(head) // 2)]
        end = tail[len(tail) - min(self._limit * 3 // 4, len(tail) * 3 // 4) :]
        first = start.decode(errors="ignore")
        last = end.decode(errors="ignore")
        first, last = first.rpartition("\n")[0] or first, last.partition("\n")[2] or last
        return f"{first}\n[the middle of {self.size:,} bytes of output is left out]\n{last}", True


def _plain(data: bytearray) -> str:
    """What a terminal would have been left showing, without colours."""
    text = _OVERSTRUCK.sub("", _ESCAPE.sub("", system.decode_output(data)))
    # A progress bar redraws its line after a carriage return.
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return safe(redact("\n".join(lines))).rstrip("\n")


async def run_shell(
    command: str, key_variables: Collection[str], timeout: float = TIMEOUT, limit: int = MAX_BYTES
) -> ShellRun:
    """Run a command in the user's shell. A failing command is a result like any other.

    Raises UsageError if the shell cannot start.
    """
    if not command.strip():
        raise UsageError(phrase("There is no command. Give one, as in /run git diff."))
    environment = keyless_environment(key_variables) | _NOT_A_TERMINAL
    ends = _Ends(limit)
    try:
        ending = await run_process(
            system.shell_command(command), environment, ends.add, timeout, merge_stderr=True
        )
    except (OSError, ValueError) as error:
        raise UsageError(
            phrase(
                "The shell could not run the command: {error}. Check the command and the "
                "variable {variable}.",
                error=error,
                variable=system.SHELL_VARIABLE,
            )
        ) from None
    output, cut = ends.text()
    timed_out = timeout if ending.cause == "timeout" else None
    return ShellRun(safe(redact(command)), output, ending.status, timed_out, cut)
