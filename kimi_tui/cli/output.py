"""Printing for people and for programs."""

import json
import re
import sys
from collections.abc import Sequence

from kimi_tui.core.text import redact, safe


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
