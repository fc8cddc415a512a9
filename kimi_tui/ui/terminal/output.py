"""Writing to the terminal without ever waiting for it."""

import os
import select
import threading
from collections.abc import Callable


class Output:
    """Queues writes for a thread, which makes them in order.

    `on_broken` is called on that thread if the terminal is gone.
    """

    def __init__(self, descriptor: int, on_broken: Callable[[], None]) -> None:
        self.unwritten = 0  # bytes
        self._descriptor = descriptor
        self._on_broken = on_broken
        self._queue: list[bytes] = []
        self._changed = threading.Condition()
        threading.Thread(target=self._run, name="terminal-output", daemon=True).start()

    def write(self, data: bytes) -> None:
        with self._changed:
            self._queue.append(data)
            self.unwritten += len(data)
            self._changed.notify_all()

    @property
    def is_stuck(self) -> bool:
        """Whether writes are piling up, beyond the few codes that may normally be in the queue."""
        return self.unwritten > 1024

    def drain(self, seconds: float) -> None:
        """Wait until everything is written, for at most `seconds`."""
        with self._changed:
            self._changed.wait_for(lambda: not self.unwritten, seconds)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue)
                data, self._queue = b"".join(self._queue), []
            try:
                self._write_all(memoryview(data))
            except OSError:
                self._on_broken()
            with self._changed:
                self.unwritten -= len(data)
                self._changed.notify_all()

    def _write_all(self, data: memoryview) -> None:
        while data:
            try:
                data = data[os.write(self._descriptor, data) :]
            except BlockingIOError:  # another program left the terminal non-blocking
                select.select([], [self._descriptor], [])
