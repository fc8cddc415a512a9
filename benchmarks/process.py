"""A program on a 120x40 pty, timed from outside."""

import itertools
import os
import select
import statistics
import subprocess
import time
from pathlib import Path

from tests.support.terminal import Terminal

# Each keystroke is a letter that has not been on the screen, so its arrival cannot be mistaken.
_LETTERS = [
    chr(code) for code in (*range(0x410, 0x450), *range(0x100, 0x149), *range(0x531, 0x557))
]
# What programs ask a terminal, and would wait for: the cursor's place, and the terminal's kind.
_ANSWERS = {b"\x1b[6n": "\x1b[1;1R", b"\x1b[c": "\x1b[?62;22c"}


class NotMeasured(Exception):
    """The program did not do what the measurement needs. The first line says what."""


class TooSlow(NotMeasured):
    """It was still running when the wait ended."""


class Program(Terminal):
    """`answers=False` is a terminal that ignores status requests."""

    def __init__(self, *argv, env=None, cwd=None, answers=True):
        self.started = time.monotonic()
        self.letters = itertools.cycle(_LETTERS)
        colours = {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        super().__init__(*argv, env=colours | (env or {}), echo=False, answers=answers, cwd=cwd)

    def receive(self, data):
        before = len(self.output)
        super().receive(data)
        for question, answer in _ANSWERS.items():
            if self.output.find(question, max(0, before - len(question) + 1)) >= 0:
                self.type(answer)

    def _last_screen(self):
        """Empty after a flood of output, which would take minutes to replay."""
        return self.text if len(self.output) < 1_000_000 else ""

    def _check(self, deadline, waited_for):
        if self.process.poll() is not None:
            raise NotMeasured(f"it ended before {waited_for!r} showed\n{self._last_screen()}")
        if time.monotonic() > deadline:
            raise TooSlow(f"{waited_for!r} did not show in time\n{self._last_screen()}")

    def wait_for(self, word, timeout=60, since=None):
        """The moment that a word was written.

        A frame may skip unchanged cells between words, but never inside one. This watches the
        bytes, which costs nothing; `shown_at` watches the screen.
        """
        assert " " not in word
        needle, deadline = word.encode(), time.monotonic() + timeout
        start = len(self.output) if since is None else since
        while self.output.find(needle, start) < 0:
            self._check(deadline, word)
            start = max(start, len(self.output) - len(needle))
            self.read()
        return time.monotonic()

    def shown_at(self, text, timeout=30):
        """The moment of the read that put the text on the screen, however it was written."""
        read_at = time.monotonic()
        deadline = read_at + timeout
        while text not in self.text:
            while not self.read():
                self._check(deadline, text)
            while self.read(0):
                pass
            read_at = time.monotonic()
            self._check(deadline, text)
        return read_at

    def launch(self):
        """Seconds from the start until a typed letter shows."""
        self.wait_for("\x1b[?2004h", since=0)
        letter = next(self.letters)
        while letter.encode() not in self.output:
            self._check(self.started + 60, letter)
            if not self.read(0.01):
                self.type(letter)
        return time.monotonic() - self.started

    def send_first_prompt(self):
        """Returns the moment of the enter."""
        self.launch()
        self.pause(1)
        self.type("\r")
        return time.monotonic()

    def pause(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.read(left)

    def answer_time(self, keys, word):
        """Seconds from some keys until a word is written."""
        start = time.monotonic()
        self.type(keys)
        return self.wait_for(word) - start

    def keys(self, count, gap=0.043):
        """Seconds from each key to the screen."""
        delays = []
        for letter in itertools.islice(self.letters, count):
            delays.append(self.answer_time(letter, letter))
            self.pause(gap)
        return delays

    def settle(self, act, quiet=0.15):
        """Seconds from an action until the screen stops changing."""
        start = time.monotonic()
        act()
        if not self.read(5):
            raise NotMeasured(f"an action changed nothing\n{self.text}")
        end = time.monotonic()
        while self.read(quiet):
            end = time.monotonic()
        return end - start

    @property
    def _pid(self):
        """Of the process that does the work. The one that kimi-tui starts as only waits for it."""
        pid = self.process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        own_line = Path(f"/proc/{pid}/cmdline").read_bytes()
        forks = (int(c) for c in children if Path(f"/proc/{c}/cmdline").read_bytes() == own_line)
        return next(forks, pid)

    def load(self, seconds):
        """Over that long: percent of one core, and kilobytes a second to the terminal."""
        cpu_clock = (~self._pid << 3) | 2  # Linux's id for a process's CPU time
        used, written = time.clock_gettime(cpu_clock), len(self.output)
        self.pause(seconds)
        return {
            "cpu": 100 * (time.clock_gettime(cpu_clock) - used) / seconds,
            "bytes": (len(self.output) - written) / 1000 / seconds,
        }

    def cpu(self, seconds):
        return self.load(seconds)["cpu"]

    def megabytes(self, field="VmRSS"):
        status = Path(f"/proc/{self._pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) / 1024

    def peak_megabytes(self):
        return self.megabytes("VmHWM")


class OverSlowLink(Program):
    """As behind sshd: the pty is emptied at once, into a buffer that drains at 256 kbit/s."""

    BYTES_A_SECOND = 32_000

    def __init__(self, *argv, **options):
        super().__init__(*argv, **options)
        self._buffer = bytearray()
        self._drained_at = 0.0

    def read(self, timeout=0.02):
        wait = min(timeout, 0.002) if self._buffer else timeout
        if select.select([self.master], [], [], wait)[0]:
            if not self._buffer:
                self._drained_at = time.monotonic()
            self._buffer += os.read(self.master, 1 << 16)
        if not self._buffer:
            return False
        due = int((time.monotonic() - self._drained_at) * self.BYTES_A_SECOND)
        self._drained_at += due / self.BYTES_A_SECOND
        self.receive(self._buffer[:due])
        del self._buffer[:due]
        return True


def timed(*argv, env=None, check=True):
    start = time.monotonic()
    options = {"stdin": subprocess.DEVNULL, "capture_output": True}
    subprocess.run(argv, env=os.environ | (env or {}), check=check, **options)
    return time.monotonic() - start


def percentile_95(values):
    return statistics.quantiles(values, n=20)[-1]
