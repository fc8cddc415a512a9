"""Finding where each hunk belongs in a file's lines, and what it changes there.

A hunk is found by its text. White space may differ, but never a word, and a place is never guessed.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from kimi_tui.core.text import one_line
from kimi_tui.project.patch.diffs import Hunk, Line, PatchError

# From the most exact comparison to the least: how lines are read, and whether blank ones count.
_LEVELS: tuple[tuple[Callable[[str], str], bool], ...] = (
    (str, True),
    (str.rstrip, True),
    (str.rstrip, False),
    (str.strip, False),
)
_TELLING_LENGTH = 20  # added text this long is not in the file already by chance


class Edit(NamedTuple):
    """Lines by their index: those that go, and what comes before each. `end` is past its last."""

    removed: set[int]
    added: dict[int, list[str]]
    end: int


def find_edits(name: str, lines: list[str], hunks: list[Hunk]) -> list[Edit]:
    """One edit for each hunk, all in terms of the lines as they are. Raises PatchError."""
    edits: list[Edit] = []
    removed: set[int] = set()
    added: set[int] = set()
    drift = 0  # how far the last hunk was from where it said
    for number, hunk in enumerate(hunks, 1):
        try:
            start = _place(lines, hunk, edits[-1].end if edits else 0, drift)
            edit = _edit(lines, hunk, start)
            if edit.removed & removed or edit.added.keys() & added:
                raise PatchError("changes the same lines as an earlier one. Ask for a new diff.")
        except PatchError as error:
            raise PatchError(f"{name}: hunk {number} of {len(hunks)} {error}") from None
        drift = start - (hunk.start - 1) if hunk.start else 0
        removed |= edit.removed
        added.update(edit.added)
        edits.append(edit)
    return edits


def _side(hunk: Hunk, other_sign: str) -> list[str]:
    return [line.text for line in hunk.lines if line.sign != other_sign]


def _place(lines: list[str], hunk: Hunk, after: int, drift: int) -> int:
    old = _side(hunk, "+")
    if not lines and not "".join(old).strip():
        return 0
    if not old:
        if hunk.start is None or hunk.start > len(lines):
            raise PatchError("does not say where its lines go. Ask for a diff with context.")
        return hunk.start
    places = _matches(lines, old)
    if _is_applied(lines, hunk, places):
        raise PatchError("seems to be applied already.")
    if not places:
        raise PatchError(f"does not match the file: {_mismatch(lines, old)}. Ask for a new diff.")
    for narrowed in _narrowings(lines, hunk, places, after, drift):
        if len(narrowed) == 1:
            return narrowed[0]
    numbers = ", ".join(str(place + 1) for place in places[:5]) + (", …" if places[5:] else "")
    raise PatchError(
        f"matches {len(places)} places (lines {numbers}). Ask for a diff with more context."
    )


def _narrowings(
    lines: list[str], hunk: Hunk, places: list[int], after: int, drift: int
) -> Iterator[list[int]]:
    """Ways to tell matching places apart, the most certain first."""
    yield places
    if hunk.start:
        yield [place for place in places if place == hunk.start - 1 + drift]
        yield [place for place in places if place == hunk.start - 1]
    if hunk.heading:
        headings = [at for at, line in enumerate(lines) if line.strip().startswith(hunk.heading)]
        if len(headings) == 1:
            end = _section_end(lines, headings[0])
            yield [place for place in places if headings[0] <= place < end]
    yield [place for place in places if place >= after]


def _section_end(lines: list[str], heading: int) -> int:
    """The next line that is indented no further than the heading, brackets aside."""
    depth = len(_indent(lines[heading]))
    for index in range(heading + 1, len(lines)):
        if any(map(str.isalpha, lines[index])) and len(_indent(lines[index])) <= depth:
            return index
    return len(lines)


def _matches(lines: list[str], wanted: list[str]) -> list[int]:
    """Where `wanted` starts, at the most exact level at which it is found at all."""
    for read, blanks_count in _LEVELS:
        numbers = [index for index, line in enumerate(lines) if blanks_count or line.strip()]
        have = [read(lines[index]) for index in numbers]
        want = [read(line) for line in wanted if blanks_count or line.strip()]
        places = [
            numbers[at]
            for at, first in enumerate(have if want else ())
            if first == want[0] and have[at : at + len(want)] == want
        ]
        if places:
            return places if blanks_count else [_with_blanks(lines, at, wanted) for at in places]
    return []


def _with_blanks(lines: list[str], start: int, wanted: list[str]) -> int:
    """The start, moved back over as many of the hunk's leading blank lines as the file has."""
    for line in wanted:
        if line.strip() or start == 0 or lines[start - 1].strip():
            break
        start -= 1
    return start


def _is_applied(lines: list[str], hunk: Hunk, places: list[int]) -> bool:
    """An addition at the edge of its context still matches once made, and would be doubled."""
    added = "".join(line.text.strip() for line in hunk.lines if line.sign == "+")
    if not places:
        return bool(added and _matches(lines, _side(hunk, "-")))
    only_adds = all(line.sign != "-" for line in hunk.lines)
    at_edge = "+" in (hunk.lines[0].sign, hunk.lines[-1].sign)
    is_doubtful = only_adds and at_edge and len(added) >= _TELLING_LENGTH
    return is_doubtful and bool(_matches(lines, _side(hunk, "-")))


def _mismatch(lines: list[str], old: list[str]) -> str:
    present = {line.strip() for line in lines}
    for line in old:
        if line.strip() and line.strip() not in present:
            return f'it has no line "{one_line(line, 60)}"'
    return f'the lines from "{one_line(" ".join(old), 60)}" on are not together in that order'


def _edit(lines: list[str], hunk: Hunk, start: int) -> Edit:
    """Walk the hunk and the file together. Only in their blank lines can they be out of step."""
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


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _reindent(pairs: list[tuple[Line, str]]) -> Callable[[str], str]:
    """If the hunk is indented otherwise than the file, its new lines must move by as much."""
    filled = [(line, actual) for line, actual in pairs if line.text.strip()]
    removals = [(line, actual) for line, actual in filled if line.sign == "-"]
    shifts = set()
    for line, actual in removals or filled:
        written, real = _indent(line.text), _indent(actual)
        if written == real or (line.sign == " " and real == " " + written):  # it lacks its sign
            shifts.add(("", ""))
        elif real.endswith(written):
            shifts.add(("", real.removesuffix(written)))
        elif written.endswith(real):
            shifts.add((written.removesuffix(real), ""))
        else:
            shifts.add((written, real))
            shifts.add(("", ""))  # tabs against spaces: no one shift will do
    if len(shifts) > 1:
        raise PatchError("is not indented as the file is. Ask for a new diff.")
    surplus, lacking = shifts.pop() if shifts else ("", "")
    return lambda text: lacking + text.removeprefix(surplus) if text.strip() else text
