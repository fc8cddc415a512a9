"""What every dialog shares."""

import asyncio
from typing import Any, ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen, Screen
from textual.widgets import Input

from kimi_tui.core.text import one_line
from kimi_tui.render.model import Span
from kimi_tui.ui.widgets.composer import pasted
from kimi_tui.ui.widgets.lines import Lines

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """Escape gives None."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,ctrl+c", "cancel", priority=True),
        Binding("ctrl+q", "app.leave", priority=True),
    ]
    HORIZONTAL_BREAKPOINTS: ClassVar = [(0, "-narrow"), (90, "-wide")]  # type: ignore[misc]
    VERTICAL_BREAKPOINTS: ClassVar = [(0, "-short"), (18, "-tall")]  # type: ignore[misc]

    def __init__(self, title: str, keys: str, *, large: bool = False) -> None:
        super().__init__(classes="-large" if large else None)
        self.heading = title
        self._keys = keys
        self._result: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()

    def contents(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        box = Vertical(*self.contents(), id="box")
        box.border_title = Content(one_line(self.heading))
        box.border_subtitle = Content(self._keys)
        yield box

    def answer(self, value: T | None) -> None:
        if not self._result.done():
            self._result.set_result(value)
            if self.app.screen is self:
                self.app.pop_screen()  # at once, or the next key would still come here

    def action_cancel(self) -> None:
        self.answer(None)

    async def ask(self, over: Screen[Any]) -> T | None:
        """Show the dialog until it is answered, or until the caller is cancelled."""
        app = over.app
        try:
            app.push_screen(self)
            return await self._result
        finally:
            while self in app.screen_stack and app.is_running:
                top = app.screen
                app.pop_screen()
                if isinstance(top, Dialog):
                    top.answer(None)


class LineInput(Input):
    """Textual's own keeps only a paste's first line, and draws controls as they are."""

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.prevent_default()
        self.replace(one_line(pasted(event), 4000), *self.selection)


def field(entry: LineInput) -> Horizontal:
    entry.cursor_blink = False
    return Horizontal(Lines(lambda _: [(Span("❯", "accent bold"),)]), entry, classes="field")
