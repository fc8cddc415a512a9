"""One provider's rate limit, shared by every request that this process sends to it."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator

from kimi_tui.core.errors import ApiError


class Throttle:
    """After a 429, requests stand in one line and go in order, each once the last is accepted.

    A place in the line is any object that stands for one request through all its attempts.
    """

    def __init__(self) -> None:
        self.out = 0
        self._line: list[object] = []
        self._refusal: ApiError | None = None
        self._not_before = self._probe_at = 0.0
        self._news = asyncio.Event()

    def refused(self, place: object, error: ApiError, wait: float, probe: float) -> None:
        """Hold everything for `wait` seconds, and up to `probe` while a request is still out.

        The limit may be on requests at a time, and then only the end of one lifts it.
        """
        now = time.monotonic()
        self._refusal, self._not_before, self._probe_at = error, now + wait, now + probe
        if place not in self._line:
            self._line.append(place)
        self._tell()

    def leave(self, place: object) -> None:
        """The request was accepted or given up, so the next may try."""
        if place in self._line:
            self._line.remove(place)
            self._tell()

    async def wait(self, place: object, on_hold: Callable[[ApiError, float], None]) -> None:
        """`on_hold` is told why and for how long, if another request's refusal holds this one."""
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
