"""The user's files: which names a reply may give, and how a file is read and replaced."""

import contextlib
import os
import re
import stat
import sys
from pathlib import Path

from msgspec import Struct

from kimi_tui.core.errors import UsageError
from kimi_tui.core.files import user_path, write_whole
from kimi_tui.core.text import one_line

MAX_DEPTH = 100

# File systems may ignore case, and dots or spaces at the end. NTFS also knows a folder by a short
# name such as GIT~1, and by its name with a stream after a colon.
_GIT_FOLDER = re.compile(r"(?:\.git|git~\d+)[. ]*(?::.*)?", re.IGNORECASE)


class Content(Struct, frozen=True):
    """A file that is yet to be made has no `mode`, and may be `executable`.

    `owner` is the user and the group, and `attributes` are the extended ones.
    """

    data: bytes
    mode: int | None = None
    executable: bool = False
    owner: tuple[int, int] | None = None
    attributes: dict[bytes, bytes] = {}


def working_folder() -> Path:
    try:
        return Path.cwd()
    except OSError:
        raise UsageError(
            "The working folder has been removed. Start kimi-tui again in a folder that exists. "
            "Until then, /save and /export need a whole path, such as ~/notes.md."
        ) from None


def chosen_path(name: str) -> Path:
    """The whole path of a name that the user typed."""
    path = user_path(name)
    return path if path.is_absolute() else working_folder() / path


def inside(root: Path, name: str) -> Path:
    """The real path of a name that a model wrote. Raises UsageError unless it is in the project."""

    def refuse(reason: str) -> UsageError:
        return UsageError(
            f'"{one_line(name, 80)}" {reason}. Only files in the project are written.'
        )

    parts = re.split(r"[/\\]", name)
    if not name.strip() or not name.replace("\u3000", " ").isprintable():
        raise refuse("is not a file name")
    if len(parts) > MAX_DEPTH:
        raise refuse(f"is more than {MAX_DEPTH} folders deep")
    if re.match(r"[/\\]|~[^/]*/|[A-Za-z]:", name):
        raise refuse("is an absolute path")
    if ".." in parts:
        raise refuse('has ".." in it')
    real_root = Path(os.path.realpath(root))
    path = Path(os.path.realpath(real_root / name))
    if real_root not in path.parents:
        raise refuse("leads out of the project")
    if any(map(_GIT_FOLDER.fullmatch, (*parts, *path.parts))):
        raise refuse("is in git's own folder")
    return path


def read_content(path: Path, limit: int) -> Content | None:
    """None if there is no such file. Raises OSError for one that must not be replaced."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "It is not a regular file")
    if not os.access(path, os.W_OK):  # a rename would replace it all the same
        raise OSError(0, "It is read-only")
    if status.st_size > limit:
        raise OSError(0, f"It is larger than the limit of {limit >> 20} MB")
    mode, owner = stat.S_IMODE(status.st_mode), (status.st_uid, status.st_gid)
    return Content(path.read_bytes(), mode, owner=owner, attributes=_attributes(path))


def _attributes(path: Path) -> dict[bytes, bytes]:
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # some file systems have none
            return {os.fsencode(name): os.getxattr(path, name) for name in os.listxattr(path)}
    return {}


def put_content(path: Path, content: Content) -> None:
    """Write a file so that it keeps its owner, group, extended attributes and hard links.

    A finished copy takes the file's place wherever it can be given all of those, because a crash
    then leaves the old content or the new. Any other file is overwritten where it is.
    """
    data, mode, exists = content.data, content.mode, path.exists()
    # Python can copy extended attributes only on Linux.
    if not exists or (path.stat().st_nlink == 1 and sys.platform == "linux"):
        with contextlib.suppress(PermissionError):
            return write_whole(
                path,
                data,
                mode,
                executable=content.executable,
                prepare=lambda copy: _hand_over(copy, content),
            )
    if not exists:
        return write_whole(path, data, mode)  # it was another user's, and can only be ours now
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())
    if mode is not None and stat.S_IMODE(path.stat().st_mode) != mode:
        path.chmod(mode)
    return None


def _hand_over(copy: Path, content: Content) -> None:
    status = copy.stat()
    if sys.platform != "win32" and content.owner not in (None, (status.st_uid, status.st_gid)):
        assert content.owner
        os.chown(copy, *content.owner)
    if sys.platform == "linux":
        for name, value in content.attributes.items() - _attributes(copy).items():
            os.setxattr(copy, name, value)
