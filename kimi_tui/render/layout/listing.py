"""A code block on the screen: its caption, its shading, and marks on lines that wrap."""

from functools import lru_cache

from kimi_tui.core.text import one_line, safe
from kimi_tui.render.markdown.fences import DIFFS, name_in_comment
from kimi_tui.render.model import Block, Laid, Row, Span
from kimi_tui.render.wrap import clip, row_width, wrap

_WRAPPED = " ↳ "


def file_name(block: Block) -> str:
    """The file name given for a code block. `block` must be its first piece."""
    return block.name or (name_in_comment(block.text) if block.number else "")


def caption(block: Block) -> str:
    parts = (str(block.number or ""), block.info, file_name(block), block.remark)
    return " · ".join(one_line(part) for part in parts if part)


def tint(line: str) -> str:
    """The background of a line in a diff."""
    if line.startswith(("+++ ", "--- ")):
        return "surface"
    return {"+": "added", "-": "removed"}.get(line[:1], "surface")


@lru_cache(256)
def _highlighted(code: str, language: str) -> list[Span]:
    """Highlight code. This is cached apart from wrapping, so a new width lexes nothing again."""
    from kimi_tui.render.layout.code import code_spans

    return [Span(span.text, f"surface {span.style}") for span in code_spans(code, language)]


def listing(block: Block, width: int) -> Laid:
    text = safe(block.text)
    rows = []
    if block.opens and (title := caption(block)):
        label = clip([Span(f" {title}", "surface muted")], width - 1)
        rows.append(Row(-1, (*label, Span(" " * (width - row_width(label)), "surface"))))
    is_diff, shade = block.info.lower() in DIFFS, "surface"
    code = (
        [Span(text, "surface ")]
        if block.uncoloured or not block.info
        else _highlighted(text, block.info)
    )
    for key, spans in wrap(code, width - len(_WRAPPED)):
        starts_line = text[key - 1] == "\n" if key else not block.joined
        if is_diff:
            shade = tint(text[key : key + 4]) if starts_line else shade
            spans = tuple(span._replace(style=f"{span.style} {shade}") for span in spans)
        margin = Span(" ", shade) if starts_line else Span(_WRAPPED, f"{shade} muted")
        padding = Span(" " * (width - len(margin.text) - row_width(spans)), shade)
        rows.append(Row(key, (margin, *spans, padding)))
    return Laid(text, tuple(rows))
