"""Full-text search over all sessions. Only a session that matches has its own file read."""

import contextlib
import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from kimi_tui.core.messages import Node
from kimi_tui.core.text import one_line
from kimi_tui.store import records
from kimi_tui.store.index import Summary, read_session
from kimi_tui.store.library import Library
from kimi_tui.store.texts import first_match, searchable


class Hit(NamedTuple):
    summary: Summary
    snippet: str = ""
    node: str | None = None


# A phrase in any of these pairs of quotes, or else a word. An apostrophe is no quote.
_TERM = r"""(?x)["“”＂] ([^"“”＂]*) (?:["“”＂]|$)
      | 「 ([^」]*) (?:」|$)
      | 『 ([^』]*) (?:』|$)
      | ‘ ([^’]*) (?:’|$)
      | ([^\s"“”＂「『‘]+)"""


def terms(query: str) -> list[str]:
    """The words and quoted phrases of a query. A phrase that is still being typed counts."""
    found = ["".join(groups) for groups in re.findall(_TERM, query)]
    return [term for term in found if term.strip()]


def search(library: Library, summaries: list[Summary], *wanted: str) -> Iterator[Hit | None]:
    """Find the sessions that contain all of these texts, in their messages or their title.

    This yields once for each session, with None if it does not match, so that a caller can show
    progress or give up.
    """
    needles = [_Needle(text) for text in wanted]
    return (_hit(library, summary, needles) for summary in summaries)


class _Needle:
    def __init__(self, text: str) -> None:
        self.folded = text.casefold()
        self.data = self.folded.encode()


def _hit(library: Library, summary: Summary, needles: list[_Needle]) -> Hit | None:
    title, text = summary.title.casefold(), _text(library, summary)
    first: tuple[_Needle, str] | None = None
    for needle in needles:
        if (node_id := first_match(text, needle.data)) is not None:
            first = first or (needle, node_id)
        elif needle.folded not in title:
            return None
    if first is None:
        return Hit(summary, summary.title)
    needle, node_id = first
    snippets = (
        _snippet(part, needle.folded)
        for node in _readings(library, summary.id, node_id)
        for part in searchable(node, library.blobs)
    )
    return Hit(summary, next(filter(None, snippets), ""), node_id)


def word_of(hit: Hit, wanted: list[str]) -> str:
    """The search term that the hit's snippet shows, and that its node therefore contains."""
    shown = hit.snippet.casefold() if hit.node else ""
    return next((text for text in wanted if one_line(text.casefold()) in shown), "")


def _text(library: Library, summary: Summary) -> bytes:
    texts = library.index.texts
    cached = texts.read(summary.id, summary.stamp, summary.text_size)
    return cached or texts.write(read_session(library.path(summary.id)), summary.stamp)


def _readings(library: Library, session_id: str, node_id: str) -> Iterator[Node]:
    """Yield the node as read from its last record alone, then as read from the whole session.

    The first is quick, and the second is read only if the caller asks for it.
    """
    path = f"{library.folder}/{session_id}.jsonl"
    with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
        data = file.read()
        start = data.rfind(b'{"type":"message","id":"%s"' % node_id.encode())
        if isinstance(record := records.decode(data[start : data.find(b"\n", start)]), Node):
            yield record
    if node := read_session(library.path(session_id)).tree.nodes.get(node_id):
        yield node


def _snippet(text: str, folded: str) -> str:
    whole = text.casefold()
    at = whole.find(folded)
    if at < 0:
        return ""
    if len(whole) != len(text):  # folding made some letters longer, as with ß
        at = bisect_left(range(len(text)), at, key=lambda end: len(text[:end].casefold()))
    start, end = max(0, at - 25), at + len(folded) + 60
    before, after = "…" if start > 0 else "", "…" if end < len(text) else ""
    return before + one_line(text[start:end], 400) + after
