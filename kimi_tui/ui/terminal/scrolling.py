"""Finds rows that have only moved up or down, so that the terminal can scroll them itself."""

from collections import defaultdict
from collections.abc import Sequence
from operator import ne
from typing import NamedTuple

from kimi_tui.ui.terminal.picture import Cells

_FEWEST_ROWS = 4
_SAMPLE = 24  # cells


class Scroll(NamedTuple):
    """The rows from `top` to before `bottom` go up by `distance`, or down if it is negative."""

    top: int
    bottom: int
    distance: int

    def applied_to(self, rows: Sequence[Cells | None]) -> list[Cells | None]:
        """The rows after this scroll.

        Newly exposed rows are None, because terminals differ in the colour that they give them.
        """
        top, bottom, distance = self
        band = [
            rows[y + distance] if top <= y + distance < bottom else None for y in range(top, bottom)
        ]
        return [*rows[:top], *band, *rows[bottom:]]


def _cost(old: Cells | None, new: Cells) -> int:
    """Roughly how many cells must be written to turn `old` into `new`."""
    if old is None:
        return len(new.glyphs) - new.glyphs.count(" ")
    return 0 if old.glyphs == new.glyphs else sum(map(ne, old.glyphs, new.glyphs))


def _commonest_move(
    shown: Sequence[Cells | None], wanted: Sequence[Cells], changed: list[int], x: int
) -> Scroll | None:
    """The scroll that most of the changed rows agree on, if enough of them do.

    Only a few cells from column `x` are compared, because one pane may scroll while the pane beside
    it stays still.
    """
    was_at = {old.glyphs[x : x + _SAMPLE]: y for y in changed if (old := shown[y])}
    moved: dict[int, list[int]] = defaultdict(list)
    for y in changed:
        sample = wanted[y].glyphs[x : x + _SAMPLE]
        if sample.count(" ") < len(sample) - 1 and (distance := was_at.get(sample, y) - y):
            moved[distance].append(y)
    distance, rows = max(moved.items(), key=lambda item: len(item[1]), default=(0, []))
    if len(rows) < _FEWEST_ROWS:
        return None
    return Scroll(rows[0] + min(0, distance), rows[-1] + max(0, distance) + 1, distance)


def find_scroll(
    shown: Sequence[Cells | None], wanted: Sequence[Cells], changed: list[int]
) -> Scroll | None:
    """Find a scroll that leaves much less to write. `changed` lists the rows that differ."""
    if len(changed) <= _FEWEST_ROWS:
        return None
    width = len(wanted[0].glyphs)
    for x in (0, width // 2, width * 3 // 4):
        if scroll := _commonest_move(shown, wanted, changed, x):
            band, after = range(scroll.top, scroll.bottom), scroll.applied_to(shown)
            with_scroll = sum(_cost(after[y], wanted[y]) for y in band)
            without = 0
            for y in band:
                without += _cost(shown[y], wanted[y])
                if without > 1.25 * with_scroll:
                    return scroll
    return None
