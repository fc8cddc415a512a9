"""The copy of each file that the model has, worked out from a branch's attachments."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from kimi_tui.attach.bundles import DELETED, DIFF, blocks_in, file_spans
from kimi_tui.attach.tracking.diffs import patched
from kimi_tui.core.attachments import Attachment

ReadBlob = Callable[[str], bytes | None]


class Copy(NamedTuple):
    prefix: str
    name: str
    text: str | None
    images: tuple[str, ...] = ()  # their digests

    @property
    def key(self) -> str:
        """The whole path with its range, or the URL."""
        return self.prefix + self.name

    def says_the_same(self, other: "Copy") -> bool:
        return (self.text, self.images) == (other.text, other.images)


def copies_in(attachments: Iterable[Attachment], read_blob: ReadBlob) -> dict[str, Copy]:
    """The latest state of each file, by its key. What has no origin is not followed."""
    copies: dict[str, Copy] = {}
    listed = list(attachments)
    for span in file_spans(listed):
        first = listed[span.start]
        if not first.origin:
            continue
        images = tuple(part.sha256 for part in listed[span] if part.kind == "image")
        prefix = first.origin.path
        if first.kind == "image":
            copies[prefix + first.name] = Copy(prefix, first.name, None, images)
        elif (data := read_blob(first.sha256)) is None:
            continue
        elif first.kind == "folder":
            _take_bundle(copies, first, prefix, data)
        else:
            text = data.decode(errors="replace")
            copies[prefix + first.name] = Copy(prefix, first.name, text, images)
    return copies


def _take_bundle(copies: dict[str, Copy], bundle: Attachment, prefix: str, data: bytes) -> None:
    for block in blocks_in(bundle, data):
        key = prefix + block.name
        if block.tag == DELETED:
            copies.pop(key, None)
        elif block.tag != DIFF:
            copies[key] = Copy(prefix, block.name, block.text)
        elif old := copies.get(key):  # or what it builds on was compacted away
            copies[key] = old._replace(text=patched(old.text or "", block.text))
