"""Showing every part of a joined emoji, on terminals that cannot draw it as one.

The layout gives such an emoji two cells, so all but its first part would be written over.
"""

import re

from kimi_tui.ui.terminal.picture import Cells

_JOINER = "\u200d"


def _spare_cells(row: Cells, start: int, count: int) -> int | None:
    """The column where `count` spaces can be removed without joining words or moving a border."""
    rest = "".join(glyph[:1] or "_" for glyph in row.glyphs[start:])
    found = re.match(f"[^\u2500-\u259f]*?(?= {{{count + 1}}})", rest)
    return start + found.end() if found else None


def unjoined(row: Cells, cursor: int) -> tuple[Cells, int]:
    """Split the row's joined emoji into their parts, wherever the row has room.

    Returns the new row and the cursor's new column.
    """
    if _JOINER not in "".join(row.glyphs):
        return row, cursor
    for x in range(len(row.glyphs) - 1):
        glyphs, pens = row
        parts = glyphs[x].strip(_JOINER).split(_JOINER)
        extra = 2 * len(parts) - 2
        if not extra or glyphs[x + 1] or (gap := _spare_cells(row, x + 2, extra)) is None:
            continue
        cells = tuple(cell for part in parts for cell in (part, ""))
        row = Cells(
            glyphs[:x] + cells + glyphs[x + 2 : gap] + glyphs[gap + extra :],
            pens[:x] + (pens[x],) * extra + pens[x:gap] + pens[gap + extra :],
        )
        if x < cursor < gap + extra:
            cursor = min(cursor, gap) + extra
    return row, cursor
