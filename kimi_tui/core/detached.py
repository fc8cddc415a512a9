"""Slow work that changes nothing, on a thread that can be abandoned.

Python waits at exit for the threads of `asyncio.to_thread` and of executors, but not for these.
"""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_current: ContextVar["Detached[Any] | None"] = ContextVar("detached", default=None)


class Detached(Generic[T]):
    """Pieces of work that are given the same lock as their `turn` run one at a time."""

    def __init__(
        self, function: Callable[[], T], turn: AbstractContextManager[object] | None = None
    ) -> None:
        self.future: Future[T] = Future()
        self.cancelled = False
        self.interrupt: Callable[[], object] = lambda: None
        threading.Thread(target=self._run, args=(function, turn), daemon=True).start()

    def _run(self, function: Callable[[], T], turn: AbstractContextManager[object] | None) -> None:
        _current.set(self)
        with turn or nullcontext():
            if self.future.set_running_or_notify_cancel():
                try:
                    self.future.set_result(function())
                except Exception as error:
                    self.future.set_exception(error)

    def cancel(self) -> None:
        """Work that has begun ends in its next `interruptible` part, or else runs on unheeded."""
        self.cancelled = True
        self.future.cancel()
        self.interrupt()

    async def result(self) -> T:
        """Cancelling the caller cancels the work."""
        try:
            return await asyncio.wrap_future(self.future)
        except asyncio.CancelledError:
            self.cancel()
            raise


@contextmanager
def interruptible(interrupt: Callable[[], object] = lambda: None) -> Iterator[None]:
    """If this thread's work is cancelled, call `interrupt` and raise CancelledError."""
    if (work := _current.get()) is None:
        yield
        return
    work.interrupt = interrupt
    try:
        if not work.cancelled:
            yield
    finally:
        work.interrupt = lambda: None
        if work.cancelled:
            raise CancelledError
