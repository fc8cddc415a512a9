"""Code, split into the theme's roles by Pygments."""

import threading
from functools import cache, lru_cache
from typing import Any

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token
from pygments.util import ClassNotFound

from kimi_tui.render.model import Span

_ROLES = {
    Token.Comment: "comment",
    Token.Comment.Preproc: "keyword",
    Token.Keyword: "keyword",
    Token.Keyword.Type: "type",
    Token.Keyword.Constant: "number",
    Token.Operator: "operator",
    Token.Operator.Word: "keyword",
    Token.Literal: "string",
    Token.Number: "number",
    Token.Name.Function: "function",
    Token.Name.Decorator: "function",
    Token.Name.Tag: "function",
    Token.Name.Attribute: "type",
    Token.Name.Builtin: "type",
    Token.Name.Class: "type",
    Token.Generic.Inserted: "success",
    Token.Generic.Deleted: "error",
    Token.Generic.Heading: "function",
    Token.Generic.Subheading: "function",
    Token.Generic.Prompt: "comment",
}


_loading = threading.Lock()  # Pygments cannot compile one lexer in two threads at once


@lru_cache(64)
def lexer_for(language: str) -> Lexer | None:
    try:
        with _loading:
            return get_lexer_by_name(language, startinline=True)
    except ClassNotFound:
        return None


@cache
def _role(kind: Any) -> str:
    return "" if kind is None else _ROLES.get(kind) or _role(kind.parent)


def code_spans(code: str, language: str) -> list[Span]:
    lexer = lexer_for(language) if language and code else None
    if lexer is None:
        return [Span(code)]
    spans: list[Span] = []
    for _, kind, text in lexer.get_tokens_unprocessed(code + "\n"):
        if spans and (spans[-1].style == _role(kind) or text.isspace()):
            spans[-1] = Span(spans[-1].text + text, spans[-1].style)
        elif text:
            spans.append(Span(text, _role(kind)))
    if "".join(span.text for span in spans) != code + "\n":
        return [Span(code)]  # a few lexers drop or reorder text
    spans[-1] = Span(spans[-1].text[:-1], spans[-1].style)
    return spans
