"""Changing several files as one: all or nothing, only if they are as expected, and undoably."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from kimi_tui.core.errors import UsageError
from kimi_tui.core.files import write_whole
from kimi_tui.project.files import existing_mode, inside, make_folders
from kimi_tui.project.patch.diffs import PatchError

MAX_FILE_BYTES = 10 << 20


class Content(Struct, frozen=True):
    """A file that is yet to be made has no `mode`, and may be `executable`."""

    data: bytes
    mode: int | None
    executable: bool = False


class Step(NamedTuple):
    """None stands for no file."""

    name: str
    before: Content | None
    after: Content | None


class Applied(Struct, frozen=True):
    root: Path
    steps: tuple[Step, ...]
    made_folders: tuple[Path, ...]

    @property
    def names(self) -> list[str]:
        return [step.name for step in self.steps]

    def undo(self) -> None:
        """All or nothing. Raises PatchError rather than lose an edit that was made since."""
        backwards = [Step(name, after, before) for name, before, after in reversed(self.steps)]
        carry_out(self.root, backwards, "has changed since the diff was applied")
        _remove_if_empty(self.made_folders)


def read_content(root: Path, name: str) -> Content | None:
    path = root / name
    try:
        if (mode := existing_mode(path)) is None:
            return None
        if path.stat().st_size > MAX_FILE_BYTES:
            raise OSError(0, f"It is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        return Content(path.read_bytes(), mode)
    except OSError as error:
        raise PatchError(f"Cannot change {name}: {error.strerror}. Nothing was changed.") from None


def carry_out(root: Path, steps: Sequence[Step], if_changed: str) -> Applied:
    """`if_changed` is said of a file that is not as its step expects."""
    for step in steps:
        if not _is_as_expected(root, step):
            raise PatchError(f"Nothing was changed, because {step.name} {if_changed}.")
    done: list[Step] = []
    made: list[Path] = []
    try:
        # Deletions come last, so that even a crash loses no renamed file.
        for step in sorted(steps, key=lambda step: step.after is None):
            done.append(step._replace(after=_put(root / step.name, step.after, made)))
    except OSError as error:
        stuck = _roll_back(root, done)
        _remove_if_empty(made)
        outcome = f"Could not restore {', '.join(stuck)}" if stuck else "Nothing was changed"
        raise PatchError(f"Cannot write {step.name}: {error.strerror}. {outcome}.") from None
    return Applied(root, tuple(done), tuple(made))


def _is_as_expected(root: Path, step: Step) -> bool:
    try:
        is_in_place = inside(root, step.name) == root / step.name  # a folder may now be a link
    except UsageError:
        return False
    return is_in_place and read_content(root, step.name) == step.before


def _put(path: Path, content: Content | None, made: list[Path]) -> Content | None:
    """Returns the content with the mode that it got."""
    if content is None:
        path.unlink()
        return None
    make_folders(path.parent, made)
    write_whole(path, content.data, content.mode, executable=content.executable)
    return Content(content.data, path.stat().st_mode & 0o7777)


def _roll_back(root: Path, done: list[Step]) -> list[str]:
    """Returns the names that could not be restored."""
    stuck = []
    for step in reversed(done):
        try:
            _put(root / step.name, step.before, [])
        except OSError:
            stuck.append(step.name)
    return stuck


def _remove_if_empty(folders: Sequence[Path]) -> None:
    for folder in reversed(folders):
        with contextlib.suppress(OSError):
            folder.rmdir()
