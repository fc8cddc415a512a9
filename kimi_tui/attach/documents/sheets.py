"""An Excel workbook: a table for each sheet, with values as they are shown, and its comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from itertools import count
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from kimi_tui.attach.documents.archive import (
    OFFICE,
    Archive,
    attribute,
    integer,
    is_on,
    paragraphs,
    run_text,
    written,
)
from kimi_tui.attach.documents.blocks import Converted
from kimi_tui.attach.documents.completeness import Findings
from kimi_tui.attach.documents.grids import (
    address,
    check_size,
    comment_line,
    hide_lines,
    line_numbers,
    position,
    sheet_table,
)
from kimi_tui.attach.documents.marks import HIDDEN, LINE_BREAK, PLAIN, SHIFTS, Look

S = f"{{{OFFICE}/spreadsheetml/2006/main}}"
_ROWS, _COLUMNS = 1 << 20, 1 << 14
_ANCHOR = "\ufdd2"  # the library's tables have no addresses, so a cell with this gives them one
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_PRINT_CODE = re.compile(r'(?<!&)&(?:"[^"]*"|K\w\w[\w+-]\w{3}|\d+|[A-Z])')
_CLOCK = re.compile(r"(?:\[[^\]]{3,}\])*(\[?h+\]?:)?(\[?m+\]?)(:ss?(?:\.(0+))?)?(?:;@)?", re.I)
# Formats that have only a number in the file, because they depend on the reader's country.
BUILT_IN_FORMATS = {
    **dict.fromkeys((*range(27, 32), 36, *range(50, 55), 57, 58), "yyyy-mm-dd"),
    **dict.fromkeys((20, 32, 34, 55), "h:mm"),
    **dict.fromkeys((33, 35, 56), "h:mm:ss"),
    **dict.fromkeys((5, 6, 41, 42), "#,##0;(#,##0)"),
    **dict.fromkeys((7, 8, 43, 44), "#,##0.00;(#,##0.00)"),
    45: "mm:ss",
    47: "mm:ss.0",
}


class _Style(NamedTuple):
    look: Look = PLAIN
    code: str = ""  # its number format


@dataclass
class _Sheet:
    name: str
    part: str
    is_hidden: bool
    cells: dict[tuple[int, int], tuple[_Style, str]] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    anchor: tuple[int, int] = (0, 0)
    margins: list[str] = field(default_factory=list)  # what its printed pages say at top and foot

    def hides(self, row: int, column: int) -> bool:
        return row in self.hidden_rows or column in self.hidden_columns


def read_workbook(archive: Archive, main: str, findings: Findings) -> list[str]:
    links, workbook = archive.links(main), archive.xml(main)
    sheets = []
    for entry in workbook.iter(f"{S}sheet"):
        kind, part = links.get(attribute(entry, "id"), ("", ""))
        name, is_hidden = entry.get("name", ""), entry.get("state", "visible") != "visible"
        entry.set("state", "hidden")
        if is_hidden and findings.hide("sheet", place=f'the sheet "{name}"'):
            continue
        if not part or kind in ("chartsheet", "dialogsheet"):
            findings.missing["chart" if part else "missing sheet"] += 1
            continue
        entry.set("state", "visible")
        sheets.append(_Sheet(name, part, is_hidden))
    # Counting the ends of values takes no time, where reading that many cells would.
    ends = (re.findall(rb"</(?:\w+:)?(?:v|is)>", archive.read(sheet.part)) for sheet in sheets)
    check_size(archive.name, filled=sum(map(len, ends)))
    mender = _Mender(archive, main, findings)
    parts = {sheet.part: mender.mended(sheet) for sheet in sheets}
    data = archive.with_parts({**mender.parts, **parts, main: written(workbook)})
    converted = Converted(data, "xlsx", findings.missing)
    blocks, has_text = [], False
    tables = [table for block in converted.blocks if (table := block.table)]
    for sheet, table in zip(sheets, tables, strict=True):
        rows, shown = _finished(sheet, converted.cells(table), findings)
        texts = [sheet_table(table, rows), *_annotations(archive, sheet, shown, findings)]
        blocks += [f"## {sheet.name}{' (hidden)' * sheet.is_hidden}", *texts, *sheet.margins]
        has_text |= any(texts)
    return blocks if has_text else []


def _look(font: Element | None, base: Look = PLAIN) -> Look:
    if font is None:
        return base
    values = {item.tag.removeprefix(S): item.get("val", "1") for item in font}
    name = values.get("name") or values.get("rFont", "")
    return Look(SHIFTS.get(values.get("vertAlign", ""), ""), is_on(values.get("strike")), font=name)


def _rich_text(item: Element, base: Look) -> str:
    """A run without a font of its own has its cell's."""
    runs = [item, *item.findall(f"{S}r")]  # plain text may come before the runs
    return "".join(
        _look(run.find(f"{S}rPr"), base).mark(_unescaped(run.findtext(f"{S}t", ""))) for run in runs
    )


def _unescaped(text: str) -> str:
    if "_x" in text:
        text = _NOT_IN_XML.sub("", _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text))
    return text.replace("\n", LINE_BREAK)


class _Mender:
    """Writes each sheet again with only its filled cells, and with the looks of text marked."""

    def __init__(self, archive: Archive, main: str, findings: Findings) -> None:
        self.parts: dict[str, bytes] = {}
        self._archive = archive
        self._findings = findings
        self._strings: list[Element | str] = []
        self._styles: dict[str, _Style] = {}
        self._spanned = 0
        for part in self._parts_of(main, "sharedStrings"):
            self.parts[part] = b"<sst/>"
            for _, items in archive.batches(part, "."):
                self._strings += [
                    item if item.find(f"{S}r") is not None else item.findtext(f"{S}t", "")
                    for item in items
                ]
        for part in self._parts_of(main, "styles"):
            self._read_styles(part)

    def _parts_of(self, main: str, kind: str) -> list[str]:
        usual = self._archive.named(main, f"{kind}.xml")
        return self._archive.linked(main, kind)[:1] or [usual] * bool(usual)

    def _read_styles(self, part: str) -> None:
        root = self._archive.xml(part)
        codes = BUILT_IN_FORMATS | {
            integer(entry.get("numFmtId")): entry.get("formatCode", "")
            for entry in root.iterfind(f"{S}numFmts/{S}numFmt")
        }
        looks = dict(enumerate(map(_look, root.iterfind(f"{S}fonts/{S}font"))))
        for index, style in enumerate(root.iterfind(f"{S}cellXfs/{S}xf")):
            look = looks.get(integer(style.get("fontId")), PLAIN)
            self._styles[str(index)] = _Style(look, codes.get(integer(style.get("numFmtId")), ""))
        formats = SubElement(root, f"{S}numFmts")
        for number, code in codes.items():
            SubElement(formats, f"{S}numFmt", numFmtId=str(number), formatCode=code)
        self.parts[part] = written(root)

    def mended(self, sheet: _Sheet) -> bytes:
        markup, row_number = [], -1
        for root, rows in self._archive.batches(sheet.part, f"{S}sheetData"):
            for columns in root.iterfind(f"{S}cols/{S}col"):
                if is_on(columns.get("hidden")) or columns.get("width") == "0":
                    last = min(integer(columns.get("max")), _COLUMNS)
                    sheet.hidden_columns.update(
                        range(max(integer(columns.get("min")) - 1, 0), last)
                    )
                columns.clear()  # so that the next batch does not do this again
            for row in rows:
                row_number = integer(row.get("r"), row_number + 2) - 1
                if is_on(row.get("hidden")) or row.get("ht") == "0":
                    sheet.hidden_rows.add(row_number)
                markup.append(self._row(sheet, row, row_number))
        for kind in ("Header", "Footer"):
            text = _PRINT_CODE.sub(" ", root.findtext(f"{S}headerFooter/{S}odd{kind}", ""))
            if words := _unescaped(text).replace("&&", "&").split():
                sheet.margins += [f"{kind}: {' '.join(words)}"] * (words != ["Page"])
        merges = [merge.get("ref", "") for merge in root.iter(f"{S}mergeCell")]
        rows_used, columns_used = ({place[i] for place in sheet.cells} for i in (0, 1))
        hide_lines(
            self._findings,
            sheet.name,
            sheet.hidden_rows & rows_used,
            sheet.hidden_columns & columns_used,
        )
        sheet.anchor = self._anchor(sheet, rows_used or {0}, columns_used or {0}, merges)
        hidden = () if self._findings.send_hidden else sheet.hidden_columns
        return "".join(
            [
                f'<worksheet xmlns="{S[1:-1]}"><cols>',
                *(f'<col min="{c + 1}" max="{c + 1}" hidden="1"/>' for c in hidden),
                "</cols><sheetData>",
                *markup,
                f'<row r="{sheet.anchor[0] + 1}"><c r="{address(*sheet.anchor)}" t="e">',
                f"<v>{_ANCHOR}</v></c></row></sheetData><mergeCells>",
                *(f'<mergeCell ref="{escape(merge)}"/>' for merge in merges),
                "</mergeCells></worksheet>",
            ]
        ).encode()

    def _anchor(
        self, sheet: _Sheet, rows: set[int], columns: set[int], merges: list[str]
    ) -> tuple[int, int]:
        """A free place that is not hidden, next to what the sheet holds."""
        self._spanned += (max(rows) - min(rows) + 1) * (max(columns) - min(columns) + 1)
        check_size(self._archive.name, spanned=self._spanned)
        ends = (position(merge.rpartition(":")[2]) or (0, 0) for merge in merges)
        below = max([*rows, *(row for row, _ in ends if row < _ROWS - 1)]) + 1
        free_rows = (*range(below, min(below + 2, _ROWS)), *range(min(rows) - 1, -1, -1)[:2])
        row = next((r for r in free_rows if r not in sheet.hidden_rows), None)
        if row is None:
            row = next(r for r in count(below) if r not in sheet.hidden_rows)
        shown = (c for c in (*sorted(columns), *range(_COLUMNS)) if c not in sheet.hidden_columns)
        return row, next(shown, 0)

    def _row(self, sheet: _Sheet, row: Element, number: int) -> str:
        findings, markup, column = self._findings, [], -1
        is_hidden = number in sheet.hidden_rows and not findings.send_hidden
        for cell in row:
            place = position(cell.get("r", "")) or (number, column + 1)
            column = place[1]
            if not len(cell):
                continue
            style_id = cell.get("s", "0")
            style = self._styles.get(style_id, _Style())
            kind, value = self._value(cell, style)
            is_sent = findings.send_hidden or not sheet.hides(*place)
            if cell.find(f"{S}f") is not None and is_sent:
                if value or (kind == "str" and cell.findtext(f"{S}v") is not None):
                    findings.missing["formula"] += 1
                elif formula := cell.findtext(f"{S}f"):
                    kind, value = "e", f"={formula}"
                    findings.doubt(
                        "formulas that have no saved value are given as formulas",
                        "To send their values, open the file in a spreadsheet and save it.",
                    )
                else:
                    findings.missing["formula"] += 1
            if not value.strip():
                continue
            if style.code and not style.code.strip(";"):  # the format that shows nothing
                if findings.hide("cell"):
                    continue
                style, style_id, value = _Style(), "0", HIDDEN.mark(value)
                kind = "e"
            if is_sent and kind == "str":
                findings.expect(value)
            sheet.cells[place] = (style, value) if kind == "n" else (_Style(), "")
            markup.append(
                f'<c r="{address(*place)}" s="{integer(style_id)}" t="{kind}">'
                f"<v>{escape(value, quote=False)}</v></c>"
            )
        if not markup and not is_hidden:
            return ""
        return f'<row r="{number + 1}" hidden="{is_hidden:d}">{"".join(markup)}</row>'

    def _value(self, cell: Element, style: _Style) -> tuple[str, str]:
        """The cell's type and its value. Every kind of text becomes the type "str"."""
        kind, value = cell.get("t", "n"), cell.findtext(f"{S}v", "")
        text: Element | str = value
        if (inline := cell.find(f"{S}is")) is not None:
            text = inline
        elif kind == "s" and value.strip():
            text = self._strings[int(value)]
        elif kind in ("n", "b", "e", "d"):
            return kind, value
        if isinstance(text, str):
            return "str", style.look.mark(_unescaped(text))
        return "str", _rich_text(text, style.look)


def _finished(
    sheet: _Sheet, rows: list[list[str]], findings: Findings
) -> tuple[list[list[str]], dict[tuple[int, int], str]]:
    """The library's cells with the looks of numbers marked, and the same by their addresses."""
    top = next(n for n in reversed(range(len(rows))) if _ANCHOR in rows[n])
    left = rows[top].index(_ANCHOR)
    rows[top][left] = ""
    skipped = (set(), set()) if findings.send_hidden else (sheet.hidden_rows, sheet.hidden_columns)
    numbers = line_numbers(sheet.anchor[0], top, len(rows), skipped[0])
    columns = line_numbers(sheet.anchor[1], left, max(map(len, rows)), skipped[1])
    shown = {}
    for number, row in zip(numbers, rows, strict=True):
        for index, text in enumerate(row):
            place = number, columns[index]
            style, value = sheet.cells.get(place, (_Style(), ""))
            if value:
                if not text and ";" not in style.code:  # a format may show a zero as nothing
                    findings.expect(value)
                text = style.look.mark(_clock(value, style.code) or text)
            if text:
                row[index] = shown[place] = HIDDEN.mark(text) if sheet.hides(*place) else text
    return rows, shown


def _clock(value: str, code: str) -> str:
    """A time or duration as its format shows it. The library always gives whole seconds."""
    match = _CLOCK.fullmatch(code) if ":" in code else None
    if not match or not re.fullmatch(r"-?[\d.]+(?:[eE]-\d+)?", value):
        return ""
    has_hours, minute_code, has_seconds, decimals = match.groups("")
    total = round(abs(float(value)) * 86_400, len(decimals))
    minutes, seconds = int(total // 60), total % 60
    if has_hours:
        hours = minutes // 60 if "[" in has_hours else minutes // 60 % 24
        text = f"{hours:0{has_hours.lower().count('h')}}:{minutes % 60:02}"
    else:
        text = f"{minutes if '[' in minute_code else minutes % 60:02}"
    if has_seconds:
        text += f":{seconds:0{2 + len(decimals) + bool(decimals)}.{len(decimals)}f}"
    return f"-{text}" if value.startswith("-") else text


def _annotations(
    archive: Archive, sheet: _Sheet, shown: dict[tuple[int, int], str], findings: Findings
) -> Iterator[str]:
    """A sheet's comments and text boxes."""
    texts = [
        (comment.get("ref", ""), comment.findtext("{*}text", ""))
        for part in archive.linked(sheet.part, "threadedComment")
        for comment in archive.xml(part)
    ]
    threaded = dict(texts)  # each thread has a copy among the plain comments, for older programs
    texts += [
        (comment.get("ref", ""), run_text(comment))
        for part in archive.linked(sheet.part, "comments")
        for comment in archive.xml(part).iterfind(".//{*}comment")
        if comment.get("ref") not in threaded
    ]
    yield "\n".join(
        comment_line(place, shown.get(place, ""), Look(hidden=sheet.hides(*place)).mark(text))
        for reference, text in texts
        if (place := position(reference)) and not (sheet.hides(*place) and findings.hide("comment"))
    )
    for part in archive.linked(sheet.part, "drawing"):
        drawing = archive.xml(part)
        for copy in drawing.iterfind(".//{*}Fallback"):
            copy.clear()
        findings.missing["picture"] += len(drawing.findall(".//{*}pic"))
        findings.missing["chart"] += len(drawing.findall(".//{*}chart"))
        for shape in drawing.iterfind(".//{*}sp"):
            about = shape.find("*/{*}cNvPr")
            is_hidden = about is not None and is_on(about.get("hidden"))
            if not (text := "\n".join(paragraphs(shape))):
                findings.missing["shape"] += 1
            elif shape.find(".//{*}compatExt") is not None:
                continue  # a check box or another control, whose label is stored twice
            elif not (is_hidden and findings.hide("shape")):
                yield f"Text box: {Look(hidden=is_hidden).mark(text)}"
