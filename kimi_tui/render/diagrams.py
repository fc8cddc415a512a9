"""Mermaid source as rows of text."""

from kimi_tui.core.text import safe
from kimi_tui.render.wrap import width_of

MAX_CHARACTERS = 6000


def draw(source: str, width: int) -> tuple[str, ...] | None:
    """The diagram's rows, or None where its source should be shown. It blocks."""
    import termaid

    if len(source) > MAX_CHARACTERS:
        return None
    rows = tuple(safe(termaid.render(source)).splitlines())
    return rows if rows and max(map(width_of, rows)) <= width else None
