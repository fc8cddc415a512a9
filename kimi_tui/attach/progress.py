"""How far a slow conversion has got, for whoever is waiting for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from kimi_tui.core.threads import checkpoint

Listener = Callable[[str], None]

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


def report(text: str) -> None:
    """This is also where a conversion ends if the user has stopped it."""
    checkpoint()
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
