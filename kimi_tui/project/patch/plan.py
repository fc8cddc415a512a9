"""A reply's diffs, planned against the project's files. Planning writes nothing."""

import codecs
import difflib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from kimi_tui.core.errors import UsageError
from kimi_tui.core.text import lines_with_ends, safe
from kimi_tui.project.block import CodeBlock
from kimi_tui.project.files import inside
from kimi_tui.project.patch.changes import Applied, Content, Step, carry_out, read_content
from kimi_tui.project.patch.diffs import NO_FILE, FileDiff, Hunk, PatchError, read_diffs
from kimi_tui.project.patch.hunks import find_edits

Kind = Literal["changed", "new", "deleted", "renamed"]


class FilePreview(Struct, frozen=True):
    """`diff` is what would really change, as a correct unified diff that is safe to show."""

    name: str
    kind: Kind
    diff: str
    added: int
    removed: int
    old_name: str = ""


class Plan(Struct, frozen=True):
    root: Path
    files: tuple[FilePreview, ...]
    steps: tuple[Step, ...]

    def apply(self) -> Applied:
        """All or nothing. Raises PatchError, also if a file has changed since the preview."""
        return carry_out(self.root, self.steps, "has changed since the preview. Use /apply again")


def plan_patch(blocks: Iterable[CodeBlock], root: Path) -> Plan:
    """Blocks that are no diffs are passed over. Raises PatchError."""
    diffs = read_diffs(blocks)
    if not diffs:
        raise PatchError("The reply has no diff. Ask for the change as a unified diff.")
    draft = _Draft(Path(os.path.realpath(root)))
    try:
        for diff in diffs:
            draft.take(diff)
    except UsageError as error:
        raise PatchError(str(error)) from None
    plan = draft.plan()
    if not plan.steps:
        raise PatchError("The reply's diff changes nothing.")
    return plan


class _Draft:
    """The files as the diffs so far would leave them, by their real names in the project."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._before: dict[str, Content | None] = {}
        self._after: dict[str, Content | None] = {}
        self._moved_from: dict[str, str] = {}

    def take(self, diff: FileDiff) -> None:
        old, new = self._names(diff)
        source = self._after[old] if old else None
        is_addition = all(line.sign == "+" or line.bare for h in diff.hunks for line in h.lines)
        if old and source is None and not (old == new and diff.hunks and is_addition):
            raise PatchError(f"There is no file {old} in {self._root}. Ask for its right path.")
        if new and new != old and (present := self._after[new]) and (present.data or old):
            raise PatchError(f"{new} exists already. Move it, or ask for a diff against it.")
        if source is None:
            source = self._after[new] if new else None
            data = _new_file(diff.hunks)
        else:
            data = _patched(old, source.data, diff.hunks)
        if old:
            self._after[old] = None
        if new:
            self._after[new] = _content(data, source, diff.executable)
        if old and new and old != new:
            self._moved_from[new] = self._moved_from.pop(old, old)

    def _names(self, diff: FileDiff) -> tuple[str, str]:
        """The file before and after. A name is empty on the side where there is no file."""
        prefixed = diff.old.startswith(("a/", NO_FILE)) and diff.new.startswith(("b/", NO_FILE))
        written = [self._unprefixed(name, prefixed) for name in (diff.old, diff.new)]
        old, new = (self._known(name) if name != NO_FILE else "" for name in written)
        if not (old or new):
            raise PatchError("A diff in the reply names no file. Ask for a new one.")
        if old and new and not diff.renamed and not (prefixed and self._after[old]):
            # Two names for one file, as in `diff app.py.orig app.py`.
            old = new = new if self._after[new] or not self._after[old] else old
        if old and old != new and (self._root / written[0]).is_symlink():
            raise PatchError(f"{written[0]} is a link, which a diff may not move or delete.")
        return old, new

    def _unprefixed(self, name: str, prefixed: bool) -> str:
        """A project may really have a folder called `a` or `b`."""
        if name.startswith(("a/", "b/")) and (prefixed or not os.path.exists(self._root / name)):
            return name[2:]
        return name

    def _known(self, written: str) -> str:
        name = inside(self._root, written).relative_to(self._root).as_posix()
        if name not in self._before:
            self._before[name] = self._after[name] = read_content(self._root, name)
        return name

    def plan(self) -> Plan:
        steps = [Step(name, before, self._after[name]) for name, before in self._before.items()]
        steps = [step for step in steps if step.before != step.after]
        gone = {step.name for step in steps if step.after is None}
        moves = {
            new: old
            for new, old in self._moved_from.items()
            if old in gone and self._after[new] and not self._before[new]
        }
        files = []
        for name, before, after in steps:
            if name in moves:
                files.append(_preview(name, self._before[moves[name]], after, moves[name]))
            elif name not in moves.values():
                files.append(_preview(name, before, after))
        return Plan(self._root, tuple(files), tuple(steps))


def _content(data: bytes, source: Content | None, executable: bool | None) -> Content:
    if source is None or source.mode is None:
        was_executable = source is not None and source.executable
        return Content(data, None, was_executable if executable is None else executable)
    mode = source.mode
    if executable is not None:
        # Whoever may read it may run it.
        mode = mode | (mode & 0o444) >> 2 if executable else mode & ~0o111
    return Content(data, mode)


def _new_file(hunks: list[Hunk]) -> bytes:
    text = "".join(line.text + "\n" for hunk in hunks for line in hunk.lines if line.sign != "-")
    return (text[:-1] if hunks and hunks[-1].new_unterminated else text).encode()


def _patched(name: str, data: bytes, hunks: list[Hunk]) -> bytes:
    """Every line that is not changed keeps its bytes, whatever its encoding and its end."""
    if not hunks:
        return data
    if b"\0" in data:
        raise PatchError(f"{name} is binary or UTF-16, so a diff cannot change it.")
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    text = data.removeprefix(mark).decode(errors="surrogateescape")
    newline = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
    terminated = text.endswith("\n") or not text
    lines = lines_with_ends(text if terminated else text + newline)
    edits = find_edits(name, [line[:-1].removesuffix("\r") for line in lines], hunks)
    removed = {index for edit in edits for index in edit.removed}
    added = {index: new for edit in edits for index, new in edit.added.items()}
    is_utf8 = text == data.removeprefix(mark).decode(errors="replace")
    if not is_utf8 and not all(line.isascii() for new in added.values() for line in new):
        raise PatchError(f"{name} is not UTF-8, and the new lines are. Save it as UTF-8 first.")
    result = []
    for index, line in enumerate([*lines, ""]):
        result += [new + newline for new in added.get(index, ())]
        if index not in removed:
            result.append(line)
    for hunk, edit in zip(hunks, edits, strict=True):
        if edit.end == len(lines) and hunk.old_unterminated != hunk.new_unterminated:
            terminated = hunk.old_unterminated
    text = "".join(result)
    if not terminated:
        text = text.removesuffix("\n").removesuffix("\r")
    return mark + text.encode(errors="surrogateescape")


def _preview(
    name: str, before: Content | None, after: Content | None, old_name: str = ""
) -> FilePreview:
    old, new = (
        lines_with_ends(content.data.decode("utf-8-sig", "replace")) if content else []
        for content in (before, after)
    )
    body = list(difflib.unified_diff(old, new))[2:]
    added, removed = (sum(line.startswith(sign) for line in body) for sign in "+-")
    header = [
        f"--- a/{old_name or name}\n" if before else f"--- {NO_FILE}\n",
        f"+++ b/{name}\n" if after else f"+++ {NO_FILE}\n",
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
