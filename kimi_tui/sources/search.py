"""Searching inside a source for what the user types."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from kimi_tui.core.threads import checkpoint
from kimi_tui.sources.folding import Span
from kimi_tui.sources.source import Source

MOST_MATCHES = 1000  # in one source
_SLICE = 100_000  # characters searched at a time, so that key presses are handled in between
_OVERLAP = 2000
_SEAM_IN_CHINESE = re.compile(r"(?<=[\u2e80-\u9fff])(?=[\u2e80-\u9fff])")


def pattern_for(query: str) -> re.Pattern[str]:
    """A pattern for the query that ignores case, and line breaks or emphasis between words."""
    words = (_SEAM_IN_CHINESE.sub(r"\\s*", re.escape(word)) for word in query.split())
    return re.compile(r"[\s*_|]{1,200}".join(words), re.IGNORECASE)


def matches(text: str, pattern: re.Pattern[str]) -> list[Span]:
    return list(islice(_all_matches(text, pattern), MOST_MATCHES))


def matches_in_all(sources: Sequence[Source], pattern: re.Pattern[str]) -> list[tuple[int, Span]]:
    """The matches in all the sources, each with the index of its source."""
    return [
        (at, span) for at, source in enumerate(sources) for span in matches(source.text, pattern)
    ]


def _all_matches(text: str, pattern: re.Pattern[str]) -> Iterator[Span]:
    done = 0
    for start in range(0, len(text), _SLICE):
        checkpoint()
        for match in pattern.finditer(text, max(start, done), start + _SLICE + _OVERLAP):
            if match.start() < start + _SLICE:
                done = match.end()
                yield Span(*match.span())
