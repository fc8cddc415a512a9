"""A reply's server-sent events. httpx-sse parses them, and this adapts real servers to it."""

import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from typing import cast

import httpx
from httpx_sse import EventSource

from kimi_tui.api import faults
from kimi_tui.api.assembler import Assembler

# `error` is not a standard SSE field, but llama.cpp has used it.
_FIELD = re.compile(r"(?m)^(?::|data:|event:|id:|retry:|error: \{)")
_ERROR_FIELD = re.compile(r"(?m)^error:")
_OTHER_FIELD = re.compile(r"[\w-]*(?::|\Z)")


def starts_stream(start: str) -> bool | None:
    """Whether a body that starts with this text is an event stream, or None if not yet known."""
    if not _OTHER_FIELD.match(start):
        return False
    return True if _FIELD.search(start) else None if len(start) < 4096 else False


class _Body:
    """What httpx-sse reads in place of the response, whose content type is often wrong."""

    def __init__(self, chunks: AsyncIterator[str], on_text: Callable[[int], None]) -> None:
        self.headers = {"content-type": "text/event-stream"}
        self._chunks, self._on_text = chunks, on_text

    async def aiter_text(self) -> AsyncIterator[str]:
        """Yield whole lines only, so that a field's name is never cut in two."""
        open_line: list[str] = []
        async for text in self._chunks:
            lines, newline, rest = text.rpartition("\n")
            if newline:
                yield _standard("".join([*open_line, lines, newline]))
                open_line.clear()
            open_line.append(rest)
            self._on_text(len(text))
        yield _standard("".join(open_line)) + "\n\n"  # the last event may lack its blank line


def _standard(lines: str) -> str:
    return _ERROR_FIELD.sub("event: error\ndata:", lines) if "error:" in lines else lines


async def read_events(
    chunks: AsyncGenerator[str, None], reply: Assembler, on_text: Callable[[int], None]
) -> None:
    """Feed a stream's events to `reply`.

    After each read, `on_text` gets the number of characters since the last whole event.
    """
    unfinished = 0

    def count(size: int) -> None:
        nonlocal unfinished
        unfinished += size
        on_text(unfinished)

    source = EventSource(cast(httpx.Response, _Body(chunks, count)))
    async with aclosing(source.aiter_sse()) as events:
        async for event in events:
            unfinished, name, data = 0, event.event.strip(), event.data.strip()
            if name == "error":
                raise faults.from_body(200, data)
            if data == "[DONE]":
                reply.finish()
                return
            # A named event, such as a keep-alive, counts only if it holds a part of the reply.
            if data and (name == "message" or '"choices"' in data or '"usage"' in data):
                reply.feed(data)
