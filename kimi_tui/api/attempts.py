"""Sending a request again: how often, after what wait, and to which address."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from kimi_tui.api.throttle import Throttle
from kimi_tui.core.catalog import Provider
from kimi_tui.core.errors import ATTEMPTS, ApiError, Retry

MAX_RETRY_AFTER = 300

# These are in units of `retry_delay`, which is a second unless the config says otherwise.
RATE_PATIENCE = 120  # long enough for a per-minute limit to reset twice
LONGEST_WAIT = 20

OnRetry = Callable[[Retry], None]
T = TypeVar("T")


class Attempts:
    """The attempts to send one request. This object also stands for it in the throttle's queue."""

    def __init__(self, provider: Provider, delay: float, throttle: Throttle) -> None:
        self._provider = provider
        self._delay = delay
        self._throttle = throttle
        self._made = 0
        self._failures = 0  # other than rate limits
        self._patience = RATE_PATIENCE * delay
        self._given_up = False

    def accepted(self) -> None:
        """Note that the server accepted the request, so that the next in the queue may try."""
        self._throttle.leave(self)

    def give_up(self) -> None:
        """Stop retrying: the error that is being raised is final, whatever its kind."""
        self._given_up = True

    async def run(self, send: Callable[[str], Awaitable[T]], on_retry: OnRetry) -> T:
        """Call `send` with a base URL until it succeeds or fails with an error that is final."""
        throttle = self._throttle
        try:
            while True:
                await throttle.wait(self, lambda e, wait: on_retry(Retry(e, wait, 1, shared=True)))
                others_were_out = throttle.out > 0
                try:
                    with throttle.sending():
                        return await send(self._base())
                except ApiError as error:
                    retry = self._plan(error, crowded=others_were_out or throttle.out > 0)
                    if retry is None:
                        raise
                on_retry(retry)
                if retry.error.kind == "rate":
                    throttle.refused(self, retry.error, retry.seconds, LONGEST_WAIT * self._delay)
                else:
                    await asyncio.sleep(retry.seconds)
        finally:
            throttle.leave(self)

    def _on_fallback(self) -> bool:
        return bool(self._provider.fallback_url) and self._made >= ATTEMPTS // 2

    def _base(self) -> str:
        return self._provider.fallback_url if self._on_fallback() else self._provider.base_url

    def _plan(self, error: ApiError, *, crowded: bool) -> Retry | None:
        """Plan the retry after a failed attempt, or return None to give up.

        `crowded` says that other requests of ours were in flight at the same time.
        """
        asked_for = error.retry_after or 0
        if self._given_up or not error.temporary or asked_for > MAX_RETRY_AFTER:
            return None
        backoff = self._delay * min(2**self._made, LONGEST_WAIT)
        if error.kind != "rate":
            self._made += 1
            self._failures += 1
            if self._failures == ATTEMPTS:
                return None
            return Retry(error, asked_for or backoff, self._failures + 1, self._on_fallback())
        # Moonshot asks for one second even when its limit lifts in a minute.
        wait = max(asked_for, backoff)
        if crowded:
            # Our own requests may be what fills the limit, and they can take minutes.
            return Retry(error, wait, self._made + 1, self._on_fallback(), shared=True)
        self._made += 1
        if self._patience <= 0 and self._made >= ATTEMPTS:
            return None
        patience, self._patience = max(self._patience, wait), self._patience - wait
        return Retry(error, wait, self._made + 1, self._on_fallback(), patience=patience)
