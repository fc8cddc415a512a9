"""Mapping a row's cells to offsets in its block's text, for the mouse, selections and matches."""

from collections.abc import Sequence

from kimi_tui.render.model import Row, Span
from kimi_tui.render.wrap import graphemes, width_of


def mark(spans: Sequence[Span], start: int, end: int, role: str) -> tuple[Span, ...]:
    """The spans with a role added to the text between two offsets."""
    marked = []
    for span in spans:
        if span.source:
            touched = max(start, span.at) < min(end, span.at + len(span.source))
            marked.append(span._replace(style=f"{span.style} {role}") if touched else span)
            continue
        low, high = max(0, start - span.at), min(len(span.text), end - span.at)
        if span.at < 0 or low >= high:
            marked.append(span)
            continue
        for a, b, extra in ((0, low, ""), (low, high, " " + role), (high, len(span.text), "")):
            if a < b:
                marked.append(Span(span.text[a:b], span.style + extra, span.action, span.at + a))
    return tuple(marked)


def hit(row: Row, x: int) -> tuple[int, int, str]:
    """The start and end offsets of the character at a column, and the action of a click there.

    For a column outside the text, both offsets are that of the text's nearest edge.
    """
    edge = next((span.at for span in row.spans if span.at >= 0), row.key)
    for span in row.spans:
        width = width_of(span.text)
        if 0 <= x < width and span.source:
            return span.at, span.at + len(span.source), span.action
        if 0 <= x < width and span.at >= 0:
            for start, end, cells in graphemes(span.text):
                if x < cells:
                    return span.at + start, span.at + end, span.action
                x -= cells
        if x < width:
            break
        x -= width
        if span.at >= 0:
            edge = span.at + len(span.source or span.text)
    return edge, edge, ""
