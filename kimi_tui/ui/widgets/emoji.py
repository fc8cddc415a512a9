"""Keeping flags and joined emoji whole in Textual's fields, which count in code points."""

import re

from textual._cells import cell_width_to_column_index
from textual._wrap import compute_wrap_offsets
from textual.document import _wrapped_document

from kimi_tui.render.wrap import graphemes
from kimi_tui.ui.terminal.private_names import replace_in

# The joiner, the emoji selector, the letters of flags, skin tones and the tags of regions' flags.
_JOINING = "[\u200d\ufe0f\U0001f1e6-\U0001f1ff\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]"
_FILLER = "\u2060"  # it has no width


def _stand_in(line: str) -> str:
    """A substitute for `line` with the same length and width, for Textual to measure.

    Each emoji becomes one character that has its whole width, followed by zero-width fillers.
    """
    if line.isascii() or not re.search(_JOINING, line):
        return line
    parts = []
    for start, end, width in graphemes(line):
        part = line[start:end]
        if width and not part[0].isspace() and "\t" not in part and re.search(_JOINING, part):
            part = ("가" if width > 1 else "x").ljust(len(part), _FILLER)
        parts.append(part)
    return "".join(parts)


def edge(line: str, column: int, step: int) -> int:
    """The nearest column that is not inside an emoji, going left (-1) or right (1)."""
    stand_in = _stand_in(line)
    while 0 < column < len(line) and stand_in[column] == _FILLER:
        column += step
    return column


def wrap_emoji_whole() -> None:
    """Patch Textual so that no row ends inside an emoji, and no click or arrow lands in one."""
    replace_in(
        _wrapped_document,
        compute_wrap_offsets=lambda line, *rest, **options: compute_wrap_offsets(
            _stand_in(line), *rest, **options
        ),
        cell_width_to_column_index=lambda line, *rest: cell_width_to_column_index(
            _stand_in(line), *rest
        ),
    )
