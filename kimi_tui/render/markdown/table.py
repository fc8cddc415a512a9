"""Table rows: splitting them into cells, and measuring them."""

import re
from functools import lru_cache

from kimi_tui.render.markdown.delimiters import formula_at
from kimi_tui.render.model import Columns
from kimi_tui.render.wrap import width_of

_BAR = re.compile(r"(?<!\\)\|")
_SPACED_BAR = re.compile(r"(?<=\s)\|(?=\s|$)")
_CODE_OR_OPENER = re.compile(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)|\\[^(\[]|[$\\]")
_DASHES = re.compile(r":?-+:?")
# Inline markup. The group that matches holds the text that remains visible.
_MARKED = re.compile(
    r"`([^`]+)`(?!`)|\*\*(?!\d+ )([^`]+?)\*\*|<su[bp]>([\d+-]+)</su[bp]>|<kbd(>.*?<)/kbd>"
)
_BREAK_TAG = re.compile(r"<br ?/?>", re.IGNORECASE)
_WORD = r"[^\s\u2e80-\U0010ffff]+"  # CJK text breaks anywhere
_HIDDEN = "\ud800"  # replaces a bar that separates no cells; not in any valid text
_SHORTEST_WORD, _LONGEST_WORD = 8, 24
_LABEL = 20  # a column no wider than this holds names or figures, which read best unbroken


def _hide_bars(row: str) -> str:
    """The row with the bars inside code and formulas hidden."""
    position = 0
    while match := _CODE_OR_OPENER.search(row, position):
        start, position = match.span()
        if match[1]:
            inner = match[0].replace("\\|", "|")
        elif len(match[0]) == 1 and (formula := formula_at(row, start, len(row))):
            inner, position = formula.source, start + len(formula.source)
            if inner.count("\\|") % 2:  # a norm has two; one alone was escaped for the table
                inner = inner.replace("\\|", "|")
        else:
            continue
        row = row[:start] + inner.replace("|", _HIDDEN) + row[position:]
        position = start + len(inner)
    return row


def _split(row: str, bar: re.Pattern[str] = _BAR) -> list[str]:
    parts = bar.split(row.removeprefix("|"))
    return parts[:-1] if len(parts) > 1 and not parts[-1] else parts


def _parts(row: str, columns: int) -> list[str]:
    row = row.strip()
    hidden = _hide_bars(row)
    parts = _split(hidden)
    if len(parts) > columns and len(spaced := _split(hidden, _SPACED_BAR)) == columns:
        return spaced  # the unspaced bars belong to P(A|B) or |x|
    if len(parts) < columns and row.endswith("|") and len(plain := _split(row)) == columns:
        return plain  # stray backticks or dollars in two cells looked like a pair
    return parts


def has_columns(row: str, columns: int) -> bool:
    return len(_parts(row, columns)) == columns


def cells(row: str, columns: int) -> list[str]:
    """Split a row into exactly `columns` cells. Any extra cells are kept in the last one."""
    parts = _parts(row, columns)
    parts[columns - 1 :] = ["|".join(parts[columns - 1 :])]
    parts += [""] * (columns - len(parts))
    return [part.strip().replace("\\|", "|").replace(_HIDDEN, "|") for part in parts]


def alignments(row: str) -> str:
    """A letter for each column of a delimiter row (l, c or r), or nothing for any other line."""
    parts = [part.strip() for part in _split(row.strip())] if "|" in row else []
    if not all(_DASHES.fullmatch(part) for part in parts):
        return ""
    return "".join("l" if p[-1] != ":" else "c" if p[0] == ":" else "r" for p in parts)


def roughly_shown(cell: str) -> str:
    """A cell's text as it will be drawn, near enough to measure it without parsing it."""
    return _BREAK_TAG.sub("\n", _MARKED.sub(lambda match: match[match.lastindex or 0], cell))


def measure(header: str, shown: list[str]) -> Columns:
    """The columns that one row needs, given the text of its cells."""
    widths = tuple(max(1, *map(width_of, text.split("\n"))) for text in shown)
    words = []
    for text, width in zip(shown, widths, strict=True):
        longest = max(map(len, re.findall(_WORD, text)), default=0)
        # Sentences need some room to be read, and an address may be broken.
        words.append(min(width, _LONGEST_WORD, max(longest, _SHORTEST_WORD)))
    return Columns(header, widths, tuple(words))


def widened(table: Columns, row: Columns) -> Columns:
    widths, words = map(max, table.widths, row.widths), map(max, table.words, row.words)
    return Columns(table.header, tuple(widths), tuple(words), has_rows=True)


@lru_cache(64)
def fit(columns: Columns, room: int) -> tuple[int, ...]:
    """The columns' widths, fitted into `room` cells.

    Each column gets room for its longest word, and a narrow column gets its full width if that
    fits. The rest is shared in proportion to the length of the text, which gives the fewest lines.
    """
    widths, fitted = columns.widths, list(columns.words)
    if sum(widths) <= room:
        return widths
    label = min(_LABEL, room // len(widths))
    for column in sorted(range(len(widths)), key=widths.__getitem__):
        if widths[column] <= label and sum(fitted) + widths[column] - fitted[column] <= room:
            fitted[column] = widths[column]
    wrapping = [column for column, width in enumerate(widths) if fitted[column] < width]
    for _ in range(room - sum(fitted)):
        fitted[max(wrapping, key=lambda column: widths[column] / fitted[column])] += 1
    return tuple(fitted)
