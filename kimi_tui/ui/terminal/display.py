"""Sends the latest picture to the terminal whenever the link has room for a frame."""

import asyncio
import time

from rich.color import ColorSystem

from kimi_tui.ui.terminal.backlog import Backlog
from kimi_tui.ui.terminal.output import Output
from kimi_tui.ui.terminal.painter import Painter
from kimi_tui.ui.terminal.picture import Picture, Update
from kimi_tui.ui.terminal.quirks import in_gnu_screen, joins_emoji
from kimi_tui.ui.terminal.unjoined import unjoined

_BEGIN_FRAME, _END_FRAME = "\x1b[?2026h", "\x1b[?2026l"
_FIRST_RETRY, _LAST_RETRY = 0.004, 0.1  # seconds


class Display:
    def __init__(self, output: Output, backlog: Backlog, colours: ColorSystem) -> None:
        self.synchronized = False  # the terminal can hold a frame back until it is whole
        self._output = output
        self._backlog = backlog
        self._picture = Picture(colours)
        self._painter = Painter(can_erase=not in_gnu_screen())
        self._cursor: tuple[int, int] | None = None
        self._cursor_colour = ""
        self._joins_emoji = joins_emoji()
        self._running = False
        self._retry: asyncio.TimerHandle | None = None

    def start(self) -> None:
        self._running = True
        self._painter.forget()

    def stop(self) -> None:
        self.colour_cursor("")
        self._running = False

    def colour_cursor(self, colour: str) -> None:
        """Set the cursor's colour. An empty string restores the terminal's default."""
        if self._running and colour != self._cursor_colour:
            self._cursor_colour = colour
            self._output.write((f"\x1b]12;{colour}\a" if colour else "\x1b]112\a").encode())

    def show(self, update: Update, cursor: tuple[int, int] | None) -> None:
        self._picture.apply(update)
        self._cursor = cursor
        self._send()

    def repaint(self, size: tuple[int, int]) -> None:
        """Write the whole screen again, because the contents of the terminal are unknown."""
        self._painter.forget()
        self._backlog.note_input(time.monotonic())
        if size == self._picture.size:  # at any other size, a new layout is about to be drawn
            self._send()

    def _frame(self) -> str:
        if self._joins_emoji:
            return self._painter.frame(self._picture.rows, self._cursor)
        rows, cursor = [], self._cursor
        for y, row in enumerate(self._picture.rows):
            spread, x = unjoined(row, cursor[0] if cursor else 0)
            rows.append(spread)
            if cursor and cursor[1] == y:
                cursor = x, y
        return self._painter.frame(rows, cursor)

    def _send(self, wait: float = _FIRST_RETRY) -> None:
        if self._retry:
            self._retry.cancel()
        if not self._running:
            return
        now = time.monotonic()
        if self._output.is_stuck or not self._backlog.has_room(now):
            longer = min(_LAST_RETRY, wait * 1.3)
            self._retry = asyncio.get_running_loop().call_later(wait, self._send, longer)
        elif frame := self._frame():
            if self.synchronized:
                frame = _BEGIN_FRAME + frame + _END_FRAME
            data = frame.encode(errors="replace")
            self._output.write(data + self._backlog.add(len(data), now).encode())
