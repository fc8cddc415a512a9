"""Joining the HTTP chunks of one socket read into one, before httpcore sees them.

A server sends a chunk for each token, and httpcore's work on each takes most of the CPU time of a
long reply. Anything but a plain small chunk passes unchanged, so httpcore still checks the framing.
"""

import re
from typing import Any

import httpcore

_CHUNKED_OK = re.compile(rb"(?is)HTTP/1\.1 200.*\r\ntransfer-encoding: *chunked\r\n")
_SIZE_LINE = re.compile(rb"([0-9a-fA-F]{1,4})\r\n")
_PART_OF_SIZE_LINE = re.compile(rb"[0-9a-fA-F]{0,4}\r?")


class Joiner:
    """Rewrites the bytes of one response."""

    def __init__(self) -> None:
        self.held = b""  # the start of a chunk whose end has not come
        self._head: bytes | None = b""
        self._joining = False

    def rewrite(self, data: bytes) -> bytes:
        if self._head is None:
            return self._join(data) if self._joining else data
        head, blank_line, body = (self._head + data).partition(b"\r\n\r\n")
        if not blank_line:
            self._head = head
            return data
        self._head, self._joining = None, bool(_CHUNKED_OK.match(head + blank_line))
        return data[: len(data) - len(body)] + self.rewrite(body)

    def _join(self, new: bytes) -> bytes:
        data, at = self.held + new, 0
        contents = []
        while size_line := _SIZE_LINE.match(data, at):
            start = size_line.end()
            end = start + int(size_line[1], 16)
            if end == start or data[end : end + 2] != b"\r\n":
                # Keep joining if this chunk is only incomplete; stop if it is the last one or is
                # damaged.
                self._joining = end > start and end + 2 > len(data)
                break
            contents.append(data[start:end])
            at = end + 2
        else:
            self._joining = bool(_PART_OF_SIZE_LINE.fullmatch(data, at))
        self.held, rest = (data[at:], b"") if self._joining else (b"", data[at:])
        content = b"".join(contents)
        return b"%x\r\n%s\r\n%s" % (len(content), content, rest) if content else rest


class _JoiningStream(httpcore.AsyncNetworkStream):
    def __init__(self, stream: httpcore.AsyncNetworkStream) -> None:
        self._stream = stream
        self._joiner = Joiner()

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        while data := await self._stream.read(max_bytes, timeout):
            if rewritten := self._joiner.rewrite(data):
                return rewritten
        held, self._joiner.held = self._joiner.held, b""
        return held

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._joiner = Joiner()  # what is read next is the start of a response
        await self._stream.write(buffer, timeout)

    async def start_tls(self, *args: Any, **options: Any) -> httpcore.AsyncNetworkStream:
        return _JoiningStream(await self._stream.start_tls(*args, **options))

    async def aclose(self) -> None:
        await self._stream.aclose()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)


class JoiningBackend(httpcore.AnyIOBackend):
    async def connect_tcp(self, *args: Any, **options: Any) -> httpcore.AsyncNetworkStream:
        return _JoiningStream(await super().connect_tcp(*args, **options))
