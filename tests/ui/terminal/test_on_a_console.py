"""The link in a real process, on a Windows console of its own."""

import itertools
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from kimi_tui.store.library import Library
from tests.support.server import HANG, Raw, delta
from tests.ui.terminal.records import ENTER, SHIFT, SHIFT_HELD, key, typed

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="only Windows has such a console")


def notes(*kinds):
    lines = Path("notes").read_text().split("\n")[:-1] if Path("notes").exists() else []
    return [what for kind, what in map(json.loads, lines) if kind in kinds]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Console:
    def __init__(self, *argv):
        script = Path(__file__).with_name("console_probe.py")
        self.process = subprocess.Popen(
            [sys.executable, script, *argv], creationflags=subprocess.CREATE_NO_WINDOW
        )
        self._steps = itertools.count(1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def play(self, data):
        Path("next").write_bytes(data)
        Path("next").rename(f"{next(self._steps)}.step")

    def gives(self, records, *expected):
        before = len(notes("key", "paste"))
        self.play(records)
        until(lambda: len(notes("key", "paste")) >= before + len(expected))
        assert notes("key", "paste")[before:] == list(expected)


@pytest.fixture
def console():
    with Console() as console:
        yield console


def test_keys_and_pastes(console):
    text = "a" * 505 + "😀" * 3000
    whole = typed(f"\x1b[200~{text}\x1b[201~")
    console.gives(key(virtual=SHIFT) * 2 + whole, text)
    console.gives(typed("？", state=SHIFT_HELD), "fullwidth_question_mark")
    shift = key(virtual=SHIFT, state=SHIFT_HELD)
    console.gives(typed("one\r") + shift + typed("Two\r") + shift + typed("三"), "one\nTwo\n三")
    console.gives(typed("\r", virtual=ENTER), "enter")
    console.gives(typed("\x1b"), "escape")
    console.gives(typed("\x11"), "ctrl+q")
    assert console.process.wait(30) == 0


@pytest.mark.parametrize(("event", "status"), [(2, 129), (1, 130)], ids=["closed", "ctrl+break"])
def test_the_end_of_the_console_saves_first(console, event, status):
    console.play(bytes([event]))
    assert console.process.wait(30) == status
    assert notes("saved") == [status]
    assert 2 not in notes("handled")  # Windows kills the process once the handler has returned


def test_closing_the_console_stops_the_reply_and_keeps_it_and_the_draft(server, home):
    server.will(Raw([delta(content="half a reply"), HANG]))
    with Console("chat") as console:
        console.play(typed("hello\r"))
        until(lambda: "half a reply" in home.stored_text())
        console.play(typed("my draft"))
        until(lambda: "my draft" in home.stored_text())
        console.play(bytes([2]))
        assert console.process.wait(30) == 129
    library = Library(home.paths.data)
    reply = library.peek(library.last_used()).tree.branch()[-1]
    assert (reply.message.content, reply.reply.status) == ("half a reply", "stopped")
