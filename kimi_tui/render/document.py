"""A text that may still be growing, as a sequence of blocks."""

import re
from collections.abc import Iterator

from kimi_tui.render.model import Block
from kimi_tui.render.scanner import Scanner
from kimi_tui.render.table import natural_widths

LONG_LINE = 3000
_BREAKS = (re.compile(r"[.!?] |[。！？]"), re.compile(r" |[，、]"))


def _cut(text: str, start: int) -> int:
    """Where to end a piece of a very long line: after a sentence, outside any inline markup."""
    for pattern in _BREAKS:
        for match in pattern.finditer(text, start + LONG_LINE // 2, start + LONG_LINE):
            piece = text[start : match.end()]
            paired = piece.count("**") % 2 == piece.count("*") % 2 == piece.count("`") % 2 == 0
            if paired and piece.rfind("[") <= piece.rfind("]"):
                return match.end()
    return text.rfind(" ", start + LONG_LINE // 2, start + LONG_LINE) + 1 or start + LONG_LINE


class Document:
    """Nothing is scanned until a block is asked for, and nothing is scanned twice.

    The blocks depend on the text alone, never on how it was split into appends.
    """

    def __init__(self, text: str = "", mode: str = "markdown") -> None:
        self._pieces = [text] if text else []
        self._scanned = 0
        self._mode = mode
        self._scanner: Scanner | None = None
        self._done: list[Block] = []
        self._tail: list[Block] = []
        self._partial = ""
        self._joined = False
        self._table_of: dict[int, int] = {}
        self._widths: dict[int, tuple[int, ...]] = {}
        self._tail_widths: dict[int, tuple[int, ...]] = {}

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
            table = self._table_of[index]
            return block._replace(widths=self._tail_widths.get(table) or self._widths[table])
        return block

    def __iter__(self) -> Iterator[Block]:
        return map(self.__getitem__, range(len(self)))

    def settled(self) -> int:
        """How many blocks more text cannot change. A table's widths hold only once it ends."""
        count = min(len(self), len(self._done))
        if count and self._done[-1].kind == "table":
            return self._table_of[count - 1]
        return count

    def _scan(self) -> None:
        if self._scanner is None:
            self._scanner = Scanner(self._mode)
            self._done = self._scanner.blocks
        scanner, before = self._scanner, len(self._done)
        text = self._partial + "".join(self._pieces[self._scanned :])
        self._scanned = len(self._pieces)
        *lines, partial = text.split("\n")
        for whole in lines:
            rest = self._shorten(scanner, whole).removesuffix("\r")
            if rest or not self._joined:
                scanner.feed(rest, joined=self._joined)
            self._joined = False
        self._partial = self._shorten(scanner, partial)
        self._tail = scanner.preview(self._partial.removesuffix("\r"), joined=self._joined)
        self._measure(self._done[before:], before, self._widths)
        self._tail_widths = {}
        self._measure(self._tail, len(self._done), self._tail_widths)

    def _shorten(self, scanner: Scanner, text: str) -> str:
        """Feed the start of a very long line, piece by piece, and return the rest."""
        start = 0
        while len(text) - start > LONG_LINE:
            end = _cut(text, start)
            scanner.feed(text[start:end], joined=self._joined)
            start, self._joined = end, True
        return text[start:]

    def _measure(self, blocks: list[Block], start: int, widths: dict[int, tuple[int, ...]]) -> None:
        """Widen each table's columns to take these rows. A table is known by its header's index."""
        for index, block in enumerate(blocks, start):
            if block.kind == "table":
                table = self._table_of[index] = index if block.opens else self._table_of[index - 1]
                row = natural_widths(block.text, len(block.info))
                known = widths.get(table) or self._widths.get(table) or row
                widths[table] = tuple(map(max, known, row))

    def code_blocks(self) -> list[tuple[str, str]]:
        """Each code block's language and source."""
        found: list[tuple[str, list[str]]] = []
        previous = ""
        for block in self:
            if block.kind == "code":
                if block.opens or previous != "code":
                    found.append((block.info, [block.text]))
                else:
                    found[-1][1].append(block.text if block.joined else "\n" + block.text)
            previous = block.kind
        return [(language, "".join(pieces)) for language, pieces in found]
