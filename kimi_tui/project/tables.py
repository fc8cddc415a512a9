"""Writing a reply's table as .csv, .xlsx or tab-separated text that spreadsheets read correctly."""

import csv
import io
import itertools
import os
import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from kimi_tui.core.errors import UsageError
from kimi_tui.core.language import phrase
from kimi_tui.core.systems import system
from kimi_tui.project.block import CodeBlock
from kimi_tui.project.files import chosen_path
from kimi_tui.project.writer import Draft, Plan

ENDINGS = (".xlsx", ".csv", ".tsv")
DELIMITERS = {"csv": ",", "tsv": "\t"}

_EXACT_DIGITS = 15  # a spreadsheet rounds a longer number
_LONGEST_CELL, _WIDEST_COLUMN = 32_767, 60
_PLAIN_SIGNS = str.maketrans("０１２３４５６７８９．％−－＋￥＄", "0123456789.%--+¥$")
_NUMBER = re.compile(
    r"(?P<sign>[+-]?)(?P<currency>[$€£¥]?)"
    r"(?P<whole>0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.(?P<decimals>\d+))?"
    r"(?:(?P<percent> ?%)|(?P<power>[eE][+-]?\d{1,2}))?",
    re.ASCII,
)
# A negative sum in accounting; "(1)" is a footnote.
_IN_BRACKETS = re.compile(r"\(([$€£¥].+|.+[.,].+)\)")
_CODE = re.compile(r"0\d+|\d{16,}", re.ASCII)
_DECIMAL_COMMA = re.compile(
    r"[^\d,]{0,2}(?:[\d.]+,(?:\d{1,2}|\d{4,})|0,\d+|\d+\.\d{3}[.,][\d.,]+)\D{0,2}"
)
_FORMULA = re.compile(r"\s*(?:[=@＝＠]|[+\-＋－]+[^+\-＋－])")


class Table(NamedTuple):
    """A table from a reply, with headings in its first row. Not `whole` if it may be cut off."""

    rows: Sequence[Sequence[str]]
    whole: bool = True

    def check_whole(self) -> None:
        if not self.whole:
            raise UsageError(
                phrase(
                    "This table is incomplete, so nothing was written. Wait for it if it is still "
                    "arriving, or else ask for all of it again. /copy table copies the part that "
                    "came."
                )
            )

    @classmethod
    def of_code(cls, block: CodeBlock) -> "Table":
        """Read a table from a code block whose language is one of the DELIMITERS."""
        lines = io.StringIO(block.text, newline="")
        try:
            rows = list(csv.reader(lines, delimiter=DELIMITERS[block.language.lower()]))
        except csv.Error as error:
            raise UsageError(
                phrase(
                    "This code block cannot be read as a table ({error}). Save it as .csv.",
                    error=error,
                )
            ) from None
        width = max(map(len, rows), default=0)
        return cls([row + [""] * (width - len(row)) for row in rows if row], block.whole)


class _Number(NamedTuple):
    """A numeric cell.

    `text` has no grouping commas. `pattern` is the number format that makes a spreadsheet show the
    value as it was written.
    """

    value: Decimal
    text: str
    pattern: str


_Cell = str | _Number


def _number(cell: str) -> _Number | None:
    written = cell.strip().translate(_PLAIN_SIGNS)
    if loss := _IN_BRACKETS.fullmatch(written):
        written = f"-{loss[1]}"
    if not (match := _NUMBER.fullmatch(written)):
        return None
    sign, currency, whole, decimals, percent, power = match.groups("")
    is_phone_number = sign == "+" and len(whole) > 6 and written[1:].isdigit()
    is_identifier = power[1:].isdigit() and not decimals  # such as the seat 12E3
    if is_phone_number or is_identifier or len(whole.replace(",", "") + decimals) > _EXACT_DIGITS:
        return None
    value = Decimal(f"{sign}{whole.replace(',', '')}.{decimals or 0}{power}")
    pattern = f'"{currency}"' if currency else ""
    pattern += ("#,##0" if "," in whole else "0") + ("." + "0" * len(decimals) if decimals else "")
    pattern += "%" if percent else "E+00" if power else ""
    text = written.replace(",", "").replace(" ", "")
    return _Number(value / 100 if percent else value, text, pattern)


def _typed_column(cells: Sequence[str]) -> list[_Cell]:
    """A column's cells, with numbers parsed unless the rest of the column casts doubt on them.

    For example, in a column with 00501, the cell 10001 is a postal code too.
    """
    has_codes = any(_CODE.fullmatch(cell) for cell in cells)
    has_decimal_commas = any(_DECIMAL_COMMA.fullmatch(cell) for cell in cells)

    def is_doubtful(cell: str) -> bool:
        return (has_codes and cell.isdigit()) or (has_decimal_commas and bool({".", ","} & {*cell}))

    return [cell if is_doubtful(cell) else _number(cell) or cell for cell in cells]


def _typed(table: Table) -> list[Sequence[_Cell]]:
    columns = [_typed_column(column) for column in zip(*table.rows[1:], strict=True)]
    return [*table.rows[:1], *zip(*columns, strict=True)]


def has_codes(table: Table) -> bool:
    """Whether any cell is a code, such as 00501, that a spreadsheet would change.

    That happens when it reads a text format, and so has to guess the types of cells.
    """
    return any(_CODE.fullmatch(cell) for row in table.rows for cell in row)


def _as_text(cell: _Cell) -> str:
    """A cell for a text format. What looks like a formula gets an apostrophe, so it is not run."""
    if isinstance(cell, _Number):
        return cell.text
    is_signed_number = re.fullmatch(r"[+-][\d.,]+ ?%?", cell) and not cell[1:].isdigit()
    return f"'{cell}" if _FORMULA.match(cell) and not is_signed_number else cell


def delimited(table: Table, delimiter: str = "\t", line_end: str = "\n") -> str:
    text = io.StringIO()
    rows = (map(_as_text, row) for row in _typed(table))
    csv.writer(text, delimiter=delimiter, lineterminator=line_end).writerows(rows)
    return text.getvalue()


def _workbook(table: Table) -> bytes:
    import xlsxwriter  # type: ignore[import-untyped]
    from rich.cells import cell_len

    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        sheet, styles = book.add_worksheet(), {}
        heading = book.add_format({"bold": True, "num_format": "@"})
        for y, row in enumerate(_typed(table)):
            for x, cell in enumerate(row):
                pattern = cell.pattern if isinstance(cell, _Number) else "@"
                if pattern not in styles:
                    style = {"num_format": pattern, "text_wrap": pattern == "@", "valign": "top"}
                    styles[pattern] = book.add_format(style)
                if isinstance(cell, _Number):
                    failed = sheet.write_number(y, x, cell.value, styles[pattern])
                else:  # unlike `write`, this never makes a formula or a link
                    failed = cell and sheet.write_string(y, x, cell, styles["@"] if y else heading)
                if failed:
                    raise UsageError(
                        phrase(
                            "The table is too large for .xlsx, whose cells hold {limit} "
                            "characters. Save it as .csv.",
                            limit=format(_LONGEST_CELL, ","),
                        )
                    )
        for x, column in enumerate(zip(*table.rows, strict=True)):
            sheet.set_column(x, x, min(_WIDEST_COLUMN, max(map(cell_len, column)) + 3))
        sheet.freeze_panes(1, 0)
    return data.getvalue()


def suggest_table_name(folder: Path) -> str:
    numbered = (f"table-{number}.xlsx" for number in itertools.count(2))
    names = itertools.chain(["table.xlsx"], numbered)
    return next(name for name in names if not os.path.lexists(folder / name))


def plan_table(table: Table, name: str) -> tuple[Path, Plan]:
    """The file's path, and the plan that writes it in the format that its ending names."""
    table.check_whole()
    path = chosen_path(name.strip())
    if path.is_dir() or system.with_slashes(name.strip()).endswith("/"):
        path /= suggest_table_name(path)
    ending = path.suffix.lower()
    if ending == ".xlsx":
        data = _workbook(table)
    elif ending in (*ENDINGS, ".txt"):
        # Without the byte order mark, Excel reads the file in the system's old encoding.
        data = delimited(table, "," if ending == ".csv" else "\t", "\r\n").encode("utf-8-sig")
    else:
        raise UsageError(
            phrase(
                "A table cannot be saved as {name}. End the name in .xlsx, .csv or .tsv.",
                name=path.name,
            )
        )
    draft = Draft()
    draft.put(draft.open_for_user(path), data)
    return path, draft.plan()
