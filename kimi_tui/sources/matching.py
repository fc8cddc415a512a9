"""Finding a quotation in a source. Only an exact match counts; a near one is only ever shown."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

from kimi_tui.sources.folding import Index, Span, core, folded, link_targets, skeleton, wording
from kimi_tui.sources.source import Source

LONGEST_SKIP = 5000  # characters that one ellipsis may stand for
_MOST_CANDIDATES = 300  # places with the right letters that are compared, for each source
_CONTEXT = 24
_EDGE_LINES = 3  # lines at a page's top and bottom that may hold its running head or its number
_MOST_COMPARED = 12_000  # characters in which the nearest passage is looked for in one go

_LINE = re.compile(r"[^\n]+")
_ELLIPSIS = re.compile(r"[\[(]?(?:\.(?: ?\.){2,}|[…⋯]+)[\])]?|\[sic\]")
_ENGLISH_NOT = r"(?<![a-z])(?:not|no|never|cannot|neither|nor|none|without|[a-z]+n['’\"]t)(?![a-z])"
NEGATION = re.compile(rf"(?i){_ENGLISH_NOT}|[不未非无無没沒勿]|禁止|严禁")
_NEGATION_BEFORE = re.compile(
    rf"(?:{_ENGLISH_NOT}|[不未非无無没沒勿]|[没沒]有|不[得能会可应是]|无[法需权]|禁止|严禁)[\s*_]*\Z"
)
_SENTENCE_END = re.compile(r"[.!?](?=\s+[^a-z\d]|\s*\Z)|[。！？]")
_LETTER = r"[^\W\d_\u0e00-\u0eff\u1100-\u11ff\u2e80-\U0003ffff]"  # of a script with spaces
_NUMERAL = "[0-9〇零一二两三四五六七八九十百千万亿]"
# The "¦" is where the quotation starts or ends.
_INSIDE_A_WORD = re.compile(
    rf"{_LETTER}(?:-\n?)?¦{_LETTER}|{_LETTER}¦(?:-\n?{_LETTER}|['\"]t\b)"
    rf"|{_NUMERAL}¦{_NUMERAL}|\d[.,:/]¦\d|\d¦[.,:/^]\d|\d¦ ?[万亿]|(?<!\w)(?:-[$€£¥]?|\.)¦\d"
)


class Passage(NamedTuple):
    """A span of a source that matches a quotation, or comes near it.

    `skipped` has the text that each ellipsis stands for. `negation` is a word such as "not" that
    the quotation leaves out.
    """

    source: Source
    span: Span
    skipped: tuple[str, ...] = ()
    negation: str = ""

    @property
    def text(self) -> str:
        return self.source.text[self.span.start : self.span.end]


class _Words:
    """A quotation with no ellipsis in it, or one part of a quotation that has some."""

    def __init__(self, text: str) -> None:
        start, end = core(text)
        self.needle = skeleton(text)
        self._wording = wording(text[start:end])
        self._links = link_targets(text)
        # A sign at either end must be in the source too, but a writer may add a comma or a stop.
        self._lead = wording(text[: start + 1].lstrip("(（,，;；:： "))
        self._tail = wording(text[max(0, end - 1) :]).rstrip(".,;:!?)")

    def places(self, text: str, index: Index, within: Span | None = None) -> Iterator[Span]:
        candidates = islice(index.places(self.needle, within), _MOST_CANDIDATES)
        return (span for span in candidates if self._is_at(text, *span))

    def _is_at(self, text: str, start: int, end: int) -> bool:
        before, after = text[max(0, start - _CONTEXT) : start], text[end : end + _CONTEXT]
        first, last = text[start], text[end - 1]
        return (
            not _INSIDE_A_WORD.search(folded(f"{before}¦{first}"))
            and not _INSIDE_A_WORD.search(folded(f"{last}¦{after}"))
            and wording(text[start:end]) == self._wording
            and wording(before + first).endswith(self._lead)
            and wording(last + after).startswith(self._tail)
            and all(text.find(link, start, end + len(link) + 4) >= 0 for link in self._links)
        )


class Wanted:
    """A quotation to look for. It is `negated` if the answer has a "not" just before it."""

    def __init__(self, text: str, *, negated: bool = False) -> None:
        self._text, self._negated = text, negated
        self._parts = [_Words(part) for part in _ELLIPSIS.split(text) if skeleton(part)]
        self._whole = self._parts[0] if len(self._parts) == 1 else _Words(text)

    def holders(self, sources: Iterable[Source]) -> Iterator[Source]:
        """The sources that may contain the quotation. This quick test rules out most files."""
        needle = self._parts[0].needle if self._parts else b""
        return (source for source in sources if needle in source.index.bones)

    def passages(self, source: Source, within: Span | None = None) -> Iterator[Passage]:
        """The passages that match the quotation, including those where it omits a negation."""
        text, index = source.text, source.index
        for span in self._whole.places(text, index, within):
            yield Passage(source, span, (), self._negation_before(text, span))
        if len(self._parts) > 1:
            starts = self._parts[0].places(text, index, within)
            found = filter(None, (self._with_later_parts(source, start) for start in starts))
            yield from sorted(found, key=lambda passage: len(passage.text))

    def _negation_before(self, text: str, span: Span) -> str:
        before = text[max(0, span.start - _CONTEXT) : span.start]
        match = None if self._negated else _NEGATION_BEFORE.search(before.lower())
        return match[0].strip(" \n*_") if match and "\n\n" not in match[0] else ""

    def _with_later_parts(self, source: Source, first: Span) -> Passage | None:
        text, spans = source.text, [first]
        for part in self._parts[1:]:
            reach = Span(spans[-1].end, spans[-1].end + LONGEST_SKIP)
            if (span := next(part.places(text, source.index, reach), None)) is None:
                return None
            spans.append(span)
        skipped = tuple(text[one.end : other.start] for one, other in pairwise(spans))
        negations = [self._negation_before(text, first), *map(_negation_in, skipped)]
        whole = Span(first.start, spans[-1].end)
        return Passage(source, whole, skipped, next(filter(None, negations), ""))

    @cached_property
    def _thirds(self) -> list[bytes]:
        needle = self._whole.needle
        size = max(8, len(needle) // 3)
        return [needle[:size], needle[-size:], needle[size : 2 * size]]

    def surroundings(self, sources: Iterable[Source]) -> list[Passage]:
        """The text around a few places that contain a third of the quotation."""
        reach = 2 * len(self._text) + 400
        for third in self._thirds:
            holders = (source for source in sources if third and third in source.index.bones)
            hits = ((source, span) for source in holders for span in source.index.places(third))
            if found := list(islice(hits, 6)):
                return [
                    Passage(source, Span(max(0, start - reach), min(len(source.text), end + reach)))
                    for source, (start, end) in found
                ]
        return []

    def across_pages(self, around: Passage) -> Iterator[Passage]:
        """The matches in this passage once running heads and page numbers are taken out."""
        source, (start, end) = around.source, around.span
        text = around.text
        for first, last in _running_lines(source, around.span):
            if start <= first and last <= end:
                text = text[: first - start] + " " * (last - first) + text[last - start :]
        if text != around.text:
            for span in self._whole.places(text, Index(text)):
                whole = Span(start + span.start, start + span.end)
                yield Passage(source, whole, (), self._negation_before(text, span))

    def nearest(self, parts: Sequence[Passage]) -> Passage | None:
        """The stretch of these parts that is most like the quotation."""
        from rapidfuzz.fuzz import partial_ratio_alignment

        best, best_score, room = None, 0.0, _MOST_COMPARED
        for source, (start, end), _, _ in parts:
            text = source.text[start : min(end, start + room)]
            match = partial_ratio_alignment(self._text[:500], text.replace("\n", " "))
            if match and match.score > best_score:
                span = Span(start + match.dest_start, start + match.dest_end)
                best, best_score = Passage(source, _widened(source.text, span)), match.score
            if (room := room - len(text)) <= 0:
                break
        return best


def _negation_in(skipped: str) -> str:
    """A negation that an ellipsis skips in a sentence which the quotation partly keeps, or "".

    Negations in sentences that are skipped whole do not count.
    """
    sentences = _SENTENCE_END.split(skipped)
    match = NEGATION.search(f"{sentences[0]} {sentences[-1]}")
    return match[0] if match else ""


def _widened(text: str, span: Span) -> Span:
    """The span widened to nearby sentence or paragraph ends, or else to whole words."""
    low = max(0, span.start - 60)
    edge = re.compile(r"[.!?](?=\s)|[。！？]|(?=\n\n)|\]\n")
    starts = [match.end() for match in edge.finditer(text, low, span.start + 8)]
    start = starts[-1] if starts else low and (text.rfind(" ", low, span.start) + 1 or span.start)
    while text[start : start + 1].isspace():
        start += 1
    if ending := edge.search(text, max(start + 1, span.end - 8), span.end + 60):
        return Span(start, ending.end())
    space = text.find(" ", span.end, span.end + 20)
    return Span(start, len(text) if len(text) < span.end + 60 else max(space, span.end))


def _running_lines(source: Source, around: Span) -> list[Span]:
    """The short lines at the edges of pages that are a number, or recur on the pages nearby."""
    if source.unit != "page":
        return []
    lines: dict[Span, str] = {}
    first, last = (source.number_at(offset) - source.first for offset in around)
    edges = [*source.page_starts, len(source.text)][max(0, first - 3) : last + 5]
    for start, end in pairwise(edges):
        top = islice(_LINE.finditer(source.text, start, end), _EDGE_LINES + 1)  # and the page mark
        bottom = list(_LINE.finditer(source.text, max(start, end - 300), end))[-_EDGE_LINES:]
        for line in (*top, *bottom):
            if len(line[0]) <= 120:
                lines[Span(*line.span())] = line[0].strip("0123456789 -–#*|")
    counts = Counter(lines.values())
    return [
        span
        for span, words in lines.items()
        if not words or (counts[words] > 1 and not NEGATION.search(words))
    ]
