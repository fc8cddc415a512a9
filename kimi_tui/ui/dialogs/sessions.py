"""The list of saved chats, where they are searched, previewed, renamed, pinned and deleted."""

import asyncio
import contextlib
import re
import time
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import islice

from textual import events
from textual.app import ComposeResult

from kimi_tui.app.session_list import SessionList
from kimi_tui.chat.sessions import Hit, Scope, Summary, finder_word, terms
from kimi_tui.core import formats
from kimi_tui.core.errors import KimiError
from kimi_tui.core.language import joined, local, phrase, tr, tr_n
from kimi_tui.core.text import one_line, repair
from kimi_tui.render.layout.viewport import Blocks, Position
from kimi_tui.render.model import Span, line
from kimi_tui.render.wrap import clip, row_width
from kimi_tui.ui.dialogs.base import MOVES, Dialog
from kimi_tui.ui.dialogs.field import LineInput, field
from kimi_tui.ui.dialogs.host import Dialogs
from kimi_tui.ui.dialogs.page import page_view
from kimi_tui.ui.pane.entries import MessageEntry
from kimi_tui.ui.widgets.choices import Choices
from kimi_tui.ui.widgets.lines import Line, Lines, spread

_BATCH = 500
_KEYS = phrase("enter open · ^r rename · ^s pin · ^d delete · esc close")
# A Mac's keyboard sends function keys only with fn, so the control keys are the ones shown.
_SAME_AS = {"ctrl+r": "f2", "ctrl+o": "f3", "ctrl+t": "f4"}


class SessionPicker(Dialog[tuple[Hit, str]]):
    """The dialog that lists saved chats. It returns the chosen chat and the text to find in it.

    Files are read in threads, so that the event loop is not blocked.
    """

    def __init__(self, stored: SessionList, dialogs: Dialogs, query: str, scope: Scope) -> None:
        super().__init__(tr("Saved chats"), _KEYS, large=True)
        self.hits: list[Hit] = []
        self.scope = scope
        self._stored, self._dialogs = stored, dialogs
        self._summaries: list[Summary] | None = None
        self._state = Span(tr("Reading the list…"), "muted")
        self._input = LineInput(query, placeholder=tr("Search all text"), select_on_focus=False)
        self._status = Lines(self._status_row, self._toggle)
        self._preview = page_view([], "preview")
        self._previewed: Hit | None = None
        # Set once the current query has its first result, or has ended with none.
        self._has_results = asyncio.Event()
        self.choices = Choices(self._label, self._choose, self._room)
        self.choices.on_move = partial(self._start, "preview", self._show_preview)
        self.choices.empty_text = ""

    def contents(self) -> ComposeResult:
        yield field(self._input)
        yield self._status
        yield self.choices
        yield self._preview

    def _start(self, group: str, work: Callable[[], Awaitable[None]]) -> None:
        """Run `work` in the background, and cancel any earlier work in the same group."""

        async def run() -> None:
            await work()

        if not self.result.done():
            self.run_worker(run, group=group, exclusive=True)  # type: ignore[arg-type]

    # Drawing

    def _room(self) -> int:
        height = self.app.size.height
        return (height - 8) // 2 if height >= 18 else height - 5

    def _status_row(self, width: int) -> list[Line]:
        def switch(shown: str, key: str, label: str, is_on: bool) -> list[Span]:
            box = Span(f" {'☑' if is_on else '☐'} {label} ", "accent" if is_on else "muted", key)
            return [Span(f" {shown}", "", key), box]

        switches = switch("^o", "f3", tr("this project"), self.scope.here)
        switches += switch("^t", "f4", tr("from kimi-tui ask"), not self.scope.hide_ask)
        return [spread([Span("  "), self._state], switches, width)]

    def _say(self, text: str, style: str = "muted") -> None:
        self._state = Span(one_line(local(text)), style)
        self._status.redraw()

    def _label(self, index: int, width: int) -> list[Span]:
        summary, snippet = self.hits[index].summary, self.hits[index].snippet
        facts = [
            tr_n("{count} turn", "{count} turns", summary.turns),
            formats.moment(summary.updated),
        ]
        right = Span("  " + "  ".join(facts) if width > 56 else "", "muted")
        marks = {
            "★ ": summary.pinned,
            "✗ ": summary.problem,
            "◐ ": self._stored.is_running(summary.id),
            "● ": self._stored.is_open(summary.id),
        }
        title = "".join(mark for mark, applies in marks.items() if applies) + local(summary.title)
        left = clip([Span(title), Span(f"  {snippet}", "muted")], width - row_width([right]))
        return [*left, Span(" " * (width - row_width([*left, right]))), right]

    async def _show_preview(self) -> None:
        hit = self.hits[self.choices.index] if self.hits else None
        if hit == self._previewed:
            return
        items: list[Blocks] = []
        if hit:
            summary = hit.summary
            cost = (
                "" if summary.cost is None else tr("cost {cost}", cost=formats.money(summary.cost))
            )
            facts = (summary.id, summary.model, cost, summary.folder, local(summary.problem))
            items.append([line(Span(" · ".join(filter(None, facts)), "muted"))])
            items.append([line(Span(hit.snippet))] if hit.snippet else [])
            with contextlib.suppress(KimiError):
                items += map(MessageEntry, await self._stored.preview(hit))
        self._previewed = hit
        self._preview.viewport.items, self._preview.viewport.anchor = items, Position(0)
        self._preview.redraw()

    # Listing and searching

    def on_mount(self) -> None:
        self._start("list", self._load)

    async def _load(self) -> None:
        loop, shown_at = asyncio.get_running_loop(), time.monotonic()

        def progress(done: int, count: int) -> None:
            nonlocal shown_at
            if time.monotonic() - shown_at > 0.1 and not loop.is_closed():
                shown_at = time.monotonic()
                text = tr("Indexing {done} of {total} chats…", done=f"{done:,}", total=f"{count:,}")
                loop.call_soon_threadsafe(self._say, text)

        self._summaries = await self._stored.summaries(progress)
        self._search_again()

    def _search_again(self) -> None:
        self._has_results.clear()
        if self._summaries is not None:
            self._start("search", partial(self._search, self._summaries))

    async def _search(self, summaries: list[Summary]) -> None:
        query = repair(self._input.value)
        count, results = self._stored.browse(summaries, query, self.scope)
        words = "|".join(map(re.escape, terms(query)))
        self._preview.pattern = re.compile(words, re.IGNORECASE) if words else None
        self.hits = [] if words else list(filter(None, results))
        self.choices.reset(len(self.hits))
        for done in range(0, count if words else 0, _BATCH):
            self._say(tr("Searching {done} of {total}…", done=f"{done:,}", total=f"{count:,}"))
            self.hits += filter(None, await asyncio.to_thread(list, islice(results, _BATCH)))
            self.choices.reset(len(self.hits), self.choices.index)
            if self.hits:
                self._has_results.set()
        self._has_results.set()
        if words:
            self._say(tr_n("{count} chat found", "{count} chats found", len(self.hits)))
        else:
            self._say(tr_n("{count} chat", "{count} chats", len(self.hits)))

    # Keys

    async def take_key(self, event: events.Key) -> None:
        changes = {"f2": self._rename, "ctrl+s": self._pin, "ctrl+d": self._delete}
        key = _SAME_AS.get(event.key, event.key)
        if key in MOVES:
            self.choices.move(MOVES[key])
        elif key == "enter":
            self._start("choose", self._choose_when_found)
        elif key in ("f3", "f4"):
            self._toggle(key)
        elif key not in changes:
            before = self._input.value
            await self._input.edit_with(event)
            if self._input.value != before:
                self._search_again()
        elif self.hits:
            summary = self.hits[self.choices.index].summary
            self._start("change", partial(self._change, changes[key], summary))

    def take_paste(self, text: str) -> None:
        self._input.paste(text)
        self._search_again()

    def _toggle(self, key: str) -> None:
        here, hide_ask = self.scope
        self.scope = Scope(not here, hide_ask) if key == "f3" else Scope(here, not hide_ask)
        self._search_again()

    async def _choose_when_found(self) -> None:
        await self._has_results.wait()  # enter may come before the first result
        self._choose(self.choices.index)

    def _choose(self, index: int) -> None:
        if self.hits:
            hit = self.hits[index]
            self.answer((hit, finder_word(hit, repair(self._input.value))))

    async def _change(self, work: Callable[[Summary], Awaitable[None]], summary: Summary) -> None:
        try:
            await work(summary)
        except KimiError as error:
            self._say(local(error), "error")
        else:
            await self._load()

    async def _rename(self, summary: Summary) -> None:
        if title := await self._dialogs.enter(tr("Rename"), tr("A new title:"), summary.title):
            self._stored.rename(summary.id, title)

    async def _pin(self, summary: Summary) -> None:
        self._stored.pin(summary.id, not summary.pinned)

    async def _delete(self, summary: Summary) -> None:
        text = phrase(
            "“{title}” and its attachments will be deleted. This cannot be undone.",
            title=summary.title,
        )
        if self._stored.is_running(summary.id):
            text = joined(" ", [text, phrase("The reply that is running in it will be stopped.")])
        if await self._dialogs.confirm(tr("Delete this chat?"), text, tr("Delete")):
            await self._stored.delete(summary.id)
