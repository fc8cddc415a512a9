"""The project's files, for completing `@` from a few of a path's letters."""

import bisect
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from kimi_tui.core.errors import UsageError
from kimi_tui.core.file_names import can_be_shown, search_form
from kimi_tui.project.reader import absolute

MAX_INDEXED = 100_000
_MAX_SCATTERED = 32  # letters; a longer query is not matched as scattered letters
# Outside a repository there are no ignore rules, and these would crowd out the user's own files.
_NOISE = (".", "node_modules", "__pycache__")
_SHELF_SIZE = 4000  # paths; searching this many at once never holds the GIL for long


class _Lines:
    """Many short lines, searched all at once. Both searches give line numbers in order."""

    def __init__(self, lines: list[str]) -> None:
        self._text = "\n" + "\n".join(lines) + "\n"
        self._starts = list(itertools.accumulate((len(line) + 1 for line in lines), initial=0))

    def containing(self, piece: str) -> Iterator[int]:
        """The numbers of the lines that contain `piece`. A newline in it matches a line's edge."""
        position = 0
        while (found := self._text.find(piece, position)) >= 0:
            number = bisect.bisect_right(self._starts, found) - 1
            yield number
            position = self._starts[number + 1]

    def spelling(self, letters: str) -> Iterator[int]:
        """The numbers of the lines that contain these letters in order, with any gaps."""
        if all(letter in self._text for letter in letters):
            # Each step matches the letter's next occurrence in the line, with no backtracking.
            steps = "".join(rf"[^\n{letter}]*+{letter}" for letter in map(re.escape, letters))
            for match in re.finditer(rf"\n{steps}", self._text):
                yield bisect.bisect_right(self._starts, match.start()) - 1


class _Shelf:
    """A batch of paths, searchable by the whole path or by its last component."""

    def __init__(self, paths: list[str]) -> None:
        forms = [search_form(path) for path in paths]
        self.paths = paths
        self.whole = _Lines(forms)
        self.names = _Lines([path.removesuffix("/").rpartition("/")[2] for path in forms])


class FileIndex:
    def __init__(self, paths: Iterable[str] = ()) -> None:
        """Index relative file paths. Their folders are added too, each with a trailing slash."""
        # Shallow and short paths come first, so that a search can stop at its first hits.
        ranked: dict[tuple[int, int], list[str]] = defaultdict(list)
        folders = {""}
        for path in paths:
            ranked[path.count("/"), len(path)].append(path)
            while (path := path.rpartition("/")[0]) not in folders:
                folders.add(path)
                ranked[path.count("/"), len(path)].append(f"{path}/")
        self._paths = [path for rank in sorted(ranked) for path in sorted(ranked[rank])]
        starts = range(0, len(self._paths), _SHELF_SIZE)
        self._shelves = [_Shelf(self._paths[start : start + _SHELF_SIZE]) for start in starts]

    @classmethod
    def build(cls, root: str = ".") -> "FileIndex":
        """Index the project's files. This blocks, so keep it off the event loop."""
        from kimi_tui.project.listing import project_files

        paths: list[str] = []
        try:
            for path in itertools.islice(project_files(absolute(root), skip=_NOISE), MAX_INDEXED):
                if can_be_shown(path):
                    paths.append(path)
        except UsageError:
            pass  # a broken .gitignore or a removed folder is reported when something is attached
        return cls(paths)

    def __len__(self) -> int:
        return len(self._paths)

    def matches(self, query: str, limit: int = 10) -> list[str]:
        """The matching paths, best first: by file name, then by path, then by scattered letters."""
        query = search_form(query).removeprefix("./")
        if "\n" in query:
            return []
        if not query:
            return self._paths[:limit]
        best: dict[str, None] = {}
        for search in _searches(query):
            for shelf in self._shelves:
                for number in search(shelf):
                    best[shelf.paths[number]] = None
                    if len(best) >= limit:
                        return list(best)[:limit]
        return list(best)


def _searches(query: str) -> Iterator[Callable[[_Shelf], Iterator[int]]]:
    """The searches to try for a query, from the closest kind of match to the loosest."""
    if "/" in query:
        yield lambda shelf: shelf.whole.containing(f"\n{query}")
    else:
        yield lambda shelf: shelf.names.containing(f"\n{query}\n")
        yield lambda shelf: shelf.names.containing(f"\n{query}")
        yield lambda shelf: shelf.names.containing(query)
    yield lambda shelf: shelf.whole.containing(query)
    if len(query) <= _MAX_SCATTERED:
        yield lambda shelf: shelf.names.spelling(query)
        yield lambda shelf: shelf.whole.spelling(query)
