"""A .doc file. The library reads its structure, and this adds what the look of its text means.

The offsets and codes are those of Microsoft's specification, MS-DOC.
"""

import bisect
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from anydoc import EncryptedError

from kimi_tui.attach.documents.blocks import Converted
from kimi_tui.attach.documents.completeness import LATE_ROWS, Findings
from kimi_tui.attach.documents.compound import Compound, number
from kimi_tui.attach.documents.marks import (
    TICKED,
    UNTICKED,
    Look,
    field_value,
    from_font,
    without_seams,
)
from kimi_tui.attach.documents.numerals import LateNumerals
from kimi_tui.core.errors import UsageError

# Where the file's header says that each table is.
_STYLES, _RUNS, _PARAGRAPHS, _FONTS, _PIECES = 0xA2, 0xFA, 0x102, 0x112, 0x1A2
# The text is these stories in a row. The library reads only those without a label.
_STORIES = ("", "", "Header or footer", "Macro", "Comment", "", "Text box", "Text box")
# Properties of text and of paragraphs.
_DELETED, _HIDDEN, _SHIFT, _DOUBLY_STRUCK = 0x0800, 0x083C, 0x2A48, 0x2A53
_STYLE, _FONT, _SYMBOL, _DATA = 0x4A30, 0x4A4F, 0x6A09, 0x6A03
_IN_TABLE, _LIST, _INNER_CELL, _WIDTH_BEFORE = 0x2416, 0x460B, 0x244B, 0xF617
_LISTS = 0x2E2
_NUMERALS = {
    **dict.fromkeys((11, 37, 39), "chineseCounting"),
    **dict.fromkeys((18, 28), "decimalEnclosedCircle"),
    10: "ideographDigital",
    22: "decimalZero",
    30: "ideographTraditional",
    31: "ideographZodiac",
    33: "taiwaneseCounting",
    34: "ideographLegalTraditional",
    35: "taiwaneseCountingThousand",
    38: "chineseLegalSimplified",
}
_NOTHING = "\x1f"  # an optional hyphen, which the library drops
_FIELD_CODE = re.compile("\x13[^\x13-\x15]*[\x14\x15]")
_STRETCH = re.compile("[^\x00-\x1d]+")
_ADVICE = "Save it as .docx to send all of it."
_UNDEFINED = b"\x81\x8d\x8f\x90\x9d"

Properties = dict[int, int]


class _Piece(NamedTuple):
    start: int  # in the text
    end: int
    offset: int  # in the stream
    width: int  # bytes for each character


def _properties(data: bytes | bytearray) -> Properties:
    found, at = {}, 0
    while at + 2 < len(data):
        code = number(data, at)
        size = (1, 1, 2, 4, 2, 2, data[at + 2] + 1, 3)[code >> 13]
        size = number(data, at + 2) + 1 if code == 0xD608 else size
        found[code] = number(data, at + 2, min(size, 4))
        at += 2 + size
    return found


class _File:
    """The text of a .doc, and the properties of its runs."""

    def __init__(self, file: Compound) -> None:
        self.stream = stream = file.read("WordDocument")
        self.tables_name = "1Table" if number(stream, 0x0A) & 0x200 else "0Table"
        self.tables = file.read(self.tables_name)
        self.pieces = list(self._pieces())
        self._starts = [piece.start for piece in self.pieces]
        self.text = "".join(map(self._piece_text, self.pieces))
        if sum(piece.end - piece.start for piece in self.pieces) != len(self.text):
            raise ValueError("a part of its text is missing")

    def _table(self, where: int) -> bytearray:
        start = number(self.stream, where, 4)
        return self.tables[start : start + number(self.stream, where + 4, 4)]

    def _pieces(self) -> Iterator[_Piece]:
        table, at, total = self._table(_PIECES), 0, 0
        while table[at] == 1:
            at += 3 + number(table, at + 1)
        table = table[at + 5 :]
        count = (len(table) - 4) // 12
        for index in range(count):
            start, end = number(table, 4 * index, 4), number(table, 4 * index + 4, 4)
            offset = number(table, 4 * count + 8 * index + 6, 4)
            if (total := total + abs(end - start)) > len(self.stream):
                raise ValueError("its text is longer than the file")
            is_narrow = offset >> 30
            yield _Piece(start, end, (offset & 0x3FFFFFFF) >> is_narrow, 2 - is_narrow)

    def _piece_text(self, piece: _Piece) -> str:
        data = self.stream[piece.offset : piece.offset + (piece.end - piece.start) * piece.width]
        if piece.width == 1:
            return data.decode("cp1252", "replace")
        return "".join(map(chr, memoryview(data).cast("H")))  # half of a pair is a place too

    def piece_at(self, place: int) -> _Piece:
        return self.pieces[bisect.bisect(self._starts, place) - 1]

    def overwrite(self, start: int, text: str) -> None:
        for place, character in enumerate(text, start):
            piece = self.piece_at(place)
            at = piece.offset + (place - piece.start) * piece.width
            encoding = "cp1252" if piece.width == 1 else "utf-16-le"
            self.stream[at : at + piece.width] = character.encode(encoding)

    def formatted(self, where: int) -> list[tuple[int, int, bytearray]]:
        """The offsets of each run or paragraph in the stream, and its properties."""
        table, found = self._table(where), []
        count = (len(table) - 4) // 8
        for page_number in {number(table, 4 * (count + 1 + i), 3) for i in range(count)}:
            page = self.stream[512 * page_number : 512 * (page_number + 1)]
            for index in range(page[511]):
                at = 2 * page[4 * (page[511] + 1) + index * (1 if where == _RUNS else 13)]
                size = page[at] if at else 0
                if at and where == _PARAGRAPHS:
                    at, size = (at, 2 * size - 1) if size else (at + 1, 2 * page[at + 1])
                ends = number(page, 4 * index, 4), number(page, 4 * index + 4, 4)
                found.append((*ends, page[at + 1 : at + 1 + size]))
        return sorted(found)

    def runs(self) -> Iterator[tuple[int, int, Properties]]:
        """Each run's places in the text, and its properties with those of its styles."""
        runs, paragraphs, styles = (
            self.formatted(_RUNS),
            self.formatted(_PARAGRAPHS),
            self._styles(),
        )
        run_starts, paragraph_starts = ([item[0] for item in items] for items in (runs, paragraphs))
        cuts = sorted({*run_starts, *paragraph_starts})
        for piece in self.pieces if runs and paragraphs else ():
            last = piece.offset + (piece.end - piece.start) * piece.width
            inside = cuts[bisect.bisect(cuts, piece.offset) : bisect.bisect_left(cuts, last)]
            for begin, end in itertools.pairwise([piece.offset, *inside, last]):
                own = _properties(runs[bisect.bisect(run_starts, begin) - 1][2])
                paragraph = paragraphs[bisect.bisect(paragraph_starts, begin) - 1][2]
                base = styles.get(number(paragraph, 0), {}) | styles.get(own.get(_STYLE, -1), {})
                if own.get(_HIDDEN, 0) & 0x80:  # as in the style, or its opposite
                    own[_HIDDEN] ^= base.get(_HIDDEN, 0) & 1
                start, stop = (
                    piece.start + (at - piece.offset) // piece.width for at in (begin, end)
                )
                yield start, stop, base | own

    def _styles(self) -> dict[int, Properties]:
        table, own, bases = self._table(_STYLES), {}, {}
        at, fixed = 2 + number(table, 0), number(table, 4)
        for index in range(number(table, 2)):
            style = table[at + 2 : at + 2 + number(table, at)]
            at += 2 + len(style)
            bases[index], kind = divmod(number(style, 2), 16)
            start = fixed + 4 + 2 * number(style, fixed)  # after its name
            if kind == 1:  # a paragraph's properties come first
                start += 2 + (number(style, start) + 1) // 2 * 2
            own[index] = _properties(style[start + 2 : start + 2 + number(style, start)])
        for _ in range(10):  # the deepest that Word lets styles build on one another
            own = {index: own.get(bases[index], {}) | own[index] for index in own}
        return own

    def sign_numerals(self, numerals: LateNumerals) -> None:
        """In each list level that counts in Chinese or the like, sign the text after the number."""
        lists, tables = self._table(_LISTS), self.tables
        at = number(self.stream, _LISTS, 4) + len(lists)  # the levels follow the lists
        for index in range(min(number(lists, 0), len(lists) // 28)):
            for depth in range(1 if lists[28 * index + 28] & 1 else 9):
                style = _NUMERALS.get(number(tables, at + 4, 1))
                start = at + 30 + number(tables, at + 24, 1) + number(tables, at + 25, 1)
                at = start + 2 * number(tables, start - 2)
                pattern = tables[start:at].decode("utf-16-le", "replace")
                after = pattern.partition(chr(depth))[2]
                if style and after[:1] >= " " and len(pattern) * 2 == at - start:
                    place = at - 2 * len(after)
                    tables[place : place + 2] = numerals.sign(style, after[0]).encode("utf-16-le")

    def fonts(self) -> dict[int, str]:
        table, at = self._table(_FONTS), 4
        names: dict[int, str] = {}
        while at < len(table):
            name = table[at + 40 : at + 1 + table[at]].decode("utf-16-le", "replace")
            names[len(names)] = name.partition("\0")[0]
            at += 1 + table[at]
        return names


class _StandIns:
    """Text in a .doc cannot grow, so a mark goes through the library as an unused character."""

    def __init__(self, text: str) -> None:
        used = set(text)
        narrow = bytes(b for b in range(0x80, 0x100) if b not in _UNDEFINED).decode("cp1252")
        free = [c for c in narrow if c.isalpha() and c not in used]
        leads, singles = free[: len(free) // 8], free[len(free) // 8 :]
        self._unused: dict[str, Iterator[str]] = {
            "wide": (c for c in map(chr, range(0xE000, 0xF000)) if c not in used),
            "single": iter(singles),
            "several": map("".join, itertools.product(leads, singles, singles)),
        }
        self._codes: dict[tuple[str, str], str] = {}

    def code(self, text: str, room: int, width: int) -> str:
        """Nothing, once the characters have run out."""
        kind = "wide" if width == 2 else "several" if room > 2 else "single"
        if (kind, text) not in self._codes:
            self._codes[kind, text] = next(self._unused[kind], "")
        return self._codes[kind, text]

    def restored(self, blocks: list[str]) -> list[str]:
        texts = {code: text for (_, text), code in self._codes.items() if code}
        if not texts:
            return blocks
        pattern = re.compile("|".join(sorted(texts, key=len, reverse=True)))
        return [without_seams(pattern.sub(lambda m: texts[m[0]], block)) for block in blocks]


def read_doc(file: Compound, findings: Findings) -> list[str]:
    header = file.read("WordDocument")[:12]
    if number(header, 0x0A) & 0x100:
        raise EncryptedError
    if number(header, 2) < 0xC0:
        raise UsageError(f"{findings.name} is from Word 95 or earlier. Save it as .docx or PDF.")
    doc = _File(file)
    edits = sorted(_edits(doc, file.read("Data") if file.has("Data") else bytearray(), findings))
    stand_ins, shown = _StandIns(doc.text), list(doc.text)
    for start, end, text in edits:
        shown[start:end] = [text, *[""] * (end - start - 1)]
        code = text and stand_ins.code(text, end - start, doc.piece_at(start).width)
        if code or not text:
            doc.overwrite(start, code.ljust(end - start, _NOTHING))
        else:
            findings.doubt("some raised, lowered or hidden text is not marked as such", _ADVICE)
    doc.stream[6:8] = doc.stream[0x3C:0x3E] = b"\x09\x04"  # English, as 8-bit text is Windows-1252
    for _, _, paragraph in doc.formatted(_PARAGRAPHS):
        properties = _properties(paragraph[2:])
        if properties.get(_INNER_CELL):
            findings.doubt("a table inside a table is given cell by cell", _ADVICE)
        if properties.get(_WIDTH_BEFORE, 0) >> 8:
            findings.doubt(LATE_ROWS, _ADVICE)
        if properties.get(_IN_TABLE) and properties.get(_LIST):
            findings.doubt("list numbers and bullets inside tables are missing", _ADVICE)
    findings.missing["drawing"] += doc.text.count("\x08")
    doc.sign_numerals(numerals := LateNumerals())
    file.with_stream(doc.tables_name, doc.tables)
    converted = Converted(file.with_stream("WordDocument", doc.stream), "doc", findings.missing)
    blocks = numerals.rewritten(stand_ins.restored(converted.text()))
    return [*blocks, *dict.fromkeys(_stories(doc, shown, findings))]


def _edits(doc: _File, data: bytearray, findings: Findings) -> Iterator[tuple[int, int, str]]:
    """Each stretch of the text that is to be replaced, and with what."""
    fonts, last_reason = doc.fonts(), ""
    codes = {match.start(): match for match in _FIELD_CODE.finditer(doc.text)}
    text = _FIELD_CODE.sub(lambda code: "\0" * len(code[0]), doc.text)
    code_starts = list(codes)
    values = {s: field_value(code[0][1:-1]) for s, code in codes.items() if code[0][-1] == "\x15"}
    for start, end, properties in doc.runs():
        is_deleted, is_hidden = properties.get(_DELETED, 0) & 1, properties.get(_HIDDEN, 0) & 1
        reason = "deleted" if is_deleted else "hidden" if is_hidden else ""
        is_omitted = is_deleted or (is_hidden and not findings.send_hidden)
        if text[start] == "\0" and (index := bisect.bisect(code_starts, start) - 1) >= 0:
            code = codes[code_starts[index]]
            if is_omitted:
                values.pop(code.start(), None)
            elif _DATA in properties and re.search("FORM(CHECKBOX|DROPDOWN)", code[0]):
                values[code.start()] = _form_value(data, properties[_DATA])
        shift = {1: "sup", 2: "sub"}.get(properties.get(_SHIFT, 0), "")
        font = fonts.get(properties.get(_FONT, -1), "")
        look = Look(shift, bool(properties.get(_DOUBLY_STRUCK)), bool(is_hidden), font)
        for stretch in _STRETCH.finditer(text, start, end):
            if reason != last_reason and stretch[0].strip():
                last_reason = reason
                findings.missing["tracked deletion"] += reason == "deleted"
                findings.hide("passage", reason == "hidden")
            typed = stretch[0]
            if symbol := properties.get(_SYMBOL):
                typed = from_font(chr(symbol >> 16), fonts.get(symbol & 0xFFFF, "")) * len(typed)
            shown = "" if is_omitted else (look._replace(font="") if symbol else look).mark(typed)
            if shown != stretch[0]:
                yield *stretch.span(), _whole(shown)
    for start, value in values.items():
        if value:
            end = codes[start].end()
            yield start, end + doc.text.startswith("\x14\x15", end - 1), value


def _whole(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _form_value(data: bytearray, start: int) -> str:
    """The state of a check box, or the choice in a drop-down list."""
    at = start + 68 + 4
    kind, chosen = number(data, at) & 3, number(data, at) >> 2 & 31
    at += 6
    at += 4 + 2 * number(data, at)  # its name
    chosen = number(data, at) if chosen == 25 else chosen  # 25 stands for the default
    if kind == 1:
        return TICKED if chosen else UNTICKED
    at += 2
    for _ in range(5):  # its format, help texts and macros
        at += 4 + 2 * number(data, at)
    at += 6
    for _ in range(min(chosen, 25)):
        at += 2 + 2 * number(data, at)
    return data[at + 2 : at + 2 + 2 * number(data, at)].decode("utf-16-le", "replace")


def _stories(doc: _File, shown: list[str], findings: Findings) -> Iterator[str]:
    """Gives the stories that the library skips, and expects the others from it."""
    start = 0
    for index, label in enumerate(_STORIES):
        end = start + number(doc.stream, 0x4C + 4 * index, 4)
        text, start = _whole("".join(shown[start:end])), end
        text = re.sub("[\x15\x1f]", "", _without_codes(text)).replace("\x1e", "-")
        if not label:
            findings.expect(re.sub("[\x00-\x1d]", " ", text))
            continue
        for line in text.split("\x05" if label == "Comment" else "\r"):
            if line := " ".join(re.sub("[\x00-\x1d]", " ", line).split()):
                yield f"{label}: {without_seams(line)}"


def _without_codes(text: str) -> str:
    """Only the results of fields. A field's code may hold other fields."""
    kept, in_code = [], []
    for piece in re.split("([\x13-\x15])", text):
        if piece == "\x13":
            in_code.append(True)
        elif piece in ("\x14", "\x15"):
            in_code[-1:] = [False] if piece == "\x14" else []
        elif not any(in_code):
            kept.append(piece)
    return "".join(kept)
