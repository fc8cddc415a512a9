"""Telling whether a process still runs, by a lock that the system frees however it ends."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

from kimi_tui.core.messages import new_id

if TYPE_CHECKING:
    from filelock import BaseFileLock


class Presence:
    """`name` stands for this process. A process id would not do, since those are used again."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = new_id()
        self._held: BaseFileLock | None = None

    def _lock(self, name: str) -> "BaseFileLock":
        from filelock import FileLock

        lock = FileLock(self.folder / f"payer-{name}.lock", mode=0o600, thread_local=False)
        lock.acquire(blocking=False)
        return lock

    def enter(self) -> None:
        self._held = self._held or self._lock(self.name)

    def leave(self) -> None:
        if self._held:
            _remove(self._held)
            self._held = None

    def is_alive(self, name: str) -> bool:
        from filelock import Timeout

        if name == self.name:
            return True
        try:
            _remove(self._lock(name))
        except Timeout:
            return True
        return False


def _remove(lock: "BaseFileLock") -> None:
    lock.release()
    with contextlib.suppress(OSError):
        Path(lock.lock_file).unlink()
