"""What every spreadsheet format shares: addresses, limits, and a sheet's table and comments."""

import functools
import re
from collections.abc import Collection
from itertools import count

from anydoc import Table

from kimi_tui.attach.documents.blocks import with_merges
from kimi_tui.attach.documents.completeness import Findings
from kimi_tui.attach.documents.markdown import table
from kimi_tui.core.errors import UsageError
from kimi_tui.core.text import one_line

MAX_FILLED_CELLS = 600_000  # more tokens than a model takes, and near the most the library reads
MAX_SPANNED_CELLS = 3_000_000  # the library holds a full grid, with the empty cells in it
_ADDRESS = re.compile(r"\$?([A-Za-z]{1,3})\$?(\d{1,7})")
_NAMED_LINES = 6


def check_size(name: str, filled: int = 0, spanned: int = 0) -> None:
    if filled > MAX_FILLED_CELLS:
        raise UsageError(
            f"{name} has {filled:,} filled cells, past the limit of {MAX_FILLED_CELLS:,}. "
            "Save a part of it."
        )
    if spanned > MAX_SPANNED_CELLS:
        raise UsageError(
            f"{name} has sheets that span more than the limit of {MAX_SPANNED_CELLS:,} cells. "
            "Save a part of it, or clear its stray cells."
        )


@functools.cache
def letters(column: int) -> str:
    higher, last = divmod(column, 26)
    return (letters(higher - 1) if higher > 0 else "") + chr(65 + last)


@functools.cache
def _column(name: str) -> int:
    return sum((ord(c) - 64) * 26**place for place, c in enumerate(name.upper()[::-1])) - 1


def address(row: int, column: int) -> str:
    return f"{letters(column)}{row + 1}"


def position(text: str) -> tuple[int, int] | None:
    """The row and the column of an address such as B3, from zero."""
    match = _ADDRESS.match(text)
    return (int(match[2]) - 1, _column(match[1])) if match else None


def line_numbers(anchor: int, index: int, length: int, hidden: set[int]) -> list[int]:
    """The numbers of a table's rows or columns, given that the one at `index` is `anchor`."""
    before = (line for line in count(anchor - 1, -1) if line not in hidden)
    after = (line for line in count(anchor) if line not in hidden)
    return [next(before) for _ in range(index)][::-1] + [next(after) for _ in range(length - index)]


def hide_lines(
    findings: Findings, sheet: str, rows: Collection[int], columns: Collection[int]
) -> None:
    """Note a sheet's hidden rows and columns that hold something."""
    for noun, names in (
        ("row", [str(row + 1) for row in sorted(rows)]),
        ("column", [letters(column) for column in sorted(columns)]),
    ):
        if names:
            start = f"{noun}{'s' * (len(names) > 1)} "
            more = " and others" * (len(names) > _NAMED_LINES)
            place = f'{start}{", ".join(names[:_NAMED_LINES])}{more} of "{sheet}"'
            findings.hide(noun, len(names), place)


def sheet_table(source: Table, rows: list[list[str]]) -> str:
    """Without empty rows, and without empty columns at either side."""
    rows = with_merges(source, rows)
    used = {column for row in rows for column, text in enumerate(row) if text}
    left, right = min(used, default=0), max(used, default=0) + 1
    return table([row[left:right] for row in rows])


def comment_line(place: tuple[int, int], value: str, text: str) -> str:
    """It quotes the cell, since the table has no letters or numbers to find it by."""
    quoted = f" ({one_line(value, 40)})" if value else ""
    return f"Comment on {address(*place)}{quoted}: {text}"
