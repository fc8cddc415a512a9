"""The copy of each file that the model has, worked out from a branch's attachments."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from kimi_tui.attach.bundles import DELETED, DIFF, blocks_in, continues
from kimi_tui.attach.diffs import patched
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
    for first, images in _files(attachments):
        assert first.origin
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


def _files(attachments: Iterable[Attachment]) -> Iterator[tuple[Attachment, tuple[str, ...]]]:
    """Each file's or bundle's first attachment, with the digests of all its images."""
    groups: list[list[Attachment]] = []
    for attachment in attachments:
        if groups and continues(groups[-1][-1], attachment):
            groups[-1].append(attachment)
        elif attachment.origin:
            groups.append([attachment])
    for group in groups:
        yield group[0], tuple(part.sha256 for part in group if part.kind == "image")


def _take_bundle(copies: dict[str, Copy], bundle: Attachment, prefix: str, data: bytes) -> None:
    for block in blocks_in(bundle, data):
        key = prefix + block.name
        if block.tag == DELETED:
            copies.pop(key, None)
        elif block.tag != DIFF:
            copies[key] = Copy(prefix, block.name, block.text)
        elif old := copies.get(key):  # or what it builds on was compacted away
            copies[key] = old._replace(text=patched(old.text or "", block.text))
