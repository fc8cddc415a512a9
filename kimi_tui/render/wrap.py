"""Breaking styled text into rows of at most a width, counted in terminal cells."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from rich.cells import cell_len, split_graphemes

from kimi_tui.render.model import Row, Span

TAB = 4
_WIDE = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
# A CJK character, with the punctuation that may not be parted from it, is a word of its own.
# The pattern is slow to compile, so that is left until it is needed.
_WORDS = (
    f"[ \t]+|[（「『《【“]*[{_WIDE}][，。、；：！？）」』》】”…,.!?)\ufe0f]*"
    f"|[^ \t{_WIDE}]+[，。、；：！？）」』》】]*"
)


def width_of(text: str) -> int:
    text = text.replace("\t", " " * TAB)
    return len(text) if text.isascii() else cell_len(text)


def _is_flag_letter(text: str) -> bool:
    return len(text) == 1 and "\U0001f1e6" <= text <= "\U0001f1ff"


def graphemes(text: str) -> list[tuple[int, int, int]]:
    """The start, end and width of each thing that is seen as one character.

    Rich keeps accents and joined emoji whole, but not the two letters that make a flag.
    """
    found: list[tuple[int, int, int]] = []
    for start, end, width in split_graphemes(text)[0]:
        if found and _is_flag_letter(text[start]) and _is_flag_letter(text[found[-1][0] : start]):
            start, _, first_width = found.pop()
            width += first_width
        found.append((start, end, width))
    return found


def _ascii_breaks(text: str, width: int) -> Iterator[tuple[int, int]]:
    start = 0
    while len(text) - start > width:
        space = text.rfind(" ", start, start + width + 1)
        if space > start and not text[start:space].isspace():
            yield start, space
            start = space + 1
        else:
            yield start, start + width
            start += width
    if start < len(text) or not text:
        yield start, len(text)


def _breaks(text: str, width: int) -> Iterator[tuple[int, int]]:
    if text.isascii() and "\t" not in text:
        yield from _ascii_breaks(text, width)
        return
    if text and width_of(text) <= width:
        yield 0, len(text)
        return
    start = position = used = 0
    for word in re.findall(_WORDS, text):
        size = width_of(word)
        if used + size > width and word == " ":
            yield start, position
            start = position = position + 1
            used = 0
            continue
        parts = [word] if size <= width else list(word) if word.isspace() else _chop(word, width)
        for part in parts:
            size = width_of(part) if part is not word else size
            if used + size > width and position > start:
                yield start, position
                start, used = position, 0
            position += len(part)
            used += size
    if start < len(text):
        yield start, len(text)


def _chop(word: str, width: int) -> list[str]:
    """Pieces of at most that width, which is taken to have room for one wide character."""
    width = max(2, width)
    if word.isascii():
        return [word[start : start + width] for start in range(0, len(word), width)]
    cuts, used = [0], 0
    for start, _, size in graphemes(word):
        if used + size > width and used:
            cuts.append(start)
            used = 0
        used += size
    return [word[start:end] for start, end in pairwise([*cuts, len(word)])]


def copied(spans: Sequence[Span]) -> str:
    """The spans' text as it is copied. The offsets of wrapped spans refer to this text."""
    return "".join(span.source or span.text for span in spans)


def _unbreakable(span: Span, width: int) -> str:
    """The text in which to look for a span's line breaks.

    A drawing or an address that fits on a row must not be broken, so it gets a stand-in of the same
    length and width that has no break points.
    """
    is_unit = span.source or (span.action and span.action.endswith(f" {span.text}"))
    if not is_unit or width_of(span.text) > width:
        return span.text
    if span.text.isascii():
        return span.text.replace(" ", "_")
    return re.sub(f"[{_WIDE}]", "가", span.text.replace(" ", "_"))  # equally wide, but unbreakable


def wrap(spans: Sequence[Span], width: int, base: int = 0) -> list[Row]:
    """Wrap spans into rows. Each span's `at` is `base` plus its offset in the copied text."""
    spans = [span for span in spans if span.text]
    rows: list[Row] = []
    line_start = index = span_start = 0
    shift = base  # from an offset in the drawn text to one in the copied text
    for text in "".join(_unbreakable(span, width) for span in spans).split("\n"):
        for start, end in _breaks(text, width):
            at, end = start + line_start, end + line_start
            row: list[Span] = []
            while True:
                while index < len(spans) and span_start + len(spans[index].text) <= at:
                    passed = spans[index]
                    span_start += len(passed.text)
                    shift += len(passed.source or passed.text) - len(passed.text)
                    index += 1
                if at >= end:
                    break
                span = spans[index]
                piece = span.text[at - span_start : end - span_start]
                if span.source:
                    row.append(span._replace(text=piece, at=span_start + shift))
                elif "\t" in piece:
                    row += _with_tabs(span, piece, at + shift)
                else:
                    row.append(Span(piece, span.style, span.action, at + shift))
                at += len(piece)
            key = row[0].at if row else at + shift
            # The rows of one long drawing all start at its source, but keys must rise.
            rows.append(Row(max(key, rows[-1].key + 1) if rows else key, tuple(row)))
        line_start += len(text) + 1
    return rows


def _with_tabs(span: Span, piece: str, at: int) -> Iterator[Span]:
    """Split a piece at its tabs, each of which is one character to copy but several cells wide."""
    for part in re.findall(r"\t|[^\t]+", piece):
        yield Span(part.replace("\t", " "), span.style, span.action, at)
        if part == "\t":
            yield Span(" " * (TAB - 1), span.style)
        at += len(part)


def row_width(spans: Sequence[Span]) -> int:
    return sum(width_of(span.text) for span in spans)


def clip(spans: Sequence[Span], width: int) -> list[Span]:
    """One row of at most that width, with an ellipsis if it was cut."""
    if row_width(spans) <= width:
        return list(spans)
    kept: list[Span] = []
    room = width - 1
    for span in spans:
        if width_of(span.text) > room:
            start = _chop(span.text, room)[0] if room > 1 else ""
            return [*kept, span._replace(text=start + "…")]
        kept.append(span)
        room -= width_of(span.text)
    return kept
