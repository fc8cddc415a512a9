"""A code block of a reply."""

import re
from typing import NamedTuple

_DIFF_LANGUAGES = ("diff", "patch", "udiff", "git-diff", "gitdiff")
_DIFF_START = re.compile(r"\s*(?:diff --git |--- \S.*\n\+\+\+ \S|@@ -\d)")


class CodeBlock(NamedTuple):
    """`name` is the file that the answer named for it, if any. It is not to be trusted."""

    language: str
    text: str
    name: str = ""

    @property
    def is_diff(self) -> bool:
        return self.language.lower() in _DIFF_LANGUAGES or bool(_DIFF_START.match(self.text))
