"""Telling what was pasted from what was typed, before anything is read as a key."""

import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kimi_tui.ui.terminal.background import UNFINISHED_ANSWER

START, END = "\x1b[200~", "\x1b[201~"

# Each of these is the number of seconds without input after which we conclude that...
_BURST = 0.02  # ...a line's enter was typed, or that no further closing bracket is coming
_ESCAPE = 0.1  # ...a lone ESC was the escape key
_LONG_BURST = 0.15  # ...a paste without brackets is over; a slow link spaces its packets out
_SEQUENCE = 1.0  # ...the rest of an escape sequence is not coming
_STALL = 3.0  # ...a paste's closing bracket may be lost

_LONG_LINE = 1000  # characters; nobody types so many at once
_KEY_LENGTH = 64  # a read that is longer than this is more than a key or a move of the mouse

# With extended keys on, tmux sends pasted control characters as it would typed ones: as ctrl and
# a letter or as the bare code, in either of two encodings.
_ENCODED = re.compile(r"\x1b\[(?:(10[569]);5u|27;5;(10[569])~|(9|10|13)(?:;\d)?u)")
_NEWLINE_KEY = r"\x1b\[(?:106;5u|27;5;106~)"
_BREAK = re.compile(rf"\r\n|[\r\n]|{_NEWLINE_KEY}")
# Colours, erasures and links come with copied logs, and no key sends them.
_DECORATION = r"\x1b\[[\d;:]*[mK]|\x1b\(B|\x1b\][^\x00-\x1f]*(?:\x07|\x1b\\)"
_TEXT = rf"(?:[^\x00-\x08\x0b\x0c\x0e-\x1f\x7f]++|{_NEWLINE_KEY}|{_DECORATION})++"
_KEY = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1bO.|\x1b[^\x1b]|."
_TEXT_OR_KEY = re.compile(rf"(?P<text>{_TEXT})|{_KEY}", re.DOTALL)
# One key, or a run of ctrl+c, ctrl+d, ctrl+q and escape from a user who is trying to get out.
_ONE_KEY = re.compile(rf"{_KEY}|[\x03\x04\x11\x1b]+", re.DOTALL)
_POINTING = re.compile(r"\x1b\[(?:<[\d;-]+[mM]|[IO])")  # mouse events and window focus events
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|O)?")


class Typed(NamedTuple):
    text: str


class Pasted(NamedTuple):
    text: str


Input = Typed | Pasted


def _pasted(raw: str) -> Pasted:
    text = _ENCODED.sub(lambda match: chr(int(match[match.lastindex or 0]) & 0x1F), raw)
    return Pasted(text.replace("\x00", "").replace("\r\n", "\n").replace("\r", "\n"))


def _has_several_lines(text: str) -> bool:
    first = _BREAK.search(text)
    if first is None or first.end() == len(text) or not text.strip("\r\n"):
        return False
    is_enter_and_a_letter = first.start() == 0 and first.end() == len(text) - 1  # fast typing
    return not is_enter_and_a_letter


def _judge(text: str) -> Iterator[Input]:
    """Decide whether text that arrived at once, without paste brackets, was typed or pasted.

    The text must hold no keys other than characters, tabs and line breaks.
    """
    if len(text) > _LONG_LINE:  # a regex on long text would hold the GIL for too long
        lines = _pasted(text).text
        if text.endswith(("\r", "\r\n")) and lines.count("\n") == 1:
            yield from (Pasted(lines.removesuffix("\n")), Typed("\r"))
        else:
            yield Pasted(lines)
    elif _has_several_lines(text):
        yield _pasted(text)
    else:
        yield Typed(text.replace("\r\n", "\r"))


def _closing_bracket(text: str) -> int:
    """The index of the bracket that ends the paste.

    Pasted text may itself contain a closing bracket, so the last one before the next paste is used.
    """
    first = text.index(END)
    next_paste = text.find(START, first)
    return text.rindex(END, first, len(text) if next_paste < 0 else next_paste)


class PasteSplitter:
    """Splits the terminal's input into what was typed and what was pasted.

    Input that cannot be classified yet is held back, and `tick` must be called once `deadline` has
    passed. `sift` removes the terminal's answers to our queries from the input.
    """

    def __init__(self, sift: Callable[[str], str] = str) -> None:
        self.deadline = math.inf
        self._sift = sift
        self._lines: list[str] = []  # text outside brackets that may turn out to be a paste
        self._unfinished = ""  # the start of an escape sequence
        self._given_up = ""  # the start of an escape sequence whose rest did not come in time
        self._paste: list[str] | None = None  # what has come since an opening bracket
        self._paste_tail = ""  # the paste's last characters, to find a bracket split across reads
        self._closed = False  # a closing bracket has come
        self._stalled = False  # no closing bracket came in time, so the text so far was delivered

    def feed(self, text: str, now: float) -> Iterator[Input]:
        # The terminal's answers arrive many times a second during a reply, and must not postpone a
        # deadline. An answer split across two reads is removed later, when the reads are joined.
        if not (text := self._sift(text)):
            return
        if self._paste is not None:
            self._add_to_paste(self._paste, text, now)
            return
        if self._given_up:
            text = self._rejoined(text)
        before, bracket, pasted = (self._unfinished + text).partition(START)
        self._unfinished = ""
        yield from self._outside_brackets(self._sift(before), now)
        if bracket:
            yield from self._release()
            self._paste, self._paste_tail, self._given_up = [], "", ""
            self._add_to_paste(self._paste, pasted, now)

    def tick(self, now: float) -> Iterator[Input]:
        if now < self.deadline:
            return
        self.deadline = math.inf
        if self._paste is None:
            yield from self._release()
        elif self._closed:
            yield from self._end_paste("".join(self._paste), now)
        else:
            yield from self._stall("".join(self._paste))

    def _rejoined(self, text: str) -> str:
        """Put the start of a timed-out escape sequence back before `text`, if `text` continues it.

        The link may stall inside an opening bracket or an answer, and the rest of the sequence must
        not be read as keys.
        """
        joined, self._given_up = self._given_up + text, ""
        if (sifted := self._sift(joined)) != joined:
            return sifted
        goes_on = START.startswith(joined[: len(START)]) or UNFINISHED_ANSWER.match(joined)
        return joined if goes_on and len(joined) > 2 else text

    def _outside_brackets(self, text: str, now: float) -> Iterator[Input]:
        cut_short = UNFINISHED_ANSWER.search(text) or _UNFINISHED.fullmatch(
            text, text.rfind("\x1b")
        )
        if cut_short:
            text, self._unfinished = text[: cut_short.start()], cut_short[0]
        for match in _TEXT_OR_KEY.finditer(text):
            if match["text"]:
                self._lines.append(match[0])
            else:
                yield from self._release_lines()
                yield Typed(match[0])
        # The first few reads are enough to decide, and joining a long paste each time would be
        # slow.
        held = "".join(part[: _LONG_LINE + 1] for part in self._lines[:8])
        if len(held) > _LONG_LINE or _has_several_lines(held):
            wait = _LONG_BURST
        elif _BREAK.search(held):
            wait = _BURST
        else:
            yield from self._release_lines()
            wait = math.inf
        if self._unfinished:
            wait = _ESCAPE if self._unfinished in ("\x1b", "\x1bO") else _SEQUENCE
        self.deadline = now + wait

    def _release_lines(self) -> Iterator[Input]:
        lines, self._lines = self._lines, []
        if lines:
            yield from _judge("".join(lines))

    def _release(self) -> Iterator[Input]:
        yield from self._release_lines()
        self._given_up, self._unfinished = self._unfinished, ""
        # One or two characters are escape, or alt with a character. Longer fragments are not keys,
        # and alt+] is not used by this program.
        if 0 < len(self._given_up) <= 2 and self._given_up != "\x1b]":
            yield Typed(self._given_up)

    def _add_to_paste(self, paste: list[str], text: str, now: float) -> None:
        paste.append(text)
        recent = self._paste_tail + text
        self._paste_tail = recent[1 - len(END) :]
        if END in recent or (self._closed and len(text) > _KEY_LENGTH):
            self._closed, self.deadline = True, now + _BURST
        elif not self._closed:
            self.deadline = now + (_LONG_BURST if self._stalled else _STALL)

    def _end_paste(self, text: str, now: float) -> Iterator[Input]:
        self._paste, self._closed, self._stalled = None, False, False
        end = _closing_bracket(text)
        if end:
            yield _pasted(self._sift(text[:end]))
        yield from self.feed(text[end + len(END) :], now)

    def _stall(self, text: str) -> Iterator[Input]:
        """Handle a paste whose closing bracket is overdue, by delivering the text so far.

        Either the link is frozen or the bracket is lost, and only the next input can tell which.
        More text continues the paste. A key that arrives alone was typed by the user, and ends the
        paste.
        """
        text = self._sift(text)
        if self._stalled:
            text = _POINTING.sub("", text)
        if self._stalled and _ONE_KEY.fullmatch(text) and text != END[:2]:
            self._paste, self._stalled = None, False
            yield Typed(text)
            return
        cut = text.rfind("\x1b")
        if cut < 0 or not END.startswith(text[cut:]):
            cut = len(text)
        self._paste, self._stalled = [text[cut:]], True
        if cut:
            yield _pasted(text[:cut])
