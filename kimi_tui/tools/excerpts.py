"""The form in which the tools that read a folder give their results, and reading it back.

Every result is a heading line, any lines of advice, a blank line and then the content:

    src/app.py, lines 1-400 of 900           2 matches
    To read on, give start=401.
                                             src/app.py, line 12: the text of that line
    the text of those lines, unchanged       paper.pdf, page 3: a line on that page

A PDF's heading is like `paper.pdf, pages 3-7`, and its text has a `[Page 3]` line before each page.
"""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

LIST_NAME, SEARCH_NAME, READ_NAME = FOLDER_TOOLS = ("list_files", "search_files", "read_file")

Unit = Literal["line", "page"]

_HEADING = re.compile(r"(?P<name>.+), (?P<unit>line|page)s (?P<first>\d+)-\d+(?: of \d+)?")
_MATCH = re.compile(r"(?P<name>.+?), (?P<unit>line|page) (?P<first>\d+): (?P<text>.*)")


class Excerpt(Struct, frozen=True):
    """A piece of a file. Its text starts at the line or on the page numbered `first`."""

    name: str
    unit: Unit
    first: int
    text: str


def result_text(heading: str, advice: Iterable[str], content: str) -> str:
    notes = (" ".join(note.split()) for note in advice if note.strip())
    return "\n".join([heading, *notes, "", content])


def read_heading(excerpt: Excerpt, last: int, total: int | None) -> str:
    of_all = "" if total is None else f" of {total}"
    return f"{excerpt.name}, {excerpt.unit}s {excerpt.first}-{last}{of_all}"


def match_line(match: Excerpt) -> str:
    return f"{match.name}, {match.unit} {match.first}: {match.text}"


def excerpts_in(tool_name: str, result: str) -> list[Excerpt]:
    """The file excerpts in a stored tool result. An error or another tool's result has none."""
    head, _, content = result.partition("\n\n")
    if tool_name == READ_NAME and (heading := _HEADING.fullmatch(head.partition("\n")[0])):
        return [_excerpt(heading, content)]
    lines = content.split("\n") if tool_name == SEARCH_NAME else []
    return [_excerpt(match, match["text"]) for match in map(_MATCH.fullmatch, lines) if match]


def _excerpt(place: re.Match[str], text: str) -> Excerpt:
    unit: Unit = "page" if place["unit"] == "page" else "line"
    return Excerpt(place["name"], unit, int(place["first"]), text)
