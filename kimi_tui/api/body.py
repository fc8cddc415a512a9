"""Reading a response's body, whatever it turns out to be, within limits."""

import asyncio
import codecs
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import ClassVar, cast

import httpx
from httpx_sse import EventSource

from kimi_tui.api import faults
from kimi_tui.api.assembler import Assembler
from kimi_tui.core.errors import ApiError

MAX_EVENT_CHARS = 16 << 20
USAGE_WAIT = 5


async def text_chunks(response: httpx.Response) -> AsyncGenerator[str, None]:
    """The body's text, in as few pieces as its arrival allows.

    httpx yields each HTTP chunk alone, and a server makes one for each token. Reading ahead in a
    task lets everything after this work once for each read from the socket.
    """
    arrived: list[bytes] = []
    news = asyncio.Event()

    # Where there is nothing to decompress, httpx's layers above the stream only cost time.
    plain = "content-encoding" not in response.headers and not response.is_stream_consumed
    source = cast(httpx.AsyncByteStream, response.stream) if plain else response.aiter_bytes()

    async def read_ahead() -> None:
        try:
            async for data in source:
                if not arrived:
                    news.set()
                arrived.append(data)
        finally:
            news.set()

    # JSON and SSE are UTF-8, whatever a header says.
    decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
    reader = asyncio.create_task(read_ahead())
    try:
        while arrived or not reader.done():
            await news.wait()
            news.clear()
            data = b"".join(arrived)
            arrived.clear()
            yield decoder.decode(data)
        reader.result()
        yield decoder.decode(b"", final=True)
    finally:
        reader.cancel()
        await asyncio.gather(reader, return_exceptions=True)


def _oversize() -> ApiError:
    return ApiError("oversize", f"more than {MAX_EVENT_CHARS >> 20} MB")


async def read_whole(chunks: AsyncGenerator[str, None], start: str = "") -> str:
    pieces, size = [start], 0
    async for text in chunks:
        size += len(text)
        if size > MAX_EVENT_CHARS:
            raise _oversize()
        pieces.append(text)
    return "".join(pieces)


class _EventText:
    """What httpx-sse reads in place of the response.

    It would buffer an endless event, and drop a last one with no blank line after it.
    """

    headers: ClassVar = {"content-type": "text/event-stream"}

    def __init__(self, start: str, chunks: AsyncGenerator[str, None], reply: Assembler) -> None:
        self._reply = reply
        self._start = start
        self._chunks = chunks
        self.since_event = 0

    async def aiter_text(self) -> AsyncGenerator[str, None]:
        yield self._start
        self._reply.flush()
        async for text in self._chunks:
            self.since_event += len(text)
            if self.since_event > MAX_EVENT_CHARS:
                raise _oversize()
            yield text
            self._reply.flush()  # every event in that text has been fed by now
        yield "\n\n"


async def read_reply(response: httpx.Response, reply: Assembler) -> None:
    """The body's first character decides how it is read, since content types are often wrong."""
    async with aclosing(text_chunks(response)) as chunks:
        start = ""
        async for text in chunks:
            if start := text.lstrip():
                break
        if start[:1] in "deir:":  # an SSE field, a comment, or nothing at all
            return await _read_events(_EventText(start, chunks, reply), reply)
        body = await read_whole(chunks, start)
    reply.feed(body)
    reply.flush()
    if not (reply.has_output or reply.finish_reason):
        raise ApiError("gateway", faults.from_body(200, body).detail)
    reply.finish_reason = reply.finish_reason or "stop"
    return None


async def _read_events(source: _EventText, reply: Assembler) -> None:
    events = EventSource(cast(httpx.Response, source)).aiter_sse()
    try:
        async with asyncio.timeout(None) as deadline, aclosing(events):
            async for event in events:
                source.since_event = 0
                data = event.data.strip()
                if data == "[DONE]":
                    break
                if data:
                    reply.feed(data)
                if reply.finish_reason and deadline.when() is None:
                    # The reply is whole; a server that never hangs up must not hold the chat.
                    deadline.reschedule(asyncio.get_running_loop().time() + USAGE_WAIT)
    except (TimeoutError, httpx.RequestError):
        if not reply.finish_reason:
            raise
    finally:
        reply.flush()
    if not reply.finish_reason:
        raise ApiError("cut")
