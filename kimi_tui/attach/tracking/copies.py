"""The copy of each file that the model has, worked out from a branch's attachments."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from kimi_tui.attach.bundles import DELETED, DIFF, Block, blocks_in, file_spans
from kimi_tui.attach.tracking.diffs import patched
from kimi_tui.core.attachments import Attachment

ReadBlob = Callable[[str], bytes | None]


class Copy(NamedTuple):
    """The model's copy of one file. `prefix` plus `name` is the file's full path."""

    prefix: str
    name: str
    text: str | None
    images: tuple[str, ...] = ()  # their digests
    address: str = ""  # a web page's URL, including the query that its name leaves out

    @property
    def key(self) -> str:
        """The whole path with its range, or the URL."""
        return self.address or self.prefix + self.name

    def says_the_same(self, other: "Copy") -> bool:
        return (self.text, self.images) == (other.text, other.images)


def copies_in(attachments: Iterable[Attachment], read_blob: ReadBlob) -> dict[str, Copy]:
    """The model's latest copy of each file, by key. Attachments without an origin are skipped."""
    copies: dict[str, Copy] = {}
    listed = list(attachments)
    for span in file_spans(listed):
        first = listed[span.start]
        if not first.origin:
            continue
        images = tuple(part.sha256 for part in listed[span] if part.kind == "image")
        address = "" if first.origin.path else first.source
        file = Copy(first.origin.path, first.name, None, images, address)
        if first.kind == "image":
            copies[file.key] = file
        elif (data := read_blob(first.sha256)) is None:
            continue
        elif first.kind == "folder":
            sent = (b for b in blocks_in(first, data) if b.name not in first.stopped_files)
            _take_bundle(copies, sent, file)
        else:
            copies[file.key] = file._replace(text=data.decode(errors="replace"))
    return copies


def _take_bundle(copies: dict[str, Copy], blocks: Iterable[Block], bundle: Copy) -> None:
    for block in blocks:
        file = bundle._replace(name=block.name, text=block.text)
        if block.tag == DELETED:
            copies.pop(file.key, None)
        elif block.tag != DIFF:
            copies[file.key] = file
        elif old := copies.get(file.key):  # compaction may have removed the diff's base
            copies[file.key] = old._replace(text=patched(old.text or "", block.text))
