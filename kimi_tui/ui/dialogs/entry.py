"""Asking for a line of text."""

from collections.abc import Callable

from textual.app import ComposeResult

from kimi_tui.core.errors import UsageError
from kimi_tui.core.text import repair, safe
from kimi_tui.render.model import Span
from kimi_tui.ui.dialogs.base import Dialog, LineInput, field
from kimi_tui.ui.widgets.lines import Line, Lines, wrapped


class TextEntry(Dialog[str]):
    """`read` cleans the text, or raises UsageError to keep the dialog open."""

    def __init__(
        self,
        title: str,
        intro: str,
        value: str = "",
        *,
        secret: bool = False,
        read: Callable[[str], str] = str.strip,
    ) -> None:
        super().__init__(title, "enter accept · esc cancel")
        self._intro = intro
        self._read = read
        self._fault = ""
        self._input = LineInput(safe(value), password=secret)
        self._text = Lines(self._rows).add_class("text")

    def _rows(self, width: int) -> list[Line]:
        fault = wrapped(width, Span(f"✗ {self._fault}", "error")) if self._fault else []
        return wrapped(width, Span(self._intro)) + fault

    def contents(self) -> ComposeResult:
        yield self._text
        yield field(self._input)

    def on_input_submitted(self) -> None:
        try:
            self.answer(self._read(repair(self._input.value)))
        except UsageError as error:
            self._fault = str(error)
            self._text.redraw()
