"""Makes a unified diff between two versions of a file, and applies such a diff."""

import difflib
import re

from kimi_tui.core.text import lines_with_ends

_CONTEXT = 3
_MAX_EFFORT = 5_000_000  # lines times changed lines, which is how difflib's time grows
_NO_NEWLINE = "\\ No newline at end of file\n"
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


def unified_diff(old: str, new: str, name: str) -> str | None:
    """A unified diff of the two texts, or None if they differ too much to compare quickly."""
    before, after = lines_with_ends(old), lines_with_ends(new)
    # Leaving off the common start and end keeps one edit in a huge file quick.
    shorter = min(len(before), len(after))
    head = next((n for n in range(shorter) if before[n] != after[n]), shorter)
    tail = next((n for n in range(shorter - head) if before[~n] != after[~n]), shorter - head)
    head, tail = max(head - _CONTEXT, 0), max(tail - _CONTEXT, 0)
    before, after = before[head : len(before) - tail], after[head : len(after) - tail]
    if len(before) * len(set(after).difference(before)) > _MAX_EFFORT:
        return None
    output = [f"--- a/{name}\n+++ b/{name}\n"]
    for line in list(difflib.unified_diff(before, after, n=_CONTEXT))[2:]:
        if hunk := _HUNK.match(line):
            old_span = f"{int(hunk[1]) + head},{hunk[2] or 1}"
            new_span = f"{int(hunk[3]) + head},{hunk[4] or 1}"
            output.append(f"@@ -{old_span} +{new_span} @@\n")
        else:
            output.append(line if line.endswith("\n") else f"{line}\n{_NO_NEWLINE}")
    return "".join(output).removesuffix("\n")


def patched(old: str, diff: str) -> str:
    """Apply a diff from `unified_diff` to `old`, and return the new text."""
    before = lines_with_ends(old)
    after: list[str] = []
    position, mark = 0, ""
    for line in lines_with_ends(f"{diff}\n")[2:]:
        if hunk := _HUNK.match(line):
            start = int(hunk[1]) if hunk[2] == "0" else int(hunk[1]) - 1
            after += before[position:start]
            position = start
        elif line == _NO_NEWLINE:
            if mark != "-":
                after[-1] = after[-1].removesuffix("\n")
        else:
            mark = line[0]
            if mark != "-":
                after.append(line[1:])
            if mark != "+":
                position += 1
    return "".join(after + before[position:])
