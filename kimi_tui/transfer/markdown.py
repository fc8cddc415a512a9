"""The Markdown export. No message can open HTML, or a code fence that swallows the next one."""

import re

from markdown_it import MarkdownIt

from kimi_tui.chat.chat import Chat
from kimi_tui.render.delimiters import formula_at
from kimi_tui.transfer.outline import EVERYTHING, Part, Scope, outline

_KEPT_OR_OPENER = re.compile(
    r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)|\\[^(\[]|<https?://[^\s<>]+>"
    r"|<br ?/?>|<(sub|sup|kbd|summary)>[^<`\\]*</\2>"  # these are closed, and do nothing
    r"|(?P<maths>[$\\])|(?P<tag><(?=[A-Za-z/!?]))"
)
_DETAILS = re.compile(r"(?:<details(?: open)?>(?:<summary>[^<`\\]*</summary>)?|</details>)\s*")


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
    lines = text.split("\n")
    code: set[int] = set()
    closer = []
    for token in MarkdownIt("commonmark", {"html": False}).parse(text + "\n\nend"):
        if token.type in ("fence", "code_block") and token.map:
            code.update(range(*token.map))
            if token.map[1] > len(lines) + 1:  # it took the added word, so it was never closed
                closer = [token.markup]
    kept = code | _paired_details(lines, code)
    escaped = (line if number in kept else _escaped(line) for number, line in enumerate(lines))
    return "\n".join([*escaped, *closer])


def _paired_details(lines: list[str], code: set[int]) -> set[int]:
    """The lines that open and close a <details> within this message."""
    opened, paired = [], set()
    for number, line in enumerate(lines):
        if number in code or not _DETAILS.fullmatch(line):
            continue
        if line.startswith("<details"):
            opened.append(number)
        elif opened:
            paired |= {opened.pop(), number}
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
