"""Packs many files into one attachment (a bundle), and unpacks a bundle into its files.

A bundle's files are recorded only in its stored text, so the session's record of the attachment
does not grow with the number of files.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from kimi_tui.attach.content import text_upload
from kimi_tui.core.attachments import Attachment, Origin, Upload, wrapped
from kimi_tui.core.text import repair

# The model gets no explanation of a block other than its tag.
FILE, NEW, UPDATED = "file", "new-file", "updated-file"
DIFF, DELETED = "diff-of-file", "deleted-file"

_OPENING = re.compile(
    rf"<(?P<tag>{FILE}|{NEW}|{UPDATED}|{DIFF}|{DELETED})(?P<mark>-[0-9a-f]+|)"
    r' name="(?P<name>.*)">\n'
)
_BETWEEN = "\n\n"


class Block(NamedTuple):
    """One file, or one change to a file, inside a bundle."""

    tag: str
    name: str
    text: str

    def __str__(self) -> str:
        return wrapped(self.tag, self.name, self.text)


def bundle(
    name: str, blocks: Sequence[Block], prefix: str, remark: str = "", note: str = ""
) -> Upload:
    """Pack the blocks into one upload. `prefix` plus a block's name is that file's full path."""
    upload = text_upload("folder", name, _BETWEEN.join(map(str, blocks)), len(blocks), note)
    origin = Origin(repair(prefix))
    return replace(upload, attachment=replace(upload.attachment, origin=origin, remark=remark))


def holds_differences(upload: Upload) -> bool:
    """Whether the upload holds changes to files, which make no sense without the earlier copies."""
    if upload.attachment.kind != "folder" or not upload.attachment.origin:
        return False
    first = _OPENING.match(upload.data[:4096].decode(errors="replace"))
    return first is not None and first["tag"] != FILE


def blocks_in(attachment: Attachment, data: bytes) -> Iterator[Block]:
    """Unpack a bundle's stored text into its blocks."""
    text = data.decode(errors="replace")
    cuts = iter(attachment.origin.cuts if attachment.origin else ())
    start = 0
    while opening := _OPENING.match(text, start):
        closing = f"\n</{opening['tag']}{opening['mark']}>"
        if length := next(cuts, 0):
            end = start + length - len(closing)
        elif (end := text.find(f"{closing}{_BETWEEN}<", opening.end())) < 0:
            end = len(text) - len(closing)
        name = opening["name"]
        if opening["mark"]:
            import html

            name = html.unescape(name)
        yield Block(opening["tag"], name, text[opening.end() : end])
        start = max(end, opening.end()) + len(closing) + len(_BETWEEN)


def from_source(uploads: Iterable[Upload], source: str, stamp: str = "") -> tuple[Upload, ...]:
    """The uploads, marked with the source that they were read from and its `stamp_of` digest."""
    marked = []
    for upload in uploads:
        origin = upload.attachment.origin
        origin = replace(origin, stamp=stamp) if origin else None
        attachment = replace(upload.attachment, source=source, origin=origin)
        marked.append(replace(upload, attachment=attachment))
    return tuple(marked)


def file_spans(attachments: Sequence[Attachment]) -> list[slice]:
    """One slice of `attachments` for each file, covering all of that file's pages or tiles."""
    starts = [
        index
        for index, attachment in enumerate(attachments)
        if not index or not _continues(attachments[index - 1], attachment)
    ]
    return [slice(*ends) for ends in itertools.pairwise([*starts, len(attachments)])]


def by_file(uploads: Iterable[Upload]) -> list[list[Upload]]:
    """The uploads, with the pages or tiles of one file kept together."""
    listed = list(uploads)
    return [listed[span] for span in file_spans([upload.attachment for upload in listed])]


def _continues(earlier: Attachment, later: Attachment) -> bool:
    if not earlier.origin or not later.origin:
        return False
    same_file = (earlier.origin.path, earlier.name) == (later.origin.path, later.name)
    return same_file and earlier.origin.part < later.origin.part
