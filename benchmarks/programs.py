"""Starting each program on a 120x40 pty, pointed at loopback, and timing it from outside."""

import itertools
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from benchmarks.server import MODEL
from tests.support.home import COMMAND
from tests.support.terminal import Terminal

NOWHERE = "http://127.0.0.1:9/v1"
# Each keystroke is a letter that has not been on the screen, so its arrival cannot be mistaken.
_LETTERS = [
    chr(code) for code in (*range(0x410, 0x450), *range(0x3B1, 0x3C9), *range(0x100, 0x17F))
]


class Program(Terminal):
    def __init__(self, *argv, env=None):
        self.started = time.perf_counter()
        self._letters = itertools.cycle(_LETTERS)
        colours = {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        super().__init__(*argv, env=colours | (env or {}), echo=False)

    def read(self, timeout=0.02):
        start = len(self.output)
        got = super().read(timeout)
        if b"\x1b[6n" in self.output[start:]:  # a line editor asks where the cursor is
            self.type("\x1b[1;1R")
        return got

    def wait_for(self, text, timeout=120, since=None):
        """The moment that the text was written."""
        needle, deadline = text.encode(), time.perf_counter() + timeout
        start = len(self.output) if since is None else since
        while needle not in self.output[start:]:
            if time.perf_counter() > deadline or self.process.poll() is not None:
                raise TimeoutError(f"{text!r} did not show:\n{self.text}")
            start = max(start, len(self.output) - len(needle))
            self.read()
        return time.perf_counter()

    def launch(self):
        """Seconds from the start until a typed letter shows."""
        self.wait_for("\x1b[?2004h", since=0)
        letter = next(self._letters)
        while letter.encode() not in self.output:
            if self.process.poll() is not None:
                raise RuntimeError(self.text)
            if not self.read(0.01):
                self.type(letter)
        return time.perf_counter() - self.started

    def pause(self, seconds):
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self.read(left)

    def keys(self, count, gap=0.043):
        """Seconds from each key to the screen."""
        delays = []
        for letter in itertools.islice(self._letters, count):
            start = time.perf_counter()
            self.type(letter)
            delays.append(self.wait_for(letter) - start)
            self.pause(gap)
        return delays

    def settle(self, act, quiet=0.15):
        """Seconds from an action until the screen stops changing."""
        start = time.perf_counter()
        act()
        self.read(5)
        end = time.perf_counter()
        while self.read(quiet):
            end = time.perf_counter()
        return end - start

    def cpu(self, seconds):
        """Percent of one core over that long."""

        def used():
            fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
            return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

        before = used()
        self.pause(seconds)
        return 100 * (used() - before) / seconds

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def environment(data, url=NOWHERE):
    folders = {"XDG_DATA_HOME": str(data), "XDG_CONFIG_HOME": str(data / "config")}
    return folders | {"KIMI_TUI_BASE_URL": url, "KIMI_TUI_API_KEY": "x", "KIMI_TUI_CONFIG": ""}


def ours(data, *args, url=NOWHERE):
    return Program(COMMAND, *args, env=environment(data, url))


def empty():
    return Program(sys.executable, Path(__file__).with_name("empty_app.py"))


def peer(name):
    return shutil.which(os.environ.get(name.upper(), name))


def _loopback_only(url):
    """Whatever else a peer asks for, such as an update check, goes to our server and fails."""
    proxy = url.removesuffix("/v1")
    names = ("http_proxy", "https_proxy", "all_proxy")
    proxies = {spelling: proxy for name in names for spelling in (name, name.upper())}
    return proxies | {"no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1", "OLLAMA_URL": proxy}


def aichat(folder, url):
    client = {
        "type": "openai-compatible",
        "name": "b",
        "api_base": url,
        "models": [{"name": MODEL}],
    }
    (folder / "config.yaml").write_text(json.dumps({"model": f"b:{MODEL}", "clients": [client]}))
    return Program(peer("aichat"), env=_loopback_only(url) | {"AICHAT_CONFIG_DIR": str(folder)})


def oterm(folder, url):
    config = {"splash-screen": False, "openaiCompatible": {"b": {"base_url": url}}}
    (folder / "config.json").write_text(json.dumps(config))
    env = _loopback_only(url) | {"OTERM_DATA_DIR": str(folder)}
    subprocess.run(
        [peer("oterm"), "--upgrade"], env=os.environ | env, check=True, capture_output=True
    )
    with closing(sqlite3.connect(folder / "store.db")) as database, database:
        row = ("bench", MODEL, "openai-compat/b")
        database.execute("INSERT INTO chat (name, model, provider) VALUES (?, ?, ?)", row)
    return Program(peer("oterm"), env=env)


def timed(*argv, env=None, check=True):
    start = time.perf_counter()
    options = {"stdin": subprocess.DEVNULL, "capture_output": True}
    subprocess.run(argv, env=os.environ | (env or {}), check=check, **options)
    return time.perf_counter() - start


def percentile_95(values):
    return statistics.quantiles(values, n=20)[-1]
