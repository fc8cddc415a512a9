"""Paths as users type them, atomic file writes, and locks."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from kimi_tui.core.systems import system

if TYPE_CHECKING:
    from filelock import BaseFileLock

PRIVATE = 0o600


def user_path(name: str) -> Path:
    return Path(os.path.expanduser(name))  # unlike Path.expanduser, this accepts an unknown ~name


def make_private_folder(folder: Path) -> None:
    # mkdir(parents=True) would give the missing parents the default mode.
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def open_private(path: str | Path, flags: int) -> int:
    """An `opener` for `open` that creates files which only their owner can read."""
    return os.open(path, flags, PRIVATE)


def write_whole(
    path: Path,
    data: bytes,
    mode: int | None,
    *,
    executable: bool = False,
    sync: bool = True,
    prepare: Callable[[Path], object] | None = None,
) -> None:
    """Write a file atomically, so that a crash leaves either the old content or the new.

    With no `mode`, the umask decides the permissions. `prepare` is called with the finished
    temporary file before it replaces the real one.
    """
    temporary = path.with_name(f".kimi-tui.{os.urandom(6).hex()}")
    widest = 0o777 if executable else 0o666

    def opener(name: str, flags: int) -> int:
        return os.open(name, flags, widest if mode is None else PRIVATE)

    try:
        with open(temporary, "xb", opener=opener) as file:
            file.write(data)
            if sync:
                file.flush()
                system.sync_file(file.fileno())
        if prepare:
            prepare(temporary)
        if mode not in (None, PRIVATE):
            temporary.chmod(mode or 0)
        system.replace_file(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def write_private(path: Path, data: bytes, *, sync: bool = True) -> None:
    """Write one of our own files, which only its owner can read."""
    make_private_folder(path.parent)
    write_whole(path, data, PRIVATE, sync=sync)


def take_lock(path: Path, wait: float = 0) -> "BaseFileLock":
    """Take a file lock that the system releases however the process ends.

    Raises TimeoutError if it is held elsewhere, and another OSError if it cannot be made.
    """
    from filelock import FileLock

    make_private_folder(path.parent)
    lock = FileLock(path, mode=PRIVATE, thread_local=False)
    lock.acquire(timeout=wait)
    return lock


def remove_lock(lock: "BaseFileLock") -> None:
    lock.release()
    with contextlib.suppress(OSError):
        Path(lock.lock_file).unlink()
