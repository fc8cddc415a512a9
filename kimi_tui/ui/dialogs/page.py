"""A dialog that shows a long, scrollable text."""

from collections.abc import Sequence

from textual import events
from textual.app import ComposeResult

from kimi_tui.core.language import local, tr
from kimi_tui.render.layout.viewport import Blocks, Position
from kimi_tui.ui.dialogs.base import Dialog
from kimi_tui.ui.widgets.rows import RowView


def page_view(items: Sequence[Blocks], id: str = "details") -> RowView:
    view = RowView(items, id=id)
    view.viewport.anchor = Position(0)
    return view


class TextPage(Dialog[None]):
    def __init__(self, title: str, items: Sequence[Blocks]) -> None:
        super().__init__(local(title), tr("↑↓ pageup pagedown scroll · esc close"), large=True)
        self.view = page_view(items)

    def contents(self) -> ComposeResult:
        yield self.view

    async def take_key(self, event: events.Key) -> None:
        if event.key in ("up", "down"):
            self.view.scroll_rows(-1 if event.key == "up" else 1)
        elif event.key in ("pageup", "pagedown", "space"):
            self.view.scroll_pages(-1 if event.key == "pageup" else 1)
        elif event.key in ("enter", "q", "f1"):
            self.answer(None)
