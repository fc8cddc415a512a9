"""Finding where each hunk belongs in a file's lines, and what it changes there.

A hunk is found by its text. White space may differ, but never a word, and a place is never guessed.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from kimi_tui.core.language import phrase
from kimi_tui.core.text import one_line
from kimi_tui.project.patch.diffs import Hunk, Line, PatchError
from kimi_tui.project.patch.places import Places, indent_of, overlaps

_TELLING_LENGTH = 20  # added text this long is not in the file already by chance


class Edit(NamedTuple):
    """What one hunk does to a file, by line index.

    `removed` has the lines to delete, and `added` has the new lines to insert before each index.
    `end` is the index after the hunk's last line.
    """

    removed: set[int]
    added: dict[int, list[str]]
    end: int


def find_edits(name: str, lines: list[str], hunks: list[Hunk]) -> list[Edit]:
    """One edit for each hunk, all with indexes into the unpatched lines. Raises PatchError."""
    file = Places(lines)
    edits: list[Edit] = []
    removed: set[int] = set()
    added: set[int] = set()
    drift = 0  # how far the previous hunk was from its stated line number
    for number, hunk in enumerate(hunks, 1):
        try:
            start = _place(file, hunk, edits[-1].end if edits else 0, drift)
            edit = _edit(lines, hunk, start)
            if hunk.ends_early and "".join(lines[edit.end : edit.end + 1]).startswith("```"):
                raise PatchError(
                    phrase(
                        "It stops where the file has a code fence, which ended the reply's block "
                        "early. Ask for the diff inside a fence of four backticks."
                    )
                )
            if not (removed.isdisjoint(edit.removed) and added.isdisjoint(edit.added)):
                raise PatchError(
                    phrase("It changes the same lines as an earlier one. Ask for a new diff.")
                )
        except PatchError as error:
            raise PatchError(
                phrase(
                    "{name}: hunk {number} of {total} cannot be applied. {reason}",
                    name=name,
                    number=number,
                    total=len(hunks),
                    reason=error,
                )
            ) from None
        drift = start - (hunk.start - 1) if hunk.start else 0
        removed |= edit.removed
        added.update(edit.added)
        edits.append(edit)
    return edits


def _side(hunk: Hunk, other_sign: str) -> list[str]:
    return [line.text for line in hunk.lines if line.sign != other_sign]


def _place(file: Places, hunk: Hunk, after: int, drift: int) -> int:
    lines, old = file.lines, _side(hunk, "+")
    if not lines and not "".join(old).strip():
        return 0
    # A model's line numbers are often wrong, so the heading is trusted before them.
    is_exact = hunk.start and file.is_as_git_says(old, hunk.start - bool(old), hunk.heading)
    sections = [] if is_exact else file.sections(hunk.heading)
    if not old:
        start = hunk.start
        if (
            start is None
            or start > len(lines)
            or (sections and not overlaps(sections, start - 1, 1))
        ):
            raise PatchError(
                phrase("It does not say where its lines go. Ask for a diff with context.")
            )
        return start
    places = file.of(old, sections)
    if sections and not _heading_binds(lines, hunk, places, sections):
        places, sections = file.of(old), []
    if _is_applied(file, hunk, places, sections):
        raise PatchError(phrase("It seems to be applied already."))
    if not places and file.of(old):
        raise PatchError(
            phrase(
                'It is headed "{heading}", but its lines are only in another part '
                "of the file. Ask for a new diff.",
                heading=one_line(hunk.heading, 60),
            )
        )
    if not places:
        raise PatchError(_mismatch(lines, old))
    for narrowed in _narrowings(hunk, places, after, drift):
        if len(narrowed) == 1:
            return narrowed[0]
    numbers = ", ".join(str(place + 1) for place in places[:5]) + (", …" if places[5:] else "")
    raise PatchError(
        phrase(
            "It matches {number} places (lines {lines}). Ask for a diff with more context.",
            number=len(places),
            lines=numbers,
        )
    )


def _heading_binds(lines: list[str], hunk: Hunk, places: list[int], sections: list[range]) -> bool:
    """Whether the hunk may be placed only in the section that its heading names.

    A hunk whose first line is indented no more than the heading, such as a function's first line,
    identifies its own place. Git gives such a hunk the heading of the section before it.
    """
    first = next((line for line in _side(hunk, "+") if any(map(str.isalpha, line))), None)
    if places or first is None:
        return True
    heading = lines[sections[0].start]
    if heading.startswith(("#", "[")):  # a title, under which nothing is indented
        return first[0] != heading[0]
    return len(indent_of(first)) > len(indent_of(heading))


def _narrowings(hunk: Hunk, places: list[int], after: int, drift: int) -> Iterator[list[int]]:
    """Ways to tell matching places apart, the most certain first."""
    yield places
    if hunk.start:
        yield [place for place in places if place == hunk.start - 1 + drift]
        yield [place for place in places if place == hunk.start - 1]
    yield [place for place in places if place >= after]


def _is_applied(file: Places, hunk: Hunk, places: list[int], sections: list[range]) -> bool:
    """Whether the hunk seems to have been applied already.

    A hunk that only adds lines at the edge of its context still matches after it is applied, so
    applying it again would duplicate those lines.
    """
    added = "".join(line.text.strip() for line in hunk.lines if line.sign == "+")
    if not places:
        return bool(added and file.of(_side(hunk, "-"), sections))
    only_adds = all(line.sign != "-" for line in hunk.lines)
    at_edge = "+" in (hunk.lines[0].sign, hunk.lines[-1].sign)
    is_doubtful = only_adds and at_edge and len(added) >= _TELLING_LENGTH
    return is_doubtful and bool(file.of(_side(hunk, "-"), sections))


def _mismatch(lines: list[str], old: list[str]) -> str:
    present = {line.strip() for line in lines}
    for line in old:
        if line.strip() and line.strip() not in present:
            return phrase(
                'It does not match the file, which has no line "{line}". Ask for a new diff.',
                line=one_line(line, 60),
            )
    return phrase(
        'It does not match the file, where the lines from "{start}" on are not together in '
        "that order. Ask for a new diff.",
        start=one_line(" ".join(old), 60),
    )


def _edit(lines: list[str], hunk: Hunk, start: int) -> Edit:
    """The edit that a hunk makes at `start`. It may differ from the file only in blank lines."""
    removed: set[int] = set()
    added: dict[int, list[str]] = {}
    pairs: list[tuple[Line, str]] = []
    at, last_sign = start, " "
    for index, line in enumerate(hunk.lines):
        at_blank = at < len(lines) and not lines[at].strip()
        if line.sign == "+":
            added.setdefault(at, []).append(line.text)
        elif line.text.strip() or at_blank:
            while line.text.strip() and not lines[at].strip():
                if last_sign == line.sign == "-":
                    removed.add(at)
                at += 1
            if line.sign == "-":
                removed.add(at)
            pairs.append((line, lines[at]))
            at += 1
        elif line.sign == " " and _borders_addition(hunk, index):
            added.setdefault(at, []).append("")  # a new blank line that lost its plus
        last_sign = line.sign
    indented = _reindent(pairs)
    return Edit(removed, {at: list(map(indented, new)) for at, new in added.items()}, at)


def _borders_addition(hunk: Hunk, index: int) -> bool:
    before = (line for line in reversed(hunk.lines[:index]) if line.sign != " " or line.text)
    after = (line for line in hunk.lines[index + 1 :] if line.sign != " " or line.text)
    previous, following = next(before, None), next(after, None)
    return bool(previous and following and "+" in (previous.sign, following.sign))


def _reindent(pairs: list[tuple[Line, str]]) -> Callable[[str], str]:
    """A function that re-indents new lines, if the hunk's indentation differs from the file's."""
    filled = [(line, actual) for line, actual in pairs if line.text.strip()]
    removals = [(line, actual) for line, actual in filled if line.sign == "-"]
    shifts = set()
    for line, actual in removals or filled:
        written, real = indent_of(line.text), indent_of(actual)
        if written == real or (line.sign == " " and real == " " + written):  # it lacks its sign
            shifts.add(("", ""))
        elif real.endswith(written):
            shifts.add(("", real.removesuffix(written)))
        elif written.endswith(real):
            shifts.add((written.removesuffix(real), ""))
        else:
            shifts.add((written, real))
            # Tabs versus spaces: no single shift fits, so force the error below.
            shifts.add(("", ""))
    if len(shifts) > 1:
        raise PatchError(phrase("It is not indented as the file is. Ask for a new diff."))
    surplus, lacking = shifts.pop() if shifts else ("", "")
    return lambda text: lacking + text.removeprefix(surplus) if text.strip() else text
