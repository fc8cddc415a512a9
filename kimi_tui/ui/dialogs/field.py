"""A dialog's line of input."""

from textual import events
from textual.containers import Horizontal
from textual.geometry import Offset
from textual.widgets import Input
from textual.widgets.input import Selection

from kimi_tui.core.text import one_line
from kimi_tui.render.model import Span
from kimi_tui.render.wrap import width_of
from kimi_tui.ui.terminal.caret import FIELD
from kimi_tui.ui.widgets.composer import editing_keys, typed_text
from kimi_tui.ui.widgets.emoji import edge
from kimi_tui.ui.widgets.lines import Lines


class LineInput(Input):
    _KEYS = editing_keys(Input.BINDINGS)

    def validate__cursor_visible(self, _: bool) -> bool:
        return False  # the terminal's own is shown

    @property
    def cursor_screen_offset(self) -> Offset:
        """Textual's is one cell too far at the end of the text, and counts no dots of a secret."""
        column = self.cursor_position
        cells = column if self.password else width_of(self.value[:column])
        return self.content_region.offset + Offset(cells, 0) - self.scroll_offset

    def validate_selection(self, selection: Selection) -> Selection:
        """A cursor that moves into an emoji goes on to its other side."""
        start, end = super().validate_selection(selection)
        moved = edge(self.value, end, -1 if end < self.selection.end else 1)
        return Selection(moved if start == end else start, moved)

    def delete(self, start: int, end: int) -> None:
        super().delete(edge(self.value, start, -1), edge(self.value, end, 1))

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
    entry.add_class(FIELD)
    entry.styles.width = "1fr"  # at 100%, its end and the cursor there would be out of sight
    return Horizontal(Lines(lambda _: [(Span("❯", "accent bold"),)]), entry, classes="field")
