"""Asking the terminal whether its background is dark or light, without waiting for the answer."""

import re
import threading
import time
from collections.abc import Callable

from kimi_tui.ui.terminal.backlog import ANSWER as STATUS_ANSWER
from kimi_tui.ui.terminal.quirks import in_gnu_screen

QUESTION = "\x1b]11;?\a"

_ANSWER = re.compile(r"\x1b\]11;([ -~]{0,40})(?:\a|\x1b\\)")
# Matches an answer that is cut off at the end of a read, once two characters of it have arrived.
UNFINISHED_ANSWER = re.compile(r"\x1b\](?:1|11|11;[ -~]{0,40}\x1b?)?\Z")
_RGB = re.compile(r"rgba?:([0-9a-f]{1,4})/([0-9a-f]{1,4})/([0-9a-f]{1,4})", re.IGNORECASE)
_DUE_WITHIN = 1.0  # seconds after the question


def _is_light(colour: str) -> bool:
    if not (match := _RGB.match(colour)):
        return False
    red, green, blue = (int(part, 16) / int("f" * len(part), 16) for part in match.groups())
    return 0.299 * red + 0.587 * green + 0.114 * blue > 0.5


class Background:
    """Asks the terminal for its background colour, and calls `on_light` if the colour is light.

    The event loop sends the question, and the input thread finds the answer.
    """

    def __init__(self, on_light: Callable[[], object]) -> None:
        self.answered = False
        self._on_light = on_light
        self._asked_at: float | None = None
        self._nothing_due = threading.Event()

    def ask(self, write: Callable[[str], None]) -> None:
        """Send the question, at most once.

        GNU Screen is not asked, because it may repeat the question later, and the shell would then
        get the answer.
        """
        if self._asked_at is None and not in_gnu_screen():
            self._asked_at = time.monotonic()
            write(QUESTION)

    def sift(self, text: str) -> str:
        """Note the answer in some input, and return the input without it."""
        if self._asked_at is None:
            return text
        if match := _ANSWER.search(text):
            if not self.answered and _is_light(match[1]):
                self._on_light()
            self.answered = True
        # Terminals answer in order, so an answer to a later status request means that the terminal
        # has ignored the colour question.
        if match or STATUS_ANSWER in text:
            self._nothing_due.set()
        return _ANSWER.sub("", text) if match else text

    def settle(self) -> None:
        """Wait briefly for an answer that is still due, so that it is not typed into the shell."""
        if self._asked_at is not None:
            self._nothing_due.wait(max(0.0, self._asked_at + _DUE_WITHIN - time.monotonic()))
