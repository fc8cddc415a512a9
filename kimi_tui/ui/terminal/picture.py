"""What the screen should show, cell by cell, put together from Textual's updates."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from rich.cells import cell_len
from rich.color import ColorSystem
from textual._compositor import ChopsUpdate, LayoutUpdate
from textual.strip import Strip

from kimi_tui.render.wrap import graphemes
from kimi_tui.ui.terminal.pens import PLAIN, Pen, for_spaces, pen_for

Update = LayoutUpdate | ChopsUpdate

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_REMEMBERED_STRIPS = 1000


class Cells(NamedTuple):
    """A row, or a part of one. A wide character is followed by an empty string."""

    glyphs: tuple[str, ...]
    pens: tuple[Pen, ...]


@lru_cache(maxsize=8192)
def is_doubtful(glyph: str) -> bool:
    """Whether terminals may disagree on the width of a glyph: emoji, clusters, rare scripts."""
    if len(glyph) != 1:
        return bool(glyph)
    if cell_len(glyph) == 2:
        return not ("\u3000" <= glyph <= "\ud7a3" or "\uff00" <= glyph <= "\uff60")
    return "\u0590" <= glyph < "\u1d00" or glyph >= "\ua000"


@lru_cache(maxsize=8192)
def _cells_alone(character: str) -> tuple[str, ...]:
    """The cells of a character, or none if it might join with the characters beside it."""
    width = 0 if is_doubtful(character) or not character.isprintable() else cell_len(character)
    return (character, "")[:width]


def _glyphs(text: str) -> Iterable[str]:
    if text.isascii() and text.isprintable():
        return text
    if all(cells := list(map(_cells_alone, text))):
        return chain.from_iterable(cells)
    text = _CONTROLS.sub("", text)
    glyphs: list[str] = []
    for start, end, width in graphemes(text):
        if width:
            glyphs += [text[start:end]] + [""] * (width - 1)
    return glyphs


def _cells(strip: Strip, colours: ColorSystem) -> Cells:
    glyphs: list[str] = []
    pens: list[Pen] = []
    for text, style, _ in strip:
        pen, words = pen_for(style, colours), text.rstrip(" ")
        padding = len(text) - len(words)
        glyphs += _glyphs(words)
        pens += [pen] * (len(glyphs) - len(pens))
        if padding:
            glyphs += " " * padding
            pens += [for_spaces(pen)] * padding
    return Cells(tuple(glyphs), tuple(pens))


class Picture:
    def __init__(self, colours: ColorSystem) -> None:
        self.size = (0, 0)
        self.rows: list[Cells] = []
        self._colours = colours
        # Cells are cached by the strip's id, because widgets reuse their strips when they scroll.
        # The strip is stored too, so that Python cannot give its id to another object.
        self._known: dict[int, tuple[Strip, Cells]] = {}

    def apply(self, update: Update) -> None:
        if len(self._known) > _REMEMBERED_STRIPS:
            self._known.clear()
        if isinstance(update, LayoutUpdate):
            self._resize(*update.region.size)
            for y, strips in enumerate(update.strips):
                x = 0
                for strip in strips:
                    if strip is not None:
                        self._put(x, y, strip)
                        x += strip.cell_length
            return
        self._resize(update.chop_ends[0][-1], len(update.chops))
        for y, left, right in update.spans:
            if not 0 <= y < len(self.rows):
                continue
            for end, (x, chop) in zip(update.chop_ends[y], update.chops[y].items(), strict=False):
                # Skip chops outside the changed span. They may show the widget behind one that was
                # not rendered.
                if chop is not None and x < right and end > left:
                    self._put(x, y, chop)

    def _resize(self, width: int, height: int) -> None:
        if self.size != (width, height):
            self.size = width, height
            self.rows = [Cells((" ",) * width, (PLAIN,) * width)] * height

    def _put(self, x: int, y: int, strip: Strip) -> None:
        if (known := self._known.get(id(strip))) is None:
            known = self._known[id(strip)] = strip, _cells(strip, self._colours)
        new, old, width = known[1], self.rows[y], self.size[0]
        end = x + len(new.glyphs)
        glyphs = old.glyphs[:x] + new.glyphs + old.glyphs[end:]
        pens = old.pens[:x] + new.pens + old.pens[end:]
        self.rows[y] = Cells(glyphs[:width], pens[:width])
