"""One provider's rate limit, shared by every request that this process sends to it."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator

from kimi_tui.core.errors import ApiError


class Throttle:
    """After a 429, requests queue up, and each is sent once the one before it is accepted.

    A `place` in the queue is any object that stands for one request through all its attempts. `out`
    is the number of requests in flight.
    """

    def __init__(self) -> None:
        self.out = 0
        self._line: list[object] = []
        self._refusal: ApiError | None = None
        self._not_before = self._probe_at = 0.0
        self._news = asyncio.Event()

    def refused(self, place: object, error: ApiError, wait: float, probe: float) -> None:
        """Hold all requests for `wait` seconds, or up to `probe` seconds while one is in flight.

        The limit may be on concurrent requests, and is then lifted only when one of them ends.
        """
        now = time.monotonic()
        self._refusal, self._not_before, self._probe_at = error, now + wait, now + probe
        if place not in self._line:
            self._line.append(place)
        self._tell()

    def leave(self, place: object) -> None:
        """Remove a request that was accepted or given up from the queue, so the next may try."""
        if place in self._line:
            self._line.remove(place)
            self._tell()

    async def wait(self, place: object, on_hold: Callable[[ApiError, float], None]) -> None:
        """Wait until this request may be sent.

        If another request's refusal holds it up, `on_hold` gets that error and the seconds to wait.
        """
        if self._line and place not in self._line:
            self._line.append(place)
            if self._refusal:
                on_hold(self._refusal, max(0, self._not_before - time.monotonic()))
        while place in self._line:
            is_first = self._line[0] is place
            opens_at = max(self._not_before, self._probe_at if self.out else 0)
            left = opens_at - time.monotonic()
            if is_first and left <= 0:
                return
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(left if is_first else None):
                    await self._news.wait()

    @contextlib.contextmanager
    def sending(self) -> Iterator[None]:
        self.out += 1
        try:
            yield
        finally:
            self.out -= 1
            self._tell()

    def _tell(self) -> None:
        self._news.set()
        self._news = asyncio.Event()
