"""Finds where the terminal's own cursor belongs: in the field that the user is typing in.

An input method draws its unfinished text and opens its window at that cursor. Some terminals draw
no such text while the cursor is hidden, so our fields paint no cursor of their own.
"""

from typing import Any

from textual.geometry import Offset
from textual.screen import Screen
from textual.widgets import Input, TextArea

HIDE, SHOW = "\x1b[?25l", "\x1b[?25h"
FIELD = "takes-typing"  # the id of such a field; a screen has at most one


def caret(screen: Screen[Any]) -> Offset | None:
    """Where the next character will appear, or None if the screen shows no field."""
    field = screen.query_one_optional(f"#{FIELD}")
    if not isinstance(field, Input | TextArea):
        return None
    place = field.cursor_screen_offset
    return place if field.content_region.contains_point(place) else None
