"""Whether a run of stars, underscores or tildes is markup.

CommonMark reads `4*3*2` and `__init__` as emphasis, and misses it beside CJK punctuation. These
rules look at the same neighbours, and where they are in doubt the characters stay.
"""

import re

_BEFORE_LIGHT = frozenset("([{\"'“‘«—–-*_~>|")
_CLOSING = frozenset(")]},;，。、；：！？）」』》】”’")
_NOT_AFTER_LIGHT = _CLOSING | frozenset("./:=^+-?!|%&>")
_NOT_BEFORE_CLOSER = frozenset("([{\\^")
_POINTER = re.compile(r"\b(?:char|int|void|float|double|long|short|const|\w+_t) \(?$")
# A dunder name, a glob such as **/build/**, and a star or two in quotation marks.
_LITERAL = re.compile(r"__\w+?__|\*\*/(?:\*[^*]|[^\s*]*/\*)|(?<=([\"']))[*_~]+\1(?!\w)", re.ASCII)
_DUNDER = re.compile(r"__\w+__$", re.ASCII)
_SQUARES = re.compile(r"(?<=\w)\*\*\d[^*]*\*\*\d")  # 长**2 + 宽**2
# Between CJK letters a star is mostly a product. A factor does not start or end with a particle.
_STRESSED_CJK = re.compile(
    r"(?<=[是的很了个在和与为最不])\*|\*[^*\n]+\*(?:[的地了是和与]|(?![\w(（]))"
)


def _is_cjk(character: str) -> bool:
    return character >= "\u2e80"


def _is_spaced_letter(character: str) -> bool:
    """A letter or digit of a script that puts spaces round its words."""
    return character.isalnum() and not _is_cjk(character)


def sides(text: str, start: int, end: int) -> tuple[bool, bool]:
    """Whether the run between these offsets can open emphasis, and whether it can close it."""
    marker, size = text[start], end - start
    before = text[start - 1] if start else " "
    after = text[end : end + 1] or " "
    if size > (3 if marker == "*" else 2) or before == after == "/":
        return False, False  # a mask, a blank to fill in, or part of a path
    opens = not after.isspace() and not _LITERAL.match(text, start)
    closes = not before.isspace() and before not in _NOT_BEFORE_CLOSER
    if marker == "_" or size == 1:
        return (
            opens and _opens_light(text, start, end, before, after),
            closes and _closes_light(text, end, before, after),
        )
    follows_operand = _is_spaced_letter(before) or before in ")]}"
    if after in _CLOSING or _SQUARES.match(text, start):
        opens = False
    elif follows_operand:
        opens = opens and (_is_cjk(after) or after == "“")
    if (follows_operand and after.isdigit()) or (before in ",=" and _is_spaced_letter(after)):
        closes = False  # x**2, and f(a,**b)
    return opens, closes


def _opens_light(text: str, start: int, end: int, before: str, after: str) -> bool:
    if after in _NOT_AFTER_LIGHT and not text.startswith("...", end):
        return False
    if _is_cjk(before):
        if before.isalnum() or before == "）":
            return bool(_STRESSED_CJK.match(text, start))
        return True
    if _POINTER.search(text, max(0, start - 20), start):
        return False
    return before.isspace() or before in _BEFORE_LIGHT


def _closes_light(text: str, end: int, before: str, after: str) -> bool:
    names_a_file = after == "." and text[end + 1 : end + 2].islower()
    ends_dunder = _DUNDER.search(text, max(0, end - 60), end)
    if before in "/=" or after == "(" or names_a_file or ends_dunder:
        return False
    return not (after.isalnum() if text[end - 1] == "_" else _is_spaced_letter(after))
