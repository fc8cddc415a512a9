"""Typing beside large things: a paste, a recalled prompt, and folders full of files."""

import threading
import time
from functools import partial

from benchmarks import texts
from benchmarks.bench import report
from benchmarks.process import NotMeasured
from benchmarks.programs import ours
from benchmarks.server import Reply, serving
from kimi_tui.core.messages import Message, Node
from kimi_tui.store.library import Library

_UP, _BACKSPACE = "\x1b[A", "\x7f"
_KEYS = 40


def _report_slowest(bench, work, seconds):
    report(f"slowest key {work}", "ms", seconds, "empty app, idle", bench.empty_app["slowest"])


def _ready(program):
    program.launch()
    program.pause(1)
    program.type("\x15")  # clears the line
    program.pause(0.3)


def _keys_after(program, act):
    """The slowest of the keys that follow an action, which must leave its mark by the text box."""
    before = program.text.splitlines()[-8:]
    act()
    slowest = max(program.keys(_KEYS))
    program.type(_BACKSPACE * _KEYS)
    program.pause(0.5)
    if program.text.splitlines()[-8:] == before:
        raise NotMeasured(f"the text did not reach the box\n{program.text}")
    return slowest


def _paste(bench, text):
    with ours(bench.scratch()) as program:
        _ready(program)
        figures = {}

        def act():
            start = time.monotonic()
            writer = threading.Thread(target=program.type, args=[f"\x1b[200~{text}\x1b[201~"])
            writer.start()
            while writer.is_alive():
                program.read(0.001)
            figures["taking"] = time.monotonic() - start

        slowest = _keys_after(program, act)
        return figures | {"key": slowest}


def _recall(bench, text):
    data = bench.chat(1)
    library = Library(data / "kimi-tui")
    session = library.open(library.last_used())
    session.write(Node("large", session.tree.head, time.time(), Message("user", text)))
    session.close()
    with ours(data, "-c") as program:
        _ready(program)
        return _keys_after(program, lambda: program.type(_UP))


def paste(bench):
    got = bench.medians(
        paste=partial(_paste, bench, texts.prose(1_000_000).replace("\n", "\r")),
        recall=partial(_recall, bench, texts.prose(500_000)),
    )
    report("reading a 4 MB paste from the terminal", "ms", got["paste", "taking"])
    _report_slowest(bench, "right after it", got["paste", "key"])
    _report_slowest(bench, "after up on a 2 MB prompt", got["recall"])


def _folder(bench, count):
    root = bench.scratch()
    for number in range(count):
        path = root / f"part{number // 2500}" / f"group{number // 50}" / f"module_{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n")
    return root


def _completion(bench, folder):
    with ours(bench.scratch(), cwd=folder) as program:
        _ready(program)
        typed, delays = "", []
        for key in "@mdl43210":
            typed += key
            start = time.monotonic()
            program.type(key)
            delays.append(program.shown_at(f"❯ {typed}") - start)
            program.pause(0.08)
            assert program.text  # catches the screen up outside the timed part
        program.shown_at("module_43210.py", timeout=15)
        return max(delays)


def _changes(bench, folder, url):
    with ours(bench.scratch(), "-a", ".", url=url, cwd=folder) as program:
        _ready(program)
        program.type("hello\r")
        program.pause(2)
        with next(folder.rglob("*.py")).open("a") as file:
            file.write("changed = True\n")
        delays, deadline = [], time.monotonic() + 15
        while "changed. /refresh" not in program.text:
            if time.monotonic() > deadline:
                raise NotMeasured(f"the change was not noticed\n{program.text}")
            delays += program.keys(10, gap=0.02)
            program.type(_BACKSPACE * 10)
            program.pause(0.03)
        return max(delays + program.keys(10, gap=0.02))


def files(bench):
    with serving(Reply("Hm.", "Short.")) as url:
        got = bench.medians(
            completion=partial(_completion, bench, _folder(bench, 50_000)),
            changes=partial(_changes, bench, _folder(bench, 2000), url),
        )
    _report_slowest(bench, "during `@` completion in 50,000 files", got["completion"])
    _report_slowest(bench, "while 2,000 attached files are checked", got["changes"])
