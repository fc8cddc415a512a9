"""Asking widgets only for the rows that a frame needs."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, cast

import textual.screen
from textual._compositor import Compositor
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from kimi_tui.ui.terminal.private_names import replace_in

Chops = Sequence[Mapping[int, Strip]]


class _Row(NamedTuple):
    """Textual cuts each row of the screen at every widget's edges, into what it calls chops."""

    y: int
    ends: list[int]  # where each chop that the widget spans ends, counted from its left edge
    shown: list[tuple[int, int]]  # the index and column of each chop that is not covered


class _Share(NamedTuple):
    """The part of the screen where one widget is visible."""

    widget: Widget
    region: Region
    area: Region  # the part of the region that is not clipped
    rows: list[_Row]


class SparingCompositor(Compositor):
    """A compositor that renders only the visible widget rows that a frame needs.

    Textual renders the whole of each widget near a change, and of every container behind it, which
    is most of a frame's cost. Which widget is visible where changes only with the layout, so this
    class works that out once per layout.
    """

    def __init__(self) -> None:
        super().__init__()
        self._shares: list[_Share] = []
        self._shared_for: tuple[object, object] = None, None

    def _current_shares(self) -> list[_Share]:
        cuts, widgets = self.cuts, self.visible_widgets
        if self._shared_for[0] is cuts and self._shared_for[1] is widgets:
            return self._shares
        self._shares, self._shared_for = [], (cuts, widgets)
        uncovered = [set(row[:-1]) for row in cuts]
        for widget, (region, clip) in widgets.items():  # from front to back
            area, rows = region.intersection(clip), []
            left, right = area.column_span
            for y in area.line_range:
                edges = [x for x in cuts[y] if left <= x <= right] if uncovered[y] else []
                if shown := [(n, x) for n, x in enumerate(edges[:-1]) if x in uncovered[y]]:
                    uncovered[y].difference_update(edges[:-1])
                    rows.append(_Row(y, [x - left for x in edges[1:]], shown))
            if rows:
                self._shares.append(_Share(widget, region, area, rows))
        return self._shares

    def _render_chops(self, crop: Region, is_rendered_line: Callable[[int], bool]) -> Chops:
        chops: list[dict[int, Strip | None]] = [dict.fromkeys(row[:-1]) for row in self.cuts]
        for widget, region, area, all_rows in self._current_shares():
            rows = [row for row in all_rows if is_rendered_line(row.y)]
            if not rows or not crop.overlaps(area):
                continue
            top, height = rows[0].y, rows[-1].y - rows[0].y + 1
            wanted = Region(area.x - region.x, top - region.y, area.width, height)
            strips = widget.render_lines(wanted)
            if len(strips) < height or any(strip.cell_length < area.width for strip in strips):
                # The widget does not fill its area, so what is behind it must be rendered too.
                return super()._render_chops(crop, is_rendered_line)
            for y, ends, shown in rows:
                strip = strips[y - top]
                pieces = [strip] if ends == [strip.cell_length] else strip.divide(ends)
                for index, x in shown:
                    chops[y][x] = pieces[index]
        return cast(Chops, chops)


def use_sparing_compositor() -> None:
    """Make Textual use `SparingCompositor` for every screen that is created from now on."""
    assert "_render_chops" in vars(Compositor), "Textual has renamed the method that we override."
    replace_in(textual.screen, Compositor=SparingCompositor)
