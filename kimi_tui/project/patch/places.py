"""Searching a file's lines: for a hunk's text, and for the part that a hunk's heading names."""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property

# From the most exact comparison to the least: how lines are read, and whether blank ones count.
_LEVELS: tuple[tuple[Callable[[str], str], bool], ...] = (
    (str, True),
    (str.rstrip, True),
    (str.rstrip, False),
    (str.strip, False),
)
_GIT_HEADING = re.compile(r"[A-Za-z_$]")  # the lines that git treats as starting a function
_STARTS_NOTHING = re.compile(r"\s*(?:[)\]}#]|//|/\*|[\W\d]*$)")  # brackets and comments


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


class _Reading:
    """The lines at one level of exactness, indexed so that a search need not pass over them all."""

    def __init__(self, lines: list[str], read: Callable[[str], str], blanks_count: bool) -> None:
        self._numbers = [index for index, line in enumerate(lines) if blanks_count or line.strip()]
        self._have = [read(lines[index]) for index in self._numbers]
        self._places: dict[str, list[int]] = {}
        for at, line in enumerate(self._have):
            self._places.setdefault(line, []).append(at)

    def find(self, want: list[str]) -> list[int]:
        if not want:
            return []
        rarest = min(range(len(want)), key=lambda index: len(self._places.get(want[index], ())))
        starts = (at - rarest for at in self._places.get(want[rarest], ()) if at >= rarest)
        return [self._numbers[at] for at in starts if self._have[at : at + len(want)] == want]


class Places:
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self._readings: dict[int, _Reading] = {}
        self._sections: dict[str, list[range]] = {}

    def of(self, wanted: list[str], within: list[range] | None = None) -> list[int]:
        """Every index where the `wanted` lines start, at the strictest level that has a match."""
        for level, (read, blanks_count) in enumerate(_LEVELS):
            if level not in self._readings:
                self._readings[level] = _Reading(self.lines, read, blanks_count)
            want = [read(line) for line in wanted if blanks_count or line.strip()]
            places = self._readings[level].find(want)
            if not blanks_count:
                places = [self._with_blanks(at, wanted) for at in places]
            if within:
                places = [at for at in places if overlaps(within, at, len(wanted))]
            if places:
                return places
        return []

    def _with_blanks(self, start: int, wanted: list[str]) -> int:
        """The start, moved back over as many of the hunk's leading blank lines as the file has."""
        for line in wanted:
            if line.strip() or start == 0 or self.lines[start - 1].strip():
                break
            start -= 1
        return start

    def is_as_git_says(self, wanted: list[str], start: int, heading: str) -> bool:
        """Whether the lines are exactly at `start`, and git would give them this very heading."""
        if not heading or self.lines[start : start + len(wanted)] != wanted:
            return False
        above = (self.lines[index] for index in reversed(range(start)))
        nearest = next(filter(_GIT_HEADING.match, above), "")
        return nearest.encode(errors="replace")[:80].decode(errors="ignore").rstrip() == heading

    def sections(self, heading: str) -> list[range]:
        """The functions or other parts that a heading may name, in order and not overlapping."""
        if heading not in self._sections:
            found: list[range] = []
            for start in self._headed(heading) if any(map(str.isalpha, heading)) else ():
                if not found or start >= found[-1].stop:
                    found.append(range(start, self._section_end(start)))
            self._sections[heading] = found
        return self._sections[heading]

    @cached_property
    def _text(self) -> str:
        return "\n".join(self.lines)

    def _headed(self, heading: str) -> list[int]:
        """The lines that start with the heading, or else those that contain it and open a block."""
        heading = heading.rstrip(" {:")  # which a model may add or leave out
        words = re.compile(re.escape(heading) + (r"\b" if heading[-1].isalnum() else ""))
        starting, containing = [], []
        number = position = 0
        for match in words.finditer(self._text):
            number += self._text.count("\n", position, match.start())
            position = match.start()
            if self.lines[number].lstrip().startswith(heading):
                starting.append(number)
            elif not self._text[position - 1].isalnum() and self._opens_block(number):
                containing.append(number)
        return starting or containing

    def _opens_block(self, index: int) -> bool:
        below = (self.lines[at] for at in range(index + 1, len(self.lines)))
        body = next((line for line in below if line.strip(" \t{")), "")
        return len(indent_of(body)) > len(indent_of(self.lines[index]))

    def _section_end(self, start: int) -> int:
        first, depth = self.lines[start], len(indent_of(self.lines[start]))
        is_block, kind = self._opens_block(start), first.split()[0]
        for index in range(start + 1, len(self.lines)):
            line = self.lines[index]
            if len(indent_of(line)) > depth:
                continue
            if not is_block:  # such as a title in Markdown, whose section the next title ends
                ends = line.split()[:1] == [kind] or (kind[0] == "[" and line.startswith("["))
            elif _GIT_HEADING.match(first):
                ends = bool(_GIT_HEADING.match(line))
            else:
                ends = not _STARTS_NOTHING.match(line)
            if ends:
                return index
        return len(self.lines)


def overlaps(sections: list[range], start: int, length: int) -> bool:
    """Whether any of these lines is in one of the sections."""
    index = bisect_right(sections, start, key=lambda section: section.stop)
    return index < len(sections) and sections[index].start < start + length
