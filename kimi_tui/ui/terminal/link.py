"""What the app needs of a terminal on any system. posix.py and windows.py each supply it."""

import asyncio
import contextlib
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from textual.app import App
from textual.driver import Driver
from textual.geometry import Offset
from textual.message import Message

from kimi_tui.ui.terminal.background import Background
from kimi_tui.ui.terminal.picture import Update

SIGHUP = 1  # Windows has no such signal, but a closed window gives the same exit status there


class LightBackground(Message):
    """The terminal has said that its background is light."""


class Link(Driver):
    """Each system's link also derives from Textual's driver for that system.

    `on_hang_up` is called on the event loop, maybe many times, once the terminal is gone and
    if the system lets the process go on without it.
    """

    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        self.on_hang_up: Callable[[], None] = lambda: None
        self.asks_for_background = False
        self.is_lent = False  # to an editor
        self._taking_back: asyncio.TimerHandle | None = None
        self._background = Background(lambda: self.process_message(LightBackground()))

    @abstractmethod
    def watch_signals(self, end: Callable[[int], None]) -> None:
        """Call `end` on the event loop with a signal's number when the system wants us to end."""

    @abstractmethod
    def show(self, update: Update, cursor: Offset | None, synchronized: bool) -> None:
        """Draw a change, and leave the terminal's cursor shown at `cursor`, or hidden."""

    @abstractmethod
    def repaint(self, size: tuple[int, int]) -> None:
        """The terminal has this size, and what it shows is unknown."""

    def colour_cursor(self, colour: str) -> None:
        """Only where the terminal's own colour can be put back afterwards."""

    @property
    def is_behind(self) -> bool:
        """Whether something is still waiting to be written after the link was closed."""
        return False

    def suspend_application_mode(self) -> None:
        if self._taking_back:
            self._taking_back.cancel()
        self.is_lent = True
        super().suspend_application_mode()

    def resume_application_mode(self) -> None:
        super().resume_application_mode()
        if self._taking_back:
            self._taking_back.cancel()
        # A ctrl+c that ended the editor may reach us a moment after its end has.
        self._taking_back = self._loop.call_later(0.5, setattr, self, "is_lent", False)

    def send_message(self, message: Message) -> None:
        # Textual starts a task for each message. One call is enough, and keeps their order.
        self._on_loop(lambda: self._app.post_message(message))

    def _on_loop(self, work: Callable[[], object]) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has ended already
            self._loop.call_soon_threadsafe(work)
