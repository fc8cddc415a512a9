"""Matrices, cases and aligned steps: the table that each environment makes of its cells."""

import re

from kimi_tui.render.maths.tree import (
    MAX_ROWS,
    NOTHING,
    OPERANDS,
    Fenced,
    Kind,
    Layout,
    Row,
    Space,
    Table,
    Tag,
    Undrawable,
    kind_of,
)

MAX_COLUMNS = 40

# The layout, and the brackets round it.
_ENVIRONMENTS = {
    **dict.fromkeys(("matrix", "smallmatrix", "array"), (Layout.MATRIX, "", "")),
    "pmatrix": (Layout.MATRIX, "(", ")"),
    "bmatrix": (Layout.MATRIX, "[", "]"),
    "Bmatrix": (Layout.MATRIX, "{", "}"),
    "vmatrix": (Layout.MATRIX, "|", "|"),
    "Vmatrix": (Layout.MATRIX, "‖", "‖"),
    **dict.fromkeys(("cases", "dcases"), (Layout.CASES, "{", "")),
    "rcases": (Layout.CASES, "", "}"),
    **dict.fromkeys(
        ("aligned", "align", "split", "alignat", "alignedat", "flalign", "eqnarray"),
        (Layout.STEPS, "", ""),
    ),
    **dict.fromkeys(
        ("gather", "gathered", "multline", "equation", "displaymath", "subarray"),
        (Layout.LINES, "", ""),
    ),
}
WITH_COLUMNS = ("array", "subarray", "alignat", "alignedat")  # these take a column argument


def environment(name: str, columns: str, lines: list[list[Row]], rules: set[int]) -> Row:
    if name not in _ENVIRONMENTS:
        raise Undrawable(f"{name} is not a known environment")
    layout, left, right = _ENVIRONMENTS[name]
    if name == "eqnarray":
        lines = [[cells[0], sum(cells[1:], ())] for cells in lines]
    count = max(map(len, lines))
    if len(lines) > MAX_ROWS or count > MAX_COLUMNS:
        raise Undrawable("the table is too large")
    if layout is Layout.LINES and count > 1:
        layout = Layout.STEPS
    if layout in (Layout.LINES, Layout.STEPS) and len(lines) == count == 1 and not rules:
        return lines[0][0]

    column_rules: set[int] = set()
    if name == "array":
        aligns, column_rules = _columns(columns, count)
    elif layout is Layout.STEPS:
        aligns = ("rl" * count)[:count] if count > 1 else "l"
        lines = [_joined_steps(cells) for cells in lines]
    else:
        aligns = ("l" if layout is Layout.CASES else "c") * count
    rows = [(*cells, *[()] * (count - len(cells))) for cells in lines]
    if any(_tags(cells) for cells in rows):
        rows = [(*map(_untagged, cells), _tags(cells)) for cells in rows]
        aligns += "r"
    table = Table(tuple(rows), layout, aligns, frozenset(column_rules), frozenset(rules))
    return (Fenced(left, (table,), right),) if left or right else (table,)


def _columns(columns: str, count: int) -> tuple[str, set[int]]:
    """An array's alignments, and where its vertical rules stand."""
    aligns, rules = "", set()
    for letter in re.sub(r"\s|@\{(?:\\[,;: ]|\\quad)?\}", "", columns):
        if letter in "|:":
            rules.add(min(len(aligns), count))
        elif letter in "lcr":
            aligns += letter
        else:
            raise Undrawable(f"{letter} is not a known kind of column")
    return aligns.ljust(count, "c")[:count], rules


def _joined_steps(cells: list[Row]) -> list[Row]:
    """Add an empty operand where two paired cells meet, so an operator there keeps its spaces.

    In aligned steps, each pair of cells is one formula.
    """
    joined = []
    for index, cell in enumerate(cells):
        if cell and index % 2:
            before = cells[index - 1][-1:]
            would_merge = before and all(kind_of(node) in OPERANDS for node in (*before, cell[0]))
            cell = (NOTHING, Space(0.17), *cell) if would_merge else (NOTHING, *cell)
        elif cell and kind_of(cell[-1]) in (Kind.RELATION, Kind.BINARY):
            cell = (*cell, NOTHING)
        joined.append(cell)
    return joined


def _tags(cells: tuple[Row, ...]) -> Row:
    return tuple(node for cell in cells for node in cell if isinstance(node, Tag))


def _untagged(cell: Row) -> Row:
    return tuple(node for node in cell if not isinstance(node, Tag))
