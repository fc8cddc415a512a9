"""The reasoning panel: whether it is open, how large, and its title."""

from collections.abc import Callable

from textual import events
from textual.containers import Vertical

from kimi_tui.config.picks import Picks
from kimi_tui.core.language import tr
from kimi_tui.render.model import Span
from kimi_tui.render.wrap import width_of
from kimi_tui.ui.pane.entries import MessageEntry
from kimi_tui.ui.widgets.lines import Line, Lines, band, spread
from kimi_tui.ui.widgets.rows import RowView

SMALLEST, LARGEST = 15, 75


class PanelChoice:
    """Whether the panel is open, and its size. All chats share this, and it is saved.

    `percent` is None until the user resizes the panel.
    """

    def __init__(self, picks: Picks, configured: bool | None) -> None:
        self._picks, self._configured = picks, str(configured)
        self.is_open = self._picks.get("panel", self._configured) != "False"
        size = self._picks.get("panel_size", "")
        self.percent: int | None = None
        if size.isdecimal():
            self.resize(int(size))

    def resize(self, percent: int) -> None:
        self.percent = max(SMALLEST, min(LARGEST, percent))

    def remember(self) -> None:
        self._picks.set("panel", str(self.is_open), self._configured)
        if self.percent:
            self._picks.set("panel_size", str(self.percent), "")


class Panel(Vertical):
    """The reasoning panel. When it is beside the conversation, its left edge can be dragged."""

    def __init__(
        self, view: RowView, choice: PanelChoice, entry: Callable[[], MessageEntry | None]
    ) -> None:
        self.heading = Lines(lambda width: _title(entry(), width))
        super().__init__(self.heading, view, id="panel")
        self.display = False
        self._choice = choice
        self._sized_for: tuple[int, bool] | None = None
        self._dragging = False

    @property
    def is_beside(self) -> bool:
        return self.is_attached and self.screen.has_class("-wide")

    def grow(self, percent: int) -> None:
        usual = 34 if self.is_beside else 28
        self._choice.resize((self._choice.percent or usual) + percent)
        self._choice.remember()
        self.fit()

    def fit(self) -> None:
        percent = self._choice.percent
        if not (percent and self.is_attached) or self._sized_for == (percent, self.is_beside):
            return
        self._sized_for, styles = (percent, self.is_beside), self.styles
        styles.max_width = styles.max_height = "100%"
        styles.width, styles.height = (
            (f"{percent}%", "1fr") if self.is_beside else ("1fr", f"{percent}%")
        )

    def on_resize(self) -> None:
        self.fit()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self.is_beside and event.screen_x == self.region.x:
            self._dragging = True
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._dragging:
            self._choice.resize(round(100 - 100 * event.screen_x / self.screen.size.width))
            self.fit()

    def on_mouse_up(self) -> None:
        if self._dragging:
            self._dragging = False
            self.release_mouse()
            self._choice.remember()


def _title(entry: MessageEntry | None, width: int) -> list[Line]:
    name, facts = " ▾ " + tr("Reasoning"), []
    if entry:
        facts = [tr("turn {number}", number=entry.turn)]
        facts += entry.thought() if entry.has_reasoning else [tr("none in this reply")]
    while facts and width_of(" · ".join([name, *facts])) >= width:
        facts.pop()
    spans = [Span(name, "bold"), Span("".join(f" · {fact}" for fact in facts), "muted")]
    return [tuple(span._replace(action="reasoning") for span in band(spread(spans, [], width)))]
