"""How far a slow conversion has got, for whoever is waiting for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str], None]

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


def report(text: str) -> None:
    """Does nothing unless someone is listening."""
    if listener := _listener.get():
        listener(text)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """The listener is called in the thread that converts, also through `asyncio.to_thread`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
