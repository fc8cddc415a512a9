"""Reading unified diffs as models write them. Line counts are ignored: they are mostly wrong."""

import codecs
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from kimi_tui.core.errors import UsageError
from kimi_tui.core.language import phrase
from kimi_tui.core.text import one_line, repair
from kimi_tui.project.block import CodeBlock

NO_FILE = "/dev/null"

_HUNK = re.compile(
    r"@@+(?: *-(?P<start>\d{1,9})(?:,(?P<count>\d{1,9}))?[^@]*|[^@]*(?=@@))?(?:@@+)?(?P<heading>.*)"
)
_GIT = re.compile(r'diff --git (?P<old>"?a/.*?|\S+) (?P<new>"?b/.*|\S+)')
_SIGNATURE = re.compile(r"\n-- \n\d[^\n]*\s*\Z")  # of `git format-patch`
_BETWEEN_FILES = re.compile(r"diff -|Index: |={20}|index [0-9a-f]+\.\.")
_BINARY = phrase("The reply's patch changes a binary file. Ask for a unified diff of text.")
_OTHER_FORMAT = phrase("The reply's patch is not a unified diff. Ask for a unified diff of text.")
_UNSUPPORTED = {
    "GIT binary patch": _BINARY,
    "Binary files ": _BINARY,
    "copy from ": phrase("The reply's patch copies a file. Ask for a unified diff of text."),
    "new file mode 120000": phrase(
        "The reply's patch makes a link. Ask for a unified diff of text."
    ),
    "*** Begin Patch": _OTHER_FORMAT,
    "<<<<<<< SEARCH": _OTHER_FORMAT,
}


class PatchError(UsageError):
    """A diff cannot be applied. Nothing was changed."""


class Line(NamedTuple):
    """One line of a hunk. A line with no sign at all is `bare`, and is treated as context."""

    sign: Literal[" ", "-", "+"]
    text: str
    bare: bool = False


class Hunk(Struct):
    """One hunk of a diff.

    `start` is only a hint, and `heading` names the function or section that the hunk is in.
    `ends_early` means that a fence among the hunk's own lines may have closed its code block:
    either the header `promised` more lines, or the reply's last fence has no partner.
    """

    start: int | None = None
    heading: str = ""
    promised: int = 0
    ends_early: bool = False
    lines: list[Line] = []
    old_unterminated: bool = False
    new_unterminated: bool = False


class FileDiff(Struct):
    """The changes to one file. The names are as written, with any `a/` and `b/` prefixes."""

    old: str
    new: str
    hunks: list[Hunk] = []
    renamed: bool = False
    executable: bool | None = None


def read_diffs(blocks: Sequence[CodeBlock]) -> list[FileDiff]:
    """Parse the blocks that are diffs. A repeated block counts once. Raises PatchError."""
    diffs: list[FileDiff] = []
    for block in dict.fromkeys(block for block in blocks if block.is_diff):
        # A block with no name of its own continues the file of the block before it.
        name = block.name.strip() or (diffs[-1].new if diffs else "")
        diffs += _Reader(name).read(block.text)
        if diffs and diffs[-1].hunks and not blocks[-1].whole:
            diffs[-1].hunks[-1].ends_early = True
    return diffs


class _Reader:
    def __init__(self, default_name: str) -> None:
        self._default_name = default_name
        self._files: list[FileDiff] = []
        self._hunk: Hunk | None = None
        self._in_git_header = False

    def read(self, text: str) -> list[FileDiff]:
        text = _SIGNATURE.sub("", repair(text).replace("\r\n", "\n"))
        lines = text.strip("\n").split("\n")
        has_marks = any(line.startswith(("@@", "+++ ", "diff --git ")) for line in lines)
        index = 0
        while index < len(lines):
            line = lines[index]
            if self._is_header(lines[index : index + 3]):
                self._start_file(_name(line[4:]), _name(lines[index + 1][4:]))
                index += 1
            else:
                self._take(line, is_body=not has_marks or bool(self._files))
            index += 1
        if last := self._hunk:
            last.ends_early = sum(line.sign != "+" for line in last.lines) < last.promised
            if last.ends_early and not _changes(last):
                raise PatchError(
                    phrase("The diff ends in the middle of a hunk. Ask for a new diff.")
                )
        for file in self._files:
            file.hunks = [hunk for hunk in map(_trimmed, file.hunks) if _changes(hunk)]
        return self._files

    def _is_header(self, lines: list[str]) -> bool:
        """Whether these lines start with a file's `---` and `+++` header.

        Inside a hunk, `--- x` could also be the removal of an SQL or Lua comment.
        """
        old, new, after = [*lines, "", ""][:3]
        if not (old.startswith("--- ") and new.startswith("+++ ")):
            return False
        named = new[4:].startswith(("b/", NO_FILE)) or old[4:] in (new[4:], NO_FILE)
        return self._hunk is None or named or after.startswith("@@")

    def _start_file(self, old: str, new: str) -> None:
        if self._in_git_header:
            self._files[-1].old, self._files[-1].new = old, new
        else:
            self._files.append(FileDiff(old, new))
        self._hunk, self._in_git_header = None, False

    def _take(self, line: str, is_body: bool) -> None:
        for mark, fault in _UNSUPPORTED.items():
            if line.startswith(mark):
                raise PatchError(fault)
        if git := _GIT.fullmatch(line.rstrip()):
            self._files.append(FileDiff(_name(git["old"]), _name(git["new"])))
            self._hunk, self._in_git_header = None, True
        elif header := _HUNK.match(line):
            start = int(header["start"]) if header["start"] else None
            self._start_hunk(Hunk(start, header["heading"].strip(), int(header["count"] or 0)))
        elif self._in_git_header:
            _read_git_header(line, self._files[-1])
        elif _BETWEEN_FILES.match(line):
            self._hunk = None
        elif self._hunk and line.rstrip() in ("...", "…"):  # lines left out
            self._start_hunk(Hunk())
        elif self._hunk:
            _add_line(self._hunk, line)
        elif is_body and line.startswith((" ", "+", "-")):  # a hunk with no `@@`
            _add_line(self._start_hunk(Hunk()), line)
        elif line.startswith(("+", "-")) and line.strip("- "):
            raise PatchError(
                phrase(
                    'The diff has the line "{line}" outside any hunk. '
                    "Ask for a unified diff with --- and +++ lines.",
                    line=one_line(line, 60),
                )
            )

    def _start_hunk(self, hunk: Hunk) -> Hunk:
        if not self._files:
            if not self._default_name:
                raise PatchError(
                    phrase("A diff in the reply names no file. Ask for it with --- and +++ lines.")
                )
            self._files.append(FileDiff(self._default_name, self._default_name))
        self._files[-1].hunks.append(hunk)
        self._hunk, self._in_git_header = hunk, False
        return hunk


def _read_git_header(line: str, file: FileDiff) -> None:
    if line.startswith("new file mode"):
        file.old = NO_FILE
    elif line.startswith("deleted file mode"):
        file.new = NO_FILE
    elif line.startswith("rename from "):
        file.old, file.renamed = "a/" + _name(line.removeprefix("rename from ")), True
    elif line.startswith("rename to "):
        file.new = "b/" + _name(line.removeprefix("rename to "))
    if line.startswith(("new file mode", "new mode")):
        file.executable = line.rstrip().endswith("755")


def _add_line(hunk: Hunk, line: str) -> None:
    if line.startswith("\\ "):  # "\ No newline at end of file", in any language
        sign = hunk.lines[-1].sign if hunk.lines else " "
        hunk.old_unterminated |= sign != "+"
        hunk.new_unterminated |= sign != "-"
    elif line.startswith("+"):
        hunk.lines.append(Line("+", line[1:]))
    elif line.startswith("-"):
        hunk.lines.append(Line("-", line[1:]))
    else:
        hunk.lines.append(Line(" ", line.removeprefix(" "), bare=not line.startswith(" ")))


def _trimmed(hunk: Hunk) -> Hunk:
    """The hunk without its trailing empty lines, which only separate it from the next."""
    while hunk.lines and hunk.lines[-1] == Line(" ", "", bare=True):
        hunk.lines.pop()
    return hunk


def _changes(hunk: Hunk) -> bool:
    return any(line.sign != " " for line in hunk.lines)


def _name(text: str) -> str:
    """The file name in a header, without its timestamp or git's quoting of non-ASCII names."""
    name = re.split(r"\t| +\d{4}-\d\d-\d\d \d\d:", text.strip())[0].strip()
    if re.fullmatch(r'"(?:[^"\\]|\\["\\tn]|\\[0-3][0-7]{2})*"', name):
        unescaped = codecs.decode(name[1:-1].encode(), "unicode_escape")
        return unescaped.encode("latin-1").decode(errors="replace")
    return NO_FILE if name in ("a/dev/null", "b/dev/null", "dev/null") else name
