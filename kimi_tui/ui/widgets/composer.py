"""The text box."""

from collections.abc import Callable

from textual import events
from textual.binding import Binding
from textual.widgets import TextArea

from kimi_tui.core.text import repair, safe

_EDITING = {
    key: binding.action
    for binding in TextArea.BINDINGS
    if isinstance(binding, Binding)
    for key in binding.key.split(",")
}


def pasted(event: events.Paste) -> str:
    """Terminals send a pasted line break as a carriage return."""
    return repair(event.text).replace("\r\n", "\n").replace("\r", "\n")


class Composer(TextArea):
    """It always has the focus, and offers each key and paste to the screen first.

    Textual runs bindings out of step with typed text, so enter could overtake the last letters of
    a fast typist or an input method. Here every key is handled in the order that it came.
    """

    def __init__(
        self, take_key: Callable[[events.Key], bool], take_paste: Callable[[str], bool]
    ) -> None:
        super().__init__(compact=True, highlight_cursor_line=False)
        self.cursor_blink = False
        self.match_cursor_bracket = False
        self._take_key = take_key
        self._take_paste = take_paste

    async def on_key(self, event: events.Key) -> None:
        if not self._take_key(event):
            if event.key in _EDITING:
                await self.run_action(_EDITING[event.key])
            elif event.is_printable:
                return
            elif (typed := event.character or "") > "\x7f" and safe(typed) == typed:
                self.type(typed)  # a CJK space or an emoji's joiner, which Textual would drop
        event.stop()
        event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.prevent_default()
        text = pasted(event)
        if not self._take_paste(text):
            self.type(text)

    def type(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def put(self, text: str) -> None:
        """Replace the whole text in a way that can be undone."""
        self.history.checkpoint()
        self.replace(text, (0, 0), self.document.end, maintain_selection_offset=False)
        self.history.checkpoint()

    @property
    def before_cursor(self) -> str:
        row, column = self.cursor_location
        return self.document.get_line(row)[:column]

    def replace_before_cursor(self, count: int, text: str) -> None:
        row, column = self.cursor_location
        self.replace(text, (row, column - count), (row, column), maintain_selection_offset=False)
