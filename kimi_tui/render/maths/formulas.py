"""The three ways to draw a formula. Each gives None where the source should be shown, whole."""

import html
import re
from functools import lru_cache

from kimi_tui.render.wrap import width_of

_PLAIN = re.compile(r"[A-Za-z0-9 +=<>()|.,-]+")


@lru_cache(maxsize=4096)
def inline(tex: str) -> str | None:
    """One line of Unicode that keeps the formula's meaning."""
    line = " ".join(tex.replace("^2", "²").split())
    return line if _PLAIN.fullmatch(line.replace("²", "")) else None


@lru_cache(maxsize=1024)
def display(tex: str, width: int) -> tuple[str, ...] | None:
    """The formula as rows of at most `width` cells."""
    line = inline(tex)
    return (line,) if line and width_of(line) <= width else None


@lru_cache(maxsize=1024)
def mathml(tex: str, *, block: bool) -> str | None:
    """A `<math>` element that is safe to put in an HTML page."""
    line = inline(tex)
    mode = "block" if block else "inline"
    return line and f'<math display="{mode}"><mtext>{html.escape(line)}</mtext></math>'
