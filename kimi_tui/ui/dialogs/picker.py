"""A dialog for choosing from a list, which typing filters."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from textual import events
from textual.app import ComposeResult

from kimi_tui.core.language import local, tr
from kimi_tui.core.text import safe
from kimi_tui.render.model import Span
from kimi_tui.render.wrap import width_of
from kimi_tui.ui.dialogs.base import MOVES, Dialog
from kimi_tui.ui.dialogs.field import LineInput, field
from kimi_tui.ui.widgets.choices import Choices
from kimi_tui.ui.widgets.lines import Lines, wrapped

T = TypeVar("T")


def _flat(text: str) -> str:
    return safe(local(text)).replace("\n", " ").replace("\t", " ")


class Picker(Dialog[T], Generic[T]):
    """Lets the user choose one option. Each option is a value, a label and a detail.

    `preview` is called with each value that gets highlighted. `search` replaces the plain filter,
    and returns the values that match a text, best first. If the dialog opens with a `query`,
    nothing is highlighted, so that a second press of enter chooses nothing.
    """

    def __init__(
        self,
        title: str,
        options: Sequence[tuple[T, str, str]],
        current: T | None = None,
        *,
        intro: str = "",
        preview: Callable[[T], object] | None = None,
        search: Callable[[str], Sequence[T]] | None = None,
        query: str = "",
    ) -> None:
        super().__init__(local(title), tr("↑↓ move · enter choose · esc close"))
        self._options = self._shown = [
            (v, _flat(label), _flat(detail)) for v, label, detail in options
        ]
        self._column = min(46, max((width_of(label) for _, label, _ in self._options), default=0))
        self._intro = (
            Lines(lambda width: wrapped(width, Span(local(intro)))).add_class("text")
            if intro
            else None
        )
        self._input = LineInput(
            _flat(query), placeholder=tr("Type to filter"), select_on_focus=False
        )
        self.choices = Choices(self._label, self._choose, self._room)
        start = next((i for i, option in enumerate(options) if option[0] == current), 0)
        self.choices.count, self.choices.index = len(options), start
        self._search = search
        if query:
            self._shown = self._matching()
            self.choices.count, self.choices.index = len(self._shown), -1
        if preview:
            self.choices.on_move = lambda: (
                self._shown and preview(self._shown[self.choices.index][0])
            )

    def _room(self) -> int:
        height = self.app.size.height
        taken = len(self._intro.rows) + 1 if self._intro else 0
        return min(20, height - taken - (8 if height >= 18 else 3))

    def contents(self) -> ComposeResult:
        if self._intro:
            yield self._intro
        yield field(self._input)
        yield self.choices

    def _label(self, index: int, width: int) -> list[Span]:
        _, label, detail = self._shown[index]
        return [
            Span(label + " " * (max(0, self._column - width_of(label)) + 2)),
            Span(detail, "muted"),
        ]

    def _choose(self, index: int) -> None:
        if self._shown and index >= 0:
            self.answer(self._shown[index][0])

    async def take_key(self, event: events.Key) -> None:
        if event.key in MOVES:
            self.choices.move(MOVES[event.key])
        elif event.key == "enter":
            self._choose(self.choices.index)
        else:
            await self._input.edit_with(event)
            self._filter()

    def take_paste(self, text: str) -> None:
        self._input.paste(text)
        self._filter()

    def _matching(self) -> list[tuple[T, str, str]]:
        typed = self._input.value.lower()
        words = typed.split()
        if self._search and words:
            by_value = {option[0]: option for option in self._options}
            return [by_value[value] for value in self._search(typed)]
        shown = [o for o in self._options if all(w in f"{o[1]} {o[2]}".lower() for w in words)]
        return sorted(shown, key=lambda option: not option[1].lower().startswith(typed))

    def _filter(self) -> None:
        if (shown := self._matching()) != self._shown:
            self._shown = shown
            self.choices.reset(len(shown))
