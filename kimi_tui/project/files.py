"""The project's files: which names a reply may give, and how a file is replaced."""

import os
import re
import stat
from pathlib import Path

from kimi_tui.core.errors import UsageError
from kimi_tui.core.text import one_line


def inside(root: Path, name: str) -> Path:
    """The real path of a name that a model wrote. Raises UsageError unless it is in the project."""

    def refuse(reason: str) -> UsageError:
        return UsageError(f'"{one_line(name)}" {reason}. Only files in the project are written.')

    parts = re.split(r"[/\\]", name)
    if not name.strip() or not name.replace("\u3000", " ").isprintable():
        raise refuse("is not a file name")
    if re.match(r"[/\\]|~[^/]*/|[A-Za-z]:", name):
        raise refuse("is an absolute path")
    if ".." in parts:
        raise refuse('has ".." in it')
    real_root = Path(os.path.realpath(root))
    path = Path(os.path.realpath(real_root / name))
    if real_root not in path.parents:
        raise refuse("leads out of the project")
    # Some file systems ignore case, and dots or spaces at the end.
    if any(part.lower().rstrip(". ") == ".git" for part in (*parts, *path.parts)):
        raise refuse("is in git's own folder")
    return path


def existing_mode(path: Path) -> int | None:
    """None if there is no such file. Raises OSError for one that must not be replaced."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "It is not a regular file")
    if not os.access(path, os.W_OK):  # a rename would replace it all the same
        raise OSError(0, "It is read-only")
    return stat.S_IMODE(status.st_mode)


def make_folders(folder: Path, made: list[Path]) -> None:
    """Adds each folder that it makes to `made`, outermost first."""
    if not folder.is_dir():
        make_folders(folder.parent, made)
        folder.mkdir()
        made.append(folder)
