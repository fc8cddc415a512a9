"""The session picker: full-text filter, preview, rename and delete."""

import asyncio
import contextlib
import re
import time
from collections.abc import Awaitable, Callable, Coroutine
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from kimi_tui.chat import sessions
from kimi_tui.chat.sessions import Hit, Summary
from kimi_tui.core import figures
from kimi_tui.core.errors import KimiError
from kimi_tui.core.text import one_line, repair
from kimi_tui.render.model import Span, line
from kimi_tui.render.viewport import Blocks, Position
from kimi_tui.render.wrap import clip, row_width
from kimi_tui.ui.dialogs.base import Dialog, LineInput, field
from kimi_tui.ui.dialogs.entry import TextEntry
from kimi_tui.ui.dialogs.page import page_view
from kimi_tui.ui.dialogs.picker import MOVES
from kimi_tui.ui.dialogs.question import confirm
from kimi_tui.ui.entries import MessageEntry
from kimi_tui.ui.handlers.sessions import new
from kimi_tui.ui.widgets.choices import Choices
from kimi_tui.ui.widgets.lines import Line, Lines

if TYPE_CHECKING:
    from kimi_tui.ui.screen import ChatScreen

_BATCH = 200


class SessionPicker(Dialog[tuple[Hit, str]]):
    """Gives the session chosen and the text that was searched for. Files are read off the loop."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *MOVES,
        Binding("f2", "rename", priority=True),
        Binding("ctrl+d", "delete", priority=True),
    ]

    def __init__(self, main: "ChatScreen", query: str) -> None:
        super().__init__("Sessions", "enter open · f2 rename · ^d delete · esc close", large=True)
        self.hits: list[Hit] = []
        self._main = main
        self._workspace = main.chat.workspace
        self._summaries: list[Summary] | None = None
        self._state = Span("Reading the list…", "muted")
        self._input = LineInput(query, placeholder="Search all text", select_on_focus=False)
        self._status = Lines(self._status_row)
        self._preview = page_view([], "preview")
        self._previewed: Hit | None = None
        self._jobs: dict[str, asyncio.Task[None]] = {}
        self.choices = Choices(self._label, self._choose, self._room)
        self.choices.on_move = lambda: self._start("preview", self._show_preview())
        self.choices.empty_text = ""

    def contents(self) -> ComposeResult:
        yield field(self._input)
        yield self._status
        yield self.choices
        yield self._preview

    def _room(self) -> int:
        height = self.app.size.height
        return (height - 8) // 2 if height >= 18 else height - 5

    def _status_row(self, width: int) -> list[Line]:
        return [tuple(clip([Span("  "), self._state], width))]

    def _say(self, text: str, style: str = "muted") -> None:
        self._state = Span(one_line(text), style)
        self._status.redraw()

    def _start(self, name: str, work: Coroutine[Any, Any, None]) -> None:
        if name in self._jobs:
            self._jobs[name].cancel()
        self._jobs[name] = self._main.spawn(work)

    def on_mount(self) -> None:
        self._start("list", self._load())

    def on_unmount(self) -> None:
        for job in self._jobs.values():
            job.cancel()

    async def _load(self) -> None:
        loop, shown_at = asyncio.get_running_loop(), time.monotonic()

        def progress(done: int, count: int) -> None:
            nonlocal shown_at
            if time.monotonic() - shown_at > 0.1 and not loop.is_closed():
                shown_at = time.monotonic()
                loop.call_soon_threadsafe(self._say, f"Indexing {done:,} of {count:,} sessions…")

        self._summaries = await asyncio.to_thread(self._workspace.library.index.refresh, progress)
        self._start("search", self._search())

    def on_input_changed(self) -> None:
        self._start("search", self._search())

    async def _search(self) -> None:
        if self._summaries is None:
            return
        query, count = repair(self._input.value), len(self._summaries)
        results = sessions.find(self._workspace.library, self._summaries, query)
        self._preview.pattern = re.compile(re.escape(query), re.IGNORECASE) if query else None
        self.hits = [] if query else list(filter(None, results))
        self.choices.reset(len(self.hits))
        for done in range(0, count if query else 0, _BATCH):
            self._say(f"Searching {done:,} of {count:,}…")
            self.hits += filter(None, await asyncio.to_thread(list, islice(results, _BATCH)))
            self.choices.reset(len(self.hits), self.choices.index)
        self._say(figures.plural(len(self.hits), "session") + " found" * bool(query))

    def _label(self, index: int, width: int) -> list[Span]:
        summary, snippet, _ = self.hits[index]
        facts = [figures.plural(summary.turns, "turn"), figures.moment(summary.updated)]
        right = Span("  " + "  ".join(facts) if width > 56 else "", "muted")
        mark = "✗ " if summary.problem else "● " * (summary.id == self._main.chat.session.id)
        left = clip(
            [Span(mark + summary.title), Span(f"  {snippet}", "muted")], width - len(right.text)
        )
        return [*left, Span(" " * (width - row_width([*left, right]))), right]

    async def _show_preview(self) -> None:
        hit = self.hits[self.choices.index] if self.hits else None
        if hit == self._previewed:
            return
        items: list[Blocks] = []
        if hit:
            summary = hit.summary
            cost = "" if summary.cost is None else f"≈{figures.money(summary.cost)}"
            facts = " · ".join(filter(None, (summary.id, summary.model, cost, summary.problem)))
            items.append(
                [line(Span(facts, "muted")), *([line(Span(hit.snippet))] * bool(hit.snippet))]
            )
            with contextlib.suppress(KimiError):
                tree = (await asyncio.to_thread(self._workspace.library.peek, summary.id)).tree
                path = tree.path(hit.node if hit.node in tree.nodes else tree.head)
                last = {node.role: node for node in path if node.role != "tool"}
                items += map(MessageEntry, (node for node in path if last.get(node.role) is node))
        self._previewed = hit
        self._preview.viewport.items, self._preview.viewport.anchor = items, Position(0)
        self._preview.redraw()

    def _choose(self, index: int) -> None:
        if self.hits:
            self.answer((self.hits[index], repair(self._input.value)))

    def on_input_submitted(self) -> None:
        async def choose() -> None:
            for name in ("list", "search"):  # enter may come before the first result
                if not self.hits and name in self._jobs:
                    await asyncio.wait([self._jobs[name]])
            self._choose(self.choices.index)

        self._start("choose", choose())

    def action_move(self, by: int) -> None:
        self.choices.move(by)

    def action_rename(self) -> None:
        self._change(self._rename)

    def action_delete(self) -> None:
        self._change(self._delete)

    def _change(self, work: Callable[[Summary], Awaitable[None]]) -> None:
        async def run(summary: Summary) -> None:
            try:
                await work(summary)
            except KimiError as error:
                self._say(str(error), "error")
            else:
                await self._load()

        if self.hits:
            self._start("change", run(self.hits[self.choices.index].summary))

    async def _rename(self, summary: Summary) -> None:
        if title := await TextEntry("Rename", "A new title:", summary.title).ask(self):
            if summary.id == self._main.chat.session.id:
                self._main.chat.rename(title)
            else:
                self._workspace.library.rename(summary.id, title)

    async def _delete(self, summary: Summary) -> None:
        text = f"“{summary.title}” and its attachments will be gone for good."
        if await confirm(self, "Delete this session?", text, "Delete"):
            if summary.id == self._main.chat.session.id:
                await new(self._main)
            await asyncio.to_thread(self._workspace.library.delete, summary.id)
