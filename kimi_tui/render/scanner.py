"""Markdown's block structure, found line by line.

A parser that takes whole documents must read a long fence, list or table again for each new word.
This one never looks back: a finished block is final, and none is large. Inline markup is left to
markdown-it.
"""

import copy
import re
from typing import NamedTuple

from kimi_tui.render.model import Block
from kimi_tui.render.table import alignments, cells

MAX_DEPTH = 12
PARAGRAPH_CHARS = 1500
CODE_LINES, MAX_CODE_LINES, MAX_CODE_CHARS = 16, 120, 8000
BAR = "▎ "

_STARTERS = frozenset(" \t>-*+_=#`~$\\|:0123456789")
_QUOTE = re.compile(r" {0,3}>[ \t]?")
_ITEM = re.compile(r"( {0,3})([-*+]|([0-9]{1,9})[.)])(?:( {1,4})(?! )|[ \t]|$)")
_TASK = re.compile(r"\[([ xX])\] ")
_FENCE = re.compile(r"( {0,3})(`{3,}(?=[^`]*$)|~{3,})(.*)")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+|$)")
_RULE = re.compile(r" {0,3}([-*_])[ \t]*(?:\1[ \t]*){2,}+$")
_UNDERLINE = re.compile(r" {0,3}(=+|-{2,})[ \t]*$")
_MATHS = {"$$": "$$", "\\[": "\\]"}


class _Frame(NamedTuple):
    """An open quote (`indent` 0) or list item. `written` and `shown` are an item's numbers."""

    indent: int
    marker: str
    written: int = -1
    shown: int = -1

    @property
    def blank(self) -> str:
        return " " * len(self.marker) if self.indent else BAR


def _dedent(text: str, columns: int) -> tuple[str, int]:
    """The text less up to that much indentation, and how much was missing."""
    position = 0
    while columns > 0 and position < len(text) and text[position] in " \t":
        columns -= 4 if text[position] == "\t" else 1
        position += 1
    return " " * -columns + text[position:], max(columns, 0)


def _lexer_at_rest(code: str) -> bool:
    """A guess that no string or comment is open, so that the next piece can be lexed alone."""
    pairs = (("/*", "*/"), ("<!--", "-->"), ("<script", "</script"), ("<style", "</style"))
    return not any(code.count(quote) % 2 for quote in ('"""', "'''", "`")) and all(
        code.rfind(opener) <= code.rfind(closer) for opener, closer in pairs
    )


class Scanner:
    """`mode` is "markdown", "plain" or the name of a language."""

    def __init__(self, mode: str = "markdown") -> None:
        self.blocks: list[Block] = []
        self._stack: tuple[_Frame, ...] = ()
        self._marked = 0  # how many frames have shown their marker
        self._started = self._blank = False
        self._open: Block | None = None
        self._lines: list[str] = []
        self._size = 0
        self._fence: tuple[str, int] | None = None
        self._verbatim = mode != "markdown"
        if self._verbatim:
            self._begin("plain" if mode == "plain" else "code", info=mode)

    def preview(self, partial: str, *, joined: bool) -> list[Block]:
        """The blocks still open, as they would be if the text ended after `partial`."""
        ending = copy.copy(self)
        ending.blocks, ending._lines = [], self._lines.copy()
        if partial:
            ending.feed(partial, joined=joined)
        ending._close()
        if ending._marked < len(ending._stack):
            ending._single("text", "")
        return ending.blocks

    def feed(self, text: str, *, joined: bool = False) -> None:
        """Take a line, or with `joined` a further piece of the last one."""
        if joined:
            if self._open is None or self._open.kind == "table":
                self._close()
                self._begin("text")
            self._flush()
            assert self._open
            self._open = self._open._replace(joined=True)
            self._add(text)
        elif self._verbatim:
            self._add(text)
        elif not self._stack and self._fence is None and text[:1] not in _STARTERS and text:
            self._text(text)
        else:
            self._line(text)

    def _line(self, text: str) -> None:
        text, depth = self._enter(text)
        inside = depth == len(self._stack)
        if self._fence and inside:
            return self._fenced(text, *self._fence)
        if not text.strip():
            return self._empty(depth)
        kind = self._open.kind if self._open else ""
        if kind == "text" and inside and self._retitle(text):
            return None
        text, frames = self._openers(text, depth, in_paragraph=kind == "text" and inside)
        if not frames and not inside and kind == "text" and not self._starts_block(text):
            return self._text(text)  # a lazy continuation
        if frames or not inside:
            self._leave(depth)
            self._stack += frames
        return self._leaf(text) if text.strip() else None

    def _enter(self, text: str) -> tuple[str, int]:
        """The line without the prefixes of open containers, and how many it continues."""
        for depth, frame in enumerate(self._stack):
            if frame.indent:
                inner, missing = _dedent(text, frame.indent)
                if missing and inner:
                    return text, depth
                text = inner
            elif match := _QUOTE.match(text):
                text = text[match.end() :]
            else:
                return text, depth
        return text, len(self._stack)

    def _openers(self, text: str, depth: int, in_paragraph: bool) -> tuple[str, tuple[_Frame, ...]]:
        frames: tuple[_Frame, ...] = ()
        while depth + len(frames) < MAX_DEPTH and not _RULE.match(text):
            if match := _QUOTE.match(text):
                frames += (_Frame(0, BAR),)
                text = text[match.end() :]
            elif match := _ITEM.match(text):
                # "1984. It was" in the middle of a paragraph starts no list.
                if in_paragraph and not frames and (len(match[2]) > 3 or match.end() == len(text)):
                    break
                indent = match.end(2) + len(match[4] or " ")
                text = text[match.end() :]
                frame = self._item(indent, match[3], depth, frames)
                if task := _TASK.match(text):
                    box = "☐ " if task[1] == " " else "☑ "
                    frame = frame._replace(marker=frame.marker + box if match[3] else box)
                    text = text[task.end() :]
                frames += (frame,)
            else:
                break
        return text, frames

    def _item(self, indent: int, digits: str | None, depth: int, new: tuple[_Frame, ...]) -> _Frame:
        if digits is None:
            level = sum(bool(f.indent) and f.written < 0 for f in self._stack[:depth] + new)
            return _Frame(indent, "•◦▪"[level % 3] + " ")
        written = shown = int(digits)
        if not new and depth < len(self._stack) and self._stack[depth].written == written:
            shown = self._stack[depth].shown + 1  # a list written as 1. 1. 1.
        return _Frame(indent, f"{shown}. ", written, shown)

    def _leave(self, depth: int) -> None:
        self._close()
        if self._marked < len(self._stack) > depth:
            self._single("text", "")  # an empty item still shows its marker
        self._stack = self._stack[:depth]
        self._marked = min(self._marked, depth)

    def _empty(self, depth: int) -> None:
        if self._open and self._open.kind == "code" and depth == len(self._stack):
            self._add("")  # indented code goes on across blank lines
        else:
            self._leave(depth)
        self._blank = True

    @staticmethod
    def _starts_block(text: str) -> bool:
        maths = text.lstrip()[:2] in _MATHS
        return maths or any(pattern.match(text) for pattern in (_FENCE, _HEADING, _RULE))

    def _leaf(self, text: str) -> None:
        kind = self._open.kind if self._open else ""
        code, missing = _dedent(text, 4)
        bare = text.strip()
        closer = _MATHS.get(bare[:2])
        if not missing and kind not in ("text", "table"):
            if kind != "code":
                self._begin("code", roomy=True)
            self._add(code)
            self._blank = False
        elif match := _FENCE.match(text):
            language = "".join(match[3].split()[:1])
            self._begin("code", info=language, roomy=True)
            self._fence = match[2], len(match[1])
        elif match := _HEADING.match(text):
            title = text[match.end() :].strip()
            if title.rstrip("#")[-1:] in " \t":
                title = title.rstrip("#").rstrip()
            self._single("heading", title, info=str(len(match[1])), roomy=True)
        elif _RULE.match(text):
            self._single("rule", "", roomy=True)
        elif closer and bare.find(closer, 2) in (-1, len(bare) - 2):
            self._begin("maths", roomy=True)
            self._fence = closer, 0
            self._add(bare)
            if bare.endswith(closer, 2):
                self._close()
        else:
            self._text(text)

    def _text(self, text: str) -> None:
        kind = self._open.kind if self._open else ""
        if kind == "table" and "|" in text:
            self._add(text)
            self._flush()
            return
        if kind != "text":
            self._begin("text", roomy=bool(kind))
        self._add(text.lstrip(" \t"))

    def _fenced(self, text: str, fence: str, indent: int) -> None:
        assert self._open
        bare = text.strip()
        if self._open.kind == "maths":
            if bare:
                self._add(text)
            if not bare or fence in bare:  # a blank line ends maths that was never closed
                self._close()
                self._blank = not self._stack or not bare
        elif bare.startswith(fence) and not bare.strip(fence[0]) and _dedent(text, 4)[1]:
            self._close()
            self._blank = not self._stack
        else:
            self._add(_dedent(text, indent)[0] if indent else text)

    def _retitle(self, text: str) -> bool:
        """Turn the open paragraph into a heading, or its last line into a table's header."""
        assert self._open
        if not self._lines or self._open.joined:
            return False
        if match := _UNDERLINE.match(text):
            self._open = self._open._replace(kind="heading", info="1" if "=" in match[1] else "2")
            self._close()
            return True
        columns = alignments(text)
        if not columns or len(columns) != len(cells(self._lines[-1])):
            return False
        header = self._lines.pop()
        if self._lines:
            self._begin("table", info=columns, roomy=True)
        else:
            self._open = self._open._replace(kind="table", info=columns, opens=True)
        self._add(header)
        self._flush()
        return True

    def _begin(self, kind: str, *, info: str = "", roomy: bool = False) -> None:
        self._close()
        stack, marked = self._stack, self._marked
        kept = "".join(frame.blank for frame in stack[:marked])
        first = kept + "".join(frame.marker for frame in stack[marked:])
        rest = kept + "".join(frame.blank for frame in stack[marked:])
        gap = kept if self._started and (self._blank or (roomy and not stack)) else None
        self._open = Block(kind, "", first, rest, gap, info, opens=True)
        self._marked, self._started, self._blank = len(stack), True, False

    def _single(self, kind: str, text: str, *, info: str = "", roomy: bool = False) -> None:
        self._begin(kind, info=info, roomy=roomy)
        self._add(text)
        self._close()

    def _add(self, text: str) -> None:
        assert self._open
        count = len(self._lines)
        if self._open.kind != "code":
            full = self._size > PARAGRAPH_CHARS
        elif count >= MAX_CODE_LINES or self._size > MAX_CODE_CHARS:
            full = True
        else:
            full = count >= CODE_LINES and bool(text) and _lexer_at_rest("\n".join(self._lines))
        if full:
            self._flush()
        self._lines.append(text)
        self._size += len(text) + 1

    def _flush(self) -> None:
        """End this piece of the open block; the next goes on from it."""
        if self._open and self._lines:
            block = self._open
            self.blocks.append(block._replace(text="\n".join(self._lines)))
            self._open = Block(block.kind, "", block.rest, block.rest, None, block.info)
        self._lines, self._size = [], 0

    def _close(self) -> None:
        if self._open is None:
            return
        if self._open.kind == "code" and self._fence is None and not self._verbatim:
            while self._lines and not self._lines[-1]:
                self._lines.pop()
        if self._open.opens and not self._lines and not self._verbatim:
            self._lines.append("")
        self._flush()
        self._open = self._fence = None
