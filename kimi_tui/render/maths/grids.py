"""A table whose cells are already drawn, as one box with its gaps and rules."""

from kimi_tui.render.maths import boxes
from kimi_tui.render.maths.boxes import Box
from kimi_tui.render.maths.tree import Layout, Table, Tag


def grid(table: Table, cells: list[list[Box]], *, bracketed: bool = False) -> Box:
    widths = [max(cell.width for cell in column) for column in zip(*cells, strict=True)]
    seams = [_seam(table, index, widths) for index in range(len(widths) + 1)]
    lines = [_line(row, widths, seams, table.aligns) for row in cells]
    # Tall lines would run together, and two lines need a third between them to have a middle.
    spaced = any(line.height > 1 for line in lines) or (bracketed and len(lines) == 2)
    gap_row = _line([boxes.blank(0)] * len(widths), widths, seams, table.aligns).rows[0]

    rows: list[str] = []
    for index, line in enumerate(lines):
        if index in table.row_rules:
            rows.append(_rule(gap_row, "┼" if index else "┬"))
        elif index and spaced:
            rows.append(gap_row)
        rows += line.rows
    if len(lines) in table.row_rules:
        rows.append(_rule(gap_row, "┴"))
    baseline = lines[0].baseline if len(rows) == lines[0].height else (len(rows) - 1) // 2
    return Box(tuple(rows), lines[0].width, baseline, tall=True)


def _seam(table: Table, index: int, widths: list[int]) -> str:
    """The gap or rule before a column, or after the last column."""
    if index in table.column_rules:
        return "│ " if index == 0 else " │" if index == len(widths) else " │ "
    if index in (0, len(widths)):
        return ""
    if table.layout is Layout.STEPS:
        is_tags = any(isinstance(node, Tag) for row in table.rows for node in row[index])
        return "" if index % 2 and not is_tags else "    "
    return "   " if table.layout is Layout.CASES else "  "


def _line(cells: list[Box], widths: list[int], seams: list[str], aligns: str) -> Box:
    above = max(cell.baseline for cell in cells)
    height = above + max(cell.height - cell.baseline for cell in cells)
    parts = [Box((seams[0],) * height, len(seams[0]), above)]
    for cell, width, align, seam in zip(cells, widths, aligns, seams[1:], strict=True):
        parts += [boxes.aligned(cell, width, align), Box((seam,) * height, len(seam), above)]
    return boxes.beside(parts)


def _rule(gap_row: str, crossing: str) -> str:
    rule = gap_row.replace(" ", "─").replace("│", crossing)
    left, right = {"┬": ("┌", "┐"), "┼": ("├", "┤"), "┴": ("└", "┘")}[crossing]
    if rule.startswith(crossing):
        rule = left + rule[1:]
    return rule[:-1] + right if rule.endswith(crossing) else rule
