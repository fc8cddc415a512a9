"""One block at one width into rows. All outside text is made safe on the way."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from kimi_tui.core.text import safe
from kimi_tui.render import table
from kimi_tui.render.model import Block, Laid, Row, Span
from kimi_tui.render.wrap import row_width, wrap

_MARKUP = re.compile(r"[*_`\[\\$&<~]")
_URL = re.compile(r"(https?://[!#-'*-;=?-~]*[\w/#=])", re.ASCII)
_BREAK_TAG = re.compile(r"<br ?/?>")
_SEPARATOR = Span(" │ ", "border")
_MIN_COLUMN = 4


def _inline(text: str, style: str = "") -> list[Span]:
    text = safe(text)
    spans = [Span(text)]
    if _MARKUP.search(text):
        from kimi_tui.render.inline import inline_spans

        spans = inline_spans(text)
    if "://" in text:
        spans = [part for span in spans for part in _bare_links(span)]
    return [span._replace(style=f"{style} {span.style}") for span in spans] if style else spans


def _bare_links(span: Span) -> Iterator[Span]:
    if span.action or "code" in span.style or "maths" in span.style:
        yield span
        return
    for position, part in enumerate(_URL.split(span.text)):
        yield (
            Span(part, span.style + " link", f"open {part}")
            if position % 2
            else Span(part, span.style)
        )


@lru_cache(512)
def _styled(kind: str, text: str, info: str) -> list[Span]:
    """Apart from the wrapping, so that a new width parses nothing again."""
    if kind == "text":
        return _inline(text)
    if kind == "heading":
        return _inline(text, {"1": "accent bold underline", "2": "accent bold"}.get(info, "bold"))
    if kind == "code":
        from kimi_tui.render.code import code_spans

        return code_spans(safe(text), info)
    return [Span(safe(text), "maths" if kind == "maths" else "")]


def _flow(block: Block, width: int) -> Laid:
    if block.kind == "line":
        spans = [span._replace(text=safe(span.text)) for span in block.spans]
    else:
        spans = _styled(block.kind, block.text, block.info)
    return Laid("".join(span.text for span in spans), tuple(wrap(spans, width)))


def _maths(block: Block, width: int) -> Laid:
    text, rows = _flow(block, width - 2)
    return Laid(text, tuple(Row(key, (Span("  "), *spans)) for key, spans in rows))


def _code(block: Block, width: int) -> Laid:
    text, rows = _flow(block, width - 2)
    if block.opens and block.info:
        rows = (Row(-1, (Span(safe(block.info)[: (width - 2) // 2], "muted italic"),)), *rows)
    shaded = []
    for key, spans in rows:
        padded = (Span(" "), *spans, Span(" " * (width - 1 - row_width(spans))))
        shaded.append(Row(key, tuple(s._replace(style=f"surface {s.style}") for s in padded)))
    return Laid(text, tuple(shaded))


def _rule(block: Block, width: int) -> Laid:
    return Laid("---", (Row(0, (Span("─" * width, "border"),)),))


def _table_row(block: Block, width: int) -> Laid:
    count = len(block.info)
    style = "bold" if block.opens else ""
    cells = [_inline(_BREAK_TAG.sub("\n", c), style) for c in table.cells(block.text, count)]
    texts = ["".join(span.text for span in cell) for cell in cells]
    room = width - 3 * (count - 1)
    if room < sum(min(natural, _MIN_COLUMN) for natural in block.widths):
        # Too narrow for columns: the cells run on, and nothing is cut off.
        spans = [span for cell in cells for span in (*cell, _SEPARATOR)][:-1]
        return Laid("".join(span.text for span in spans), tuple(wrap(spans, width)))
    widths = table.fit(tuple(max(2, natural) for natural in block.widths), room)
    columns, base = [], 0
    for cell, text, cell_width in zip(cells, texts, widths, strict=True):
        columns.append(wrap(cell, cell_width, base))
        base += len(text) + 1
    rows = []
    for number in range(max(map(len, columns))):
        spans = []
        for column, cell_width, align in zip(columns, widths, block.info, strict=True):
            part = column[number].spans if number < len(column) else ()
            spare = max(0, cell_width - row_width(part))
            left = {"l": 0, "c": spare // 2, "r": spare}[align]
            spans += [Span(" " * left), *part, Span(" " * (spare - left)), _SEPARATOR]
        rows.append(Row(number, tuple(span for span in spans[:-1] if span.text)))
    if block.opens:
        rows.append(Row(len(rows), (Span("─┼─".join("─" * w for w in widths), "border"),)))
    return Laid("\t".join(texts), tuple(rows))


_KINDS: dict[str, Callable[[Block, int], Laid]] = {
    "code": _code,
    "maths": _maths,
    "rule": _rule,
    "table": _table_row,
}


@lru_cache(1024)
def layout(block: Block, width: int) -> Laid:
    room = max(0, min(width // 2, width - 8))  # deep nesting gives way to the text
    first, rest = (prefix[max(0, len(prefix) - room) :] for prefix in (block.first, block.rest))
    text, rows = _KINDS.get(block.kind, _flow)(block, max(6, width - len(first)))
    if first:
        rows = tuple(
            Row(key, (Span(rest if number else first, "accent"), *spans))
            for number, (key, spans) in enumerate(rows)
        )
    if block.gap is not None:
        bars = block.gap[:room].rstrip()
        rows = (Row(-2, (Span(bars, "accent"),) if bars else ()), *rows)
    return Laid(text, rows)
