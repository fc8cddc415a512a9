"""The stored sessions, as front ends see them."""

from collections.abc import Iterator

from kimi_tui.store.index import Summary
from kimi_tui.store.library import Library
from kimi_tui.store.search import Hit, search

__all__ = ["Hit", "Summary", "find"]


def find(library: Library, summaries: list[Summary], query: str) -> Iterator[Hit | None]:
    """For each session in turn, its first match or None. Without a query, every one matches."""
    return search(library, summaries, query) if query else map(Hit, summaries)
