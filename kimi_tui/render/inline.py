"""Inline Markdown, by markdown-it, with maths kept whole and emphasis that works in CJK text."""

import re
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.parser_inline import ParserInline
from markdown_it.rules_inline.state_inline import Scanned, StateInline
from markdown_it.token import Token

from kimi_tui.core.text import safe
from kimi_tui.render.model import Span

MATHS = re.compile(
    r"\$\$.+?\$\$|\\\(.+?\\\)|\\\[.+?\\\]"
    r"|\$(?![\s$])[^$`\n]+(?<![\s\\])\$(?!\d)"  # not "$5 and $10", nor "$5-$10"
    r"|\$ (?=[^$\n]*[\\^_=])[^$`\n]+ \$(?!\d)",
    re.DOTALL,
)
_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}


class _State(StateInline):
    def scanDelims(self, start: int, canSplitWord: bool) -> Scanned:
        """CommonMark wants a space beside punctuation, and CJK text has no spaces."""
        scanned = super().scanDelims(start, canSplitWord)
        before = self.src[start - 1] if start else " "
        after = self.src[start + scanned.length : start + scanned.length + 1] or " "
        if canSplitWord and max(before, after) >= "\u2e80":
            return Scanned(not after.isspace(), not before.isspace(), scanned.length)
        return scanned


class _Parser(ParserInline):
    def parse(self, src: str, md: MarkdownIt, env: Any, tokens: list[Token]) -> list[Token]:
        state = _State(src, md, env, tokens)
        self.tokenize(state)
        for rule in self.ruler2.getRules(""):
            rule(state)
        return state.tokens


def _maths(state: StateInline, silent: bool) -> bool:
    match = MATHS.match(state.src, state.pos, state.posMax)
    if match:
        if not silent:
            state.push("maths", "", 0).content = match[0]
        state.pos = match.end()
    return bool(match)


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return True  # every target is shown as text, and only http(s) ones can be opened

    def normalizeLink(self, url: str) -> str:
        return url


def make_parser() -> MarkdownIt:
    markdown = _Markdown("commonmark")
    markdown.inline = _Parser()
    markdown.configure("commonmark", {"html": False}).enable(["strikethrough", "table"])
    markdown.inline.ruler.before("escape", "maths", _maths)
    return markdown


parser = cache(make_parser)


def inline_spans(text: str) -> list[Span]:
    spans: list[Span] = []
    _convert(parser().inline.parse(text, parser(), {}, []), [], spans)
    return spans


def _convert(tokens: list[Token], styles: list[str], spans: list[Span]) -> None:
    target, label_from = "", 0
    for token in tokens:
        style = " ".join(dict.fromkeys(styles))
        if token.type == "link_open":
            target, label_from = str(token.attrs["href"]), len(spans)
            styles.append("link")
        elif token.type == "link_close":
            styles.remove("link")
            _add_target(spans, label_from, target)
        elif token.type == "image":
            spans.append(Span("image: ", "muted"))
            start = len(spans)
            _convert(token.children or [], ["link"], spans)
            _add_target(spans, start, str(token.attrs["src"]))
        elif token.nesting > 0:
            styles.append(_STYLES[token.tag])
        elif token.nesting < 0:
            styles.remove(_STYLES[token.tag])
        elif token.type in ("softbreak", "hardbreak"):
            spans.append(Span("\n"))  # in a chat, a line break is meant
        elif token.content:
            role = {"code_inline": " code", "maths": " maths"}.get(token.type, "")
            spans.append(Span(safe(token.content), style + role))  # entities can spell controls


def _add_target(spans: list[Span], label_from: int, target: str) -> None:
    action = f"open {target}"
    spans[label_from:] = [span._replace(action=action) for span in spans[label_from:]]
    if target and "".join(span.text for span in spans[label_from:]) != target:
        spans.append(Span(f" ({safe(target)})", "muted", action))
