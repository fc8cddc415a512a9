"""A request's body, which records when it was sent and can free its bytes."""

import time
from collections.abc import AsyncIterator
from typing import Any

import msgspec

from kimi_tui.core import tuning
from kimi_tui.core.errors import ApiError
from kimi_tui.core.language import phrase

MAX_REQUEST_BYTES = 100_000_000
_SLICE_BYTES = 1 << 16
_LARGE_REQUEST_BYTES = 8 << 20


class Payload:
    """A JSON body that httpx reads as a stream, so that its bytes can be freed after sending.

    httpx keeps a request in a reference cycle with its response until a full garbage collection.
    Given plain bytes, it would keep every turn's copy of a chat's photos in memory.
    """

    def __init__(self, body: dict[str, Any]) -> None:
        self._data = msgspec.json.encode(body, enc_hook=str)
        self._sent_at: float | None = None
        self.size = len(self._data)
        if self.size > _LARGE_REQUEST_BYTES:
            tuning.return_large_blocks_when_freed()
        if self.size > MAX_REQUEST_BYTES:
            self.release()
            raise ApiError(
                "too_large", phrase("{size} MB; the limit is 100 MB", size=f"{self.size / 1e6:.0f}")
            )

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for start in range(0, self.size, _SLICE_BYTES):
            yield self._data[start : start + _SLICE_BYTES]
        self._sent_at = time.monotonic()

    def waited(self) -> float | None:
        """The seconds since the last byte was sent, or None if the body has not all been sent."""
        return None if self._sent_at is None else time.monotonic() - self._sent_at

    def release(self) -> None:
        self._data = b""
