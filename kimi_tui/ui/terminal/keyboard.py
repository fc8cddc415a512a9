"""From the terminal's input to Textual's events."""

import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from textual import _xterm_parser, events
from textual.message import Message

from kimi_tui.ui.terminal.pastes import Input, Pasted, PasteSplitter
from kimi_tui.ui.terminal.private_names import replace_in

_POLL = 0.1  # seconds between looks at whether to stop
_ALT_LETTER = re.compile("\x1b([ac-eg-z])")  # alt+b and alt+f are Textual's moves by a word


class InputParser:
    """Stands in for Textual's parser, which replays an escape code in a paste as keys.

    That parser still reads the keys and the mouse, but it never sees a paste.
    """

    def __init__(self, debug: bool = False, sift: Callable[[str], str] = str) -> None:
        # Textual gives up on a sequence of over 32 characters, such as an input method's commit.
        replace_in(_xterm_parser, _MAX_SEQUENCE_SEARCH_THRESHOLD=2048)
        self._keys = _xterm_parser.XTermParser(debug)
        self._splitter = PasteSplitter(sift)

    @property
    def patience(self) -> float:
        """Seconds until `tick` has something to do."""
        return max(0.0, self._splitter.deadline - time.monotonic())

    def feed(self, text: str) -> Iterator[Message]:
        return self._events(self._splitter.feed(text, time.monotonic()))

    def tick(self) -> Iterator[Message]:
        yield from self._keys.tick()
        yield from self._events(self._splitter.tick(time.monotonic()))

    def pump(
        self,
        has_input: Callable[[float], bool],
        read: Callable[[], str],
        stop: threading.Event,
    ) -> Iterator[Message]:
        """An input thread's work. `has_input` waits for at most so many seconds."""
        while not stop.is_set():
            if has_input(min(_POLL, self.patience)):
                yield from self.feed(read())
            # Time is judged only when nothing waits to be read: a busy machine is no silence.
            if not has_input(0):
                yield from self.tick()

    def _events(self, inputs: Iterable[Input]) -> Iterator[Message]:
        for part in inputs:
            if isinstance(part, Pasted):
                yield events.Paste(part.text)
            elif part.text == "\x1b":  # waited for already
                yield events.Key("escape", "\x1b")
            else:
                yield from self._typed(part.text)

    def _typed(self, text: str) -> Iterator[Message]:
        """Textual's parser would wait for more after alt and a letter, and type two of them."""
        for position, piece in enumerate(_ALT_LETTER.split(text)):
            if position % 2:
                yield events.Key(f"alt+{piece}", None)
            elif piece:
                yield from self._keys.feed(piece)
