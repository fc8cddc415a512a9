"""Table rows: splitting them into cells, and sharing a width among the columns."""

import re

from rich.cells import cell_len

_BAR = re.compile(r"(?<!\\)\|")
_DASHES = re.compile(r":?-+:?")
_UNSEEN = re.compile(r"\*\*|`")


def cells(row: str, columns: int = 0) -> list[str]:
    """With `columns`, exactly that many: any extra cells stay in the last, so none is lost."""
    parts = _BAR.split(row.strip().removeprefix("|"))
    if len(parts) > 1 and not parts[-1]:
        parts.pop()
    if columns:
        parts[columns - 1 :] = ["|".join(parts[columns - 1 :])]
        parts += [""] * (columns - len(parts))
    return [part.strip().replace("\\|", "|") for part in parts]


def alignments(row: str) -> str:
    """A letter for each column of a delimiter row (l, c or r), or nothing for any other line."""
    parts = cells(row) if "|" in row else []
    if not all(_DASHES.fullmatch(part) for part in parts):
        return ""
    return "".join("l" if p[-1] != ":" else "c" if p[0] == ":" else "r" for p in parts)


def natural_widths(row: str, columns: int) -> tuple[int, ...]:
    """Measured on the source, which spares parsing rows that are never shown."""
    widths = []
    for cell in cells(row, columns):
        literal = cell.count("**") % 2 or cell.count("`") % 2
        widths.append(max(1, cell_len(cell if literal else _UNSEEN.sub("", cell))))
    return tuple(widths)


def fit(widths: tuple[int, ...], room: int) -> list[int]:
    """Narrow columns keep their width, and wide ones share the rest."""
    fitted = list(widths)
    for done, column in enumerate(sorted(range(len(widths)), key=widths.__getitem__)):
        fitted[column] = min(widths[column], room // (len(widths) - done))
        room -= fitted[column]
    return fitted
