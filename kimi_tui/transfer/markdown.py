"""The Markdown export. No message can open HTML, or a code fence that swallows the next one."""

import re
from itertools import pairwise

from markdown_it import MarkdownIt

from kimi_tui.chat.chat import Chat
from kimi_tui.render.markdown.delimiters import formula_at
from kimi_tui.transfer.outline import EVERYTHING, Part, Scope, outline

_VIEWER = MarkdownIt("commonmark", {"html": False})
_KEPT_OR_OPENER = re.compile(
    r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)|\\[^(\[]|<https?://[^\s<>]+>"
    r"|(?<=[^\s>.)*+-]) ?<br ?/?>|<(sub|sup|kbd)>[^<`\\]*</\2>"  # these leave nothing open
    r"|(?P<maths>[$\\])|(?P<tag><(?=[A-Za-z/!?]))"
)
_SUMMARY = r"<summary>[^<]*</summary>"
_DETAILS = re.compile(rf"(?:<details(?: open)?>(?:{_SUMMARY})?|{_SUMMARY}|</details>)\s*")


def to_markdown(chat: Chat, scope: Scope = EVERYTHING) -> str:
    parts = (_part(part) for part in outline(chat, scope) if part.text)
    return "\n\n".join([f"# {_literal(chat.session.title)}", *parts]) + "\n"


def _literal(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~#]", r"\\\g<0>", text)


def _part(part: Part) -> str:
    if part.kind == "speaker":
        return f"## {_literal(part.text)}"
    if part.kind == "note":
        return f"*{_literal(part.text)}*"
    if part.kind == "image":
        return f"![{_literal(part.label)}]({part.text})"
    if part.kind == "verbatim":
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", part.text))])
        body = f"{fence}\n{part.text}\n{fence}"
    else:
        body = _contained(part.text)
    if not part.label:
        return body
    return f"**{_literal(part.label)}**\n\n" + "\n".join(f"> {line}" for line in body.split("\n"))


def _contained(text: str) -> str:
    lines = _spaced(text.split("\n"))
    code, closer = _code_lines(lines)
    kept = code | _paired_details(lines, code)
    escaped = (line if number in kept else _escaped(line) for number, line in enumerate(lines))
    return "\n".join([*escaped, *closer])


def _code_lines(lines: list[str]) -> tuple[set[int], list[str]]:
    """The lines that a viewer shows as code, and the fence to add if the last is still open."""
    code: set[int] = set()
    closer = []
    for token in _VIEWER.parse("\n".join([*lines, "", "end"])):
        if token.type in ("fence", "code_block") and token.map:
            code.update(range(*token.map))
            if token.map[1] > len(lines) + 1:  # it took the added word, so it was never closed
                closer = [token.markup]
    return code, closer


def _spaced(lines: list[str]) -> list[str]:
    """Blank lines round the tags of a <details>: a viewer takes a tag's neighbours as raw HTML."""
    tags = {number for number, line in enumerate(lines) if _DETAILS.fullmatch(line)}
    if tags:
        tags -= _code_lines(lines)[0]
    spaced = lines[:1]
    for number, (above, line) in enumerate(pairwise(lines), 1):
        if above and line and (number in tags) != (number - 1 in tags):
            spaced.append("")
        spaced.append(line)
    return spaced


def _paired_details(lines: list[str], code: set[int]) -> set[int]:
    """The lines of tags that belong to a <details> which is closed within this message."""
    opened: list[list[int]] = []
    paired: set[int] = set()
    for number, line in enumerate(lines):
        below = lines[number + 1] if number + 1 < len(lines) else ""
        if number in code or not _DETAILS.fullmatch(line):
            continue
        if below and not _DETAILS.fullmatch(below):
            return set()
        if line.startswith("<details"):
            opened.append([])
        if opened:
            opened[-1].append(number)
            if line.startswith("</"):
                paired.update(opened.pop())
    return paired


def _escaped(line: str) -> str:
    parts, position = [], 0
    while match := _KEPT_OR_OPENER.search(line, position):
        found = match[0]
        parts.append(line[position : match.start()])
        if match["maths"] and (formula := formula_at(line, match.start(), len(line))):
            found = formula.source
            # A viewer that knows no maths would read a tag inside it.
            parts.append(re.sub(r"<(?=[A-Za-z/!?][^<>]*>)", r"\\<", found))
        else:
            parts.append("\\<" if match["tag"] else found)
        position = match.start() + len(found)
    return "".join([*parts, line[position:]])
