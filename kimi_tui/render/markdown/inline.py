"""Inline Markdown as markdown-it's tokens, for the screen and the HTML export alike.

The rules here add what models write, and keep the characters where CommonMark would take
arithmetic, a path or code for markup.
"""

import re
from functools import cache
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.parser_inline import ParserInline
from markdown_it.rules_inline.state_inline import Scanned, StateInline
from markdown_it.token import Token

from kimi_tui.render.markdown import emphasis, links
from kimi_tui.render.markdown.delimiters import formula_at
from kimi_tui.render.model import References

PAIRED_TAG = re.compile(r"<(sub|sup|kbd)>((?:(?!<\1>).){1,500}?)</\1>", re.IGNORECASE)
BREAK_TAG = re.compile(r"<br ?/?>", re.IGNORECASE)
_NAMES_A_TAG = re.compile(r"[\"'”](?!\w)| ?(?:tags?\b|elements?\b|标签|元素)")
_AUTOLINK = re.compile(r"<(?:https?://|mailto:|[^\s<>:@]+@)")
_TARGET = re.compile(r"\]\(\s*<?(?:(?P<scheme>[A-Za-z]+:\S)|[^\s()]*[/#]|[^\s()]*\w\.[A-Za-z])")
_OPERAND = re.compile(r"[A-Za-z0-9_\])]")
_ESCAPE = re.compile(
    r"\\[*_`$|#~<>&%!]"
    r"|\\\[(?=[\w ,.:^-]*\\?\])|\\\]"
    r"|(?<![^\n])\\[-+]|(?<=\d)\\[.)](?= )"  # so as not to start a list
)
_PATH_OR_PATTERN = re.compile(r"\\[A-Za-z0-9\\.]|\b[A-Za-z]:\\|¯")
_REST_OF_WORD = re.compile(r"\S{0,100}")


class _State(StateInline):
    def scanDelims(self, start: int, canSplitWord: bool) -> Scanned:
        end = start + 1
        while end < self.posMax and self.src[end] == self.src[start]:
            end += 1
        return Scanned(*emphasis.sides(self.src, start, end), end - start)


class _Parser(ParserInline):
    def parse(self, src: str, md: MarkdownIt, env: Any, tokens: list[Token]) -> list[Token]:
        state = _State(src, md, env, tokens)
        self.tokenize(state)
        for rule in self.ruler2.getRules(""):
            rule(state)
        return state.tokens


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return True  # every target is shown as text, and only http(s) ones can be opened

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


def _take(state: StateInline, silent: bool, size: int, kind: str, content: str = "") -> Token:
    """Pass over `size` characters as one token. A silent rule only looks ahead, and adds none."""
    token = Token(kind, "", 0) if silent else state.push(kind, "", 0)
    token.content = content
    state.pos += size
    return token


def _newline(state: StateInline, silent: bool) -> bool:
    """Keep a line break and the next line's indentation, since in a chat both are intended."""
    if not silent:
        state.pending = state.pending.rstrip(" ")
    _take(state, silent, 1, "break")
    return True


def _maths(state: StateInline, silent: bool) -> bool:
    if formula := formula_at(state.src, state.pos, state.posMax):
        token = _take(state, silent, len(formula.source), "maths", formula.tex)
        token.markup = formula.source
    return bool(formula)


def _backslash(state: StateInline, silent: bool) -> bool:
    """A backslash escapes only what would be markup, and nothing in a Windows path or a regex."""
    if _maths(state, silent):
        return True
    text, start = state.src, state.pos
    pair = text[start : min(start + 2, state.posMax)]
    rest = _REST_OF_WORD.match(text, start + 2)
    word = (text[max(0, start - 100) : start] + "\\").split()[-1] + " " + (rest[0] if rest else "")
    if len(pair) == 2 and _ESCAPE.match(text, start) and not _PATH_OR_PATTERN.search(word):
        _take(state, silent, 2, "text", pair[1])
    else:
        kept = pair if pair in ("\\\\", "\\*", "\\_", "\\$") else "\\"
        _take(state, silent, len(kept), "text", kept)
    return True


def _tag(state: StateInline, silent: bool) -> bool:
    text, start = state.src, state.pos
    if match := PAIRED_TAG.match(text, start, state.posMax):
        token = _take(state, silent, len(match[0]), match[1].lower())
        if not silent:
            token.children = state.md.inline.parse(match[2], state.md, state.env, [])
        return True
    match = BREAK_TAG.match(text, start, state.posMax)
    if match and not _NAMES_A_TAG.match(text, match.end()):
        ends_line = text.startswith("\n", match.end(), state.posMax)
        _take(state, silent, len(match[0]) + ends_line, "break")
        return True
    # CommonMark would take <std::vector> for a link.
    return bool(_AUTOLINK.match(text, start)) and rules_inline.autolink(state, silent)


def _push_link(state: StateInline, target: str, label: list[Token]) -> None:
    state.push("link_open", "a", 1).attrs = {"href": target}
    state.tokens += label
    state.push("link_close", "a", -1)


def _bare_link(state: StateInline, silent: bool) -> bool:
    """Link a bare URL. This is called at the colon, when the scheme has been read as text."""
    if silent or state.linkLevel or not state.src.startswith("://", state.pos):
        return False
    scheme = "https" if state.pending.endswith("https") else "http"
    start = state.pos - len(scheme)
    address = state.pending.endswith(scheme) and links.address_at(state.src, start, state.posMax)
    if address:
        state.pending = state.pending.removesuffix(scheme)
        _push_link(state, address, [Token("text", "", 0, content=address)])
        state.pos = start + len(address)
    return bool(address)


def _bracket(state: StateInline, silent: bool) -> bool:
    text, start = state.src, state.pos
    # In handlers[name](event) and grid[row][1], the brackets are indices.
    is_index = start > 0 and bool(_OPERAND.match(text, start - 1))
    if text.find("](", start, state.posMax) > 0:
        target = _TARGET.match(text, max(start, state.md.helpers.parseLinkLabel(state, start)))
        if target and (target["scheme"] or not is_index) and rules_inline.link(state, silent):
            return True
    return not silent and not state.linkLevel and _reference(state, is_index)


def _reference(state: StateInline, is_index: bool) -> bool:
    defined = state.env["defined"]
    match = links.REFERENCE.match(state.src, state.pos, state.posMax) if defined else None
    if match is None:
        return False
    label, name = match[1], match[2]
    if label.startswith("^") and links.key(label) in defined:
        _take(state, False, len(label) + 2, "footnote", label[1:])
        return True
    if name is None or label.isdigit():
        # A citation such as [1] keeps its brackets, and [1][2] is two of them.
        is_definition = state.src.startswith(":", state.pos + len(label) + 2)
        if links.key(label) not in defined or is_definition:
            return False
        end, name = state.pos + len(label) + 2, label
        shown = f"[{label}]" if label.isdigit() or is_index else label
    elif is_index or links.key(name or label) not in defined:
        return False
    else:
        end, shown = match.end(), label
    _push_link(state, defined[links.key(name or label)], parse(shown))
    state.pos = end
    return True


# Each rule that differs from markdown-it's, by the character at which it starts.
_RULES = {
    "\n": _newline,
    "$": _maths,
    "\\": _backslash,
    "<": _tag,
    ":": _bare_link,
    "[": _bracket,
}


def _own_rules(state: StateInline, silent: bool) -> bool:
    rule = _RULES.get(state.src[state.pos])
    return rule is not None and rule(state, silent)


@cache
def _parser() -> MarkdownIt:
    markdown = _Markdown("zero")
    markdown.inline = _Parser()
    markdown.configure("zero").enable(["backticks", "strikethrough", "emphasis", "image", "entity"])
    markdown.inline.ruler.after("text", "own", _own_rules)
    return markdown


def parse(text: str, references: References = ()) -> list[Token]:
    """Parse inline Markdown. The added token types are break, maths, footnote, sub, sup and kbd."""
    return _parser().inline.parse(text, _parser(), {"defined": dict(references)}, [])
