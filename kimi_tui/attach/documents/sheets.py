"""Excel and OpenDocument spreadsheets: a table for each sheet, and the comments on its cells."""

import datetime
import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from kimi_tui.attach.content import MAX_TEXT_BYTES, Reading, too_much_text
from kimi_tui.attach.documents.archive import Archive, attribute, count_tags, run_text, tag
from kimi_tui.attach.documents.markdown import document, table
from kimi_tui.core.errors import UsageError
from kimi_tui.core.text import one_line

MAX_CELLS = 5_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")


class _Comment(NamedTuple):
    row: int  # from zero, as the column is
    column: int
    text: str


def read_xlsx(archive: Archive, main: str) -> Reading:
    missing = Counter(
        picture=sum(part.startswith("xl/media/") for part in archive.parts),
        chart=sum(part.startswith("xl/charts/chart") for part in archive.parts),
    )
    if not main.endswith(".xml"):  # the binary .xlsb
        return read_xls(archive.data, archive.name)
    comments = {}
    links = archive.links(main)
    for sheet in archive.xml(main).iterfind("{*}sheets/{*}sheet"):
        if link := links.get(attribute(sheet, "id")):
            _, part = link
            cells = archive.read(part)
            rows, letters = set(), set()
            for match in _FILLED_CELL.finditer(cells):
                letters.add(match[1])
                rows.add(int(match[2]))
            _check_extent(rows, {_column(column.decode()) for column in letters}, archive.name)
            missing["formula"] += sum(1 for _ in _FORMULA.finditer(cells))
            for drawing in archive.linked(part, "drawing"):
                missing["shape"] += count_tags(archive.xml(drawing))["sp"]
            comments[sheet.get("name", "")] = _xlsx_comments(archive, part)
    return _workbook(archive, comments, missing)


def _check_extent(rows: set[int], columns: set[int], name: str) -> None:
    """calamine holds a sheet as a full grid, so one stray cell far away would exhaust memory."""
    if rows and (max(rows) - min(rows) + 1) * (max(columns) - min(columns) + 1) > MAX_CELLS:
        raise UsageError(
            f"{name} has a sheet that spans more than the limit of {MAX_CELLS:,} cells. "
            "Save a part of it, or clear its stray cells."
        )


def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(letters[::-1])) - 1


def _letters(column: int) -> str:
    higher, last = divmod(column, 26)
    return (_letters(higher - 1) if higher else "") + chr(65 + last)


def _xlsx_comments(archive: Archive, sheet: str) -> list[_Comment]:
    texts = [
        (comment.get("ref", ""), comment.findtext("{*}text", ""))
        for part in archive.linked(sheet, "threadedComment")
        for comment in archive.xml(part)
    ]
    threaded = dict(texts)  # each thread has a copy among the plain comments, for older programs
    texts += [
        (comment.get("ref", ""), run_text(comment))
        for part in archive.linked(sheet, "comments")
        for comment in archive.xml(part).iterfind(".//{*}comment")
        if comment.get("ref") not in threaded
    ]
    return [
        _Comment(int(place[2]) - 1, _column(place[1]), text)
        for address, text in texts
        if (place := re.match(r"([A-Z]{1,3})(\d+)", address))
    ]


def read_ods(archive: Archive) -> Reading:
    comments = defaultdict(list)
    missing: Counter[str] = Counter()
    sheet, row, column, is_filled = "", 0, 0, False
    rows: set[int] = set()
    columns: set[int] = set()
    # The file is one large part, so each row is dropped once it has been seen.
    source = io.BytesIO(archive.read("content.xml"))
    for event, element in ElementTree.iterparse(source, ("start", "end")):
        match event, tag(element):
            case "start", "table":
                sheet, row, rows, columns = attribute(element, "name"), 0, set(), set()
            case "end", "annotation":
                text = "\n".join("".join(p.itertext()) for p in element.iterfind(".//{*}p"))
                comments[sheet].append(_Comment(row, column, text))
            case "end", "frame":
                missing["picture" if element.find("{*}object") is None else "chart"] += 1
            case "end", "table-cell" | "covered-table-cell":
                width = int(attribute(element, "number-columns-repeated") or 1)
                if attribute(element, "formula"):
                    missing["formula"] += 1
                if attribute(element, "value-type"):
                    columns.update((column, column + width - 1))
                    is_filled = True
                column += width
            case "end", "table-row":
                height = int(attribute(element, "number-rows-repeated") or 1)
                if is_filled:
                    rows.update((row, row + height - 1))
                row, column, is_filled = row + height, 0, False
                element.clear()
            case "end", "table":
                _check_extent(rows, columns, archive.name)
    return _workbook(archive, comments, missing)


def _workbook(
    archive: Archive, comments: Mapping[str, list[_Comment]], missing: Counter[str]
) -> Reading:
    reading = document(_sheets(archive.data, archive.name, comments), missing)
    advice = "A formula is sent as the value that was saved with it." if missing["formula"] else ""
    return reading._replace(advice=advice)


def read_xls(data: bytes, name: str) -> Reading:
    reading = document(_sheets(data, name, {}), {})
    return reading._replace(remark="cell values only", advice="Save it as .xlsx to send comments.")


def _sheets(data: bytes, name: str, comments: Mapping[str, list[_Comment]]) -> Iterator[str]:
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except PasswordError:
        raise UsageError(f"{name} is locked with a password. Attach an unlocked copy.") from None
    size = 0
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = workbook.get_sheet_by_name(about.name)
        rows = {}
        # The rows start at the top of the sheet, and the columns at the first that is filled.
        for number, values in enumerate(sheet.iter_rows() if sheet.start else ()):
            if any(row := [_shown(value) for value in values]):
                rows[number] = row
                size += sum(map(len, row)) + 3 * len(row)
                if size > MAX_TEXT_BYTES:
                    raise too_much_text(name)
        hidden = "" if about.visible == SheetVisibleEnum.Visible else " (hidden)"
        yield f"## {about.name}{hidden}"
        yield table(list(rows.values()))
        left = sheet.start[1] if sheet.start else 0
        yield "\n".join(_comment_line(c, rows, left) for c in comments.get(about.name, ()))


def _comment_line(comment: _Comment, rows: dict[int, list[str]], left: int) -> str:
    """It quotes the cell, since the table has no letters or numbers to find it by."""
    value = dict(enumerate(rows.get(comment.row, ()), left)).get(comment.column)
    quoted = f" ({one_line(value, 40)})" if value else ""
    return f"Comment on {_letters(comment.column)}{comment.row + 1}{quoted}: {comment.text}"


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that a spreadsheet keeps, and 3 for 3.0
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)
