"""Telling code that has no fence from prose, so that it keeps its indentation and its comments."""

import re
from typing import NamedTuple

_CODE_LINE = re.compile(
    r"\s*(?:(?:def|class|if|elif|else|for|while|with|try|except|async)\b.*:$|return\b"
    r"|import [\w.]+|from [\w.]+ import |#include|#!/"
    r"|[a-z_][\w.\[\]]+ (?:[-+]?=|<-) \S|[A-Za-z_][\w.]*=[\"'$]|[a-z_][\w.]*\(.*\)$"
    r"|[^\\$]*(?:[{}]|\);)$)"
)
_MATHS = re.compile(r"\\[(\[]|\$[^$]*[\\^_][^$]*\$")
_ENOUGH = 3


def looks_like_code(line: str) -> bool:
    return len(line) < 200 and bool(_CODE_LINE.match(line)) and not _MATHS.search(line)


class Unfenced(NamedTuple):
    """Tracks code that has no fence.

    `inside` says that the last line was code. `lines` counts code lines since the last heading.
    """

    inside: bool = False
    lines: int = 0

    def after(self, line: str) -> "Unfenced":
        if looks_like_code(line):
            return Unfenced(True, self.lines + 1)
        goes_on = self.inside and line.startswith(("  ", "\t", "#", "//"))
        return Unfenced(goes_on and not _MATHS.search(line), self.lines)

    @property
    def has_comments(self) -> bool:
        """Whether a line that starts with one # is more likely a comment than a title."""
        return self.inside or self.lines >= _ENOUGH

    def is_verbatim(self, line: str) -> bool:
        """Whether the last line was surely code, in which nothing is markup."""
        return self.inside and self.lines >= _ENOUGH and line.startswith(("  ", "\t"))
