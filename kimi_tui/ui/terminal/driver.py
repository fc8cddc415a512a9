"""Textual's driver for Linux and macOS, with our own reading and writing."""

import asyncio
import codecs
import contextlib
import os
import select
import sys
import time
from collections.abc import Callable
from typing import Any

from rich.color import ColorSystem
from rich.console import COLOR_SYSTEMS
from textual import events
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

from kimi_tui.ui.terminal.backlog import Backlog
from kimi_tui.ui.terminal.display import Display
from kimi_tui.ui.terminal.keyboard import InputParser
from kimi_tui.ui.terminal.output import Output

_HANDOVER = 0.5  # the longest wait, in seconds, for the terminal to catch up before it is left
_POLL = 0.1


class LinkDriver(LinuxDriver):
    """`on_hang_up` is called on the event loop, maybe many times, once the terminal is gone."""

    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        self.on_hang_up: Callable[[], None] = lambda: None
        self.output = Output((sys.__stdout__ or sys.stdout).fileno(), self._report_hang_up)
        self._backlog = Backlog()
        colours = COLOR_SYSTEMS.get(app.console.color_system or "", ColorSystem.TRUECOLOR)
        self.display = Display(self.output, self._backlog, colours)
        self.is_lent = False  # to an editor
        self._started = False
        self._watch: asyncio.TimerHandle | None = None

    def write(self, data: str) -> None:
        self.output.write(data.encode(errors="replace"))

    def start_application_mode(self) -> None:
        if self._started:  # a SIGCONT with no stop of ours before it
            return
        super().start_application_mode()  # type: ignore[no-untyped-call]
        if self._writer_thread:  # there is none if the job is in the background, and did not start
            self._writer_thread.stop()  # Textual's own, which is given nothing to write
            self._writer_thread = None
            self._started = True
            self.display.start()

    def disable_input(self) -> None:
        self.display.stop()
        if self._started:  # or else the input is another program's
            self._backlog.settle(_HANDOVER)
            super().disable_input()

    def stop_application_mode(self) -> None:
        if self._started:
            super().stop_application_mode()
            self._started = False

    def suspend_application_mode(self) -> None:
        self.is_lent = True
        super().suspend_application_mode()
        self._watch_for_hang_up()

    def resume_application_mode(self) -> None:
        super().resume_application_mode()
        # A ctrl+c that ended the editor may reach us a moment after its end has.
        self._loop.call_later(_HANDOVER, lambda: setattr(self, "is_lent", not self._started))

    def close(self) -> None:
        self.output.drain(_HANDOVER)

    def _watch_for_hang_up(self) -> None:
        """While an editor has the terminal, no read or write of ours would notice."""
        if self._watch:
            self._watch.cancel()
        if self.input_tty and not os.isatty(self.fileno):
            self._report_hang_up()
        elif not self._started:
            self._watch = self._loop.call_later(0.25, self._watch_for_hang_up)

    def _report_hang_up(self) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has ended already
            self._loop.call_soon_threadsafe(lambda: self.on_hang_up())

    def send_message(self, message: Message) -> None:
        if isinstance(message, events.InputEvent | events.Paste):
            self._backlog.note_input(time.monotonic())
        # Textual starts a task for each message. One call is enough, and keeps their order.
        self._loop.call_soon_threadsafe(self._app.post_message, message)

    def run_input_thread(self) -> None:
        parser = InputParser(self._debug, lambda text: self._backlog.sift(text, time.monotonic()))
        decode = codecs.getincrementaldecoder("utf-8")(errors="replace").decode
        while not self.exit_event.is_set():
            if self._has_input(min(_POLL, parser.patience)):
                if (data := self._read()) is None:
                    self._report_hang_up()
                    return
                for message in parser.feed(decode(data)):
                    self.process_message(message)
            # Time is judged only when nothing waits to be read: a busy machine is no silence.
            if not self._has_input(0):
                for message in parser.tick():
                    self.process_message(message)

    def _has_input(self, seconds: float) -> bool:
        return bool(select.select([self.fileno], [], [], seconds)[0])

    def _read(self) -> bytes | None:
        """None if the terminal is gone."""
        try:
            return os.read(self.fileno, 1 << 16) or None
        except BlockingIOError:
            return b""
        except OSError:
            return None
