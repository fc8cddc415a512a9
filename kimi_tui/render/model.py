"""What is drawn: blocks going in, rows coming out. Styles are role names, not colours."""

from typing import NamedTuple

# The labels that a block's text refers to, each with its target. A footnote's starts with "^".
References = tuple[tuple[str, str], ...]
VERBATIM = "verbatim"  # the `info` of a paragraph's lines that are code without a fence


class Span(NamedTuple):
    """A run of styled text. `at` is its offset in the block's text, or -1 for decoration.

    `action` says what a click does. A span with a `source` is a drawing of that part of the
    block's text, and is selected whole or not at all.
    """

    text: str
    style: str = ""
    action: str = ""
    at: int = -1
    source: str = ""


class Container(NamedTuple):
    """A "quote", "item", "footnote" or "details" around blocks.

    `indent` is what its further lines start with in the source, and `marker` what is drawn before
    its first row. `label` names an alert or a footnote. `written` and `shown` number an item.
    """

    kind: str
    indent: int
    marker: str
    label: str = ""
    written: int = -1
    shown: int = -1


class Columns(NamedTuple):
    """What a row must know of its table: each column's widest cell and its widest word."""

    header: str
    widths: tuple[int, ...]
    words: tuple[int, ...]
    has_rows: bool = False


class Block(NamedTuple):
    """A piece of a document that can be laid out alone. It is a value, and so a cache key.

    `first` and `rest` are the list markers and quote bars before its rows. `gap` is the blank
    row's own prefix, or None for no blank row above. `joined` marks the rest of a line that was
    too long for one block, and `opens` the first piece of a paragraph, code block or table.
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
    containers: tuple[Container, ...] = ()
    fresh: int = 0  # how many of the innermost containers start with this block
    whole: bool = False  # a formula or a diagram from its opening to its closing delimiter
    number: int = 0  # of a code block, from 1
    name: str = ""  # the file that the fence or the line before it names
    remark: str = ""  # whatever else the fence's line says
    columns: Columns | None = None
    references: References = ()
    maths_source: bool = False
    uncoloured: bool = False  # code that is shown before its lexer has been loaded


class Row(NamedTuple):
    """One row on the screen.

    `key` increases through a block and, in text, is the offset at which the row starts. A position
    held as a key therefore survives a change of width.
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
