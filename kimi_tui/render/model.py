"""What is drawn: blocks going in, rows coming out. Styles are role names, not colours."""

from typing import NamedTuple


class Span(NamedTuple):
    """`at` is the offset in the block's own text, or -1 for padding and ornament.

    `action` says what a click does.
    """

    text: str
    style: str = ""
    action: str = ""
    at: int = -1


class Block(NamedTuple):
    """A piece of a document that can be laid out alone. It is a value, and so a cache key.

    `first` and `rest` are the list markers and quote bars before its rows. `gap` is the blank
    row's own prefix, or None for no blank row above. `joined` marks the rest of a line that was
    too long for one block, and `opens` the first piece of a code block or a table.
    """

    kind: str
    text: str = ""
    first: str = ""
    rest: str = ""
    gap: str | None = None
    info: str = ""
    joined: bool = False
    opens: bool = False
    spans: tuple[Span, ...] = ()
    widths: tuple[int, ...] = ()


class Row(NamedTuple):
    """`key` rises through a block and, in text, is the offset at which the row starts.

    A position held as a key therefore survives a change of width.
    """

    key: int
    spans: tuple[Span, ...]


class Laid(NamedTuple):
    """A block at one width. `text` is what copying it gives."""

    text: str
    rows: tuple[Row, ...]


def line(*spans: Span, first: str = "", gap: bool = False) -> Block:
    """A block of text that is already styled."""
    return Block("line", "", first, first, "" if gap else None, spans=spans)
