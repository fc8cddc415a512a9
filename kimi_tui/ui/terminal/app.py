"""A Textual app that is fit for real terminals, and knows nothing of chats."""

import asyncio
import os
import signal
import sys
import threading
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType
from textual import events
from textual._styles_cache import StylesCache
from textual.app import App
from textual.driver import Driver
from textual.screen import Screen

from kimi_tui.ui.terminal.compositor import use_sparing_compositor
from kimi_tui.ui.terminal.keyboard import tame_keyboard_protocol
from kimi_tui.ui.terminal.picture import Update

if TYPE_CHECKING:
    from kimi_tui.ui.terminal.driver import LinkDriver

# Once the process must end, it has so many seconds to save, and then so many to tidy up. An
# editor that is still open, or a last message to a frozen terminal, would keep it for ever.
_TO_SAVE, _TO_TIDY_UP = 15, 2


def _exit_after(seconds: float, status: int) -> None:
    watchdog = threading.Timer(seconds, os._exit, [status])
    watchdog.daemon = True
    watchdog.start()


class TerminalApp(App[None], inherit_bindings=False):
    """Nothing here waits on the terminal, and nothing that is pasted comes as a key."""

    def __init__(self) -> None:
        tame_keyboard_protocol()
        use_sparing_compositor()
        # Without this, Textual's NO_COLOR turns the terminal's own colours into black on black.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self._link: LinkDriver | None = None  # None on Windows, and without a terminal
        self._forced_status: int | None = None
        self.has_hung_up = False

    def must_end(self, status: int) -> None:
        """Save everything and exit with this status, without asking. Called at most once."""
        raise NotImplementedError

    def outlives_terminal(self) -> bool:
        """Called after a hang-up. True says that it exits by itself, and the process goes on."""
        return False

    def end_on_signals(self) -> None:
        """From here on a signal leads to `must_end`, as a hang-up does from the start."""
        if sys.platform != "win32" and not self.is_headless:
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, self._force_end, int(number))

    def write_raw(self, text: str) -> None:
        """Send codes that draw nothing, such as a desktop notice, between two frames."""
        if self._driver is not None and not self.is_headless:
            self._driver.write(text)

    def call_attention(self, how: str, text: str) -> None:
        """By the bell, by a desktop notice, or not at all."""
        if how == "desktop":
            self.write_raw(f"\x1b]9;{text}\a")
        elif how == "bell":
            self.bell()

    def forget_removed_widgets(self) -> None:
        """A cache on one of Textual's methods keeps the drawn rows of a thousand widgets alive."""
        StylesCache.get_inner_outer.cache_clear()

    def repaint(self) -> None:
        """Write the whole screen again, after something else has drawn on the terminal."""
        if self._link:
            self._link.display.repaint(self.size)
        else:
            self.refresh()

    def exit(self, *args: Any, **options: Any) -> None:
        if self._forced_status is not None:
            _exit_after(_TO_TIDY_UP, self._forced_status)
        super().exit(*args, **options)

    async def run_async(self, **options: Any) -> None:
        await super().run_async(**options)
        # A slow terminal still has to be restored. The loop runs, so a signal ends the wait.
        while (
            self._link
            and self._link.output.unwritten
            and not (self._forced_status or self.has_hung_up)
        ):
            await asyncio.sleep(0.02)

    def _force_end(self, signal_number: int) -> None:
        if self._forced_status is not None:
            return
        if signal_number == signal.SIGINT and self._link and self._link.is_lent:
            return  # the ctrl+c was meant for the editor
        if sys.platform != "win32" and signal_number == signal.SIGHUP:
            if self.has_hung_up:
                return
            self.has_hung_up = True
            with self._context():
                if self.outlives_terminal():
                    return
        self._forced_status = 128 + signal_number
        if self._exit:
            _exit_after(_TO_TIDY_UP, self._forced_status)
            return
        _exit_after(_TO_SAVE, self._forced_status)
        with self._context():
            self.must_end(self._forced_status)

    def get_driver_class(self) -> type[Driver]:
        if sys.platform == "win32" or "TEXTUAL_DRIVER" in os.environ:
            return super().get_driver_class()
        from kimi_tui.ui.terminal.driver import LinkDriver

        return LinkDriver

    def _build_driver(self, *args: Any, **options: Any) -> Driver:
        driver = super()._build_driver(*args, **options)
        if sys.platform != "win32":
            from kimi_tui.ui.terminal.driver import LinkDriver

            if isinstance(driver, LinkDriver):
                self._link = driver
                driver.on_hang_up = lambda: self._force_end(signal.SIGHUP)
        return driver

    def on_resize(self, event: events.Resize) -> None:
        if self._link:
            self._link.display.repaint(event.size)

    def _display(self, screen: Screen[Any], renderable: RenderableType | None) -> None:
        if self._link is None or not isinstance(renderable, Update):
            super()._display(screen, renderable)
        elif self._running and not self._batch_count:
            self._link.display.synchronized = self._sync_available
            cursor = self.screen.outer_size.clamp_offset(self.cursor_position)
            self._link.display.show(renderable, cursor)
