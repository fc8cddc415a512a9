"""An EPUB book, chapter by chapter in reading order."""

from collections import Counter

from kimi_tui.attach.content import Reading
from kimi_tui.attach.documents.archive import Archive, beside
from kimi_tui.attach.documents.html import parse, to_markdown
from kimi_tui.attach.documents.markdown import document
from kimi_tui.core.errors import UsageError

_ENCRYPTION = "META-INF/encryption.xml"


def read_epub(archive: Archive) -> Reading:
    main = archive.xml("META-INF/container.xml").findall(".//{*}rootfile")[0].attrib["full-path"]
    package = archive.xml(main)
    items = {item.get("id"): item.get("href", "") for item in package.iterfind(".//{*}item")}
    chapters = [
        beside(main, items.get(entry.get("idref"), ""))
        for entry in package.iterfind(".//{*}itemref")
    ]
    if _encrypted(archive).intersection(chapters):  # an encrypted font does no harm
        raise UsageError(f"{archive.name} is locked with DRM. Attach a copy without it.")
    title = package.findtext(".//{*}title", "").strip()
    authors = ", ".join(author.text for author in package.iterfind(".//{*}creator") if author.text)
    blocks = [f"# {title}" if title else "", authors]
    missing: Counter[str] = Counter()
    for chapter in chapters:
        if chapter in archive.parts:
            blocks.append(to_markdown(parse(archive.markup(chapter)), missing))
        else:
            missing["missing chapter"] += 1
    return document(blocks, missing)


def _encrypted(archive: Archive) -> set[str]:
    if _ENCRYPTION not in archive.parts:
        return set()
    references = archive.xml(_ENCRYPTION).iterfind(".//{*}CipherReference")
    return {beside("", reference.get("URI", "")) for reference in references}
