"""Full-text search over all sessions. Only a session that matches has its own file read."""

import contextlib
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from kimi_tui.core.messages import Node
from kimi_tui.core.text import one_line
from kimi_tui.store import records
from kimi_tui.store.index import Summary, read_session
from kimi_tui.store.library import Library
from kimi_tui.store.texts import first_match, query_bits, searchable


class Hit(NamedTuple):
    summary: Summary
    snippet: str = ""
    node: str | None = None


def search(library: Library, summaries: list[Summary], query: str) -> Iterator[Hit | None]:
    """One result for each session in turn, so that a caller can show progress or give up."""
    folded = query.casefold()
    needle = folded.encode()
    bits = query_bits(needle)
    for summary in summaries:
        possible = int.from_bytes(summary.signature) & bits == bits
        node_id = first_match(_text(library, summary), needle) if possible else None
        if node_id is not None:
            found = (
                _snippet(text, folded)
                for node in _readings(library, summary.id, node_id)
                for text in searchable(node, library.blobs)
            )
            yield Hit(summary, next(filter(None, found), ""), node_id)
        else:
            yield Hit(summary, summary.title) if folded in summary.title.casefold() else None


def _text(library: Library, summary: Summary) -> bytes:
    texts = library.index.texts
    cached = texts.read(summary.id, summary.stamp, summary.text_size)
    return cached or texts.write(read_session(library.path(summary.id)), summary.stamp)


def _readings(library: Library, session_id: str, node_id: str) -> Iterator[Node]:
    """The node from its last line alone, which is quick; then from the whole session."""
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
    return "…" * (start > 0) + one_line(text[start:end], 400) + "…" * (end < len(text))
