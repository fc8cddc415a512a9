"""Printing for people and for programs."""

import io
import json
import re
import sys
from collections.abc import Sequence
from typing import TextIO

from kimi_tui.core.language import local
from kimi_tui.core.systems import system
from kimi_tui.core.text import redact, safe


def prepare_streams() -> None:
    """Make pipes and files use UTF-8 on every system, and let no character make printing fail."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    sys.stdout, sys.stderr = _prepared(sys.stdout), _prepared(sys.stderr)


def _prepared(stream: TextIO) -> TextIO:
    is_original = stream in (sys.__stdout__, sys.__stderr__)
    if is_original and isinstance(stream, io.TextIOWrapper) and not stream.isatty():
        return system.piped_stream(stream)
    return stream


def warn(text: object) -> None:
    """Print a message to stderr. A phrase, or an error raised with one, is translated first."""
    print(f"kimi-tui: {safe(redact(local(text)))}", file=sys.stderr)


def print_json_text(text: str) -> None:
    """Print JSON text, with the control characters that JSON allows escaped as well.

    JSON already escapes ESC. Escaping the others keeps the value the same and protects the
    terminal.
    """
    print(re.sub("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]", lambda m: f"\\u{ord(m[0]):04x}", text))


def print_json(value: object) -> None:
    print_json_text(json.dumps(value, ensure_ascii=False))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def padded(text: str, width: int, *, right: bool = False) -> str:
    """Text that fills `width` cells of a terminal, where a Chinese character takes two."""
    padding = " " * (width - _width(text))
    return padding + text if right else text + padding


def show_progress(text: str) -> None:
    """Rewrite the terminal's current line. Empty text clears it."""
    print(f"\r{padded(text, 40)}\r", end="", file=sys.stderr, flush=True)


def print_table(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> None:
    shown = [[local(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*shown, strict=True)]
    for row in shown:
        cells = (
            padded(cell, width, right=column in right)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print(safe("  ".join(cells).rstrip()))
