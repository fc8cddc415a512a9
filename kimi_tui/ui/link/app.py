"""A Textual app that is fit for real terminals, and knows nothing of chats."""

import asyncio
import os
import signal
import sys
import threading

from textual.app import App

from kimi_tui.ui.link.keyboard import tame_keyboard_protocol


class TerminalApp(App[None], inherit_bindings=False):
    def __init__(self) -> None:
        tame_keyboard_protocol()
        # Without this, Textual's NO_COLOR turns the terminal's own colours into black on black.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)

    def must_end(self, status: int) -> None:
        """Save everything and exit with this status, without asking."""
        raise NotImplementedError

    def end_on_signals(self) -> None:
        if sys.platform != "win32" and not self.is_headless:
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, self._on_signal, int(number))

    def _on_signal(self, number: int) -> None:
        # After a hang-up, restoring the terminal can block for ever. All is saved before that.
        watchdog = threading.Timer(5, os._exit, [128 + number])
        watchdog.daemon = True
        watchdog.start()
        self.must_end(128 + number)
