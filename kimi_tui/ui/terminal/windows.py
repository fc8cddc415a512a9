"""The link on Windows: Textual's driver, with our own input thread and a handler for closing."""

import ctypes
import math
import signal
import sys
import threading
from collections.abc import Callable
from ctypes import wintypes
from functools import partial
from typing import Any

from textual import events
from textual.app import App
from textual.drivers import _writer_thread, win32
from textual.drivers.windows_driver import WindowsDriver
from textual.geometry import Offset, Size

from kimi_tui.ui.terminal.caret import HIDE, SHOW
from kimi_tui.ui.terminal.console_records import RECORD_BYTES, decode
from kimi_tui.ui.terminal.keyboard import InputParser
from kimi_tui.ui.terminal.link import SIGHUP, Link
from kimi_tui.ui.terminal.picture import Update
from kimi_tui.ui.terminal.private_names import replace_in

assert sys.platform == "win32"  # mypy checks the rest only for Windows

_KERNEL = ctypes.WinDLL("kernel32", use_last_error=True)
_ControlHandler = ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.DWORD)
_CTRL_C, _CTRL_BREAK = 0, 1  # the other events are a closed window, a log-off and a shutdown
_RECORDS_AT_ONCE = 4096
_CHARACTERS_AT_ONCE = 8192  # a longer write to a console may be cut inside a character


class _Keyboard:
    """The console's queue of input records."""

    def __init__(self, on_resize: Callable[[Size], None]) -> None:
        self._handle = wintypes.HANDLE(win32.GetStdHandle(win32.STD_INPUT_HANDLE))
        self._on_resize = on_resize
        self._buffer = ctypes.create_string_buffer(_RECORDS_AT_ONCE * RECORD_BYTES)
        self._unfinished = b""

    def has_input(self, seconds: float) -> bool:
        """Wait for input. A failed wait also returns True, so that `read` reports the failure."""
        result: int = _KERNEL.WaitForSingleObject(self._handle, math.ceil(seconds * 1000))
        return result != win32.WAIT_TIMEOUT

    def read(self) -> str:
        """Raises EOFError if the console is gone."""
        count = wintypes.DWORD()
        if not _KERNEL.ReadConsoleInputW(
            self._handle, self._buffer, _RECORDS_AT_ONCE, ctypes.byref(count)
        ):
            raise EOFError
        records = ctypes.string_at(self._buffer, count.value * RECORD_BYTES)
        text, self._unfinished, size = decode(records, self._unfinished)
        if size:
            self._on_resize(Size(*size))
        return text


class WindowsLink(Link, WindowsDriver):
    """The Windows link. Textual renders its frames, as older consoles lack some `Painter` codes."""

    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        self._end: Callable[[int], None] = lambda _: None
        # Keep a reference to the callback, because Windows does not keep it alive.
        self._handler = _ControlHandler(self._on_control_event)
        replace_in(_writer_thread, MAX_QUEUED_WRITES=0)  # a full queue would stop the event loop
        replace_in(win32, EventMonitor=self._input_thread)

    def watch_signals(self, end: Callable[[int], None]) -> None:
        self._end = end
        _KERNEL.SetConsoleCtrlHandler(self._handler, True)

    def _on_control_event(self, event: int) -> bool:
        """Windows calls this on a thread of its own."""
        if event in (_CTRL_C, _CTRL_BREAK):
            self._on_loop(partial(self._end, signal.SIGINT))
        else:
            self._on_loop(partial(self._end, SIGHUP))
            # The process is killed as soon as this returns, or else after about five seconds.
            threading.Event().wait()
        return True

    def start_application_mode(self) -> None:
        super().start_application_mode()
        if self.asks_for_background:
            self._background.ask(self.write)

    def disable_input(self) -> None:
        self._background.settle()
        super().disable_input()

    def show(self, update: Update, cursor: Offset | None, synchronized: bool) -> None:
        frame = HIDE + update.render_segments(self._app.console)
        if cursor is not None:
            frame += f"\x1b[{cursor.y + 1};{cursor.x + 1}H{SHOW}"
        for start in range(0, len(frame), _CHARACTERS_AT_ONCE):
            self.write(frame[start : start + _CHARACTERS_AT_ONCE])

    def repaint(self, size: tuple[int, int]) -> None:
        self._app.refresh()

    def _input_thread(self, *_: object) -> threading.Thread:
        return threading.Thread(target=self._read_input, name="textual-input")

    def _read_input(self) -> None:
        keyboard = _Keyboard(lambda size: self.process_message(events.Resize(size, size)))
        parser = InputParser(self._debug, self._background.sift)
        try:
            for message in parser.pump(keyboard.has_input, keyboard.read, self.exit_event):
                self.process_message(message)
        except EOFError:
            self._on_loop(partial(self._end, SIGHUP))
        except Exception as error:  # no key would work again, so the chat is saved and ended
            self._on_loop(partial(self._app._handle_exception, error))
