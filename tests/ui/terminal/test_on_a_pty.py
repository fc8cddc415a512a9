"""The link in a real process, on a terminal that pastes, freezes and goes away."""

import json
import os
import signal
import sys
import termios
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from kimi_tui.store.library import Library
from kimi_tui.ui.terminal.backlog import REQUEST
from kimi_tui.ui.terminal.pastes import END, START
from tests.support.home import COMMAND
from tests.support.server import Raw, delta
from tests.support.terminal import Terminal


@contextmanager
def probe(clipboard=0, **options):
    script = Path(__file__).with_name("probe.py")
    try:
        with Terminal(sys.executable, script, clipboard, **options) as terminal:
            terminal.sees("ready")
            yield terminal
    finally:
        Path("done").touch()  # ends the editor


def notes(*kinds):
    lines = Path("notes").read_text().split("\n")[:-1] if Path("notes").exists() else []
    return [what for kind, what in map(json.loads, lines) if kind in kinds]


def without_reading(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_pastes_and_keys_arrive_whole_and_in_order():
    log, large = "\x1b[31m错误\x1b[0m\n\x1b[A\x11", "a long line\n" * 100_000
    with probe(answers=True) as terminal:
        terminal.type(START)
        for byte in log.encode() + b"\xff" + END.encode():
            terminal.type(bytes([byte]))
            terminal.read(0.002)
        terminal.type(f"a\x0e{START}{large}{END}\x1b[Aone\rtwo\x1b[Db\r")
        terminal.until(lambda: "enter" in notes("key"))
        terminal.type("\x1b")
        terminal.until(lambda: "escape" in notes("key"))
        terminal.type("\x11")
        assert (terminal.exit_status(), terminal.restored) == (0, True)
    assert notes("key", "paste") == [
        *(log + "\ufffd", "a", "ctrl+n", large, "up", "one\ntwo", "left", "b", "enter"),
        *("escape", "ctrl+q"),
    ]


@pytest.mark.parametrize("ending", ["hang-up", "hang-up without SIGHUP", "SIGTERM"])
def test_a_frozen_terminal_stops_neither_the_loop_nor_the_end(ending):
    with probe(clipboard=20_000) as terminal:
        terminal.type("\x06")
        without_reading(lambda: len(notes("frame")) > 40)
        if ending == "SIGTERM":
            terminal.process.terminate()
        else:
            terminal.hang_up(signalled=ending == "hang-up")
        status = 128 + (signal.SIGTERM if ending == "SIGTERM" else signal.SIGHUP)
        assert terminal.process.wait(10) == status
    assert notes("saved") == [status]


def test_a_terminal_that_is_behind_gets_no_more_frames():
    """Every byte is read, as sshd does, but the answers stop."""
    with probe() as terminal:
        terminal.until(lambda: REQUEST.encode() in terminal.output)
        terminal.type("\x1b[0n" * terminal.output.count(REQUEST.encode()) + "\x06")
        start, began = len(terminal.output), time.monotonic()
        terminal.until(lambda: len(notes("frame")) > 40)
        frames = terminal.output.count(REQUEST.encode(), start)
        assert 0 < frames <= 3 + time.monotonic() - began


def test_the_screen_comes_back_after_the_editor_and_after_a_stop():
    with probe(answers=True) as terminal:
        terminal.type("\x07")
        terminal.sees("editing")
        assert terminal.restored
        Path("done").touch()
        terminal.until(lambda: terminal.text.split() == ["ready"])
        terminal.process.send_signal(signal.SIGTSTP)
        os.waitpid(terminal.process.pid, os.WUNTRACED)
        terminal.until(lambda: terminal.restored)
        os.write(terminal.slave, b"a shell")
        terminal.sees("a shell")
        terminal.process.send_signal(signal.SIGCONT)
        terminal.until(lambda: terminal.text.split() == ["ready"])
        terminal.type("\x11")
        assert (terminal.exit_status(), terminal.restored) == (0, True)


def test_a_hang_up_under_an_editor_that_stays_open():
    with probe() as terminal:
        terminal.type("\x07")
        terminal.sees("editing")
        terminal.hang_up(signalled=False)
        assert terminal.process.wait(10) == 128 + signal.SIGHUP
    assert notes("saved") == [128 + signal.SIGHUP]


def test_a_reply_is_received_and_saved_whole_while_the_terminal_is_frozen(server, home):
    words = [f"word{number} " for number in range(300)]
    go_on = threading.Event()
    server.will(Raw([*(delta(content=w) for w in words), go_on, delta("stop", content="end")]))
    with Terminal(COMMAND) as terminal:
        terminal.sees("Ask anything")
        termios.tcflow(terminal.slave, termios.TCOOFF)  # every write blocks from here on
        terminal.type("hello\r")
        without_reading(lambda: words[-1] in home.stored_text())
        terminal.hang_up(signalled=False)
        activity = Library(home.paths.data).activity
        without_reading(lambda: activity.sessions_with("unattended"))
        go_on.set()
        assert terminal.process.wait(10) == 128 + signal.SIGHUP
    library = Library(home.paths.data)
    reply = library.peek(library.last_used()).tree.branch()[-1]
    assert reply.message.content == "".join(words) + "end"


def test_escape_and_alt_keys_get_through_a_steady_flow_of_answers():
    def while_answering(key):
        terminal.type("\x1b[0n")
        return key in notes("key")

    with probe() as terminal:
        terminal.type("\x1b")
        terminal.until(lambda: while_answering("escape"))
        terminal.type("\x1bx")
        terminal.until(lambda: while_answering("alt+x"))
    assert notes("key") == ["escape", "alt+x"]
