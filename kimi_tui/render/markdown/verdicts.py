"""The marks that the quotation checker puts into an answer's Markdown, and drawing them.

A mark is text between Unicode noncharacters, which are reserved for a program's own use. They are
replaced in all other text, so a model cannot forge a mark.
"""

import re
from collections.abc import Iterator

from kimi_tui.render.model import Span

_STYLES = {"\ufdd0": "muted", "\ufdd1": "warning", "\ufdd2": "error", "\ufdd3": "underline"}
_AFTER_NUMBER, CLOSING = "\ufdd4", "\ufdd5"
_RESERVED = re.compile("[\ufdd0-\ufdd5]")
_EDGE = re.compile(f"([\ufdd0-\ufdd3])([0-9]+){_AFTER_NUMBER}|{CLOSING}")


def opening(style: str, number: int) -> str:
    """The start of a mark. A click between it and `CLOSING` opens the finding with this number."""
    sign = next(sign for sign, name in _STYLES.items() if name == style)
    return f"{sign}{number}{_AFTER_NUMBER}"


def defused(text: str) -> str:
    """Replace the characters reserved for marks with U+FFFD, which keeps the text's length."""
    return text if text.isascii() else _RESERVED.sub("\ufffd", text)


def has_marks(text: str) -> bool:
    return _AFTER_NUMBER in text or CLOSING in text


def without_marks(text: str) -> str:
    """Remove the marks' delimiters, and keep the text between them."""
    return _EDGE.sub("", text) if has_marks(text) else text


def drawn(spans: list[Span]) -> Iterator[Span]:
    style = action = ""
    for span in spans:
        if span.source:  # a formula or a key is drawn whole
            yield span._replace(text=without_marks(span.text), source=without_marks(span.source))
            continue
        pieces = _EDGE.split(span.text)
        for at in range(0, len(pieces), 3):
            if at:
                sign, number = pieces[at - 2 : at]
                style, action = (_STYLES[sign], f"citations {number}") if sign else ("", "")
            text = pieces[at]
            whole = text if style not in ("", "underline") else ""  # so that no row ends inside it
            yield Span(text, f"{span.style} {style}".strip(), action or span.action, source=whole)
