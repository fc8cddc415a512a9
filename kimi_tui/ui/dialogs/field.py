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
        return False  # the terminal's own cursor is shown instead

    @property
    def cursor_screen_offset(self) -> Offset:
        """The cursor's place on the screen.

        Textual's value is one cell too far at the end of the text, and does not allow for a secret
        being shown as dots.
        """
        column = self.cursor_position
        cells = column if self.password else width_of(self.value[:column])
        return self.content_region.offset + Offset(cells, 0) - self.scroll_offset

    def validate_selection(self, selection: Selection) -> Selection:
        """Move a cursor that lands inside an emoji on to the emoji's other side."""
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
        """Insert pasted text as one line.

        Textual's paste would keep only the first line, and would draw control characters raw.
        """
        self.replace(one_line(text, 4000), *self.selection)


def field(entry: LineInput) -> Horizontal:
    entry.cursor_blink = False
    entry.id = FIELD
    # At 100%, the end of the field and a cursor there would be out of sight.
    entry.styles.width = "1fr"
    return Horizontal(Lines(lambda _: [(Span("❯", "accent bold"),)]), entry, classes="field")
