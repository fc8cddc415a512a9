"""Checking one answer: each quotation and each citation, against the sources before it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Literal, NamedTuple

from kimi_tui.core.language import phrase
from kimi_tui.core.messages import Node
from kimi_tui.core.text import one_line
from kimi_tui.core.threads import checkpoint
from kimi_tui.sources.citations import Citation, Quotation, Reader, is_a_phrase
from kimi_tui.sources.collect import COPY_MISSING, Collector
from kimi_tui.sources.folding import Span
from kimi_tui.sources.matching import NEGATION, Passage, Wanted
from kimi_tui.sources.source import Source

MOST_QUOTATIONS = 500  # in one answer
_USUAL_NAME = re.compile(r"[\w./-]*\w\.[A-Za-z][A-Za-z0-9]{0,7}")

# A quotation is "found", "missing" or "unchecked". A citation without a quotation is "sound" or
# "broken".
Verdict = Literal["found", "missing", "unchecked", "sound", "broken"]


class Finding(NamedTuple):
    """The result of checking a quotation or, if `text` is empty, a citation without one.

    `span` is its place in the answer. `passage` is the part of a source to show for it: the words
    that were found, or else the nearest match or the cited place. `problem` says what is wrong, if
    anything.
    """

    verdict: Verdict
    span: Span
    text: str
    citation: Citation | None
    passage: Passage | None = None
    problem: str = ""
    is_nearest: bool = False


def check_reply(collector: Collector, path: Sequence[Node]) -> list[Finding]:
    """The findings for the last message of a path. This blocks, and sends nothing."""
    *before, answer = path
    if answer.role != "assistant" or (answer.reply and answer.reply.structured):
        return []
    sources = collector.sources(before)
    return check(answer.message.content, sources) if sources else []


def check(answer: str, sources: Sequence[Source]) -> list[Finding]:
    """The findings for an answer, in the order they occur. `sources` must be oldest first."""
    checker = _Checker(sources[::-1])
    reader = Reader(answer, checker.odd_names(), lambda name: bool(checker.named(name)))
    findings = []
    for quotation in reader.quotations[:MOST_QUOTATIONS]:
        checkpoint()
        lead_in = answer[max(0, quotation.span.start - 30) : quotation.span.start]
        lead_in = re.split(r"[.!?。！？\n\"”]", lead_in)[-1]
        findings.append(checker.quotation(quotation, negated=bool(NEGATION.search(lead_in))))
    too_many = phrase("only the first {limit} quotations are checked", limit=MOST_QUOTATIONS)
    findings += [
        Finding("unchecked", *quotation, None, too_many)
        for quotation in reader.quotations[MOST_QUOTATIONS:]
        if quotation.citation
    ]
    used = {finding.citation for finding in findings if finding}
    findings += [checker.citation(each) for each in reader.citations if each not in used]
    return sorted(filter(None, findings), key=lambda finding: finding.span)


def _key(name: str) -> str:
    plain = name.replace("\\_", "_").replace("\\", "/").partition("#")[0]
    return plain.removeprefix("./").rstrip("/").casefold()


class _Checker:
    """Checks quotations and citations against the sources.

    `sources` are newest first, so that the latest version of a file is found first.
    """

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        self._by_last_part: dict[str, list[Source]] = defaultdict(list)
        for source in sources:
            self._by_last_part[_key(source.name).rpartition("/")[2]].append(source)

    def odd_names(self) -> set[str]:
        """The source names that do not look like file names, such as those with a space in them."""
        names = (source.name for source in self._sources if "://" not in source.name)
        return {
            part
            for name in names
            if not _USUAL_NAME.fullmatch(name)
            for part in (name, name.rpartition("/")[2])
            if len(part) > 3
        }

    def named(self, name: str) -> list[Source]:
        """The sources that a cited name refers to. The name may leave out leading folders."""
        wanted = _key(name)
        alike = self._by_last_part.get(wanted.rpartition("/")[2], [])
        exact = [source for source in alike if _key(source.name) == wanted]
        return exact or [
            source
            for source in alike
            if any(
                f"/{_key(path)}".endswith(f"/{wanted}") for path in (source.name, source.original)
            )
            or wanted == _key(source.original)
        ]

    def _cited(self, citation: Citation | None) -> list[Source]:
        if citation is None:
            return []
        if citation.file or citation.place is None:
            return self.named(citation.file)
        return [source for source in self._sources if source.counts_in(citation.place.unit)]

    def _cited_parts(self, citation: Citation | None) -> list[Passage]:
        place = citation and citation.place
        spans = ((source, source.span_of(place)) for source in self._cited(citation) if place)
        return [Passage(source, span) for source, span in spans if span]

    def quotation(self, quotation: Quotation, *, negated: bool) -> Finding | None:
        """Check one quotation.

        Returns None for quoted words that have no citation, unless they are a phrase that is found
        in a source.
        """
        span, text, citation = quotation
        if citation is None and not is_a_phrase(text, 3):
            return None
        wanted, cited, parts = (
            Wanted(text, negated=negated),
            self._cited(citation),
            self._cited_parts(citation),
        )
        near: list[Passage] = []
        negated_there = None
        for passage in self._passages(wanted, parts, cited, near if citation else None):
            if not passage.negation:
                return Finding(
                    "found", span, text, citation, passage, self._misplaced(citation, passage)
                )
            negated_there = negated_there or passage
        if citation is None:
            return None
        if negated_there:
            problem = phrase("it leaves out “{word}”", word=one_line(negated_there.negation))
            return Finding("missing", span, text, citation, negated_there, problem, True)
        # With no page given, words that nearly match the text were not read from an image.
        for source in cited if citation.place or not near else ():
            if source.went_as_image(citation.place):
                start = next((part for part in parts if part.source is source), _start(source))
                problem = (
                    phrase("its stored copy is missing")
                    if source.remark == COPY_MISSING
                    else phrase("it was sent as an image")
                )
                return Finding("unchecked", span, text, citation, start, problem)
        whole = [Passage(each, Span(0, len(each.text))) for each in (cited or self._sources)[:50]]
        nearest = wanted.nearest([*near, *map(_with_margin, parts[:3])] or whole)
        return Finding(
            "missing", span, text, citation, nearest, self._absent(citation), bool(nearest)
        )

    def _passages(
        self, wanted: Wanted, parts: list[Passage], cited: list[Source], near: list[Passage] | None
    ) -> Iterator[Passage]:
        """Yield matches in the cited place first, then in the cited file, then in any source.

        Passages that nearly match are added to `near`.
        """
        for part in parts:
            yield from wanted.passages(part.source, part.span)
        ordered = list(dict.fromkeys(chain(cited, self._sources)))
        for source in wanted.holders(ordered):
            yield from wanted.passages(source)
        if near is not None:
            near += wanted.surroundings(ordered)
            for around in [*map(_with_margin, parts[:3]), *near]:
                yield from wanted.across_pages(around)

    def _misplaced(self, citation: Citation | None, passage: Passage) -> str:
        if citation is None:
            return ""
        if citation.file and passage.source not in self.named(citation.file):
            return self._absent(citation) or phrase(
                "not {cited_file}", cited_file=one_line(citation.file)
            )
        place = citation.place
        if place is None or place.overlaps(passage.source.place_of(passage.span)):
            return ""
        return self._absent(citation) or phrase("not {cited_place}", cited_place=place.label)

    def _absent(self, citation: Citation) -> str:
        """A message on which cited file, page or line does not exist, or ""."""
        cited, place = self._cited(citation), citation.place
        if citation.file and not cited:
            return phrase("{name} is not among the sources", name=one_line(citation.file))
        # A text with no page marks may have printed page numbers, which are not known here.
        counted = [s for s in cited if place and s.counts_in(place.unit) and not s.remark]
        if place is None or not counted or self._cited_parts(citation):
            return ""
        if any(source.excerpt for source in counted):
            return phrase("the model was not given {place}", place=place.label)
        if place.unit == "page":
            return phrase("there is no page {number}", number=place.first)
        return phrase("there is no {place}", place=place._replace(last=place.first).label)

    def citation(self, citation: Citation) -> Finding | None:
        """Check a citation that has no quotation. None if it does not clearly refer to a source."""
        cited = self._cited(citation)
        if not citation.file:
            if not citation.in_brackets or len({source.name for source in cited}) != 1:
                return None
        elif not cited and any(citation.file in source.text for source in self._sources):
            return None  # a source mentions that file, as a traceback does
        start = _start(cited[0]) if cited else None
        if problem := self._absent(citation):
            return Finding("broken", citation.span, "", citation, start, problem)
        passage = next(iter(self._cited_parts(citation)), start)
        return Finding("sound", citation.span, "", citation, passage)


def _start(source: Source) -> Passage:
    return Passage(source, Span(0, 0))


def _with_margin(part: Passage) -> Passage:
    start, end = part.span
    return Passage(part.source, Span(max(0, start - 500), min(len(part.source.text), end + 500)))
