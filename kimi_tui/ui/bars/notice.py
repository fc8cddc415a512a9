"""Something said above the text box, for as long as it takes to read."""

import asyncio
from collections.abc import Callable

from kimi_tui.core.text import redact
from kimi_tui.render.model import Span


class Notice:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self.span: Span | None = None
        self._on_change = on_change
        self._timer: asyncio.TimerHandle | None = None

    def say(self, text: str, style: str = "muted") -> None:
        """A new notice replaces the last, but warnings add up. No text clears it."""
        self.stop()
        if text and self.span and self.span.style == style == "warning":
            text = self.span.text if text in self.span.text else f"{self.span.text}\n{text}"
        self.span = Span(redact(text), style) if text else None
        if text:
            seconds = min(30, 4 + len(text) / 12)
            self._timer = asyncio.get_running_loop().call_later(seconds, self.say, "")
        self._on_change()

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
