"""Full-text search over the session files themselves, so that no index holds their text."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec

from kimi_tui.core.messages import Node
from kimi_tui.core.text import one_line
from kimi_tui.store import records
from kimi_tui.store.index import Summary, read_session
from kimi_tui.store.library import Library


class Hit(NamedTuple):
    summary: Summary
    snippet: str = ""
    node: str | None = None


def _finder(query: str) -> Callable[[bytes, int], int]:
    """Finds the query, as JSON spells it, in bytes whose ASCII is in lower case."""

    def spelled(text: str) -> bytes:
        return msgspec.json.encode(text)[1:-1].lower()

    if all(char.isascii() or char.lower() == char.upper() for char in query):
        needle = spelled(query)
        return lambda data, start: data.find(needle, start)
    pattern = re.compile(
        b"".join(
            b"(?:%s)" % b"|".join(re.escape(spelled(case)) for case in {c, c.lower(), c.upper()})
            for c in query
        )
    )
    return lambda data, start: match.start() if (match := pattern.search(data, start)) else -1


class _Search:
    def __init__(self, library: Library, query: str) -> None:
        self._library = library
        self._folder = str(library.folder)
        self._find = _finder(query)
        self._pattern = re.compile(re.escape(query), re.IGNORECASE)

    def in_session(self, summary: Summary) -> Hit | None:
        try:
            with open(f"{self._folder}/{summary.id}.jsonl", "rb", buffering=0) as file:
                data = file.read()
        except OSError:
            data = b""
        for node_id, text in self._candidates(data):
            if snippet := self._snippet(text):
                return Hit(summary, snippet, node_id)
        for sha256 in summary.pastes:
            text = (self._library.blobs.get(sha256) or b"").decode(errors="replace")
            if snippet := self._snippet(text):
                nodes = read_session(self._library.path(summary.id)).tree.nodes.values()
                owners = (n.id for n in nodes for a in n.attachments if a.sha256 == sha256)
                return Hit(summary, snippet, next(owners, None))
        return Hit(summary, summary.title) if self._pattern.search(summary.title) else None

    def _candidates(self, data: bytes) -> Iterator[tuple[str, str]]:
        """The texts on lines whose bytes match. Only those lines are decoded."""
        lowered, end = data.lower(), 0
        while (at := self._find(lowered, end)) >= 0:
            end = data.find(b"\n", at) + 1 or len(data)
            record = records.decode(data[data.rfind(b"\n", 0, at) + 1 : end])
            if isinstance(record, records.Delta):
                yield record.id, f"{record.content}\n{record.reasoning_content}"
            elif isinstance(record, Node):
                message = record.message
                yield record.id, message.content
                yield record.id, message.reasoning_content or ""
                yield from ((record.id, call.function.arguments) for call in message.tool_calls)
                yield from ((record.id, attachment.name) for attachment in record.attachments)

    def _snippet(self, text: str) -> str:
        match = self._pattern.search(text)
        if not match:
            return ""
        start, end = max(0, match.start() - 25), match.end() + 60
        return "…" * (start > 0) + one_line(text[start:end], 400) + "…" * (end < len(text))


def search(library: Library, summaries: list[Summary], query: str) -> Iterator[Hit | None]:
    """One result for each session in turn, so that a caller can show progress or give up."""
    return map(_Search(library, query).in_session, summaries)
