"""Asking for a line of text."""

from collections.abc import Callable

from textual import events
from textual.app import ComposeResult

from kimi_tui.core.errors import UsageError
from kimi_tui.core.language import local, tr
from kimi_tui.core.text import repair, safe
from kimi_tui.render.model import Span
from kimi_tui.ui.dialogs.base import Dialog
from kimi_tui.ui.dialogs.field import LineInput, field
from kimi_tui.ui.widgets.lines import Line, Lines, wrapped


class TextEntry(Dialog[str]):
    """A dialog that asks for one line of text.

    `read` cleans the text, or raises UsageError to keep the dialog open.
    """

    def __init__(
        self,
        title: str,
        intro: str,
        value: str = "",
        *,
        secret: bool = False,
        read: Callable[[str], str] = str.strip,
    ) -> None:
        super().__init__(title, tr("enter accept · esc cancel"))
        self._intro = local(intro)
        self._read = read
        self._fault = ""
        self._input = LineInput(safe(value), password=secret, select_on_focus=False)
        self._text = Lines(self._rows).add_class("text")

    def _rows(self, width: int) -> list[Line]:
        fault = wrapped(width, Span(f"✗ {self._fault}", "error")) if self._fault else []
        return wrapped(width, Span(self._intro)) + fault

    def on_mount(self) -> None:
        # Select now, because the focus would arrive too late for a key that is already waiting.
        self._input.select_all()

    def contents(self) -> ComposeResult:
        yield self._text
        yield field(self._input)

    async def take_key(self, event: events.Key) -> None:
        if event.key == "enter":
            self._accept()
        else:
            await self._input.edit_with(event)

    def take_paste(self, text: str) -> None:
        self._input.paste(text)

    def _accept(self) -> None:
        try:
            self.answer(self._read(repair(self._input.value)))
        except UsageError as error:
            self._fault = local(error)
            self._text.redraw()
