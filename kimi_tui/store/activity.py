"""Which sessions have a reply running, in any process, and asking for one to be stopped.

Both go by files beside the session's lock. Only a lock that is held counts, never a process id.
"""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from kimi_tui.core.files import remove_lock, take_lock

if TYPE_CHECKING:
    from filelock import BaseFileLock

# "unattended" is held as well once the window that started the reply has gone.
Sign = Literal["running", "unattended"]
_PROBE_SECONDS = 0.3  # another process holds a lock for a moment when it tests it


class Activity:
    """A convenience only: where the files cannot be written, a reply runs unannounced."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: dict[tuple[str, Sign], BaseFileLock] = {}

    def _path(self, session_id: str, ending: str) -> Path:
        return self._folder / f"{session_id}.{ending}"

    def show(self, session_id: str, sign: Sign) -> None:
        if (session_id, sign) not in self._held:
            with contextlib.suppress(OSError):
                self._held[session_id, sign] = take_lock(
                    self._path(session_id, sign), _PROBE_SECONDS
                )

    def end(self, session_id: str) -> None:
        for key in [key for key in self._held if key[0] == session_id]:
            remove_lock(self._held.pop(key))
        self.take_stop(session_id)

    def has(self, session_id: str, sign: Sign) -> bool:
        """This also clears away what a process left when it crashed."""
        if (path := self._path(session_id, sign)).exists():
            try:
                remove_lock(take_lock(path))
            except OSError as error:
                return isinstance(error, TimeoutError)
        return False

    def sessions_with(self, sign: Sign) -> set[str]:
        names = (path.stem for path in self._folder.glob(f"*.{sign}"))
        return {session_id for session_id in names if self.has(session_id, sign)}

    def ask_to_stop(self, session_id: str) -> None:
        self._path(session_id, "stop").touch(0o600)

    def take_stop(self, session_id: str) -> bool:
        """Whether a stop has been asked for since the last time."""
        try:
            self._path(session_id, "stop").unlink()
        except OSError:
            return False
        return True
