"""Choosing two to four models and efforts to compare."""

from collections.abc import Sequence

from textual import events
from textual.app import ComposeResult

from kimi_tui.chat.names import FEWEST, MOST, Variant
from kimi_tui.core.language import local, tr
from kimi_tui.core.text import one_line
from kimi_tui.render.model import Span
from kimi_tui.render.wrap import width_of
from kimi_tui.ui.dialogs.base import MOVES, Dialog
from kimi_tui.ui.widgets.choices import Choices
from kimi_tui.ui.widgets.lines import Line, Lines, wrapped


class VariantPicker(Dialog[tuple[Variant, ...]]):
    """Lets the user tick the variants to compare, and returns them in the order ticked.

    Each option is a variant, a label and a detail.
    """

    def __init__(self, options: Sequence[tuple[Variant, str, str]], current: Variant) -> None:
        super().__init__(tr("Compare"), tr("↑↓ move · space tick · enter compare · esc close"))
        self._options = [
            (variant, one_line(local(label)), local(detail)) for variant, label, detail in options
        ]
        self._ticked = [variant for variant, _, _ in options if variant == current]
        self._column = max((width_of(label) for _, label, _ in self._options), default=0) + 2
        self._intro = Lines(self._intro_rows).add_class("text")
        self.choices = Choices(self._label, self._tick, lambda: self.app.size.height - 8)
        self.choices.count = len(options)

    def contents(self) -> ComposeResult:
        yield self._intro
        yield self.choices

    def _intro_rows(self, width: int) -> list[Line]:
        text = tr(
            "Tick two to four of these. Each answers the same message. {number} ticked.",
            number=len(self._ticked),
        )
        return [*wrapped(width, Span(text)), ()]

    def _label(self, index: int, width: int) -> list[Span]:
        variant, label, detail = self._options[index]
        box = f"☑ {self._ticked.index(variant) + 1}" if variant in self._ticked else "☐  "
        padding = " " * (self._column - width_of(label))
        return [Span(f"{box} {label}{padding}"), Span(detail, "muted")]

    def _tick(self, index: int) -> None:
        variant = self._options[index][0]
        if variant in self._ticked:
            self._ticked.remove(variant)
        elif len(self._ticked) < MOST:
            self._ticked.append(variant)
        self.choices.reset(self.choices.count, index)
        self._intro.redraw()

    async def take_key(self, event: events.Key) -> None:
        if event.key in MOVES:
            self.choices.move(MOVES[event.key])
        elif event.key == "enter" and len(self._ticked) >= FEWEST:
            self.answer(tuple(self._ticked))
        elif event.key in ("enter", "space") or event.character == " ":
            self._tick(self.choices.index)
