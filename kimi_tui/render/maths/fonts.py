"""Which letters keep their font in a terminal, where few fonts have the mathematical alphabets."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from kimi_tui.render.maths.alphabets import NUMBER_SETS, in_font
from kimi_tui.render.maths.tree import Atom, Kind, Row, Scripts

_ORDINARY = ("", "normal", "italic", "sans-serif", "monospace")


def for_terminal(row: Row) -> Row:
    """Use ordinary letters, except for number sets and letters told apart only by their font."""
    fonts: dict[tuple[str, bool], set[str]] = defaultdict(set)
    for atom, indexed in _letters(row, indexed=False):
        fonts[atom.text, indexed].add("" if atom.font in _ORDINARY else atom.font)
    kept = {
        (letter, font)
        for (letter, _), used in fonts.items()
        for font in used - {""}
        if len(used) > 1 or (font == "double-struck" and letter in NUMBER_SETS)
    }
    return _restyled(row, kept) if kept else row


def _letters(part: object, indexed: bool) -> Iterator[tuple[Atom, bool]]:
    """Each letter, and whether it has an index: a bold v is not mistaken for v₁."""
    if isinstance(part, Atom):
        if part.kind is Kind.PLAIN:
            yield part, indexed
    elif isinstance(part, Scripts):
        yield from _letters(part.base, bool(part.sub))
        yield from _letters(part.sub + part.sup, False)
    elif isinstance(part, Struct | tuple):
        for child in part if isinstance(part, tuple) else astuple(part):
            yield from _letters(child, False)


def _restyled(part: Any, kept: set[tuple[str, str]]) -> Any:
    if isinstance(part, Atom):
        is_kept = part.kind is Kind.PLAIN and (part.text, part.font) in kept
        return Atom(in_font(part.text, part.font)) if is_kept else part
    if isinstance(part, tuple):
        return tuple(_restyled(child, kept) for child in part)
    if isinstance(part, Struct):
        return type(part)(*_restyled(astuple(part), kept))
    return part
