"""Cancelling an asyncio task reliably, even if a library swallows the cancellation."""

import asyncio
import weakref
from typing import Any

_LONGEST_DEFERRAL = 200  # turns of the event loop
_PATIENCE_SECONDS = 2

_stopped: "weakref.WeakSet[asyncio.Task[Any]]" = weakref.WeakSet()


def stop_task(task: "asyncio.Task[Any]") -> None:
    """Cancel a task, and cancel it again every few seconds until it has ended.

    Calling this again does nothing, since an early second cancellation would interrupt the task's
    clean-up.
    """
    if task not in _stopped:
        _stopped.add(task)
        _cancel(task, _LONGEST_DEFERRAL)


def _cancel(task: "asyncio.Task[Any]", turns_left: int) -> None:
    loop = task.get_loop()
    if task.done():
        return
    if task.cancelling() and turns_left:
        # anyio cancels the task itself while connecting, and would swallow our cancellation along
        # with its own. So wait until it has finished.
        loop.call_soon(_cancel, task, turns_left - 1)
        return
    task.cancel()
    again = loop.call_later(_PATIENCE_SECONDS, _cancel, task, 0)
    task.add_done_callback(lambda _: again.cancel())
