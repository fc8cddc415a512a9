"""The stored sessions, as front ends see them."""

from collections.abc import Iterator

from kimi_tui.chat.workspace import Workspace
from kimi_tui.store import search
from kimi_tui.store.index import Progress, Summary
from kimi_tui.store.search import Hit

__all__ = ["Hit", "Summary", "find", "listing"]


def listing(workspace: Workspace, progress: Progress | None = None) -> list[Summary]:
    return workspace.library.index.refresh(progress)


def find(workspace: Workspace, summaries: list[Summary], query: str) -> Iterator[Hit | None]:
    """For each session in turn, its first match or None. Without a query, every one matches."""
    if not query:
        return map(Hit, summaries)
    return search.search(workspace.library, summaries, query)
