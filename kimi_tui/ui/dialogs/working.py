"""Waiting for slow work, which escape cancels."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from textual import events
from textual.app import ComposeResult

from kimi_tui.app.controller import ChatController
from kimi_tui.core.language import local, tr
from kimi_tui.core.threads import Detached
from kimi_tui.render.model import Span
from kimi_tui.ui.dialogs.base import Dialog
from kimi_tui.ui.dialogs.host import Dialogs
from kimi_tui.ui.widgets.composer import typed_text
from kimi_tui.ui.widgets.lines import Lines, wrapped

T = TypeVar("T")

_UNNOTICED_SECONDS = 0.2


class Working(Dialog[None]):
    """A dialog shown during slow work. `on_typing` receives any text that is typed meanwhile."""

    def __init__(self, text: str, on_typing: Callable[[str], object]) -> None:
        super().__init__(tr("Working"), tr("esc cancel"))
        self._text = text
        self._on_typing = on_typing
        self.edits_draft_with = ("backspace",)

    def contents(self) -> ComposeResult:
        text = Lines(lambda width: wrapped(width, Span(local(self._text))))
        text.styles.margin = (1, 0)
        yield text

    def take_paste(self, text: str) -> None:
        self._on_typing(text)

    async def take_key(self, event: events.Key) -> None:
        if text := typed_text(event):
            self.take_paste(text)


async def wait_for(
    function: Callable[[], T], text: str, dialogs: Dialogs, controller: ChatController
) -> T | None:
    """Run `function` in a thread, and show a dialog that can cancel it if it is slow.

    The function must have no side effects, because cancelling only abandons it. Returns None if the
    user cancelled.
    """
    work, draft = asyncio.create_task(Detached(function).result()), controller.draft
    try:
        await asyncio.wait([work], timeout=_UNNOTICED_SECONDS)
        if not work.done():
            dialog = Working(text, lambda typed: draft.put_text(draft.text + typed))
            work.add_done_callback(lambda _: dialog.answer(None))
            await dialogs.ask(dialog)
        if work.done():
            return work.result()
        controller.say(tr("Cancelled. Nothing was changed."))
        return None
    finally:
        work.cancel()
