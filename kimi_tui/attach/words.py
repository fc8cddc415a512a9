"""Parses a "word": a path, a glob or a URL, with an optional selection of lines or pages."""

import os
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from kimi_tui.core.errors import UsageError
from kimi_tui.core.language import phrase
from kimi_tui.core.text import is_web_link, repair

_FLAGS = ("images", "figures", "hidden")
_FLAG = f":(?:{'|'.join(_FLAGS)})"
_RANGE = r":(?P<first>\d{1,9})(?:[-–](?P<last>\d{0,9}))?"
_SUFFIX = re.compile(rf"(?:{_FLAG}){{0,3}}(?:{_RANGE})?(?:{_FLAG}){{0,3}}\Z")


class Selection(NamedTuple):
    """The `:10-40`, `:images`, `:figures` or `:hidden` after a file's name."""

    first: int | None = None
    last: int | None = None  # None runs to the end
    images: bool = False  # send every page of a PDF as an image
    figures: bool = False  # send a PDF's text, and its pages with figures as images too
    hidden: bool = False  # send what a document hides as well

    @property
    def suffix(self) -> str:
        span = "" if self.first is None else f":{self.first}"
        if self.last != self.first:
            span += f"-{'' if self.last is None else self.last}"
        return span + "".join(f":{flag}" for flag in _FLAGS if getattr(self, flag))

    def within(self, count: int, unit: str, name: str) -> range:
        """The selected zero-based positions among `count` lines or pages."""
        if self.first is None:
            return range(count)
        if self.first < 1 or (self.last is not None and self.last < self.first):
            raise UsageError(
                phrase(
                    "The range in {name} is not valid. Count from 1, with the lower number first.",
                    name=name,
                )
            )
        if self.first > count:
            raise UsageError(_past_the_end(name, unit, f"{count:,}"))
        return range(self.first - 1, min(self.last or count, count))


WHOLE = Selection()


def _past_the_end(name: str, unit: str, last: str) -> str:
    if unit == "page":
        return phrase(
            "{name} starts past the last page, which is {last}. Give a lower number.",
            name=name,
            last=last,
        )
    return phrase(
        "{name} starts past the last line, which is {last}. Give a lower number.",
        name=name,
        last=last,
    )


def local_path(word: str) -> str:
    if word.startswith("file://"):
        from urllib.request import url2pathname

        word = url2pathname(urlsplit(word).path)
    return os.path.expanduser(word) if "\0" not in word else ""


def split_selection(word: str) -> tuple[str, Selection]:
    """The path or URL, and the part of it that is asked for."""
    place = word if is_web_link(word) else local_path(word)
    match = _SUFFIX.search(place)
    if not match or not match[0]:
        return place, WHOLE
    rest = place[: match.start()]
    flags = [flag in match[0] for flag in _FLAGS]
    if is_web_link(place):
        # A colon and digits also end a port or an article's title, so only a PDF takes a range.
        path = rest.partition("//")[2].partition("/")[2]
        if not any(flags) and "pdf" not in path.lower():
            return place, WHOLE
    elif os.path.lexists(place):
        return place, WHOLE
    first = int(match["first"]) if match["first"] else None
    last = first if match["last"] is None else int(match["last"]) if match["last"] else None
    return rest, Selection(first, last, *flags)


def whole_path(path: str) -> str:
    """An absolute path, with forward slashes on every system."""
    return os.path.abspath(path).replace(os.sep, "/")


def source_of(word: str) -> str:
    """A canonical form of the word: an absolute path, or a URL without credentials or fragment."""
    place, selection = split_selection(word)
    if is_web_link(place):
        return repair(re.sub(r"(?<=://)[^/?#]*@|#.*", "", place) + selection.suffix)
    return repair(whole_path(place) + selection.suffix)
