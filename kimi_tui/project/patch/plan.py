"""A reply's diffs, planned against the project's files. Planning writes nothing."""

import codecs
import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from kimi_tui.core.errors import UsageError
from kimi_tui.core.language import phrase
from kimi_tui.core.text import lines_with_ends
from kimi_tui.project.block import CodeBlock
from kimi_tui.project.files import Content
from kimi_tui.project.patch.diffs import NO_FILE, FileDiff, Hunk, PatchError, read_diffs
from kimi_tui.project.patch.hunks import find_edits
from kimi_tui.project.writer import Draft, Plan


def plan_patch(blocks: Sequence[CodeBlock], root: Path) -> Plan:
    """Plan the changes in a reply's diffs. Other blocks are ignored. Raises PatchError."""
    try:
        draft = Draft(block for block in blocks if block.is_diff)
        if not (diffs := read_diffs(blocks)):
            raise PatchError(phrase("The reply has no diff. Ask for the change as a unified diff."))
        patcher = _Patcher(draft, Path(os.path.realpath(root)))
        for diff in diffs:
            patcher.take(diff)
    except UsageError as error:
        raise PatchError(*error.args) from None
    plan = draft.plan()
    if not plan.steps:
        raise PatchError(phrase("The reply's diff changes nothing."))
    return plan


class _Patcher:
    """Puts diffs into a draft, each on top of those before it."""

    def __init__(self, draft: Draft, root: Path) -> None:
        self._draft = draft
        self._after = draft.after
        self._root = root

    def take(self, diff: FileDiff) -> None:
        old, new = self._paths(diff)
        old_name, new_name = (p.relative_to(self._root).as_posix() if p else "" for p in (old, new))
        source = self._after[old] if old else None
        is_addition = all(line.sign == "+" or line.bare for h in diff.hunks for line in h.lines)
        if old and source is None and not (old == new and diff.hunks and is_addition):
            raise PatchError(
                phrase(
                    "There is no file {name} in {folder}. Ask for its right path.",
                    name=old_name,
                    folder=self._root,
                )
            )
        if new and new != old and (present := self._after[new]) and (present.data or old):
            raise PatchError(
                phrase(
                    "{name} exists already. Move it, or ask for a diff against it.", name=new_name
                )
            )
        if source is None:
            source = self._after[new] if new else None
            data = _new_file(diff.hunks)
        else:
            data = _patched(old_name, source.data, diff.hunks)
        if not new and data.removeprefix(codecs.BOM_UTF8).strip():
            raise PatchError(
                phrase(
                    "The diff deletes {name}, but the file has lines that the diff does not "
                    "list. Delete it yourself, or ask for a diff against the file as it is now.",
                    name=old_name,
                )
            )
        if old:
            self._after[old] = None
        if new:
            self._after[new] = _content(data, source, diff.executable)
        if old and new and old != new:
            self._draft.moved_from[new] = self._draft.moved_from.pop(old, old)

    def _paths(self, diff: FileDiff) -> tuple[Path | None, Path | None]:
        """The file before and after, with None on the side where there is no file."""
        prefixed = diff.old.startswith(("a/", NO_FILE)) and diff.new.startswith(("b/", NO_FILE))
        written = [self._unprefixed(name, prefixed) for name in (diff.old, diff.new)]
        old, new = (
            self._draft.open_for_reply(self._root, name) if name != NO_FILE else None
            for name in written
        )
        if not (old or new):
            raise PatchError(phrase("A diff in the reply names no file. Ask for a new one."))
        if old and new and not diff.renamed and not (prefixed and self._after[old]):
            # Two names for one file, as in `diff app.py.orig app.py`.
            old = new = new if self._after[new] or not self._after[old] else old
        if old and old != new and (self._root / written[0]).is_symlink():
            raise PatchError(
                phrase("{name} is a link, which a diff may not move or delete.", name=written[0])
            )
        return old, new

    def _unprefixed(self, name: str, prefixed: bool) -> str:
        """The name without git's `a/` or `b/`, unless that seems to be a real folder's name."""
        if name.startswith(("a/", "b/")) and (prefixed or not os.path.exists(self._root / name)):
            return name[2:]
        return name


def _content(data: bytes, source: Content | None, executable: bool | None) -> Content:
    if source is None or source.mode is None:
        was_executable = source is not None and source.executable
        return Content(data, None, was_executable if executable is None else executable)
    mode = source.mode
    if executable is not None:
        # Whoever may read it may run it.
        mode = mode | (mode & 0o444) >> 2 if executable else mode & ~0o111
    return replace(source, data=data, mode=mode)


def _new_file(hunks: list[Hunk]) -> bytes:
    text = "".join(line.text + "\n" for hunk in hunks for line in hunk.lines if line.sign != "-")
    return (text[:-1] if hunks and hunks[-1].new_unterminated else text).encode()


def _patched(name: str, data: bytes, hunks: list[Hunk]) -> bytes:
    """Apply hunks to a file's data. Unchanged lines keep their exact bytes and line ends."""
    if not hunks:
        return data
    if b"\0" in data:
        raise PatchError(
            phrase("{name} is binary or UTF-16, so a diff cannot change it.", name=name)
        )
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
        raise PatchError(
            phrase("{name} is not UTF-8, and the new lines are. Save it as UTF-8 first.", name=name)
        )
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
