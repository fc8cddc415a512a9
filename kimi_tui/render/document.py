"""A text that may still be growing, as a sequence of blocks."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from kimi_tui.render.layout import prose
from kimi_tui.render.markdown import verdicts
from kimi_tui.render.model import Block, Columns

if TYPE_CHECKING:
    from kimi_tui.render.markdown.scanner import Scanner

LONG_LINE = 3000
_BREAKS = (r"[.!?] |[。！？]", r" |[，、]")
_PROSE = ("text", "heading", "summary", "table")
_FORMULA_ROWS = 40  # how many of a table's rows have their formulas drawn just to be measured


class CodeBlock(Struct, frozen=True):
    """One code block of an answer, with its pieces joined.

    `name` is the file that the answer gave, if any. It is untrusted text, and can be any path. A
    block is `whole` if its end was seen. Half a block must not be written to a file or run.
    """

    number: int
    language: str
    source: str
    name: str
    whole: bool


def _cut(text: str, start: int) -> int:
    """Where to end a piece of a very long line: after a sentence, outside any inline markup."""
    for pattern in map(re.compile, _BREAKS):
        for match in pattern.finditer(text, start + LONG_LINE // 2, start + LONG_LINE):
            piece = text[start : match.end()]
            paired = not any(piece.count(mark) % 2 for mark in ("**", "*", "`", "$"))
            brackets = (("[", "]"), ("\\(", "\\)"))
            if paired and all(piece.rfind(left) <= piece.rfind(right) for left, right in brackets):
                return match.end()
    return text.rfind(" ", start + LONG_LINE // 2, start + LONG_LINE) + 1 or start + LONG_LINE


class Document:
    """A text that can be appended to, and read as a sequence of blocks.

    Nothing is scanned until a block is asked for, and nothing is scanned twice.

    The blocks depend on the text alone, never on how it was split into appends. `mode` is
    "markdown", "source" for Markdown shown as it was written, "plain", or a language's name.
    With `maths_source`, formulas stay TeX. Only a `marked` text may hold the checker's marks.
    """

    def __init__(
        self,
        text: str = "",
        mode: str = "markdown",
        maths_source: bool = False,
        *,
        marked: bool = False,
    ) -> None:
        self._marked = marked
        self._pieces = [text] if text else []
        self._scanned = 0
        self._mode = mode
        self._maths_source = maths_source
        self._scanner: Scanner | None = None
        self._done: list[Block] = []
        self._tail: list[Block] = []
        self._partial = ""
        self._joined = False
        self._table_of: dict[int, int] = {}
        self._columns: dict[int, Columns] = {}
        self._tail_columns: dict[int, Columns] = {}
        self._definitions: dict[str, str] = {}
        self._resolved = 0  # the blocks before this one await no definition

    def append(self, text: str) -> None:
        if text:
            self._pieces.append(text)

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    @property
    def empty(self) -> bool:
        return not self._pieces

    def __len__(self) -> int:
        if self._scanned < len(self._pieces):
            self._scan()
        return len(self._done) + len(self._tail)

    def __getitem__(self, index: int) -> Block:
        if index >= len(self):
            raise IndexError(index)
        done = len(self._done)
        block = self._done[index] if index < done else self._tail[index - done]
        if block.kind == "table":
            header = self._table_of[index]
            block = block._replace(columns=self._tail_columns.get(header) or self._columns[header])
        if self._definitions and block.kind in _PROSE and "[" in block.text:
            from kimi_tui.render.markdown import links

            block = block._replace(references=links.used(block.text, self._definitions))
        return block._replace(maths_source=True) if self._maths_source else block

    def __iter__(self) -> Iterator[Block]:
        return map(self.__getitem__, range(len(self)))

    def settled(self) -> int:
        """The number of leading blocks that appended text can no longer change.

        The one exception is a bare `[label]`, which may still become a link. A footnote or a
        reference link is settled only once it is defined, and a table's widths only once the table
        ends.
        """
        finished = min(len(self), len(self._done))
        while self._resolved < finished and not self._awaits(self._done[self._resolved]):
            self._resolved += 1
        count = self._resolved
        if count and self._done[count - 1].kind == "table":
            may_grow = count == finished or self._table_of.get(count) == self._table_of[count - 1]
            return self._table_of[count - 1] if may_grow else count
        return count

    def _awaits(self, block: Block) -> bool:
        from kimi_tui.render.markdown import links

        assert self._scanner
        awaited = links.awaited(block.text) if block.kind in _PROSE else set()
        return not awaited <= self._scanner.definitions.keys()

    def _scan(self) -> None:
        if self._scanner is None:
            from kimi_tui.render.markdown.scanner import Scanner

            self._scanner = Scanner(self._mode)
            self._done = self._scanner.blocks
        scanner, before = self._scanner, len(self._done)
        text = "".join(self._pieces[self._scanned :])
        text = self._partial + (text if self._marked else verdicts.defused(text))
        self._scanned = len(self._pieces)
        *lines, partial = text.split("\n")
        for whole in lines:
            rest = self._shorten(scanner, whole).removesuffix("\r")
            if rest or not self._joined:
                scanner.feed(rest, joined=self._joined)
            self._joined = False
        self._partial = self._shorten(scanner, partial)
        ending = scanner.ending(self._partial.removesuffix("\r"), joined=self._joined)
        self._tail, self._definitions = ending.blocks, ending.definitions
        self._measure(self._done[before:], before, self._columns)
        self._tail_columns = {}
        self._measure(self._tail, len(self._done), self._tail_columns)

    def _shorten(self, scanner: "Scanner", text: str) -> str:
        """Feed the start of a very long line, piece by piece, and return the rest."""
        start = 0
        while len(text) - start > LONG_LINE:
            end = _cut(text, start)
            scanner.feed(text[start:end], joined=self._joined)
            start, self._joined = end, True
        return text[start:]

    def _measure(self, blocks: list[Block], start: int, tables: dict[int, Columns]) -> None:
        """Widen each table's columns to take these rows. A table is known by its header's index."""
        from kimi_tui.render.markdown import table

        for index, block in enumerate(blocks, start):
            if block.kind == "table":
                header = index if block.opens else self._table_of[index - 1]
                self._table_of[index] = header
                cells = table.cells(block.text, len(block.info))
                row = table.measure(block.text, [self._shown(c, index - header) for c in cells])
                if not block.opens:
                    row = table.widened(tables.get(header) or self._columns[header], row)
                tables[header] = row

    def _shown(self, cell: str, row: int) -> str:
        """A cell's text, for measuring. Few cells are parsed, since most may never be in view."""
        from kimi_tui.render.markdown import table

        cell = verdicts.without_marks(cell)
        if self._maths_source or not ("$" in cell or "\\(" in cell):
            return table.roughly_shown(cell)
        if row > _FORMULA_ROWS:
            return re.sub(r"\\[A-Za-z]+", "x", re.sub(r"[{}^_]|\\[()]", "", cell))
        # A formula counts as one word.
        spans = prose.prose_spans(cell)
        return "".join(s.text.replace(" ", "_") if s.source else s.text for s in spans)

    def listings(self, *, finished: bool = True) -> list[CodeBlock]:
        """The code blocks, numbered as they are drawn. A cut or growing text is not `finished`."""
        from kimi_tui.render.layout import listing

        if self._mode == "source":
            return Document(self.text).listings(finished=finished)
        found: list[tuple[Block, list[str]]] = []
        for block in self:
            if block.kind == "code" and block.opens:
                found.append((block, [block.text]))
            elif block.kind == "code":
                found[-1][1].append(block.text if block.joined else "\n" + block.text)
        if self._scanner is None:
            return []
        partial = self._partial.removesuffix("\r")
        cut = self._scanner.cut_code(partial, joined=self._joined, finished=finished)
        return [
            CodeBlock(
                number, first.info, "".join(pieces), listing.file_name(first), number not in cut
            )
            for number, (first, pieces) in enumerate(found, 1)
        ]
