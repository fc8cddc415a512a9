"""Paths as users type them, and writing files that only their owner can read."""

import os
from pathlib import Path


def user_path(name: str) -> Path:
    return Path(os.path.expanduser(name))  # unlike Path's own, this accepts an unknown ~name


def make_private_folder(folder: Path) -> None:
    # mkdir(parents=True) would give the missing parents the default mode.
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def open_private(path: str | Path, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(path, flags, 0o600)


def write_private(path: Path, data: bytes, *, sync: bool = True) -> None:
    """Replace a file whole: a crash leaves the old content or the new."""
    make_private_folder(path.parent)
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(temporary, "wb", opener=open_private) as file:
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
