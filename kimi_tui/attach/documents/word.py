"""A Word file, with its headings, tables, notes and comments."""

import io
import re
from collections import Counter

import mammoth  # type: ignore[import-untyped]

from kimi_tui.attach.content import Reading
from kimi_tui.attach.documents.archive import Archive, count_tags, paragraphs
from kimi_tui.attach.documents.html import parse, to_markdown
from kimi_tui.attach.documents.markdown import document

_STYLES = """
comment-reference => span
p[style-name='Title'] => h1:fresh
p[style-name='Quote'] => blockquote > p:fresh
"""
# The tags of what mammoth drops in silence.
_DROPPED = {
    "oMath": "equation",
    "chart": "chart",
    "relIds": "diagram",
    "OLEObject": "embedded object",
    "altChunk": "embedded document",
    "del": "tracked deletion",
}
_EQUATION = re.compile(rb"<m:(oMathPara|oMath)[ >].*?</m:\1>", re.S)


def _with_equations_marked(archive: Archive, main: str) -> bytes:
    """Or a sentence would close over the gap, and read as if it were whole."""
    marked = _EQUATION.sub(b"<w:r><w:t>[equation]</w:t></w:r>", archive.read(main))
    return archive.with_part(main, marked)


def read_word(archive: Archive, main: str) -> Reading:
    tags = count_tags(archive.xml(main))
    for part in archive.linked(main, "footnotes", "endnotes", "comments"):
        tags += count_tags(archive.xml(part))
    for part in archive.linked(main, "styles", "numbering"):
        archive.markup(part)  # mammoth parses these too, so they count towards the limit
    missing = Counter({noun: tags[name] for name, noun in _DROPPED.items()})
    converted = mammoth.convert_to_html(
        io.BytesIO(_with_equations_marked(archive, main) if tags["oMath"] else archive.data),
        style_map=_STYLES,
        include_embedded_style_map=False,
        convert_image=mammoth.images.img_element(lambda image: {}),
    )
    page = parse(converted.value)
    for way_back in page.find_all("a", string="↑"):
        way_back.extract()
    margins = (
        f"{kind.title()}: {' '.join(lines)}"
        for kind in ("header", "footer")
        for part in archive.linked(main, kind)
        if (lines := paragraphs(archive.xml(part)))
    )
    return document([to_markdown(page, missing), *dict.fromkeys(margins)], missing)
