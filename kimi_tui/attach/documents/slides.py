"""A PowerPoint file: each slide's title, text, tables, notes and comments."""

from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from kimi_tui.attach.content import Reading
from kimi_tui.attach.documents.archive import (
    Archive,
    attribute,
    count_tags,
    paragraphs,
    run_text,
    tag,
)
from kimi_tui.attach.documents.markdown import document, table

_DROPPED = {
    "pic": "picture",
    "chart": "chart",
    "oMath": "equation",
    "oleObj": "embedded object",
}
_TITLES = ("title", "ctrTitle")
_FURNITURE = ("sldNum", "dt", "ftr", "hdr", "sldImg")  # repeated on every slide


def read_slides(archive: Archive, main: str) -> Reading:
    links = archive.links(main)
    authors = {
        author.get("id"): author.get("name", "")
        for part in archive.linked(main, "commentAuthors", "authors")
        for author in archive.xml(part)
    }
    entries = archive.xml(main).iterfind("{*}sldIdLst/{*}sldId")
    blocks: list[str] = []
    missing: Counter[str] = Counter()
    for number, entry in enumerate(entries, 1):
        _, part = links[attribute(entry, "id")]
        slide = archive.xml(part)
        tags = count_tags(slide)
        missing.update({noun: tags[name] for name, noun in _DROPPED.items()})
        blocks += [_heading(slide, number), *_contents(slide)]
        for diagram in archive.linked(part, "diagramData"):
            blocks.append("\n".join(f"- {line}" for line in paragraphs(archive.xml(diagram))))
        for notes in archive.linked(part, "notesSlide"):
            if text := "\n".join(filter(None, _contents(archive.xml(notes)))):
                blocks.append(f"Notes: {text}")
        for comments in archive.linked(part, "comments"):
            for comment in archive.xml(comments):
                text = comment.findtext("{*}text") or "\n".join(paragraphs(comment))
                author = authors.get(comment.get("authorId"))
                blocks.append(f"Comment by {author}: {text}" if author else f"Comment: {text}")
    return document(blocks, missing)


def _role(shape: Element) -> str:
    placeholder = shape.find(".//{*}ph")
    return "" if placeholder is None else placeholder.get("type", "content")


def _heading(slide: Element, number: int) -> str:
    shapes = (shape for shape in slide.iterfind(".//{*}sp") if _role(shape) in _TITLES)
    title = " ".join(word for shape in shapes for word in " ".join(paragraphs(shape)).split())
    heading = f"## Slide {number}" + (" (hidden)" if slide.get("show") in ("0", "false") else "")
    return f"{heading}: {title}" if title else heading


def _contents(parent: Element) -> Iterator[str]:
    """The text boxes and tables, in groups too."""
    for element in parent:
        if tag(element) == "tbl":
            rows = (row.iterfind("{*}tc") for row in element.iterfind("{*}tr"))
            yield table([["\n".join(paragraphs(cell)) for cell in row] for row in rows])
        elif tag(element) == "sp":
            if _role(element) not in (*_TITLES, *_FURNITURE):
                yield "\n".join(_lines(element))
        elif tag(element) != "Fallback":
            yield from _contents(element)


def _lines(shape: Element) -> Iterator[str]:
    for paragraph in shape.iterfind(".//{*}p"):
        if text := run_text(paragraph):
            style = paragraph.find("{*}pPr")
            level = 0 if style is None else min(int(style.get("lvl", "0")), 8)
            yield f"{'  ' * level}- {text}" if level or _role(shape) == "content" else text
