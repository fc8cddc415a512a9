"""Printing for people and for programs."""

import io
import json
import re
import sys
from collections.abc import Sequence
from typing import TextIO

from kimi_tui.core.systems import system
from kimi_tui.core.text import redact, safe


def prepare_streams() -> None:
    """A pipe or a file gets UTF-8 on every system, and no character makes printing fail."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    sys.stdout, sys.stderr = _prepared(sys.stdout), _prepared(sys.stderr)


def _prepared(stream: TextIO) -> TextIO:
    is_original = stream in (sys.__stdout__, sys.__stderr__)
    if is_original and isinstance(stream, io.TextIOWrapper) and not stream.isatty():
        return system.piped_stream(stream)
    return stream


def warn(text: str) -> None:
    print(f"kimi-tui: {safe(redact(text))}", file=sys.stderr)


def print_json_text(text: str) -> None:
    """JSON escapes ESC. Escaping the other controls too keeps the value and spares a terminal."""
    print(re.sub("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]", lambda m: f"\\u{ord(m[0]):04x}", text))


def print_json(value: object) -> None:
    print_json_text(json.dumps(value, ensure_ascii=False))


def print_table(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.rjust(width) if column in right else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print(safe("  ".join(cells).rstrip()))
