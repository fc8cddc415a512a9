"""The chat screen: it lays the parts out, runs actions, and keeps the parts up to date."""

import asyncio
import importlib
import keyword
import time
from collections.abc import Coroutine
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from textual import events
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.screen import Screen
from textual.timer import Timer

from kimi_tui.chat.chat import Chat
from kimi_tui.core.attachments import Prompt
from kimi_tui.core.errors import KimiError
from kimi_tui.core.messages import Node
from kimi_tui.core.text import redact
from kimi_tui.render.model import Span
from kimi_tui.ui import chrome, inputs
from kimi_tui.ui.actions import ACTIONS
from kimi_tui.ui.drafting import Drafting
from kimi_tui.ui.finder import Finder
from kimi_tui.ui.keymap import Keymap
from kimi_tui.ui.status import Standing
from kimi_tui.ui.transcript import Transcript
from kimi_tui.ui.turns import Turns
from kimi_tui.ui.widgets.composer import Composer
from kimi_tui.ui.widgets.lines import Lines

if TYPE_CHECKING:
    from kimi_tui.ui.app import KimiApp

Later = Coroutine[Any, Any, None] | None  # what a handler leaves to run in the background

WIDE = 100
PLACEHOLDER = "Ask anything. / for commands, @ to attach"


class ChatScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = "Composer"

    def __init__(self, chat: Chat, keymap: Keymap, panel_open: bool) -> None:
        super().__init__()
        self.chat = chat
        self.keymap = keymap
        self.panel_open = panel_open
        self.composer = Composer(partial(inputs.take_key, self), partial(inputs.take_paste, self))
        self.transcript = Transcript(chat)
        self.drafting = Drafting(self.composer, chat)
        self.turns = Turns(self)
        self.finder: Finder | None = None
        self.standing = Standing.of(chat, None)
        self.notice: Span | None = None
        self.exposure = ""
        self.draft_tokens = 0
        self.interrupted_at = self.focused_at = self._ticked_at = 0.0
        self.closed = False
        self.title_bar, self.panel_title, self.tray, self.footer = (
            Lines(partial(rows, self), self._on_span, id=rows.__name__)
            for rows in (chrome.title, chrome.panel_title, chrome.tray, chrome.footer)
        )
        self._panel = Vertical(self.panel_title, self.transcript.panel, id="panel")
        self._panel.set_class(not chat.tree.nodes, "-empty", update=False)
        self._notice_timer: Timer | None = None
        self._jobs: set[asyncio.Task[None]] = set()
        self.transcript.view.on_press = partial(inputs.press, self)
        self.transcript.panel.on_press = lambda _, action: inputs.open_link(self, action)

    @property
    def kimi(self) -> "KimiApp":
        return cast("KimiApp", self.app)

    def fit(self, width: int, height: int) -> None:
        """Unlike Textual's breakpoints, this can be done before the first layout, sparing one."""
        tallness = "-tall" if height >= 30 else "-medium" if height >= 20 else "-short"
        shape = {"-wide" if width >= WIDE else "-narrow", tallness}
        if shape != self.classes:
            self.classes = " ".join(shape)

    def on_resize(self, event: events.Resize) -> None:
        self.fit(*event.size)

    def compose(self) -> ComposeResult:
        left = Vertical(self.title_bar, self.transcript.view, id="left")
        yield Container(left, self._panel, id="body")
        yield self.tray
        prompt = Lines(lambda _: [(Span("❯", "accent bold"),)], id="prompt")
        yield Horizontal(prompt, self.composer, id="input")
        yield self.footer

    def on_mount(self) -> None:
        self.composer.placeholder = PLACEHOLDER
        self.set_interval(1, self._tick)
        self.open_chat(self.chat)
        self.kimi.started()

    def open_chat(self, chat: Chat) -> None:
        """Show a chat. No turn may be running."""
        if chat is not self.chat:
            self.close_finder()
            self.drafting.save()
            self.chat.close()
        self.chat, self.turns.error, self.notice = chat, None, None
        chat.workspace.toolbox.report = partial(self.flash, style="warning")
        self.transcript.open(chat)
        self.drafting.open(chat)
        self.changed()
        notes = list(self.standing.forecast.spec.limitations().values())
        if damaged := chat.session.damaged_lines:
            lines = ", ".join(map(str, damaged[:5]))
            notes.append(f"The session file is damaged at line {lines}; the rest is shown.")
        if notes:
            self.flash(" ".join(notes), "warning")

    def switch_to(self, node: Node) -> None:
        """Show the branch through this node. An error stays behind with the one that was left."""
        self.chat.switch_to(node)
        self.turns.error = None
        self.changed()

    def changed(self) -> None:
        """Follow a change to the chat's messages or settings."""
        if self.closed:
            return
        self.standing = Standing.of(self.chat, self.drafting.editing, live=bool(self.turns.live))
        self.exposure = self.chat.workspace.exposure(self.standing.forecast.spec.provider)
        self.transcript.ending = list(chrome.ending(self))
        self.transcript.rebuild()
        self.sync_draft()
        self.redraw()

    def redraw(self) -> None:
        entry = self.transcript.in_panel
        self._panel.display = self.panel_open
        self._panel.set_class(entry is None, "-empty")
        self.title_bar.redraw()
        self.transcript.redraw()
        self._tick()

    def draw_frame(self) -> None:
        """Show new text. The figures beside it would only flicker if they kept up."""
        self.transcript.redraw()
        if time.monotonic() - self._ticked_at > 0.3:
            self._tick()

    def _tick(self) -> None:
        self._ticked_at = time.monotonic()
        self.panel_title.redraw()
        self.tray.redraw()
        self.footer.redraw()

    def sync_draft(self) -> None:
        """Follow a change in the text box."""
        if self.finder is None:
            self.drafting.update_suggestions()
            self.drafting.save_soon()
            self.draft_tokens = self.drafting.prompt.tokens
        elif self.finder.query != self.composer.text:
            self.finder.search(self.composer.text)
            self._show_match(self.finder)
        self._tick()

    def on_text_area_changed(self) -> None:
        self.sync_draft()

    def on_mouse_up(self) -> None:
        self.footer.redraw()

    def on_key(self, event: events.Key) -> None:
        self.composer.focus()  # a key got here only because the text box had lost the focus

    def show_panel(self, shown: bool) -> None:
        self.panel_open = shown
        self.redraw()

    def open_finder(self, query: str, start_at: str | None = None) -> None:
        if self.finder is None:
            self.transcript.select(None)
            self.drafting.set_aside(Prompt(query))
            self.finder = Finder(self.transcript)
            self.composer.placeholder = "Find in the chat and its reasoning"
            self.finder.search(query, start_at)
            self._show_match(self.finder)

    def step_match(self, step: int) -> None:
        if self.finder:
            self.finder.step(step)
            self._show_match(self.finder)

    def _show_match(self, finder: Finder) -> None:
        self.show_panel(self.panel_open or finder.in_reasoning)

    def close_finder(self) -> None:
        if self.finder:
            self.finder.search("")
            self.finder = None
            self.composer.placeholder = PLACEHOLDER
            self.drafting.bring_back()
            self.redraw()

    def flash(self, text: str, style: str = "muted") -> None:
        """Say something above the text box, for as long as it takes to read."""
        if self.closed:
            return
        if self.notice and self.notice.style == style == "warning" and text not in self.notice.text:
            text = f"{self.notice.text}\n{text}"
        self.notice = Span(redact(text), style)
        if self._notice_timer:
            self._notice_timer.stop()
        self._notice_timer = self.set_timer(min(30, 4 + len(text) / 12), self.clear_notice)
        self.tray.redraw()

    def clear_notice(self) -> None:
        self.notice = None
        self.tray.redraw()

    def _on_span(self, action: str) -> None:
        action_id, _, argument = action.partition(" ")
        self.perform(action_id, argument)

    def perform(self, action_id: str, argument: str = "") -> None:
        action = ACTIONS[action_id]
        module = importlib.import_module(f"kimi_tui.ui.handlers.{action.group}")
        handler = getattr(module, action_id + "_" * keyword.iskeyword(action_id))
        try:
            result = handler(self, argument) if action.argument else handler(self)
        except KimiError as error:
            self.flash(str(error), "error")
        else:
            if result is not None:
                self.spawn(result)
        self.redraw()

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def ended(task: asyncio.Task[None]) -> None:
            self._jobs.discard(task)
            error = None if task.cancelled() else task.exception()
            if isinstance(error, KimiError):
                self.flash(str(error), "error")
            elif isinstance(error, Exception):
                self.kimi.crash(error)

        task = asyncio.create_task(work)
        self._jobs.add(task)
        task.add_done_callback(ended)
        return task

    async def close(self) -> None:
        """Stop, and put everything on the disk."""
        if self.closed:
            return
        self.closed = True
        await self.turns.stop_and_wait()
        if not self.drafting.save() and (text := self.drafting.everything.text):
            self.kimi.last_words.append(f"This draft could not be saved:\n{text}")
        self.chat.close()
        for job in self._jobs - {asyncio.current_task()}:
            job.cancel()
        await self.chat.workspace.close()
