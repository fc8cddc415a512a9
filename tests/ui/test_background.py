"""Replies that outlive their terminal, on a real pty."""

import json
import signal
import sys
import threading

import pytest

from kimi_tui.store.library import Library
from tests.billing.test_ledger import entries
from tests.support.held import Held
from tests.support.home import COMMAND, run, run_json, tool
from tests.support.server import HANG, Raw, Say, call, delta
from tests.support.terminal import Terminal

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork and no pty")
READY, QUIT, NEW, ESC = "Ask anything", "\x11", "\x0e", "\x1b"


@pytest.fixture(autouse=True)
def nothing_stays_behind(home):
    yield
    locks = home.paths.data / "locks"
    assert [path.name for path in locks.iterdir() if path.suffix != ".lock"] == []


def states(home):
    return sorted(session["state"] for session in run_json("sessions"))


def is_running(home):
    return bool(Library(home.paths.data).activity.sessions_with("running"))


def start(terminal, text, shown):
    terminal.sees(READY)
    terminal.type(f"{text}\r")
    terminal.sees(shown)


def leave(terminal):
    terminal.type(QUIT)
    terminal.sees("Leave it running")
    terminal.type(QUIT)
    assert (terminal.exit_status(), terminal.restored) == (0, True)


def test_three_chats_and_a_comparison_survive_a_hang_up(server, home):
    held = Held()
    server.default = lambda body: held.reply(f"says {body['messages'][-1]['content']}")
    with Terminal(COMMAND) as first:
        for text in ("one", "two"):
            start(first, text, f"says {text}")
            first.type(NEW)
            first.until(lambda text=text: f"says {text}" not in first.text)
        first.type("/compare low, max\r")
        first.sees("Compare k3.1-pro")
        start(first, "three", "says three")
        first.type("queued\r")
        first.sees("queued: queued")
        first.hang_up()
        assert states(home) == ["running"] * 3
        [two] = (each["id"] for each in run_json("sessions") if each["title"] == "two")
        with Terminal(COMMAND, "-r", two) as second:
            second.sees("says two", "running in the background")
            held.set()
            second.sees("says two end")
            second.until(
                lambda: "in the background" not in second.text and "Read-only" not in second.text
            )
            second.type("more\r")
            second.sees("says more end")
            assert first.process.wait(30) == 129
            second.quit_after_reply()
            assert second.exit_status() == 0
    assert states(home) == ["idle", "unread", "unread"]
    assert len(server.requests) == 6
    assert [(e.cost, e.estimated) for e in entries(home)] == [(0.0025, False)] * 6


@pytest.mark.parametrize("way", ["esc", "stop", "SIGTERM"])
def test_a_reply_that_was_left_running_can_be_stopped(server, home, way):
    server.will(Raw([delta(reasoning_content="thinking hard"), HANG]))
    with Terminal(COMMAND) as first:
        start(first, "one", "thinking hard")
        if way == "SIGTERM":
            first.hang_up()
            activity = Library(home.paths.data).activity
            while not activity.sessions_with("unattended"):
                assert first.process.poll() is None
            first.process.send_signal(signal.SIGTERM)
            first.process.wait(30)
        else:
            leave(first)
            assert "is still running" in first.text and "kimi-tui stop" in first.text
    if way == "stop":
        assert "Stopped" in run("stop").stdout
    with Terminal(COMMAND, "-c") as second:
        if way == "esc":
            second.sees("thinking hard", "running in the background")
            second.type(ESC)
        second.sees("/continue goes on from its reasoning")
        second.until(
            lambda: "in the background" not in second.text and "Read-only" not in second.text
        )
        second.type("/continue\r")
        second.sees("Hello there.")
        second.until(lambda: not is_running(home))
    assert server.hung_up.is_set() and "thinking hard" in json.dumps(server.messages)


@pytest.mark.parametrize(
    ("config", "queued", "question"),
    [
        (tool("look", "print('seen')"), "", "Run look?"),
        ("max_rounds = 1\n" + tool("look", "print('seen')", "trusted = true"), "", "Send at this"),
        ("confirm_cost = 0.001", "/effort low\rtwo\r", "Not sent yet: two"),
    ],
    ids=["approval", "rounds", "price"],
)
def test_a_question_ends_the_work_and_is_asked_on_return(server, home, config, queued, question):
    home.configure(config)
    go = threading.Event()
    rest = Say("", calls=() if queued else (call("look", {}),)).response(True).pieces
    server.will(Raw([delta(content="started"), go, *rest]))
    with Terminal(COMMAND) as first:
        start(first, "one", "started")
        if queued:
            first.type("/effort low\r")
            first.until(lambda: "· low" in first.text)
            first.type("two\r")
            first.sees("queued: two")
        first.hang_up()
        go.set()
        first.process.wait(30)
    assert (states(home), len(server.requests)) == (["waiting"], 1)
    with Terminal(COMMAND, "-c") as second:
        second.sees(question)
        assert len(server.requests) == 1
        second.choose("Allow once" if "Run" in question else "Send")
        second.sees("Hello there.")
        second.until(lambda: not is_running(home))
    assert server.messages[-1]["content"].strip() == ("two" if queued else "seen")


def test_a_chat_of_another_window_is_followed_and_stays_read_only(server, home):
    server.will((held := Held()).reply())
    with Terminal(COMMAND) as first:
        start(first, "one", "start")
        with Terminal(COMMAND, "-c") as second:
            second.sees("start", "Read-only")
            second.type(ESC)
            held.set()
            second.sees("start end", "Read-only")
            first.until(lambda: not is_running(home))
            first.type("two\r")
            first.sees("Hello there.")
            second.sees("Hello there.", "Read-only")
            first.until(lambda: not is_running(home))


def test_after_a_crash_nothing_counts_as_running(server, home):
    server.will(Raw([delta(content="started"), HANG]))
    with Terminal(COMMAND) as terminal:
        start(terminal, "one", "started")
        terminal.process.kill()
        terminal.until(server.hung_up.is_set)
    assert states(home) == ["idle"]
    assert "No reply is running" in run("stop").stderr


def test_a_question_that_was_left_lapses_once_ask_has_gone_on(server, home):
    home.configure(tool("look", "print('seen')"))
    go = threading.Event()
    rest = Say("", calls=(call("look", {}),)).response(True).pieces
    server.will(Raw([delta(content="started"), go, *rest]))
    with Terminal(COMMAND) as first:
        start(first, "one", "started")
        first.hang_up()
        go.set()
        first.process.wait(30)
    assert states(home) == ["waiting"]
    run("ask", "-c", "Never mind.")
    assert states(home) == ["idle"]
