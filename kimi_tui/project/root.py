"""The project that a session belongs to: the enclosing git repository, or else its folder."""

import os
from pathlib import Path

from kimi_tui.core.text import repair


def current_folder() -> str:
    """The working folder as a session records it, or "" if the folder has been deleted."""
    try:
        return repair(os.getcwd())
    except OSError:
        return ""


def repository_of(folder: Path) -> Path | None:
    """The top of the git repository that holds this folder. In a worktree, `.git` is a file."""
    places = (folder, *folder.parents)
    return next((place for place in places if os.path.exists(place / ".git")), None)


def _root_of(folder: Path) -> Path:
    return repository_of(folder) or folder


class Project:
    def __init__(self, folder: str) -> None:
        self.root = _root_of(Path(folder))
        self._held: dict[str, bool] = {"": False}

    @classmethod
    def here(cls) -> "Project":
        return cls(current_folder())

    def holds(self, folder: str) -> bool:
        """Whether a folder is in this project. A nested repository is a project of its own."""
        if folder not in self._held:
            path = Path(folder)
            # The first test keeps us from looking at other places, such as a dead network drive.
            self._held[folder] = path.is_relative_to(self.root) and _root_of(path) == self.root
        return self._held[folder]
