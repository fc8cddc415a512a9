"""What a plan would really change, as unified diffs, in a time that is linear in their size."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Literal, NamedTuple

from kimi_tui.core.language import tr
from kimi_tui.core.text import lines_with_ends, one_line, safe
from kimi_tui.project.files import Content
from kimi_tui.project.root import current_folder
from kimi_tui.project.writer import Plan

Kind = Literal["changed", "new", "deleted", "renamed"]

_CONTEXT = 3
_IN_STEP = 3  # this many equal lines show that two texts are in step again
_SMALL = 10_000  # old lines times new lines, up to which difflib is quick


class FilePreview(NamedTuple):
    """`diff` is a correct unified diff that is safe to show."""

    name: str
    kind: Kind
    diff: str
    added: int
    removed: int
    old_name: str = ""


class _Change(NamedTuple):
    """A range of old lines, and the range of new lines that replaces it."""

    old: range
    new: range


def shown_name(path: Path, root: Path | None = None) -> str:
    """Relative to `root`, or else to the working folder, if it is in there."""
    root = root or Path(current_folder())
    return one_line((path.relative_to(root) if root in path.parents else path).as_posix(), 500)


def preview(plan: Plan, root: Path | None = None) -> list[FilePreview]:
    was = {step.path: step.before for step in plan.steps}
    moved = set(plan.moves.values())
    files = []
    for path, before, after in plan.steps:
        if old := plan.moves.get(path):
            files.append(_preview(shown_name(path, root), was[old], after, shown_name(old, root)))
        elif path not in moved:
            files.append(_preview(shown_name(path, root), before, after))
    return files


def _preview(
    name: str, before: Content | None, after: Content | None, old_name: str = ""
) -> FilePreview:
    body = list(_unified(_lines(before), _lines(after)))
    added, removed = (sum(line[0] == sign for line in body) for sign in "+-")
    header = [
        f"--- a/{old_name or name}\n" if before else "--- /dev/null\n",
        f"+++ b/{name}\n" if after else "+++ /dev/null\n",
    ]
    if after and after.executable:
        header.insert(0, "new file mode 100755\n")
    elif before and after and after.mode and before.mode != after.mode:
        header.insert(0, f"new mode 100{after.mode:o}\n")
    unterminated = "\n\\ No newline at end of file\n"
    diff = "".join(line if line.endswith("\n") else line + unterminated for line in header + body)
    kind: Kind = "renamed" if old_name else "changed"
    if not (before and after):
        kind = "new" if after else "deleted"
    return FilePreview(name, kind, safe(diff), added, removed, old_name)


def _lines(content: Content | None) -> list[str]:
    if content and b"\0" in content.data:
        size = f"{len(content.data):,}"
        return [tr("({size} bytes that are not UTF-8 text)", size=size) + "\n"]
    return lines_with_ends(content.data.decode("utf-8-sig", "replace")) if content else []


def _unified(old: list[str], new: list[str]) -> Iterator[str]:
    hunks: list[list[_Change]] = []
    for change in _changes(old, new):
        if not hunks or change.old.start - hunks[-1][-1].old.stop > 2 * _CONTEXT:
            hunks.append([])
        hunks[-1].append(change)
    for hunk in hunks:
        first, last = hunk[0], hunk[-1]
        above, below = min(_CONTEXT, first.old.start), min(_CONTEXT, len(old) - last.old.stop)
        at, end = first.old.start - above, last.old.stop + below
        yield f"@@ -{_span(at, end)} +{_span(first.new.start - above, last.new.stop + below)} @@\n"
        for change in hunk:
            yield from (f" {line}" for line in old[at : change.old.start])
            yield from (f"-{old[index]}" for index in change.old)
            yield from (f"+{new[index]}" for index in change.new)
            at = change.old.stop
        yield from (f" {line}" for line in old[at:end])


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _changes(old: list[str], new: list[str]) -> Iterator[_Change]:
    """The changes that turn `old` into `new`.

    difflib is quadratic, so it gets only the short stretches in which the texts differ.
    """
    i = j = 0
    while i < len(old) or j < len(new):
        if i < len(old) and j < len(new) and old[i] == new[j]:
            i, j = i + 1, j + 1
            continue
        old_end, new_end = _back_in_step(old, new, i, j)
        if (old_end - i) * (new_end - j) > _SMALL:
            yield _Change(range(i, old_end), range(j, new_end))
        else:
            matcher = SequenceMatcher(None, old[i:old_end], new[j:new_end], autojunk=False)
            for tag, i1, i2, j1, j2 in matcher.get_opcodes():
                if tag != "equal":
                    yield _Change(range(i + i1, i + i2), range(j + j1, j + j2))
        i, j = old_end, new_end


def _back_in_step(old: list[str], new: list[str], i: int, j: int) -> tuple[int, int]:
    """The nearest places after `i` and `j` from which the texts are the same again."""
    seen_old: dict[tuple[str, ...], int] = {}
    seen_new: dict[tuple[str, ...], int] = {}
    while True:
        here, there = tuple(old[i : i + _IN_STEP]), tuple(new[j : j + _IN_STEP])
        if here == there:  # always true once both texts have ended
            return i, j
        if here in seen_new:
            return i, seen_new[here]
        if there in seen_old:
            return seen_old[there], j
        seen_old.setdefault(here, i)
        seen_new.setdefault(there, j)
        i, j = min(i + 1, len(old)), min(j + 1, len(new))
