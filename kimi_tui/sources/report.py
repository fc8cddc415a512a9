"""Findings in words: the marks in an answer, the lines under it, and `ask --json`'s fields.

All but the JSON fields are in the user's language.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

from kimi_tui.core.language import joined, local, tr, tr_n
from kimi_tui.core.text import one_line
from kimi_tui.render.markdown import verdicts
from kimi_tui.sources.check import Finding
from kimi_tui.sources.matching import Passage
from kimi_tui.sources.source import Place

_MARKDOWN = re.compile(r"[\\`*_<>&~|$]")
_CLOSING = re.compile(r"[`*_》]*")
# The rest of a citation's brackets, including a link's address and any brackets around the link.
_REST_OF_BRACKETS = re.compile(r"[^\n()（）\[\]|]{0,60}(?:\]\([^\s()]*\)|[)）\]】])[)）]?[*_]*")


def where(passage: Passage, *, with_file: bool = True) -> str:
    source = passage.source
    name = one_line(source.name, 60)
    if source.remark or passage.span == (0, 0):
        return name
    place = source.place_of(passage.span).label
    return _clauses(name, place) if with_file else local(place)


def _clauses(first: str, *rest: str) -> str:
    return reduce(
        lambda a, b: tr("{clause}, {another}", clause=a, another=b), filter(None, rest), first
    )


def label(finding: Finding, *, with_names: bool = True) -> str:
    """The mark that is shown beside a finding in the answer. A correct citation has none."""
    passage, citation = finding.passage, finding.citation
    match finding.verdict:
        case "found" if passage:
            is_named = not with_names or bool(
                citation and citation.file and passage.source.name.endswith(citation.file)
            )
            return f"✓ {_clauses(where(passage, with_file=not is_named), finding.problem)}"
        case "missing":
            return tr("✗ not found")
        case "unchecked":
            return tr("? not checked")
        case "broken":
            return f"✗ {local(finding.problem)}"
    return ""


def summary(findings: Sequence[Finding]) -> str:
    """As in "7 quotations found, 1 not found". It is empty if nothing was checked."""
    count = Counter(finding.verdict for finding in findings)
    parts = []
    if number := count["found"]:
        found = tr_n("{count} quotation found", "{count} quotations found", number)
        if moved := sum(f.verdict == "found" and bool(f.problem) for f in findings):
            found = tr("{found} ({number} cited with the wrong place)", found=found, number=moved)
        parts.append(found)
    if number := count["missing"]:
        parts.append(
            tr("{quotations} not found", quotations=number)
            if parts
            else tr_n("{count} quotation not found", "{count} quotations not found", number)
        )
    if number := count["unchecked"]:
        parts.append(
            tr("{quotations} not checked", quotations=number)
            if parts
            else tr_n("{count} quotation not checked", "{count} quotations not checked", number)
        )
    if number := count["broken"]:
        parts.append(tr_n("{count} wrong citation", "{count} wrong citations", number))
    return _clauses(*parts) if parts else ""


def has_faults(findings: Sequence[Finding]) -> bool:
    return any(finding.verdict in ("missing", "broken") for finding in findings)


def explanation(finding: Finding) -> str:
    """The details that do not fit in a finding's mark. It is empty if there are none."""
    passage, problem, quoted = finding.passage, finding.problem, one_line(finding.text, 70)
    if finding.verdict == "missing":
        if problem:
            text = tr("Not found: “{quotation}”; {problem}.", quotation=quoted, problem=problem)
        else:
            text = tr("Not found: “{quotation}”.", quotation=quoted)
        if not (passage and finding.is_nearest):
            return text
        nearest = tr(
            "Nearest match, in {place}: “{passage}”",
            place=where(passage),
            passage=one_line(_with_negation(passage), 400),
        )
        return local(joined(" ", [text, nearest]))
    if finding.verdict == "unchecked" and passage:
        return tr(
            "Not checked: “{quotation}” cites {place}, but {problem}.",
            quotation=quoted,
            place=where(passage),
            problem=problem,
        )
    if passage and passage.skipped:
        skipped = joined(", ", (f"“{one_line(part, 200)}”" for part in passage.skipped))
        return tr(
            "The ellipsis in “{quotation}” skips {skipped}.", quotation=quoted, skipped=skipped
        )
    return ""


def _with_negation(passage: Passage) -> str:
    start, end = passage.span
    before = passage.source.text[max(0, start - 24) : start]
    at = before.lower().rfind(passage.negation) if passage.negation and not passage.skipped else -1
    return passage.text if at < 0 else before[at:] + passage.source.text[start:end]


def remarks(findings: Sequence[Finding]) -> Iterator[tuple[int, str]]:
    """The lines under the summary, each with the number of its finding."""
    for number, finding in enumerate(findings, 1):
        if text := explanation(finding):
            yield number, text


def warnings(findings: Sequence[Finding]) -> Iterator[str]:
    """Every problem as a sentence, for output that shows no marks."""
    for finding in findings:
        if text := explanation(finding):
            yield text
        if finding.verdict == "broken":
            yield tr("A citation is wrong: {problem}.", problem=finding.problem)
        elif finding.verdict == "found" and finding.problem and finding.passage:
            place = _clauses(where(finding.passage), finding.problem)
            yield tr(
                "“{quotation}” is in {place}.", quotation=one_line(finding.text, 70), place=place
            )


def _escaped(text: str) -> str:
    """Escape Markdown. Square brackets become round, since escaped ones would start a formula."""
    return _MARKDOWN.sub(r"\\\g<0>", text).replace("[", "(").replace("]", ")")


def _mark_at(answer: str, finding: Finding) -> int:
    """The offset in the answer at which to insert a finding's mark.

    The mark goes after the citation if that follows directly, and outside its brackets and
    emphasis.
    """
    end, citation = finding.span.end, finding.citation
    if (
        citation
        and end <= citation.span.start
        and not _has_words(answer[end : citation.span.start])
    ):
        end = citation.span.end
    if citation and end == citation.span.end:
        closing = (_REST_OF_BRACKETS if citation.in_brackets else _CLOSING).match(answer, end)
        end = closing.end() if closing else end
    return end


def _has_words(text: str) -> bool:
    return any(character.isalnum() or character == "|" for character in text)


def _inserted(answer: str, additions: list[tuple[int, str]]) -> str:
    pieces, done = [], 0
    for at, text in sorted(additions, key=lambda addition: addition[0]):
        pieces += [answer[done:at], text]
        done = at
    return "".join([*pieces, answer[done:]])


def _marks(
    answer: str,
    findings: Sequence[Finding],
    form: Callable[[int, Finding, str], str],
    *,
    with_names: bool = True,
) -> list[tuple[int, str]]:
    return [
        (_mark_at(answer, finding), " " + form(number, finding, _escaped(text)))
        for number, finding in enumerate(findings, 1)
        if (text := label(finding, with_names=with_names))
    ]


def for_export(answer: str, findings: Sequence[Finding], *, with_names: bool) -> str:
    """The answer's Markdown with the marks as ordinary text."""
    marks = _marks(answer, findings, lambda _, __, text: f"[{text}]", with_names=with_names)
    # A bracket right after a mark would make a link of it.
    return _inserted(
        answer, [(at, f"{mark} " if answer.startswith("(", at) else mark) for at, mark in marks]
    )


def for_screen(answer: str, findings: Sequence[Finding]) -> str:
    """The answer for a `marked` Document, in which the marks and the citations can be clicked."""

    def mark(number: int, finding: Finding, text: str) -> str:
        is_quiet = finding.verdict == "found" and not finding.problem
        tone = "error" if finding.verdict in ("missing", "broken") else "warning"
        return verdicts.opening("muted" if is_quiet else tone, number) + text + verdicts.CLOSING

    answer, additions = verdicts.defused(answer), []
    numbers = {
        f.citation.span: n
        for n, f in reversed(list(enumerate(findings, 1)))
        if f.citation and f.passage
    }
    for (start, end), number in numbers.items():
        if "://" not in answer[start:end] and not answer.endswith("](", 0, start):
            additions += [(start, verdicts.opening("underline", number)), (end, verdicts.CLOSING)]
    return _inserted(answer, [*additions, *_marks(answer, findings, mark)])


def _place_fields(file: str, place: Place | None) -> dict[str, Any]:
    unit = "line" if place and place.unit == "line" else "page"
    return {"file": file or None} | ({unit: place.first} if place else {})


def _passage_fields(passage: Passage) -> dict[str, Any]:
    return _place_fields(passage.source.name, passage.source.place_of(passage.span))


def _problem_field(finding: Finding) -> dict[str, Any]:
    """The problem in English, as the exact `str` that every JSON encoder takes."""
    return {"problem": str(finding.problem)} if finding.problem else {}


def _quote_fields(finding: Finding) -> dict[str, Any]:
    passage, citation = finding.passage, finding.citation
    found = None if finding.verdict == "unchecked" else finding.verdict == "found"
    fields: dict[str, Any] = {"text": finding.text, "found": found}
    if found and passage:
        fields |= _passage_fields(passage)
        fields |= {"skipped": list(passage.skipped)} if passage.skipped else {}
    elif citation:
        fields |= _place_fields(citation.file, citation.place)
    if passage and finding.is_nearest:
        fields["nearest"] = {"text": _with_negation(passage)} | _passage_fields(passage)
    return fields | _problem_field(finding)


def json_fields(findings: Sequence[Finding]) -> dict[str, Any]:
    broken = [
        _place_fields(finding.citation.file, finding.citation.place) | _problem_field(finding)
        for finding in findings
        if finding.verdict == "broken" and finding.citation
    ]
    quotes = [_quote_fields(finding) for finding in findings if finding.text]
    return {"quotes": quotes} | ({"broken_citations": broken} if broken else {})
