"""The Markdown export. No message can open HTML, or a code fence that swallows the next one."""

import re

from kimi_tui.chat.chat import Chat
from kimi_tui.render.inline import MATHS, parser
from kimi_tui.transfer.outline import Part, outline

_TAG_OR_KEPT = re.compile(
    rf"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)|{MATHS.pattern}|\\.|<https?://[^\s<>]+>|(<)(?=[A-Za-z/!?])"
)


def to_markdown(chat: Chat) -> str:
    parts = (_part(part) for part in outline(chat) if part.text)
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
    for token in parser().parse(text + "\n\nend"):
        if token.type in ("fence", "code_block") and token.map:
            code.update(range(*token.map))
            if token.map[1] > len(lines) + 1:  # it took the added word, so it was never closed
                closer = [token.markup]
    escaped = (
        line if number in code else _TAG_OR_KEPT.sub(_escape, line)
        for number, line in enumerate(lines)
    )
    return "\n".join([*escaped, *closer])


def _escape(match: re.Match[str]) -> str:
    if match[2]:
        return "\\<"
    # A viewer that knows no maths would read a tag inside it.
    is_maths = not match[1] and match[0][0] != "<" and len(match[0]) > 2
    return re.sub(r"<(?=[A-Za-z/!?][^<>]*>)", r"\\<", match[0]) if is_maths else match[0]
