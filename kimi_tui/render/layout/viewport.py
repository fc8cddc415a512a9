"""A window onto a list of block sequences. Only what is in the window is ever laid out."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, Protocol

from kimi_tui.render.diagrams import pictures
from kimi_tui.render.layout.blocks import layout, picture_wanted
from kimi_tui.render.layout.colouring import lacks_lexer
from kimi_tui.render.model import Block, Row

START = -9  # less than every row's key


class Blocks(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Block: ...


class Position(NamedTuple):
    """A place in the items, valid at any width. `offset` is a row's key or a text offset."""

    item: int
    block: int = 0
    offset: int = START


class Placed(NamedTuple):
    position: Position
    row: Row
    text: str


class Viewport:
    """The visible rows. `anchor` is the top row's position, or None to follow the end."""

    def __init__(self, items: Sequence[Blocks] = ()) -> None:
        self.items = items
        self.anchor: Position | None = None
        self.width = 80
        self.height = 24
        # If this is a set, code whose lexer is not loaded is left uncoloured, and its language is
        # added here for the owner to load.
        self.missing_lexers: set[str] | None = None
        self._diagrams: dict[tuple[int, int], tuple[str, int]] = {}  # met in the last walk

    def _rows(self, item: int, block: int) -> list[Placed]:
        content = self.items[item][block]
        if wanted := picture_wanted(content, self.width):
            self._diagrams[item, block] = wanted
        if self.missing_lexers is not None and lacks_lexer(content):
            self.missing_lexers.add(content.info)
            content = content._replace(uncoloured=True)
        text, rows = layout(content, self.width)
        return [Placed(Position(item, block, row.key), row, text) for row in rows]

    def _split(self, position: Position) -> tuple[Position, list[Placed], int]:
        """The position made valid, its block's rows, and the index of its own row."""
        item = min(position.item, len(self.items) - 1)
        count = len(self.items[item])
        if not count:
            return Position(item), [], 0
        block = min(position.block, count - 1)
        rows = self._rows(item, block)
        if (item, block) != position[:2]:
            return Position(item, block), rows, len(rows) - 1
        index = bisect_right(rows, position.offset, key=lambda placed: placed.row.key)
        return position, rows, max(0, index - 1)

    def _from(self, position: Position) -> Iterator[Placed]:
        (item, block, _), rows, index = self._split(position)
        yield from rows[index:]
        for later in range(item, len(self.items)):
            for number in range(block + 1 if later == item else 0, len(self.items[later])):
                yield from self._rows(later, number)

    def _before(self, position: Position | None) -> Iterator[Placed]:
        """Rows upwards from just above a position, or from the end."""
        item, block = len(self.items), 0
        if position:
            (item, block, _), rows, index = self._split(position)
            yield from reversed(rows[:index])
        for earlier in range(min(item, len(self.items) - 1), -1, -1):
            for number in reversed(range(block if earlier == item else len(self.items[earlier]))):
                yield from reversed(self._rows(earlier, number))

    def visible(self) -> list[Placed]:
        """The rows in the window.

        This also starts drawing the diagrams among them, and no others.
        """
        if not self.items:
            return []
        self._diagrams = {}
        if self.anchor:
            shown = list(islice(self._from(self.anchor), self.height))
        else:
            shown = list(islice(self._before(None), self.height))[::-1]
        for wanted in self._diagrams.values():
            pictures.start(*wanted)
        return shown

    def overflows(self, shown: list[Placed]) -> bool:
        """Whether there are rows besides those shown."""
        if not shown:
            return False
        above, below = self._before(shown[0].position), islice(self._from(shown[-1].position), 1, 2)
        return any(chain(below, above))

    def _pin(self, anchor: Position) -> None:
        """Put a row at the top. If the end would then be in view, follow the end instead."""
        reaches_end = next(islice(self._from(anchor), self.height, None), None) is None
        self.anchor = None if reaches_end else anchor

    def hold(self) -> None:
        """Stop following the end, so that a fold that is about to open does not push the view."""
        if rows := self.visible():
            self.anchor = rows[0].position

    def settle(self) -> None:
        if self.anchor and self.items:
            self._pin(self.anchor)

    def scroll(self, rows: int) -> None:
        shown = self.visible()
        if not shown or (rows > 0 and self.anchor is None):
            return
        top = shown[0]
        if rows > 0:
            passed = islice(self._from(top.position), rows + 1)
        else:
            passed = islice(chain([top], self._before(top.position)), 1 - rows)
        self._pin(list(passed)[-1].position)

    def jump(self, position: Position, margin: int = 0) -> None:
        """Put a position `margin` rows below the top."""
        if self.items:
            above = list(islice(self._before(position), margin))
            self._pin(above[-1].position if above else position)

    def reveal(self, position: Position, margin: int = 0) -> None:
        """Scroll to a position unless it is in view."""
        if self.items:
            wanted = next(self._from(position), None)
            shown = [placed.position for placed in self.visible()]
            if wanted and wanted.position not in (shown[:-2] if self.anchor else shown):
                self.jump(position, margin)

    def text_between(self, start: Position, end: Position) -> str:
        """The text of a selection, with no padding and no line breaks from wrapping."""
        parts: list[str] = []
        for item in range(start.item, min(end.item + 1, len(self.items))):
            blocks = self.items[item]
            last = min(end.block + 1, len(blocks)) if item == end.item else len(blocks)
            for number in range(start.block if item == start.item else 0, last):
                block = blocks[number]
                text = layout(block, self.width).text
                if (item, number) == end[:2]:
                    text = text[: max(0, end.offset)]
                if (item, number) == start[:2]:
                    parts.append(text[max(0, start.offset) :])
                    continue
                if not block.joined:
                    parts.append("\n" if block.gap is None else "\n\n")
                    if block.kind == "text":
                        parts.append(block.first.replace("▎", ">").replace("▌ ", ""))
                parts.append(text)
        return "".join(parts).strip("\n")
