"""A dialog's line of input."""

from textual import events
from textual.containers import Horizontal
from textual.widgets import Input

from kimi_tui.core.text import one_line
from kimi_tui.render.model import Span
from kimi_tui.ui.widgets.composer import editing_keys, typed_text
from kimi_tui.ui.widgets.lines import Lines


class LineInput(Input):
    _KEYS = editing_keys(Input.BINDINGS)

    async def edit_with(self, event: events.Key) -> None:
        if event.key in self._KEYS:
            await self.run_action(self._KEYS[event.key])
        elif text := typed_text(event):
            self.replace(text, *self.selection)

    def paste(self, text: str) -> None:
        """Textual's own keeps only a paste's first line, and draws controls as they are."""
        self.replace(one_line(text, 4000), *self.selection)


def field(entry: LineInput) -> Horizontal:
    entry.cursor_blink = False
    return Horizontal(Lines(lambda _: [(Span("❯", "accent bold"),)]), entry, classes="field")
