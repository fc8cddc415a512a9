"""Rectangles of text with a baseline, and the ways to put them together."""

from collections.abc import Sequence
from typing import NamedTuple

from kimi_tui.render.wrap import width_of

# The top, the middle and the bottom of a bracket of several rows.
_PIECES = {
    "(": "⎛⎜⎝",
    ")": "⎞⎟⎠",
    "[": "⎡⎢⎣",
    "]": "⎤⎥⎦",
    "{": "⎧⎪⎩",
    "}": "⎫⎪⎭",
    "⌊": "⎢⎢⎣",
    "⌋": "⎥⎥⎦",
    "⌈": "⎡⎢⎢",
    "⌉": "⎤⎥⎥",
    "|": "│││",
    "∣": "│││",
    "‖": "║║║",
    "||": "║║║",
    "∫": "⌠⎮⌡",
}
_BRACE_POINTS = {"{": "⎨", "}": "⎬"}


class Box(NamedTuple):
    rows: tuple[str, ...]  # each fills the width
    width: int
    baseline: int = 0
    tall: bool = False  # brackets grow to fit it; false if only a script or accent adds rows

    @property
    def height(self) -> int:
        return len(self.rows)


def text(content: str) -> Box:
    return Box((content,), width_of(content))


def blank(width: int) -> Box:
    return Box((" " * width,), width)


def beside(boxes: Sequence[Box]) -> Box:
    """Boxes from left to right, on one baseline."""
    if not boxes:
        return blank(0)
    above = max(box.baseline for box in boxes)
    below = max(box.height - box.baseline for box in boxes)
    columns = [extended(box, above, below).rows for box in boxes]
    rows = tuple(map("".join, zip(*columns, strict=True)))
    return Box(rows, sum(box.width for box in boxes), above, any(box.tall for box in boxes))


def extended(box: Box, above: int, below: int) -> Box:
    """A box with blank rows added, to have `above` rows over its baseline and `below` from it."""
    space = (" " * box.width,)
    rows = space * (above - box.baseline) + box.rows + space * (below - box.height + box.baseline)
    return Box(rows, box.width, above, box.tall)


def aligned(box: Box, width: int, align: str) -> Box:
    spare = width - box.width
    left = {"l": 0, "c": spare // 2, "r": spare}[align]
    rows = tuple(" " * left + row + " " * (spare - left) for row in box.rows)
    return Box(rows, width, box.baseline, box.tall)


def stacked(boxes: Sequence[Box], main: int, align: str = "c", *, tall: bool = True) -> Box:
    """Boxes from top to bottom, with the baseline of the one at index `main`."""
    width = max(box.width for box in boxes)
    rows = tuple(row for box in boxes for row in aligned(box, width, align).rows)
    baseline = sum(box.height for box in boxes[:main]) + boxes[main].baseline
    return Box(rows, width, baseline, tall)


def bracket(symbol: str, height: int, baseline: int) -> Box:
    if height > 1 and symbol in ("⟨", "⟩"):
        upper, lower = ("╱", "╲") if symbol == "⟨" else ("╲", "╱")
        rows = upper * (height // 2) + symbol * (height % 2) + lower * (height // 2)
        return Box(tuple(rows), 1, baseline, tall=True)
    if height == 1 or symbol not in _PIECES:
        return text(symbol)
    top, middle, bottom = tuple(_PIECES[symbol])
    pieces = [top, *middle * (height - 2), bottom]
    if symbol in _BRACE_POINTS and height > 2:
        pieces[min(max(baseline, 1), height - 2)] = _BRACE_POINTS[symbol]
    return Box(tuple(pieces), 1, baseline, tall=True)


def fenced(left: str, body: Box, right: str) -> Box:
    height = body.height if body.tall else 1
    return beside(
        [bracket(left, height, body.baseline), body, bracket(right, height, body.baseline)]
    )


def framed(body: Box) -> Box:
    rule = "─" * (body.width + 2)
    rows = (f"┌{rule}┐", *(f"│ {row} │" for row in body.rows), f"└{rule}┘")
    return Box(rows, body.width + 4, body.baseline + 1, tall=True)


def rooted(body: Box) -> Box:
    if body.height == 1:
        return Box((" " + "_" * body.width, "√" + body.rows[0]), body.width + 1, 1)
    sides = [" │"] * (body.height - 1) + ["╲│"]
    rows = (" ┌" + "─" * body.width, *map(str.__add__, sides, body.rows))
    return Box(rows, body.width + 2, body.baseline + 1, tall=True)
