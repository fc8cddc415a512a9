"""Tracks how far the terminal is behind, so that a slow link gets fewer frames, not late ones.

A finished write does not mean that the terminal has the data: the pty, sshd and TCP can each buffer
seconds of frames. So a status request is sent after about every kilobyte, and the terminal answers
it once it has processed everything before it.
"""

import math
import threading
from collections import deque

REQUEST, ANSWER = "\x1b[5n", "\x1b[0n"

# This many unconfirmed bytes hold the next frame back. They take 30 ms at 256 kbit/s.
_WINDOW = 1024
_WINDOW_AFTER_INPUT = 4096  # larger, so that a key's echo does not wait for a round trip
_AFTER_INPUT = 0.1  # seconds for which a frame counts as caused by the user
_LOST = 2.0  # seconds after which an answer is no longer waited for

# A terminal that has never answered is assumed to be on a slow link. Frames caused by the user's
# input are exempt from this limit.
_ASSUMED_RATE = 24_000  # bytes a second
_ASSUMED_WINDOW = 8192


class Backlog:
    """Decides whether the terminal has room for another frame.

    The event loop reports what is sent, and the input thread reports the terminal's answers.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._answers = False
        self._requests: deque[int] = deque()  # the bytes that each unanswered request covers
        self._uncovered = _WINDOW  # bytes since the last request; the first frame gets one
        self._waiting_since = 0.0
        self._input_at = -math.inf
        self._assumed_clear_at = 0.0

    def note_input(self, now: float) -> None:
        self._input_at = now

    def has_room(self, now: float) -> bool:
        after_input = now - self._input_at < _AFTER_INPUT
        with self._changed:
            if now - self._waiting_since > _LOST:
                self._requests.clear()
            if self._answers:
                return sum(self._requests) < (_WINDOW_AFTER_INPUT if after_input else _WINDOW)
        return after_input or (self._assumed_clear_at - now) * _ASSUMED_RATE < _ASSUMED_WINDOW

    def add(self, size: int, now: float) -> str:
        """Count a frame of `size` bytes.

        Return a status request to send after it, if one is due.
        """
        if now - self._input_at >= _AFTER_INPUT:
            self._assumed_clear_at = max(now, self._assumed_clear_at) + size / _ASSUMED_RATE
        self._uncovered += size
        if self._uncovered < _WINDOW:
            return ""
        with self._changed:
            if not self._requests:
                self._waiting_since = now
            self._requests.append(self._uncovered)
        self._uncovered = 0
        return REQUEST

    def sift(self, text: str, now: float) -> str:
        """Count the answers in some input, and return it without them."""
        if count := text.count(ANSWER):
            with self._changed:
                self._answers, self._waiting_since = True, now
                for _ in range(min(count, len(self._requests))):
                    self._requests.popleft()
                self._changed.notify_all()
        return text.replace(ANSWER, "")

    def expect_answers(self) -> None:
        """Expect answers to status requests, because the terminal has answered another question."""
        with self._changed:
            self._answers = True

    def settle(self, seconds: float) -> None:
        """Wait for the answers that are due, which would otherwise be typed into the shell."""
        with self._changed:
            if self._answers:
                self._changed.wait_for(lambda: not self._requests, seconds)
            self._requests.clear()
