"""Reading an answer's Markdown for its quotations, and for the files and places that they cite."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from markdown_it import MarkdownIt

from kimi_tui.sources.folding import Span, skeleton
from kimi_tui.sources.source import Place, Unit

_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference"])

_RANGE = r"(\d{1,9})(?:\s?[-–—~至到]\s?L?(\d{1,9}))?(?!\d)"
_UNITS: dict[Unit, str] = {
    "page": rf"(?<![a-z])(?:pages?|pp?\.?|pg\.?)\s?{_RANGE}|第\s?{_RANGE}\s?[页頁]",
    "slide": rf"(?<![a-z])slides?\s?{_RANGE}|幻灯片\s?{_RANGE}|第\s?{_RANGE}\s?张(?:幻灯片)?",
    "line": rf"(?<![a-z])(?:lines?\s?|ll?\.\s?|(?-i:L)){_RANGE}|第\s?{_RANGE}\s?行",
}
_PLACE = re.compile("|".join(f"(?P<{unit}>{form})" for unit, form in _UNITS.items()), re.I)
_ADDRESS = r"https?://[^\s<>()\[\]\"”，。）]*[^\s<>()\[\]\"”，。）.,;:]"
_FILE = (
    r"(?:(?<![\w./\\-])|(?<=[a-z0-9])(?=[\u2e80-\u9fff]))[\w./\\-]{0,200}?"
    r"\w\.[A-Za-z][A-Za-z0-9]{0,7}(?![A-Za-z0-9_/-]|\.[A-Za-z0-9])"
)
# A name that matches no source counts as a file name only if it has one of these endings, so that
# `os.path` does not.
_DOCUMENT = re.compile(r"(?i)\.(?:pdf|docx?|pptx?|xlsx?|od[tps]|epub|rtf|txt|md|html?|csv)\Z")
_PROGRAM = re.compile(
    r"\.(?:py|ipynb|[jt]sx?|vue|css|[ch](?:pp)?|cc|cs|go|rs|java|kt|swift|rb|php|lua|sh|sql|tex"
    r"|rst|json|ya?ml|toml|ini|xml)\Z"
)
_NUMBER_AFTER_FILE = re.compile(rf"[:：#]L?{_RANGE}")
_TO_ITS_PLACE = re.compile(r"[\s,，:：`*_》(（|]*(?:(?:on|at|的)\s*)?")
_TO_ITS_PLACE_IN_BRACKETS = re.compile(r"[^()（）\[\];；\"“”]{0,40}")
_TO_ITS_FILE = re.compile(r"\s(?:of|in)\s[`*_]*")

_CODE = re.compile(r"(?<!`)(`+)(?!`).{1,500}?(?<!`)\1(?!`)|(?<=\])\([^\s()]+(?: \"[^\"]*\")?\)")
_CLOSERS = {
    "“": "”",
    "「": "」",
    "『": "』",
    "«": "»",
    "„": "“",
    "‘": "’",
    "＂": "＂",
    '"': '"',
    "'": "'",
}
_DEEPEST = 8  # quotations inside each other
_QUOTE_MARK = re.compile("[“”「」『』«»„‘’＂\"']")
_FILLER = r"[\s*_`,，.。:：|(（\[【《—–-]"
_DIRECTLY = re.compile(
    rf"(?i){_FILLER}*(?:(?:see|from|in|on|at|source|见|参见|来源|出处|出自|引自){_FILLER}*)?"
    r"(?:[^\[\]\n]{0,100}\]\()?"  # the label of a link
)
_INTRODUCES = re.compile(r"[\s*_`)）\]】》]*[:：|—–][\s*_]*")
_REPORTS = re.compile(
    r"(?i)\b(?:says?|said|state[sd]|reads|writes?|wrote|notes|reports|according to|provides"
    r"|concludes?|claims?|explains|describes|defines|warns|adds|specifies|puts it|quote[sd]?)\b"
    r"|写道|写着|写明|指出|规定|约定|提到|表示|载明|原文|根据|[说称]"
)
_PROPOSES = re.compile(
    r"(?i)\b(?:change|replace|rename|rewrite|reword|write|add|use|call|try|should|could|suggest"
    r"|instead|becomes?)\b|改|换|建议|添加|使用"
)
_EARLIER_QUOTATION = re.compile(r"[\"“「][^\"“”「」]*[\"”」][\s,，、]*(?:and|or|和|与|以及|或)?")
_NEW_SENTENCE = re.compile(r"[.!?]\s+(?![a-z\d(\[])|[。！？]")
_BAR = re.compile(r"(?m)^[ \t]*(?:(?:[-*+]|\d+[.)])[ \t]+)?(?:>[ \t]?)+")
_BEFORE_SIGNATURE = re.compile(
    r"[*_]*(?:[(（\[【][^()（）\[\]]{0,30}|(?:—+|–|--)[^—–]{0,30}"
    r"|^[>\s*_`-]*(?:(?i:source|来源|出处)[:：*_\s`]*)?)\Z"
)
_LINE_END = re.compile(r"(?m)[)）\]】》*_`.。 \r]*$")
_REST_OF_BRACKETS = re.compile(r"(?m)[^\n()（）]{0,30}?[)）\]】][*_`.。 \r]*$")
_FOOTNOTE = re.compile(r"[*_.,。]*(\[\^?\w+\])")


class Citation(NamedTuple):
    """A reference to a file or a place in one, at `span` in the answer. `file` may be empty."""

    span: Span
    file: str
    place: Place | None
    in_brackets: bool


class Quotation(NamedTuple):
    """Quoted text in the answer. `span` includes its quotation marks."""

    span: Span
    text: str
    citation: Citation | None = None


def is_a_phrase(text: str, words: int) -> bool:
    """Whether the text has at least this many words. Two Chinese characters count as one word."""
    return len(re.findall(r"[\u2e80-\u9fff]{2}|[^\W\u2e80-\u9fff]+", text)) >= words


class Reader:
    """Finds the `quotations` and `citations` in an answer.

    `odd_names` are the names of sources that do not look like file names. `knows` says whether a
    name refers to a source.
    """

    def __init__(self, answer: str, odd_names: Iterable[str], knows: Callable[[str], bool]) -> None:
        self._answer, self._knows = answer, knows
        named = sorted((name for name in odd_names if name in answer), key=len, reverse=True)
        exact = [rf"(?<![A-Za-z0-9_]){re.escape(name)}(?![A-Za-z0-9_])" for name in named]
        self._files = re.compile("|".join([*exact, _ADDRESS, _FILE]))
        self.quotations: list[Quotation] = []
        self.citations: list[Citation] = []
        blocks = list(self._blocks())
        for index, (span, is_quoted) in enumerate(blocks):
            before = blocks[index - 1][0] if index else Span(0, 0)
            after = blocks[index + 1][0] if index + 1 < len(blocks) else Span(0, 0)
            if is_quoted:
                self._read_block_quote(span, before, after)
            else:
                self._read_prose(span)

    def _blocks(self) -> Iterator[tuple[Span, bool]]:
        """Paragraphs, headings, table rows and whole block quotes. Code is passed over."""
        lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", self._answer)
        starts, done = [0, *accumulate(map(len, lines))], 0
        for token in _BLOCKS.parse(self._answer):
            is_quoted = token.type == "blockquote_open"
            if (
                token.map
                and token.map[0] >= done
                and (is_quoted or token.type in ("inline", "tr_open"))
            ):
                done = token.map[1]
                start = starts[token.map[0]]
                text = self._answer[start : starts[done]].rstrip()
                yield Span(start, start + len(text)), is_quoted and "[!" not in text[:8]

    def _read_prose(self, span: Span, fallback: Citation | None = None) -> None:
        marks = list(self._quoted_spans(span))
        citations = [
            citation
            for citation in self._citations_in(span)
            # What is quoted may itself name a file or a page.
            if not any(start < citation.span.start < end for start, end in marks)
        ]
        self.citations += citations
        self._read_code(span, marks, citations)
        for mark in marks:
            text = _BAR.sub("", self._answer[mark.start + 1 : mark.end - 1])
            citation = self._citation_of(mark, text, citations) or fallback
            is_apostrophes = self._answer[mark.start] == "'" and not citation
            if skeleton(text) and not is_apostrophes and not self._knows(text):
                self.quotations.append(Quotation(mark, text, citation))

    def _read_code(self, block: Span, marks: list[Span], citations: list[Citation]) -> None:
        """Add the cited lines of code that are quoted in backticks.

        Most inline code is only a name, and does not count as a quotation.
        """
        for code in _CODE.finditer(self._answer, *block):
            mark, text = Span(*code.span()), code[0].strip("` ")
            after = next((c for c in citations if c.span.start >= mark.end), None)
            is_line = code[1] and " " in text and is_a_phrase(text, 3)
            is_cited = after and after.place and self._follows_directly(mark, after)
            is_inside = any(start < mark.start < end for start, end in marks)
            if is_line and is_cited and not (is_inside or self._is_proposed(mark)):
                self.quotations.append(Quotation(mark, text, after))

    def _quoted_spans(self, block: Span) -> Iterator[Span]:
        """The outermost pairs of quotation marks, outside code."""
        text = _CODE.sub(lambda code: "x" * len(code[0]), self._answer[block.start : block.end])
        opened: list[tuple[str, int]] = []
        pairs: list[Span] = []
        for match in _QUOTE_MARK.finditer(text):
            mark, at = match[0], match.start()
            before, after = text[at - 1 : at] or " ", text[at + 1 : at + 2] or " "
            in_word = before.isascii() and before.isalnum()
            if mark in "'’" and after.isascii() and after.isalnum() and in_word:
                continue
            starts_word = before in " \n([=" and after.isalnum()
            waiting = [index for index, (closer, _) in enumerate(opened) if closer == mark]
            if waiting and not (starts_word and mark in "\"'"):
                start = opened[waiting[-1]][1]
                del opened[waiting[-1] :]
                while pairs and pairs[-1].start > start:
                    pairs.pop()
                pairs.append(Span(start, at + 1))
            elif mark in _CLOSERS and (mark not in "\"'" or not (in_word or after.isspace())):
                opened = [*opened[-_DEEPEST:], (_CLOSERS[mark], at)]
        for start, end in pairs:
            if not self._knows(text[start + 1 : end - 1]):  # a file's name is no quotation
                yield Span(block.start + start, block.start + end)

    def _citation_of(self, mark: Span, text: str, citations: list[Citation]) -> Citation | None:
        """The citation that a quotation belongs to, if any.

        A citation right beside it always counts. One further away counts only for a long quotation.
        """
        after = next((c for c in citations if c.span.start >= mark.end), None)
        before = next((c for c in reversed(citations) if c.span.end <= mark.start), None)
        if after and self._follows_directly(mark, after):
            return after
        if footnote := self._footnote_after(mark):
            return footnote
        if before and self._introduces(before, mark, text):
            return before
        return (
            after if after and is_a_phrase(text, 4) and self._ends_sentence(mark, after) else None
        )

    def _ends_sentence(self, mark: Span, citation: Citation) -> bool:
        """Whether a citation later in the same sentence is for this quotation.

        Examples are `"…", which is high (page 3)` and `"…," says a.pdf`.
        """
        between = self._answer[mark.end : citation.span.start]
        if _NEW_SENTENCE.search(between) or not (citation.place or _DOCUMENT.search(citation.file)):
            return False
        is_attributed = _DIRECTLY.fullmatch(_REPORTS.sub("", between)) and skeleton(between)
        return citation.in_brackets or bool(is_attributed and not self._is_proposed(mark))

    def _is_proposed(self, mark: Span) -> bool:
        """Whether the sentence suggests these words for the user to write, instead of quoting."""
        before = self._answer[max(0, mark.start - 80) : mark.start].rpartition("\n")[2]
        return bool(_PROPOSES.search(_NEW_SENTENCE.split(before)[-1]))

    def _follows_directly(self, mark: Span, citation: Citation) -> bool:
        between = self._answer[mark.end : citation.span.start]
        if not _DIRECTLY.fullmatch(between):
            return False
        if citation.in_brackets or re.search("[|—–]", between):
            return True
        last_quoted = self._answer[mark.end - 2].strip()
        return bool(citation.place) and not _NEW_SENTENCE.search(f"{last_quoted}{between}X")

    def _introduces(self, citation: Citation, mark: Span, text: str) -> bool:
        """Whether a citation leads in to the quotation after it.

        It does in `page 3 says "…"` and `page 3: "…"`, but not in `on line 3, print "…"`.
        """
        between = self._answer[citation.span.end : mark.start]
        between = _EARLIER_QUOTATION.sub("", between)
        if _NEW_SENTENCE.search(between) or _QUOTE_MARK.search(between.replace("'", "")):
            return False
        if _INTRODUCES.fullmatch(between):
            return bool(citation.place) or is_a_phrase(text, 4)
        if self._is_proposed(mark):
            return False
        is_a_page = citation.place is not None and citation.place.unit != "line"
        lead_in = self._answer[max(0, citation.span.start - 14) : mark.start]
        return (
            is_a_phrase(text, 3) if _REPORTS.search(lead_in) else is_a_page and is_a_phrase(text, 4)
        )

    def _footnote_after(self, mark: Span) -> Citation | None:
        if not (label := _FOOTNOTE.match(self._answer, mark.end)):
            return None
        note = re.search(rf"(?m)^{re.escape(label[1])}.*", self._answer)
        return next(self._citations_in(Span(*note.span())), None) if note else None

    def _read_block_quote(self, block: Span, before: Span, after: Span) -> None:
        """Add a block quote's quotations. Each citation that ends a line closes one quotation."""
        start = block.start
        for citation in self._citations_in(block):
            if citation.span.start >= start and (signature := self._signature(citation, block)):
                self._add_block(Span(start, max(start, signature.start)), citation)
                self.citations.append(citation)
                start = signature.end
        if start == block.start:
            self._add_block(block, self._citation_beside(before, after))
        elif start < block.end:
            self._add_block(Span(start, block.end), None)

    def _signature(self, citation: Citation, block: Span) -> Span | None:
        """The span of the citation with its brackets or its dash, if it ends a line."""
        answer, (start, end) = self._answer, citation.span
        line_start = max(block.start, answer.rfind("\n", 0, start) + 1)
        opening = _BEFORE_SIGNATURE.search(answer[line_start:start])
        closing = (_REST_OF_BRACKETS if citation.in_brackets else _LINE_END).match(
            answer, end, block.end
        )
        return Span(line_start + opening.start(), closing.end()) if opening and closing else None

    def _citation_beside(self, before: Span, after: Span) -> Citation | None:
        """A block quote's citation from the line below it, or from the sentence before it."""
        below = next(self._citations_in(after), None)
        if (
            below
            and (signature := self._signature(below, after))
            and signature.start == after.start
        ):
            return below
        lead_in = self._answer[before.start : before.end]
        for above in reversed(list(self._citations_in(before))):
            rest = self._answer[above.span.end : before.end]
            introduces = _REPORTS.search(lead_in) or (above.place and not skeleton(rest))
            if introduces and not _NEW_SENTENCE.search(rest):
                return above
        return None

    def _add_block(self, span: Span, citation: Citation | None) -> None:
        written = self._answer[span.start : span.end].rstrip("> \t\r\n")
        span = Span(span.start, span.start + len(written))
        text = _BAR.sub("", written).strip()
        marks = list(self._quoted_spans(span))
        quoted = sum(end - start for start, end in marks)
        if marks and (text.lstrip("*_")[:1] in _CLOSERS and quoted > 0.5 * len(text)):
            self._read_prose(span, citation)
        elif skeleton(text):
            self.quotations.append(Quotation(span, text, citation))

    def _citations_in(self, block: Span) -> Iterator[Citation]:
        answer = self._answer
        files = list(filter(None, map(self._file_in, self._files.finditer(answer, *block))))
        places = [
            place
            for place in _PLACE.finditer(answer, *block)
            if not any(file.start <= place.start() < file.end for file in files)
        ]
        found = []
        for index, file in enumerate(files):
            limit = files[index + 1].start if index + 1 < len(files) else block.end
            found.append(self._with_place(file, places, limit, block))
        for match in places:
            span = Span(*match.span())
            found.append(Citation(span, "", _place(match), self._in_brackets(span, block)))
        # An unknown name alone is more likely a file to create, or no file at all.
        yield from sorted(
            c
            for c in found
            if c.place or self._knows(c.file) or (c.in_brackets and _DOCUMENT.search(c.file))
        )

    def _file_in(self, match: re.Match[str]) -> Span | None:
        """The span of the file name in a match, or None if it is not one.

        Chinese has no spaces, so the words before the name may be part of the match.
        """
        word = match[0]
        cuts = [0, *(character.end() for character in re.finditer(r"[\u2e80-\u9fff]", word))]
        cut = next((cut for cut in cuts if self._knows(word[cut:])), None)
        if cut is None and "://" not in word and (_DOCUMENT.search(word) or _PROGRAM.search(word)):
            cut = cuts[-1] if word[cuts[-1] :][:1].isalpha() else 0
        return None if cut is None else Span(match.start() + cut, match.end())

    def _with_place(
        self, file: Span, places: list[re.Match[str]], limit: int, block: Span
    ) -> Citation:
        """A citation of this file. Its page or line, if any, is removed from `places`."""
        answer, (start, end) = self._answer, file
        name, in_brackets = answer[start:end], self._in_brackets(file, block)
        if number := _NUMBER_AFTER_FILE.match(answer, end):
            unit: Unit = "page" if name.lower().endswith(".pdf") else "line"
            return Citation(Span(start, number.end()), name, _place(number, unit), in_brackets)
        between = _TO_ITS_PLACE_IN_BRACKETS if in_brackets else _TO_ITS_PLACE
        for match in places:
            follows = end <= match.start() < limit and between.fullmatch(answer, end, match.start())
            if follows or _TO_ITS_FILE.fullmatch(answer[match.end() : start]):
                places.remove(match)
                span = Span(min(start, match.start()), max(end, match.end()))
                return Citation(span, name, _place(match), in_brackets)
        return Citation(Span(start, end), name, None, in_brackets)

    def _in_brackets(self, span: Span, block: Span) -> bool:
        before = self._answer[max(block.start, span.start - 80) : span.start]
        return bool(re.search(r"[(（\[【][^()（）\[\]【】]*\Z", before))


def _place(match: re.Match[str], unit: Unit | None = None) -> Place:
    numbers = [int(number) for number in re.findall(r"\d+", match[0])]
    unit = unit or next(name for name in _UNITS if match[name])
    return Place(unit, numbers[0], max(numbers))
