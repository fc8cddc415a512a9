"""Works out the shortest escape codes that turn what the terminal shows into the next frame."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import is_not, ne, or_

from kimi_tui.ui.terminal.caret import HIDE, SHOW
from kimi_tui.ui.terminal.pens import PLAIN, Pen, change, with_paper
from kimi_tui.ui.terminal.picture import Cells, is_doubtful
from kimi_tui.ui.terminal.scrolling import Scroll, find_scroll

# In a row's mask, 1 is a cell that differs. Writing a few equal cells is shorter than a jump.
_DIFFERENCE = re.compile(rb"\x01+(?:\x00{1,8}\x01+)*")
_WORTH_ERASING = 12  # spaces


def _has_doubtful(row: Cells) -> bool:
    return any(map(is_doubtful, set(row.glyphs)))


def _differences(old: Cells, new: Cells) -> Iterator[tuple[int, int]]:
    """The column ranges to write, extended to whole words so that no wide character is cut."""
    glyphs, done = new.glyphs, 0
    mask = bytes(map(or_, map(ne, old.glyphs, glyphs), map(is_not, old.pens, new.pens)))
    while match := _DIFFERENCE.search(mask, done):
        start, end = match.span()
        while start > done and glyphs[start] != " " and glyphs[start - 1] != " ":
            start -= 1
        while end < len(glyphs) and glyphs[end] != " " and glyphs[end - 1] != " ":
            end += 1
        yield start, end
        done = end


class Painter:
    """Remembers what the terminal shows, and produces the codes that update it.

    `can_erase` is true if the terminal fills erased cells with the current background colour.
    """

    def __init__(self, can_erase: bool = True) -> None:
        self._can_erase = can_erase
        self._shown: list[Cells | None] = []
        self._size = (0, 0)
        self._cursor: tuple[int, int] | None = None
        self._pen = PLAIN
        self._codes: list[str] = []

    def forget(self) -> None:
        """Forget what the terminal shows, so that the next frame is written in full."""
        self._size = (0, 0)

    def frame(self, wanted: Sequence[Cells], cursor: tuple[int, int] | None) -> str:
        """Return the codes that draw `wanted`, or an empty string if nothing has changed.

        The cursor is left visible at `cursor`, or hidden if that is None.
        """
        if not wanted:
            return ""
        self._codes = []
        if self._size != (size := (len(wanted[0].glyphs), len(wanted))):
            self._size, self._shown = size, [None] * len(wanted)
            self._codes.append("\x1b[m")
        changed = [y for y, row in enumerate(wanted) if row != self._shown[y]]
        if scroll := find_scroll(self._shown, wanted, changed):
            self._scroll(scroll)
            changed = [y for y, row in enumerate(wanted) if row != self._shown[y]]
        for y in changed:
            self._row(y, self._shown[y], wanted[y])
        self._shown = list(wanted)
        if not self._codes and cursor == self._cursor:
            return ""
        self._take(PLAIN)
        self._cursor = cursor
        if cursor is not None:
            self._move(*cursor)
            self._codes.append(SHOW)
        return HIDE + "".join(self._codes)  # hidden, so that it is not seen to jump about

    def _scroll(self, scroll: Scroll) -> None:
        """Scroll by index and reverse index in margins, as every terminal since the VT100 can."""
        self._codes.append(f"\x1b[{scroll.top + 1};{scroll.bottom}r")
        self._move(0, scroll.bottom - 1 if scroll.distance > 0 else scroll.top)
        step = "\x1bD" if scroll.distance > 0 else "\x1bM"
        self._codes += [step * abs(scroll.distance), "\x1b[r"]
        self._shown = scroll.applied_to(self._shown)

    def _row(self, y: int, old: Cells | None, new: Cells) -> None:
        if _has_doubtful(new):
            self._doubtful_row(y, new)
        elif old is None or _has_doubtful(old):
            self._write(y, new, 0, len(new.glyphs))
        else:
            for start, end in _differences(old, new):
                self._write(y, new, start, end)

    def _doubtful_row(self, y: int, row: Cells) -> None:
        """Write the whole of a row that has glyphs of uncertain width.

        The cursor is positioned again after each such glyph, in case the terminal moved it by a
        different width than expected.
        """
        start = 0
        for x, glyph in enumerate(row.glyphs):
            if is_doubtful(glyph):
                self._write(y, row, start, x, rest_too=True)
                start = x + 1
                while start < len(row.glyphs) and not row.glyphs[start]:
                    start += 1
                # Its cells are blanked first, in case the terminal draws it narrower.
                self._move(x, y)
                self._take(row.pens[x])
                self._codes.append(" " * (start - x))
                self._move(x, y)
                self._codes.append(glyph)
        self._write(y, row, start, len(row.glyphs))

    def _write(self, y: int, row: Cells, start: int, end: int, *, rest_too: bool = False) -> None:
        """Write the cells from `start` up to `end`.

        `rest_too` means that the caller writes the rest of the row afterwards, so it may be erased.
        """
        if start == end:
            return
        self._move(start, y)
        for pen, run in groupby(row.pens[start:end]):
            stop = start + len(list(run))
            text = "".join(row.glyphs[start:stop])
            is_bare = not pen.marks_spaces and not text.strip(" ")
            self._take(with_paper(self._pen, pen.paper) if is_bare else pen)
            if is_bare and self._can_erase and len(text) >= _WORTH_ERASING:
                # All that is left of the stretch is erased. Stopping sooner could cut a wide
                # character in two, and tmux then gives its first cell the default colour.
                to_row_end = rest_too or end == len(row.glyphs)
                self._codes.append("\x1b[K" if to_row_end else f"\x1b[{end - start}X")
                if stop < end:
                    self._codes.append(f"\x1b[{len(text)}C")
            else:
                self._codes.append(text)
            start = stop

    def _move(self, x: int, y: int) -> None:
        self._codes.append(f"\x1b[{y + 1};{x + 1}H" if x else f"\x1b[{y + 1}H")

    def _take(self, pen: Pen) -> None:
        if pen is not self._pen:
            self._codes.append(change(self._pen, pen))
            self._pen = pen
