"""The user's files: which names a reply may give, and how a file is read and replaced."""

import contextlib
import os
import re
import stat
import unicodedata
from pathlib import Path

from msgspec import Struct

from kimi_tui.core.errors import UsageError
from kimi_tui.core.files import user_path, write_whole
from kimi_tui.core.language import joined, phrase
from kimi_tui.core.systems import system
from kimi_tui.core.text import one_line

MAX_DEPTH = 100

# File systems may ignore case, and dots or spaces at the end. NTFS also knows a folder by a short
# name such as GIT~1, and by its name with a stream after a colon.
_GIT_FOLDER = re.compile(r"(?:\.git|git~\d+)[. ]*(?::.*)?", re.IGNORECASE)


class Content(Struct, frozen=True):
    """A file's data and metadata.

    A file that does not exist yet has no `mode`, and may be marked `executable`. `owner` is the
    user and group ids, and `attributes` are the extended attributes.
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
            phrase(
                "The working folder has been removed. Start kimi-tui again in a folder that "
                "exists. Until then, /save and /export need a whole path, such as ~/notes.md."
            )
        ) from None


def chosen_path(name: str) -> Path:
    """The absolute path for a file name that the user typed."""
    path = user_path(name)
    return path if path.is_absolute() else working_folder() / path


def inside(root: Path, name: str) -> Path:
    """The real path of a name that a model wrote. Raises UsageError unless it is in the project."""

    def refuse(reason: str) -> UsageError:
        return UsageError(joined(" ", [reason, phrase("Only files in the project are written.")]))

    shown = one_line(name, 80)
    parts = re.split(r"[/\\]", name)
    # NFKC turns narrow and full-width spaces into ordinary ones, which count as printable.
    if not name.strip() or not unicodedata.normalize("NFKC", name).isprintable():
        raise refuse(phrase('"{name}" is not a file name.', name=shown))
    if len(parts) > MAX_DEPTH:
        raise refuse(
            phrase('"{name}" is more than {limit} folders deep.', name=shown, limit=MAX_DEPTH)
        )
    if re.match(r"[/\\]|~[^/]*/|[A-Za-z]:", name):
        raise refuse(phrase('"{name}" is an absolute path.', name=shown))
    if ".." in parts:
        raise refuse(phrase('"{name}" has ".." in it.', name=shown))
    real_root = Path(os.path.realpath(root))
    path = Path(os.path.realpath(real_root / name))
    if real_root not in path.parents:
        raise refuse(phrase('"{name}" leads out of the project.', name=shown))
    if any(map(_GIT_FOLDER.fullmatch, (*parts, *path.parts))):
        raise refuse(phrase('"{name}" is in git\'s own folder.', name=shown))
    if not system.can_name_file(name):
        raise refuse(
            phrase('"{name}" is not a name that a file can have on this system.', name=shown)
        )
    return path


def read_content(path: Path, limit: int) -> Content | None:
    """Read a file that is about to be replaced, or return None if it does not exist.

    Raises OSError if the file must not be replaced.
    """
    try:
        status = path.stat()
    except FileNotFoundError:
        if any(map(os.path.isfile, path.parents)):  # Windows does not tell this case apart
            raise OSError(0, phrase("Not a directory")) from None
        return None
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, phrase("It is not a regular file"))
    if not os.access(path, os.W_OK):  # a rename would replace even a read-only file
        raise OSError(0, phrase("It is read-only"))
    if status.st_size > limit:
        raise OSError(0, phrase("It is larger than the limit of {limit} MB", limit=limit >> 20))
    mode, owner = stat.S_IMODE(status.st_mode), (status.st_uid, status.st_gid)
    return Content(path.read_bytes(), mode, owner=owner, attributes=system.attributes_of(path))


def with_needed_line_ends(path: Path, data: bytes) -> bytes:
    """The data with CRLF line ends if the path is a batch file, on any system.

    cmd.exe misreads a batch file whose lines end in a bare line feed.
    """
    is_batch = path.suffix.lower() in (".bat", ".cmd")
    return re.sub(rb"\r?\n", b"\r\n", data) if is_batch else data


def put_content(path: Path, content: Content) -> None:
    """Write a file so that it keeps its owner, group, extended attributes and hard links.

    If a new copy can be given all of those, it replaces the file atomically, so that a crash leaves
    the old content or the new. Any other file is overwritten in place.
    """
    data, mode, exists = content.data, content.mode, path.exists()
    if not exists or (path.stat().st_nlink == 1 and system.COPIES_ATTRIBUTES):
        with contextlib.suppress(PermissionError):
            return write_whole(
                path,
                data,
                mode,
                executable=content.executable,
                prepare=lambda copy: system.hand_over(copy, content.owner, content.attributes),
            )
    if not exists:
        # The old owner cannot be restored, so the new file is ours.
        return write_whole(path, data, mode)
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()
        system.sync_file(file.fileno())
    if mode is not None and stat.S_IMODE(path.stat().st_mode) != mode:
        path.chmod(mode)
    return None
