"""Slow, blocking work that neither a cancelled task nor quitting has to wait for.

Python joins the threads of `asyncio.to_thread` at exit, so one slow file would hold up quitting.
Use this only for work that is safe to abandon half done, such as reading.
"""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")

_abandoned: contextvars.ContextVar[threading.Event] = contextvars.ContextVar("abandoned")


class DaemonExecutor(ThreadPoolExecutor):
    """Runs each call in a daemon thread. asyncio takes only this base class as a loop's default."""

    def submit(self, fn: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> Future[_T]:
        future: Future[_T] = Future()
        context = contextvars.copy_context()

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(context.run(fn, *args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return future


async def in_thread(work: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
    """Like `asyncio.to_thread`. If it is cancelled, the work ends at its next checkpoint."""
    abandoned = threading.Event()

    def run() -> _T:
        _abandoned.set(abandoned)
        return work(*args, **kwargs)

    try:
        return await asyncio.wrap_future(DaemonExecutor().submit(run))
    finally:
        abandoned.set()


def checkpoint() -> None:
    """Raises CancelledError in work that `in_thread` started, once nobody waits for its result."""
    if (abandoned := _abandoned.get(None)) and abandoned.is_set():
        raise asyncio.CancelledError
