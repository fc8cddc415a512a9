"""The current branch as entries in the two views, and the message that is selected."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar, cast

from kimi_tui.chat import history
from kimi_tui.chat.chat import Chat
from kimi_tui.core.messages import Node
from kimi_tui.render.model import Block, Span, line
from kimi_tui.render.viewport import Position
from kimi_tui.ui.entries import AttachmentEntry, CallEntry, Entry, Fold, MessageEntry, TextFold
from kimi_tui.ui.widgets.rows import RowView

E = TypeVar("E", bound=Entry)

_SUMMARY = "Summary, sent in place of everything above (/compact undo)"
_ORPHAN = f"A tool's result ⊘ not sent: {history.NO_CALL}"
_NO_REASONING = [line(Span("The model's reasoning appears here.", "italic"))]


class Transcript:
    """`ending` is drawn after the last entry: a welcome, an error, or that no reply came."""

    def __init__(self, chat: Chat) -> None:
        self.view = RowView(id="conversation")
        self.panel = RowView(id="reasoning", base="muted")
        self.view.is_chosen = self._is_selected
        self.ending: list[Block] = []
        self.open(chat)

    def open(self, chat: Chat) -> None:
        self._chat = chat
        self._cache: dict[tuple[str, str, int], Entry] = {}
        self.entries: list[Entry] = []
        self.messages: dict[str, MessageEntry] = {}
        self.selected: MessageEntry | None = None
        self.in_panel: MessageEntry | None = None
        self.call_states: dict[tuple[str, int], str] = {}
        self.view.viewport.anchor = None
        self.view.viewport.items = []
        self.view.unselect()

    def _entry(self, kind: str, node: Node, index: int, make: Callable[[], E]) -> E:
        key = kind, node.id, index
        if (entry := self._cache.get(key)) is None:
            entry = self._cache[key] = make()
        entry.stale()
        self.entries.append(entry)
        return cast(E, entry)

    def rebuild(self) -> None:
        """Follow a change in the tree. Entries keep their documents, and the view its place."""
        tree, viewport, before = self._chat.tree, self.view.viewport, self.entries
        path = tree.branch()
        summary = tree.summary_for(path)
        left_out = history.unsent(path, summary)
        self.entries, self.messages = [], {}
        turn, previous = 0, ""
        for position, node in enumerate(path):
            turn += node.role == "user"
            if node.role != "tool":
                entry = self._add_message(node)
                entry.turn, entry.unsent = turn, left_out.get(node.id, "")
                entry.leads = previous not in ("assistant", "tool")
                entry.is_last = position == len(path) - 1
                if node.message.tool_calls:
                    self._add_calls(path, position)
            elif left_out.get(node.id) == history.NO_CALL:
                self._add_text(node, _ORPHAN, "plain")
            if summary and summary.parent == node.id:
                self._add_text(summary, _SUMMARY, "markdown")
            previous = node.role
        viewport.items = [*self.entries, self.ending]
        if (anchor := viewport.anchor) and anchor.item < len(before):
            if before[anchor.item] in self.entries:
                viewport.anchor = anchor._replace(item=self.entries.index(before[anchor.item]))
            viewport.settle()
        if self.selected and self.selected.node.id not in self.messages:
            self.selected = None
        if not (self.selected and self.in_panel and self.in_panel.node.id in self.messages):
            self._show_latest_reasoning()
        self.redraw()

    def _add_message(self, node: Node) -> MessageEntry:
        entry = self.messages[node.id] = self._entry("message", node, 0, lambda: MessageEntry(node))
        if len(versions := self._chat.versions(node)) > 1:
            entry.versions = [version.id for version in versions].index(node.id) + 1, len(versions)
        read = self._chat.workspace.library.blobs.get
        for index, attachment in enumerate(node.attachments):
            self._entry("file", node, index, partial(AttachmentEntry, node, attachment, read))
        return entry

    def _add_calls(self, path: list[Node], position: int) -> None:
        node = path[position]
        results, whole = history.results_of(path, position), dict(history.whole_calls(node))
        for index, call in enumerate(node.message.tool_calls):
            entry = self._entry("call", node, index, partial(CallEntry, node, call))
            entry.result = results.get(index)
            if entry.result:
                entry.state = "failed" if entry.result.tool_failed else "done"
            else:
                entry.state = self.call_states.get((node.id, index), "lost")
                entry.state = entry.state if index in whole else "half"

    def _add_text(self, node: Node, label: str, mode: str) -> None:
        self._entry("text", node, 0, lambda: TextFold(node, label, node.message.content, mode))

    def redraw(self) -> None:
        self.view.redraw()
        self.panel.redraw()

    def _is_selected(self, item: int) -> bool:
        selected, entries = self.selected, self.entries
        return selected is not None and item < len(entries) and entries[item].node is selected.node

    def select(self, entry: MessageEntry | None, *, reveal: bool = True) -> None:
        self.selected = entry
        if entry is None:
            self._show_latest_reasoning()
        else:
            messages = list(self.messages.values())
            # For a prompt, the reasoning that it led to.
            following = messages[messages.index(entry) :][:2]
            self.show_reasoning(next((m for m in following if m.node.role == "assistant"), None))
            if reveal:
                self.view.viewport.reveal(Position(self.entries.index(entry)))
        self.redraw()

    def step_selection(self, step: int) -> None:
        messages = list(self.messages.values())
        index = (messages.index(self.selected) if self.selected else len(messages)) + step
        if index >= len(messages) or not messages:
            self.select(None)
            self.view.show_end()
        else:
            self.select(messages[max(0, index)])

    def latest(self, role: str) -> MessageEntry | None:
        return next((m for m in reversed(self.messages.values()) if m.node.role == role), None)

    def _show_latest_reasoning(self) -> None:
        self.show_reasoning(self.latest("assistant"), from_start=False)

    def show_reasoning(self, entry: MessageEntry | None, *, from_start: bool = True) -> None:
        viewport = self.panel.viewport
        if entry is not self.in_panel or entry is None:
            self.in_panel = entry
            self.panel.unselect()
            viewport.items = [entry.reasoning if entry else _NO_REASONING]
            viewport.anchor = Position(0) if from_start and entry and not entry.live else None

    def toggle(self, folds: list[Fold]) -> None:
        opening = not all(fold.is_open for fold in folds)
        self.view.viewport.hold()
        for fold in folds:
            fold.is_open = opening
            fold.stale()
        self.view.viewport.settle()
        self.view.redraw()
