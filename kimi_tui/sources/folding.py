"""Comparing a quotation with a source while ignoring how each was typeset.

There are two steps. The `skeleton` of a text is only its letters and digits, and is quick to make
for a million tokens. Where two skeletons agree, the `wording` of those few lines decides. It also
keeps the punctuation and the signs, so that 1.5 is not 15 and -3 is not 3.
"""

import re
import string
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from kimi_tui.core.threads import checkpoint

# In characters: few enough to go through one by one, and to handle key presses between chunks.
_CHUNK = 2048
_ASCII = bytes(range(128))
_NOT_ALNUM = bytes(byte for byte in _ASCII if not chr(byte).isalnum())
_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())

# Markup that has letters in it: page marks and remarks of the PDF reader, tags, and link targets.
_LINK_TARGET = r"\]\((?:https?://|mailto:|[#/]|\.\.?/)(?:[^\s()]|\([^\s()]*\))*\)"
_MARKUP = re.compile(
    r"\[(?:Page \d+|(?:This page|Some of this page's) [^\]\n]*)\](?=\n|\Z)|\[\^\w+\]"
    rf"|</?(?:br ?/?|su[bp]|u|b|i|em|strong|mark)>|{_LINK_TARGET}"
)
_SAME_AS = {
    **dict.fromkeys("‐‑‒–—―−⁃﹘", "-"),
    **dict.fromkeys("‘’‚‛“”„‟«»‹›「」『』《》〈〉′″´¨ˆˇ˜¯˘˙˚¸˝ʼ", '"'),
    **dict.fromkeys("•◦▪‣●○■□∙·・", "•"),
    "。": ".",
    "、": ",",
    "【": "[",
    "】": "]",
    "⁄": "/",
    "∗": "*",
    "∼": "~",
    "ı": "i",
    "æ": "ae",
    "Æ": "ae",
    "œ": "oe",
    "Œ": "oe",
}
_HANZI = re.compile("[\u4e00-\u9fff]+")  # none of these is ever replaced
_RAISED = re.compile("[⁰¹²³⁴-⁹⁺⁻]+")
_LINE_START = re.compile(r"\n[ \t]*(?:(?:>|#+|//+|[-*+•](?=\s))[ \t]*)+")
_MINUS = re.compile(r"(?<![0-9a-z)%-])-(?=[$€£¥]?\.?\d)")
_TIMES = re.compile(r"(?<=[0-9a-z)])(?:\*| \* )(?=[0-9a-z(])")
_LAYOUT = r"\s\"'`*_~\\|\[\]#•"
_BETWEEN_DIGITS = re.compile(rf"(?<=\d)[{_LAYOUT}^-]+(?=\d)")
_IGNORED = re.compile(rf"[{_LAYOUT}^-]+|\$(?!\d)")


class Span(NamedTuple):
    start: int
    end: int


@cache
def _folded(character: str) -> str:
    """One character without its case, width, ligature or Latin accent."""
    if character in _SAME_AS:
        return _SAME_AS[character]
    if unicodedata.category(character) == "Cf":  # soft hyphens and zero-width marks
        return ""
    parts = unicodedata.normalize("NFKD", character).casefold()
    # The stroke of "≠" is a combining mark too, and must stay.
    kept = (part for part in parts if part == "\u0338" or not "\u0300" <= part <= "\u036f")
    return "".join(_SAME_AS.get(part, part) for part in kept)


@cache
def _bone(character: str) -> str:
    """What a character adds to a skeleton."""
    parts = _folded(character).replace("\u0338", "")
    return "".join(part for part in parts if unicodedata.category(part)[0] in "LNM")


@cache
def _bone_size(character: str) -> int:
    return len(_bone(character).encode())


def without_markup(text: str) -> str:
    """Replace markup with the same number of spaces, so that offsets do not change."""

    def blank(match: re.Match[str]) -> str:
        return {"<sup>": "^", "<sub>": "_"}.get(match[0], "").ljust(len(match[0]))

    return _MARKUP.sub(blank, text) if "]" in text or "<" in text else text


def link_targets(text: str) -> list[str]:
    return re.findall(_LINK_TARGET, text)


def skeleton(text: str) -> bytes:
    """Only the text's letters and digits, folded, as UTF-8.

    Replacing each unusual character in turn is many times quicker than `str.translate`.
    """
    text = without_markup(text)
    if not text.isascii():
        unusual = text.encode(errors="ignore").translate(None, _ASCII).decode()
        for character in set(_HANZI.sub("", unusual)):
            if (bone := _bone(character)) != character:
                text = text.replace(character, bone)
    return text.encode(errors="ignore").translate(_LOWER, _NOT_ALNUM)


def folded(text: str) -> str:
    return "".join(map(_folded, _RAISED.sub(r"^\g<0>", without_markup(text))))


def _digit_separator(match: re.Match[str]) -> str:
    """A symbol for a gap between two digits, where spacing matters. `_IGNORED` keeps these."""
    gap = match[0]
    return "↑" if "^" in gap else "−" if gap.strip(" \n") in ("-", "--") or gap[-1] == "-" else "␣"


def wording(text: str) -> str:
    """The text reduced to what must be equal in a quotation and its source."""
    text = _LINE_START.sub("\n", folded(text))
    text = _BETWEEN_DIGITS.sub(_digit_separator, _TIMES.sub("×", text))
    return _IGNORED.sub("", _MINUS.sub("−", text))


def core(text: str) -> Span:
    """The span from the text's first letter or digit to its last."""
    places = [at for at, character in enumerate(without_markup(text)) if _bone(character)]
    return Span(places[0], places[-1] + 1) if places else Span(0, 0)


class Index:
    """A text's skeleton, called `bones`, with a mapping back to offsets in the text."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._starts = [0]
        pieces = []
        while (start := self._starts[-1]) < len(text):
            end = self._chunk_end(start)
            pieces.append(skeleton(text[start:end]))
            self._starts.append(end)
            if len(pieces) % 64 == 0:
                checkpoint()
        self._bone_starts = [0, *accumulate(map(len, pieces))]
        self.bones = b"".join(pieces)
        self._last_walk: tuple[int, list[int]] = (-1, [])

    def _chunk_end(self, start: int) -> int:
        """A chunk ends with a line or a word if it can, so that no markup is cut in two."""
        limit = start + _CHUNK
        if limit >= len(self._text):
            return len(self._text)
        after_line = self._text.rfind("\n", start, limit) + 1
        return after_line or self._text.rfind(" ", start, limit) + 1 or limit

    def _offset(self, bone: int) -> int:
        """The offset in the text of the character that produced this byte of the skeleton."""
        chunk = bisect_right(self._bone_starts, bone) - 1
        start, end = self._starts[chunk : chunk + 2]
        walked, sizes = self._last_walk
        if walked != chunk:
            sizes = list(accumulate(map(_bone_size, without_markup(self._text[start:end]))))
            self._last_walk = chunk, sizes
        return start + bisect_right(sizes, bone - self._bone_starts[chunk])

    def places(self, needle: bytes, within: Span | None = None) -> Iterator[Span]:
        """Each stretch of the text that has this skeleton, and that starts `within` a part."""
        first, last = within or (0, len(self._text))
        at = self._bone_starts[bisect_right(self._starts, first) - 1]
        last_chunk = min(bisect_right(self._starts, last), len(self._starts) - 1)
        stop = self._bone_starts[last_chunk] + len(needle)
        while needle and (at := self.bones.find(needle, at, stop)) >= 0:
            if first <= (start := self._offset(at)) < last:
                yield Span(start, self._offset(at + len(needle) - 1) + 1)
            at += 1
