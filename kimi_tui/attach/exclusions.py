"""Leaving parts of a folder out, by patterns in the syntax of .gitignore.

The patterns are appended to the word that names the folder, as in `src:!vendor/:!*.lock`.
Attachments and roles store that whole word, so the same files are left out when the folder is read
again.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from kimi_tui.core.errors import UsageError
from kimi_tui.core.language import phrase
from kimi_tui.core.text import is_web_link

_MARK = ":!"
_OPTION = "--exclude"


def split_exclusions(word: str) -> tuple[str, tuple[str, ...]]:
    """Split a word such as `src:!vendor/` into its path and its exclusion patterns."""
    if _MARK not in word or is_web_link(word) or os.path.lexists(word):
        return word, ()
    named, *patterns = word.split(_MARK)
    return named, tuple(patterns)


def excluding(word: str, patterns: Iterable[str]) -> str:
    """Append exclusion patterns to the word. A URL is returned unchanged."""
    if is_web_link(word):
        return word
    return _MARK.join([word, *(pattern.replace(_MARK, r":\!") for pattern in patterns)])


def take_options(typed: Sequence[str]) -> list[str]:
    """Remove each `--exclude PATTERN` from a command's words, and append it to the other words."""
    words, patterns, rest = [], [], iter(typed)
    for word in rest:
        option, equals, pattern = word.partition("=")
        if option == _OPTION:
            patterns.append(pattern if equals else next(rest, ""))
        else:
            words.append(word)
    if patterns and not (words and all(patterns)):
        raise UsageError(
            phrase("Give a folder and a pattern, as in src {option} tests/.", option=_OPTION)
        )
    return [excluding(word, patterns) for word in words]


def literally(path: str) -> str:
    """A pattern that matches exactly one file or folder, given its path in the attached folder."""
    return "/" + re.sub(r"[\\*?[\] ]", r"\\\g<0>", path)


def _with_slashes(pattern: str) -> str:
    """On Windows, turn backslashes into slashes, except those that escape a special character."""
    return re.sub(r"\\(?![\[\] !#])", "/", pattern) if os.sep == "\\" else pattern


def from_inside(patterns: Iterable[str], root: str, name: str) -> tuple[str, ...]:
    """Make the patterns relative to the folder `root`.

    A pattern may also start with the folder's `name` or its full path. With the folder `src`, for
    example, `/gen` and `src/gen` exclude the same files.
    """
    meant, root = [], root.replace(os.sep, "/")
    for pattern in map(_with_slashes, patterns):
        sign = "!" if pattern.startswith("!") else ""
        path = pattern.removeprefix(sign)
        meant.append(sign + re.sub(r"^\./", "/", path))
        parts = path.removeprefix("./").lstrip("/").split("/")
        if path.startswith("/") and os.path.lexists(f"{root}/{parts[0]}"):
            continue
        way_in = (root if os.path.isabs(path) else name).strip("/").split("/")
        rest = "/".join(parts[len(way_in) :])
        if rest and parts[0].strip("*") and all(map(fnmatchcase, way_in, parts)):
            meant.append(f"{sign}/{rest}")
    return tuple(reversed(dict.fromkeys(reversed(meant))))  # the last pattern that matches counts


def not_excluded(names: Iterable[str], patterns: Sequence[str]) -> Iterator[str]:
    """The names that the patterns do not exclude. Each name is a path relative to the folder."""
    if not patterns:
        return iter(names)
    from kimi_tui.project.listing import IgnoreSpec

    try:
        spec = IgnoreSpec(patterns)
    except (ValueError, re.error) as error:
        raise UsageError(
            phrase("A pattern to exclude cannot be read ({error}). Correct it.", error=error)
        ) from None
    return (name for name in names if not spec.verdict(name))
