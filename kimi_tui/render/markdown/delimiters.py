"""Where a formula starts and ends. A dollar sign is also money, a shell variable and a rating."""

import re
from typing import NamedTuple

_ENVIRONMENT = (
    r"(?:equation|align|aligned|alignat|flalign|gather|gathered|multline|eqnarray|split|array"
    r"|displaymath|[dr]?cases|[pbBvV]?matrix)\*?"
)
_INLINE = re.compile(
    r"\$\$(?P<dollars>(?:[^$`\\]|\\.){1,3000})\$\$(?!\$)"
    r"|\$(?P<dollar>(?:[^$`\\\n]|\\.){1,1000})\$"
    r"|\\\((?P<round>(?:[^`\\]|\\[^()]){1,3000})\\\)"
    r"|\\\[(?P<square>(?:[^`\\]|\\[^][]){1,3000})\\\]"
    rf"|\\begin\{{(?P<name>{_ENVIRONMENT})\}}.{{1,3000}}?\\end\{{(?P=name)\}}",
    re.DOTALL,
)
_BEGIN = re.compile(rf"\\begin\{{({_ENVIRONMENT})\}}")
_TEX_SIGN = re.compile(r"[\\^_={]")
_COMMAND_OR_GROUP = re.compile(r"\\[A-Za-z]+|\\[^(]|\{[^{}]*\}")
_FUNCTION = r"(?!(?:sin|cos|tan|log|ln|exp|mod|max|min|lim|gcd|det|d[a-z])\b)"
_WORD = rf"\b{_FUNCTION}[A-Za-z][a-z]+\b"
_ONE_WORD = re.compile(rf"{_WORD}|[^\x00-\u2e7f]")
_TWO_WORDS = re.compile(rf"{_WORD}[,.:]? {_WORD}|[^\x00-\u2e7f]")
_MARKDOWN = re.compile(r"`|\*\*[^\W\d]|\$|\\\(|^#+ \S\S|^~~~|^> ?[^\W\d]{2}|^-{3,}$")
_BLOCK_START = re.compile(r"(?:[-*]|\d+[.)]) [^\W\d]{2}|#+ |> |\| .* \|$")
_DANGLING = re.compile(r"[^\\^_][-+/=(,:;~–—]\s*$")
_SCRIPT = re.compile(
    r"""\{\w\w+[}\[]|[A-Za-z]{2,}_[A-Za-z]{3}|[^\\]*"|.*(?: '|\()$"""
)  # shell, PHP
_RUNS_ON = re.compile(r"(?!(?:th|st|nd|rd|s)\b)[A-Za-z_{(]")
_BRACKETED_WORDS = re.compile(r"\d+(?:[-,] ?\d+)*|[^\W\d_]{2}[\w ,.:-]*")


class Formula(NamedTuple):
    """`source` has the delimiters and `tex` does not."""

    source: str
    tex: str


def formula_at(text: str, start: int, end: int) -> Formula | None:
    """The formula that opens at this offset in running text, if one does."""
    match = _INLINE.match(text, start, end)
    if match is None:
        return None
    if match["name"]:
        return Formula(match[0], match[0])
    kind = match.lastgroup or ""
    tex = match[kind]
    if kind == "dollar":
        is_maths = _between_dollars(tex, text[max(0, start - 2) : start], text[match.end() :][:3])
    elif kind == "square" and _BRACKETED_WORDS.fullmatch(tex) and "_" not in tex:
        is_maths = False  # "\[1\]" and "\[TODO\]" are escaped brackets
    elif kind == "dollars" and not _TEX_SIGN.search(tex):
        # Two ratings, as in "$$ to $$" and "cheap ($$), dear ($$)", have only words between them.
        has_words = len(tex.split()) > 1 or tex != tex.strip()
        is_maths = tex.strip() not in "/-–" and tex[0] not in ")],"
        is_maths = is_maths and not (has_words and _ONE_WORD.search(tex))
    else:
        is_maths = bool(_TEX_SIGN.search(tex)) or not _TWO_WORDS.search(tex)
    return Formula(match[0], tex.strip()) if is_maths and tex.strip() else None


def _between_dollars(tex: str, before: str, after: str) -> bool:
    if after[:1].isdigit() and not tex.startswith("\\"):
        return False  # the second sign starts a price
    if tex[0] in ")],;/" or before.endswith("$") or _SCRIPT.match(tex):
        return False
    if _DANGLING.search(tex) and (tex[0].isdigit() or not _TEX_SIGN.search(tex)):
        return False  # "$5-$" and "$PATH:$" end mid-expression, unlike "$x_1,$"
    if "\\" in tex or tex[0] in "^_":
        # "$5 \times 2 costs $" is still a price, and "H$_2$O" is still maths.
        return tex[0] == " " or tex[-1] != " " or not tex[0].isdigit()
    if (before[-1:].isascii() and before[-1:].isalnum()) or _RUNS_ON.match(after):
        return False  # "US$", "5$", "$HOME$PATH"
    if tex[0] == " " or tex[-1] == " ":
        follows_amount = before[:1].isdigit() and before.endswith(" ")
        if tex[0] != tex[-1] or follows_amount:
            return False
        return not (_TWO_WORDS if _TEX_SIGN.search(tex) else _ONE_WORD).search(tex)
    if tex[0].isdigit() and not _TEX_SIGN.search(tex):
        return not _ONE_WORD.search(tex) and "**" not in tex
    return bool(_TEX_SIGN.search(tex)) or not _TWO_WORDS.search(tex)


def display_closer(line: str) -> str:
    """The closing delimiter of the display formula that this stripped line opens, or ""."""
    if match := _BEGIN.match(line):
        closer, start = f"\\end{{{match[1]}}}", match.end()
    elif line.startswith(("$$", "\\[")):
        closer, start = "$$" if line[0] == "$" else "\\]", 2
    else:
        return ""
    tex, closed, rest = line[start:].partition(closer)
    if closed:
        # With more on the line, it is a formula within a sentence.
        return closer if not rest and formula_at(line, 0, len(line)) else ""
    is_bracket = closer == "\\]" and tex.count("]") > tex.count("[")  # "\[TODO]"
    # One "$" at the end may be half of the closer.
    return "" if is_bracket or _is_prose(tex.removesuffix("$"), after_blank=False) else closer


def _is_prose(line: str, *, after_blank: bool) -> bool:
    """Whether a line is plainly no part of a formula, so that an unclosed one ends before it."""
    line = bare = line.strip()
    for _ in range(3):  # ignore words inside \text{…}; groups can nest
        bare = _COMMAND_OR_GROUP.sub("0", bare)
    if _MARKDOWN.search(bare) and "&" not in bare:
        return True
    if after_blank and _BLOCK_START.match(bare):
        return True
    if _TEX_SIGN.search(line):
        return after_blank and bool(_TWO_WORDS.search(bare))
    # After a blank line one word is enough, unless it is a product such as "ab + cd".
    is_strict = after_blank and "+" not in bare and len(bare) > 2
    return bool((_ONE_WORD if is_strict else _TWO_WORDS).search(bare))


def ends_unclosed(above: list[str], line: str, closer: str) -> bool:
    """Whether the display formula in the lines above ends, with no closer, before this line."""
    tex, closed, rest = line.partition(closer)
    after_blank = bool(above) and not above[-1].strip()
    if closed and not tex.strip():
        # "$$" opens the next formula if that is all on its line, or if this one is empty.
        is_empty = "".join(above).strip() == "$$"
        return closer == "$$" and ("$$" in rest or (is_empty and after_blank))
    if after_blank and tex.lstrip().startswith("\\["):
        return True
    return _is_prose(tex.removesuffix("$"), after_blank=after_blank)


def split_off_formula(paragraph: list[str], line: str) -> tuple[list[str], str]:
    """If this line closes a formula that opened in the paragraph, split the formula off.

    Returns the paragraph's remaining lines and the formula, which is empty if there is none.
    """
    if line not in ("$$", "\\]"):
        return paragraph, ""
    opener = "$$" if line == "$$" else "\\["
    before, found, tex = "\n".join(paragraph).rpartition(opener)
    source = f"{opener}{tex}\n{line}"
    is_paired = before.count("$$") % 2 if line == "$$" else "\\]" in tex
    if not found or is_paired or not formula_at(source, 0, len(source)):
        return paragraph, ""
    return before.rstrip().split("\n") if before.strip() else [], source


def display_tex(source: str) -> str:
    """A whole display formula without its delimiters. An environment keeps its begin and end."""
    source = source.strip()
    return source if source.startswith("\\begin") else source[2:-2].strip()
