"""A request's body, which knows when it was sent and lets go of its bytes."""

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
    """httpx keeps a request in a reference cycle with its response, until a full collection.

    Given plain bytes, it would hold every turn's copy of a chat's photos.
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
        """The seconds since the last byte went out. None if it has not."""
        return None if self._sent_at is None else time.monotonic() - self._sent_at

    def release(self) -> None:
        self._data = b""
