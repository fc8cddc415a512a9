"""Running text as styled spans."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from kimi_tui.core.language import tr
from kimi_tui.core.text import safe
from kimi_tui.render.markdown import verdicts
from kimi_tui.render.model import References, Span

if TYPE_CHECKING:
    from markdown_it.token import Token

_MARKUP = re.compile(r"[*_`\[\\$&<~]|://")
_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}
_SCRIPTS = {
    "sup": dict(zip("0123456789+-−=()ni", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ⁿⁱ", strict=True)),
    "sub": dict(zip("0123456789+-−=()aeoxijkmn", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎ₐₑₒₓᵢⱼₖₘₙ", strict=True)),
}
_RAISED_ALREADY = r"st|nd|rd|th|[®™©*†‡]+|\[[^][]+\]"


@lru_cache(512)
def prose_spans(
    text: str, style: str = "", references: References = (), maths_source: bool = False
) -> tuple[Span, ...]:
    """Parse inline Markdown into spans. The result is cached, so a new width parses nothing."""
    text = safe(text)
    has_marks = verdicts.has_marks(text)
    if not has_marks and not _MARKUP.search(text):
        return (Span(text, style),)
    from kimi_tui.render.markdown.inline import parse

    spans = _convert(parse(text, references), style.split(), maths_source)
    return _merged(list(verdicts.drawn(spans)) if has_marks else spans)


def _merged(spans: list[Span]) -> tuple[Span, ...]:
    """Merge neighbouring spans that look the same, since each costs time and bytes to paint."""
    merged: list[Span] = []
    for span in spans:
        if merged and not span.source and merged[-1][1:] == span[1:]:
            merged[-1] = Span(merged[-1].text + span.text, span.style, span.action)
        elif span.text:
            merged.append(span)
    return tuple(merged)


def _convert(tokens: "list[Token]", styles: list[str], maths_source: bool) -> list[Span]:
    spans: list[Span] = []
    opened: list[tuple[Token, int]] = []
    style = " ".join(styles)
    for token in tokens:
        if token.nesting:
            role = "link" if token.tag == "a" else _STYLES[token.tag]
            if token.nesting > 0:
                styles = [*styles, role]
                opened.append((token, len(spans)))
            else:
                styles = styles[:-1]
                opener, start = opened.pop()
                if role == "link":
                    spans[start:] = _link(spans[start:], opener, "href")
            style = " ".join(dict.fromkeys(styles))
        elif token.children is not None or token.type == "image":
            role = {"image": "link", "kbd": "key"}.get(token.type, "")
            inner = _convert(token.children or [], [*styles, *role.split()], maths_source)
            spans += _enclosing(token, inner, style)
        elif token.type == "maths":
            spans.append(_formula(token, style, maths_source))
        elif token.type == "footnote":
            spans.append(Span(f"[{token.content}]", f"{style} accent"))
        elif token.type == "break":
            spans.append(Span("\n", style))
        else:
            role = " code" if token.type == "code_inline" else ""
            spans.append(Span(safe(token.content), style + role))  # entities can spell controls
    return spans


def _formula(token: "Token", style: str, maths_source: bool) -> Span:
    if not maths_source:
        from kimi_tui.render.maths.formulas import inline

        if drawn := inline(token.content):
            return Span(safe(drawn), f"{style} formula", source=token.markup)
    return Span(token.markup, f"{style} maths")


def _enclosing(token: "Token", inner: list[Span], style: str) -> list[Span]:
    if token.type == "image":
        return [Span(tr("image: "), "muted"), *_link(inner, token, "src")]
    text = "".join(span.text for span in inner)
    if token.type == "kbd":
        return [Span(f" {' '.join(text.split())} ", f"{style} key", source=text)]
    small = _SCRIPTS[token.type]
    if all(character in small for character in text):
        return [Span("".join(small[character] for character in text), style)]
    if token.type == "sup" and re.fullmatch(_RAISED_ALREADY, text):
        return inner
    if text.count(" ") > 2:  # small print, not an index
        return [span._replace(style=f"muted {span.style}") for span in inner]
    sign = "^" if token.type == "sup" else "_"
    return [Span(f"{sign}(", style), *inner, Span(")", style)]


def _link(label: list[Span], token: "Token", attribute: str) -> list[Span]:
    """The label, then the target unless that is what the label says."""
    target = str(token.attrs[attribute])
    action = f"open {target}"
    spans = [span._replace(action=action) for span in label]
    notes = [] if target.removeprefix("mailto:") == "".join(s.text for s in label) else [target]
    if title := token.attrs.get("title"):
        notes.append(f'"{title}"')
    if any(notes):
        spans.append(Span(f" ({safe(' '.join(notes))})", "muted", action))
    return spans
