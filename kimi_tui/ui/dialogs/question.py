"""The dialog for a decision that costs money or cannot be undone. A stray key must not decide."""

import time
from collections.abc import Callable, Sequence

from textual import events
from textual.app import ComposeResult
from textual.content import Content

from kimi_tui.core.language import local, tr
from kimi_tui.render.layout.blocks import layout
from kimi_tui.render.layout.viewport import Blocks
from kimi_tui.render.model import Span
from kimi_tui.ui.dialogs.base import Dialog
from kimi_tui.ui.dialogs.page import page_view
from kimi_tui.ui.widgets.choices import Choices
from kimi_tui.ui.widgets.composer import typed_text

QUIET_SECONDS = 0.4
_MOVES = {"up": -1, "left": -1, "shift+tab": -1, "down": 1, "right": 1, "tab": 1}


class QuestionDialog(Dialog[int]):
    """A question with fixed options, guarded against accidental answers.

    Nothing is highlighted at first, no letter key answers, and choosing works only after a pause in
    typing. `on_typing` receives the text of a user who was still writing when the dialog opened.
    """

    def __init__(
        self,
        title: str,
        items: Sequence[Blocks],
        options: Sequence[str],
        on_typing: Callable[[str], object] | None = None,
        *,
        large: bool = False,
    ) -> None:
        if large:
            keys = tr("pagedown shows more · ↓ then enter chooses · esc cancels")
        else:
            keys = tr("↓ then enter chooses · esc cancels")
        super().__init__(title, keys, large=large)
        self.details = page_view(items)
        self.choices = Choices(
            lambda i, _: [Span(local(options[i]))], self._choose, lambda: len(options)
        )
        self.choices.count, self.choices.index = len(options), -1
        self._on_typing = on_typing
        self.edits_draft_with = ("backspace",) if on_typing else ()
        self._last_typed = time.monotonic()

    @property
    def listening(self) -> bool:
        return time.monotonic() - self._last_typed >= QUIET_SECONDS

    def contents(self) -> ComposeResult:
        yield self.details
        yield self.choices

    def on_resize(self) -> None:
        if self.has_class("-large"):
            return  # a large dialog is always as tall as the screen
        width, height = self.app.size
        room = max(1, height - self.choices.count - (5 if height >= 18 else 2))
        blocks = [
            item[i] for item in self.details.viewport.items for i in range(min(len(item), room))
        ]
        needed = sum(
            len(layout(block, (80 if width >= 90 else width) - 7).rows) for block in blocks
        )
        self.details.styles.height = min(room, needed)
        if needed > room:
            keys = tr("pagedown shows more · ↓ then enter · esc")
            self.query_one("#box").border_subtitle = Content(keys)

    def _choose(self, index: int) -> None:
        if self.listening and index >= 0:
            self.answer(index)

    def take_paste(self, text: str) -> None:
        self._last_typed = time.monotonic()
        self.choices.reset(self.choices.count, -1)
        if self._on_typing:
            self._on_typing(text)

    async def take_key(self, event: events.Key) -> None:
        if text := typed_text(event):
            self.take_paste(text)
        elif event.key in ("pageup", "pagedown"):
            self.details.scroll_pages(-1 if event.key == "pageup" else 1)
        elif event.key in _MOVES and self.listening:
            self.choices.move(_MOVES[event.key])
        elif event.key == "enter" and self.choices.index < 0:
            hint = tr("Nothing is selected: press ↓, then enter")
            self.query_one("#box").border_subtitle = Content.styled(hint, "bold reverse")
        elif event.key == "enter":
            self._choose(self.choices.index)
