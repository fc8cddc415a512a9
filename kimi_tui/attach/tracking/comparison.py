"""Compares files with the model's copies, and makes uploads that hold only the differences."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from kimi_tui.attach.bundles import (
    DELETED,
    DIFF,
    FILE,
    NEW,
    UPDATED,
    Block,
    bundle,
    from_source,
)
from kimi_tui.attach.exclusions import split_exclusions
from kimi_tui.attach.tracking.copies import Copy
from kimi_tui.attach.tracking.diffs import unified_diff
from kimi_tui.attach.words import split_selection
from kimi_tui.core.attachments import Upload
from kimi_tui.core.language import joined, phrase, phrase_n
from kimi_tui.core.text import is_web_link


@dataclass
class Changes:
    """How files differ from the model's copies. The lists hold their names."""

    uploads: tuple[Upload, ...] = ()
    changed: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)  # attached again with no change, so not sent
    problems: list[str] = field(default_factory=list)  # why something cannot be brought up to date

    @property
    def tokens(self) -> int:
        return sum(upload.attachment.tokens for upload in self.uploads)

    @property
    def summary(self) -> str:
        """A phrase such as "2 attached files changed", or "" if nothing changed."""
        count = len(self.changed) + len(self.new) + len(self.deleted)
        if not count:
            return ""
        summary = phrase_n("{count} attached file changed", "{count} attached files changed", count)
        if details := _counted(new=len(self.new), deleted=len(self.deleted)):
            return phrase("{summary} ({details})", summary=summary, details=details)
        return summary


class Fresh(NamedTuple):
    """A file as it is on disk, with its uploads if it has images."""

    copy: Copy
    pictured: tuple[Upload, ...] = ()


class Comparison:
    """Gathers differences source by source, so that a file in two sources is reported once."""

    def __init__(self, copies: dict[str, Copy], changes: Changes) -> None:
        self.copies = copies
        self.changes = changes

    def add(
        self, files: list[Fresh], source: str, stamp: str, original: Upload | None = None
    ) -> bool:
        """Record how one source's files differ from the copies, and return whether any do.

        For a folder attached for the first time, pass its upload as `original`. Files that the
        model lacks are then sent as that folder, instead of being tagged as new files.
        """
        blocks: list[tuple[str, Block]] = []
        pictured: list[Upload] = []
        others: list[Block] = []
        for copy, uploads in self._without_links_to_copies(files):
            old = self.copies.get(copy.key)
            if old and old.says_the_same(copy):
                continue
            if old and not uploads:
                copy = old._replace(text=copy.text, images=())  # keep the name that the model knows
            self.copies[copy.key] = copy
            (self.changes.changed if old else self.changes.new).append(copy.name)
            if uploads:
                pictured += uploads
            elif original and not old:
                others.append(Block(FILE, copy.name, copy.text or ""))
            else:
                blocks.append((copy.prefix, _block(old, copy)))
        for old in self._deleted(source, files):
            del self.copies[old.key]
            self.changes.deleted.append(old.name)
            blocks.append((old.prefix, Block(DELETED, old.name, "This file no longer exists.")))
        bundles = [
            _changes_upload([block for start, block in blocks if start == prefix], prefix, source)
            for prefix in dict.fromkeys(prefix for prefix, _ in blocks)
        ]
        if original and (origin := original.attachment.origin) and others:
            name, remark = original.attachment.name, original.attachment.remark
            bundles.append(bundle(name, others, origin.path, remark, original.note))
        self.changes.uploads += from_source([*bundles, *pictured], source, stamp)
        return bool(bundles or pictured)

    def _without_links_to_copies(self, files: list[Fresh]) -> list[Fresh]:
        """Drop files that the model already has under another name, through a link."""
        new_texts = {file.copy.text for file in files if file.copy.key not in self.copies}
        local = (copy for copy in self.copies.values() if copy.prefix)
        twins = {os.path.realpath(copy.key) for copy in local if copy.text in new_texts}
        return [
            file
            for file in files
            if file.copy.key in self.copies
            or not file.copy.prefix
            or os.path.realpath(file.copy.key) not in twins
        ]

    def _deleted(self, source: str, files: list[Fresh]) -> list[Copy]:
        if is_web_link(source):
            return []
        source = split_exclusions(source)[0]
        present = {file.copy.key for file in files}
        fixed_start = source.partition("*")[0].partition("?")[0].partition("[")[0]
        start = source if fixed_start == source else fixed_start.rpartition("/")[0]
        return [
            copy
            for key, copy in self.copies.items()
            if key not in present
            and (key == source or key.startswith(f"{start}/"))
            and "\ufffd" not in key  # a name that was not valid Unicode cannot be looked up
            and not os.path.exists(split_selection(key)[0])
        ]


def _block(old: Copy | None, new: Copy) -> Block:
    text = new.text or ""
    if old is None:
        return Block(NEW, new.name, text)
    diff = None if old.images else unified_diff(old.text or "", text, new.name)
    if diff is None or len(diff) >= len(text):
        return Block(UPDATED, new.name, text)
    return Block(DIFF, new.name, diff)


def _counted(changed: int = 0, new: int = 0, deleted: int = 0) -> str:
    parts = (
        phrase("{number} changed", number=format(changed, ",")) if changed else "",
        phrase("{number} new", number=format(new, ",")) if new else "",
        phrase("{number} deleted", number=format(deleted, ",")) if deleted else "",
    )
    return joined(", ", parts)


def _changes_upload(blocks: list[Block], prefix: str, source: str) -> Upload:
    tags = [block.tag for block in blocks]
    remark = _counted(
        changed=tags.count(DIFF) + tags.count(UPDATED),
        new=tags.count(NEW),
        deleted=tags.count(DELETED),
    )
    source = split_exclusions(source)[0]
    inside = prefix and source.startswith(prefix)
    label = source.removeprefix(prefix) if inside else os.path.basename(source)
    name = phrase("changes to {name}", name=blocks[0].name if len(blocks) == 1 else label)
    return bundle(name, blocks, prefix, remark)
