"""A message shown above the text box for about as long as it takes to read."""

import asyncio
from collections.abc import Callable

from kimi_tui.core.language import local
from kimi_tui.core.text import redact
from kimi_tui.render.model import Span
from kimi_tui.render.wrap import width_of


class Notice:
    """The current notice. Its timer runs only while the notice is visible."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.span: Span | None = None
        self._on_change = on_change
        self._is_seen = False
        self._timer: asyncio.TimerHandle | None = None

    def say(self, text: str, style: str = "muted") -> None:
        """Show a notice in place of the last one. Warnings accumulate, and empty text clears it."""
        text = local(text)
        if text and self.span and self.span.style == style == "warning":
            text = self.span.text if text in self.span.text else f"{self.span.text}\n{text}"
        self.span = Span(redact(text), style) if text else None
        self.set_seen(self._is_seen)
        self._on_change()

    def set_seen(self, is_seen: bool) -> None:
        self._is_seen = is_seen
        if self._timer:
            self._timer.cancel()
        if is_seen and self.span:
            seconds = min(30, 4 + width_of(self.span.text) / 12)
            self._timer = asyncio.get_running_loop().call_later(seconds, self.say, "")
