"""Stopping a task once, and surely."""

import asyncio
import weakref
from typing import Any

_LONGEST_DEFERRAL = 200  # turns of the event loop
_PATIENCE_SECONDS = 2

_stopped: "weakref.WeakSet[asyncio.Task[Any]]" = weakref.WeakSet()


def stop_task(task: "asyncio.Task[Any]") -> None:
    """Calling this again does nothing, since a second cancellation would interrupt the clean-up."""
    if task not in _stopped:
        _stopped.add(task)
        _cancel(task, _LONGEST_DEFERRAL)


def _cancel(task: "asyncio.Task[Any]", turns_left: int) -> None:
    loop = task.get_loop()
    if task.done():
        return
    if task.cancelling() and turns_left:
        # anyio cancels the task itself while it connects, and would swallow ours with its own.
        loop.call_soon(_cancel, task, turns_left - 1)
        return
    task.cancel()
    again = loop.call_later(_PATIENCE_SECONDS, _cancel, task, 0)
    task.add_done_callback(lambda _: again.cancel())
