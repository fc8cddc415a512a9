"""The HTML export: one page, in which chat text can run no script and load nothing."""

from collections.abc import Sequence
from functools import cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from kimi_tui.chat.chat import Chat
from kimi_tui.core.text import is_web_link, safe
from kimi_tui.render.code import code_spans
from kimi_tui.render.inline import make_parser
from kimi_tui.transfer.outline import Part, outline

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE = """
:root { color-scheme: light dark; --dim: light-dark(#626a78, #8d94a3);
  --accent: light-dark(#1c5fd1, #7fb0ff); --shade: light-dark(#eff0f2, #20232b); }
body { font: 16px/1.6 system-ui, sans-serif; max-width: 48rem; margin: 2rem auto; padding: 0 1rem;
  overflow-wrap: anywhere; }
.speaker { color: var(--accent); font-weight: 600; margin: 2.2rem 0 .4rem; }
.typed, .maths { white-space: pre-wrap; }
.typed, blockquote { border-left: 3px solid var(--accent); margin-left: 0; padding-left: 1rem; }
details, .note, .comment { color: var(--dim); } summary { cursor: pointer; }
pre { background: var(--shade); padding: .8rem; border-radius: 6px; overflow-x: auto; }
table { border-collapse: collapse; } td, th { border: 1px solid var(--dim); padding: .2rem .6rem; }
img { max-width: 100%; } a, .function { color: var(--accent); }
.keyword { color: light-dark(#8438c4, #c9a0f5); } .string { color: light-dark(#1f7339, #9ad19f); }
.number, .maths { color: light-dark(#a84b0a, #f0ab7d); }
"""


def to_html(chat: Chat) -> str:
    title = escape(chat.session.title)
    body = "\n".join(_part(part) for part in outline(chat) if part.text)
    return (
        '<!doctype html>\n<html>\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width">\n'
        f"<title>{title}</title>\n<style>{_STYLE}</style>\n</head>\n"
        f"<body>\n<h1>{title}</h1>\n{body}\n</body>\n</html>\n"
    )


def _part(part: Part) -> str:
    text, label = escape(part.text), escape(part.label)
    if part.kind == "image":
        return f'<p><img src="{text}" alt="{label}"></p>'
    if part.kind == "markdown":
        body = _markdown(part.text)
    elif part.kind == "verbatim":
        body = f"<pre>{text}</pre>"
    else:
        body = f'<div class="{part.kind}">{text}</div>'
    return f"<details><summary>{label}</summary>{body}</details>" if label else body


def _markdown(text: str) -> str:
    parser = _parser()
    tokens = parser.parse(text)
    # markdown-it drops what is nested past its limit.
    if any(token.level >= parser.options["maxNesting"] - 1 for token in tokens):
        return f"<pre>{escape(text)}</pre>"
    return safe(parser.renderer.render(tokens, parser.options, {}))


def _highlight(code: str, language: str, _: str) -> str:
    return "".join(
        f'<span class="{span.style}">{escape(span.text)}</span>'
        if span.style
        else escape(span.text)
        for span in code_spans(code, language)
    )


def _maths(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return f'<code class="maths">{escape(tokens[index].content)}</code>'


def _image(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return escape(f"[image: {tokens[index].content} ({tokens[index].attrs['src']})]")


def _link(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    opener = next(tokens[i] for i in range(index, -1, -1) if tokens[i].type == "link_open")
    target = str(opener.attrs["href"])
    opens = tokens[index] is opener
    if is_web_link(target):
        return f'<a href="{escape(target)}" rel="noreferrer">' if opens else "</a>"
    return "" if opens else escape(f" ({target})")


@cache
def _parser() -> MarkdownIt:
    parser = make_parser()
    parser.options.update(breaks=True, highlight=_highlight)
    rules = {"maths": _maths, "image": _image, "link_open": _link, "link_close": _link}
    for name, rule in rules.items():
        parser.add_render_rule(name, rule)
    return parser
