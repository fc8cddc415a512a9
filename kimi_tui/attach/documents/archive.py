"""The zip of XML parts that Office files and books are."""

import io
import posixpath
import zipfile
from collections import Counter
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from kimi_tui.core.errors import UsageError

MAX_UNPACKED_BYTES = 100 << 20
MAX_MARKUP_BYTES = 20 << 20  # a parsed tree takes some thirty times the memory of its XML
MAX_PARTS = 20_000


class Archive:
    def __init__(self, data: bytes, name: str) -> None:
        self.data = data
        self.name = name
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        self._sizes = {entry.filename: entry.file_size for entry in self._zip.infolist()}
        self.parts = self._sizes.keys()
        self._parsed_bytes = 0

    def check(self) -> None:
        """Refuse what unpacks to too much, before a library unpacks it."""
        entries = self._zip.infolist()
        if len(entries) > MAX_PARTS or sum(e.file_size for e in entries) > MAX_UNPACKED_BYTES:
            raise UsageError(
                f"{self.name} unpacks past the limit of {MAX_UNPACKED_BYTES >> 20} MB or "
                f"{MAX_PARTS:,} parts. Attach a part of it."
            )
        # This stops at the size that a part claims, so a false size fails its checksum.
        if damaged := self._zip.testzip():
            raise zipfile.BadZipFile(f"{damaged} fails its checksum")

    def read(self, part: str) -> bytes:
        return self._zip.read(part)

    def with_part(self, part: str, content: bytes) -> bytes:
        """A copy of the archive in which one part is replaced."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as copy:
            for other in self.parts:
                copy.writestr(other, content if other == part else self.read(other))
        return buffer.getvalue()

    def markup(self, part: str) -> bytes:
        """A part that is about to be parsed."""
        self._parsed_bytes += self._sizes[part]
        if self._parsed_bytes > MAX_MARKUP_BYTES:
            raise UsageError(
                f"{self.name} unpacks past the limit of {MAX_MARKUP_BYTES >> 20} MB of markup. "
                "Attach a part of it."
            )
        return self.read(part)

    def xml(self, part: str) -> Element:
        return ElementTree.fromstring(self.markup(part))

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the name of each part that a part refers to, by the reference's id."""
        folder, file = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        if listing not in self.parts:
            return {}
        links = {}
        for link in self.xml(listing):
            target = beside(part, link.get("Target", ""))
            if target in self.parts:
                links[link.get("Id", "")] = (posixpath.basename(link.get("Type", "")), target)
        return links

    def linked(self, part: str, *kinds: str) -> list[str]:
        return [target for kind, target in self.links(part).values() if kind in kinds]


def beside(part: str, address: str) -> str:
    """The part that an address in `part` means."""
    joined = posixpath.join(posixpath.dirname(part), unquote(address))
    return posixpath.normpath(joined).lstrip("/")


def tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def attribute(element: Element, name: str) -> str:
    """An attribute that has a namespace, whichever that is."""
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")


def count_tags(element: Element) -> Counter[str]:
    """How often each tag occurs, without the copies that are kept for older programs."""
    counts = Counter(map(tag, element.iter()))
    for fallback in element.iterfind(".//{*}Fallback"):
        counts.subtract(map(tag, fallback.iter()))
    return counts


def run_text(element: Element) -> str:
    """The text in the runs under an element."""
    breaks = {"br": "\n", "tab": "\t"}
    return "".join(
        (part.text or "") if tag(part) == "t" else breaks.get(tag(part), "")
        for part in element.iter()
    ).strip()


def paragraphs(element: Element) -> list[str]:
    return [text for text in map(run_text, element.iterfind(".//{*}p")) if text]
