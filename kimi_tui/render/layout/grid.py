"""A table's row on the screen: in columns, or as a record where its words would not fit in them."""

from collections.abc import Sequence

from kimi_tui.render.layout.prose import prose_spans
from kimi_tui.render.markdown import table
from kimi_tui.render.model import Block, Laid, Row, Span
from kimi_tui.render.wrap import copied, row_width, wrap

Cells = list[tuple[Span, ...]]
_SEPARATOR = Span(" │ ", "border")


def table_row(block: Block, width: int) -> Laid:
    assert block.columns
    cells = _cells(block, block.text, "bold" if block.opens else "")
    text = "\t".join(map(copied, cells))
    room = width - 3 * (len(cells) - 1)
    # A column is at least as wide as one CJK character.
    columns = block.columns._replace(
        widths=tuple(max(2, width) for width in block.columns.widths),
        words=tuple(max(2, width) for width in block.columns.words),
    )
    if sum(columns.words) <= room:
        widths = table.fit(columns, room)
        rows = _in_columns(block, cells, widths)
        if block.opens:
            rows.append((Span("─┼─".join("─" * width for width in widths), "border"),))
        elif widths != columns.widths or len(rows) > 1:  # a rule shows where a wrapped row ends
            rows.append((Span("┄" * (sum(widths) + 3 * (len(widths) - 1)), "border"),))
    elif not block.opens:
        rows = _as_record(_cells(block, columns.header, "muted"), cells, width)
    elif columns.has_rows:
        rows = [(Span("─" * width, "border"),)]  # each record repeats the headings
    else:
        rows = _as_record([()] * len(cells), cells, width)
    return Laid(text, tuple(Row(number, spans) for number, spans in enumerate(rows)))


def _cells(block: Block, row: str, style: str) -> Cells:
    cells = table.cells(row, len(block.info))
    return [prose_spans(cell, style, block.references, block.maths_source) for cell in cells]


def _wrapped(cells: Cells, widths: Sequence[int]) -> list[list[tuple[Span, ...]]]:
    """Each cell's rows, with offsets into the cells joined by tabs."""
    wrapped, base = [], 0
    for cell, width in zip(cells, widths, strict=True):
        wrapped.append([row.spans for row in wrap(cell, width, base)])
        base += len(copied(cell)) + 1
    return wrapped


def _in_columns(block: Block, cells: Cells, widths: Sequence[int]) -> list[tuple[Span, ...]]:
    columns = _wrapped(cells, widths)
    rows = []
    for number in range(max(map(len, columns))):
        spans: list[Span] = []
        for column, width, align in zip(columns, widths, block.info, strict=True):
            part = column[number] if number < len(column) else ()
            spare = max(0, width - row_width(part))
            left = {"l": 0, "c": spare // 2, "r": spare}[align]
            spans += [Span(" " * left), *part, Span(" " * (spare - left)), _SEPARATOR]
        rows.append(tuple(span for span in spans[:-2] if span.text))
    return rows


def _as_record(headings: Cells, cells: Cells, width: int) -> list[tuple[Span, ...]]:
    """A line for each cell, beside its heading, and a rule below them."""
    label_width = max(2, min(max(map(row_width, headings)), width // 3))
    values = _wrapped(cells, [max(2, width - label_width - 2)] * len(cells))
    rows: list[tuple[Span, ...]] = []
    for heading, value in zip(headings, values, strict=True):
        # A heading is no part of this row's text, so it is not selected with it.
        labels = [[Span(s.text, s.style) for s in row.spans] for row in wrap(heading, label_width)]
        for number in range(max(len(labels), len(value))):
            label = labels[number] if number < len(labels) else []
            padding = Span(" " * (label_width + 2 - row_width(label)))
            rows.append((*label, padding, *(value[number] if number < len(value) else ())))
    return [*rows, (Span("─" * width, "border"),)]
