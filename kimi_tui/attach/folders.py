"""A folder or a glob as one attachment, without ignored files, binaries and secrets."""

import os

from kimi_tui.attach.bundles import FILE, Block, bundle
from kimi_tui.attach.content import MAX_TEXT_BYTES, note_on, uploads_of
from kimi_tui.attach.sources import Source, is_document, too_many
from kimi_tui.attach.words import source_of
from kimi_tui.core.attachments import Upload
from kimi_tui.core.errors import UsageError
from kimi_tui.core.formats import plural

MAX_IMAGES = 200
_NAMED = 5


def folder_uploads(source: Source, label: str) -> tuple[Upload, ...]:
    """One bundle of all the text, and then each file that is or has images."""
    blocks: list[Block] = []
    pictured: list[Upload] = []
    skipped: dict[str, str] = {}
    remarks: dict[str, str] = {}
    size = 0
    for path in source.paths:
        name = source.name(path)
        try:
            reading = source.read(path)
        except UsageError as error:
            skipped[name] = str(error)
            continue
        if source.kind == "folder" and len(pictured) + len(reading.images) > MAX_IMAGES:
            skipped[name] = f"{name} would pass the limit of {MAX_IMAGES} images."
        elif reading.images:
            pictured += uploads_of(reading, name, source.prefix)
        else:
            blocks.append(Block(FILE, name, reading.text or ""))
            size += len(str(blocks[-1]))
            if reading.remark:
                remarks[note_on(reading._replace(advice=""), name)] = reading.remark
        if size > MAX_TEXT_BYTES:
            raise too_many(label)
        if len(pictured) > MAX_IMAGES:
            raise UsageError(f"{label} is past the limit of {MAX_IMAGES} images. Narrow it.")
    if not blocks and not pictured:
        why = next(iter(skipped.values()), "Check the path.")
        raise UsageError(f"{label} has no text files to attach. {why}")
    note = " ".join(filter(None, (_skipped_note(source, skipped), _first(list(remarks), " "))))
    if not blocks:
        first = pictured[0]
        return (Upload(first.attachment, first.data, f"{first.note} {note}".strip()), *pictured[1:])
    remark = _remark(len(skipped), list(remarks.values()))
    return (bundle(label, blocks, source.prefix, remark, note), *pictured)


def label_of(word: str, source: Source) -> str:
    """What the chip says: the word as typed, but never a whole path."""
    if not os.path.isabs(word) and not word.startswith("file://"):
        return word
    name = source_of(word).removeprefix(source.prefix)
    return os.path.basename(name) if os.path.isabs(name) else name


def _first(items: list[str], separator: str) -> str:
    more = f" and {len(items) - _NAMED} more" if len(items) > _NAMED else ""
    return separator.join(items[:_NAMED]) + more


def _skipped_note(source: Source, skipped: dict[str, str]) -> str:
    if not skipped:
        return ""
    if source.kind == "glob":  # it named these files, so each deserves its reason
        return f"Skipped: {_first(list(skipped.values()), ' ')}"
    # A missing document would be missed, so every one is named, however much else was skipped.
    documents = [name for name in skipped if is_document(name)]
    reasons = [skipped[name] for name in documents[:_NAMED]]
    if further := documents[_NAMED:]:
        reasons.append(f"Also unreadable: {', '.join(further)}.")
    notes = [f"Skipped: {' '.join(reasons)}"] if reasons else []
    if others := [name for name in skipped if not is_document(name)]:
        notes.append(f"Skipped as binary, secret or too large: {_first(others, ', ')}.")
    return " ".join(notes)


def _remark(skipped: int, remarks: list[str]) -> str:
    parts = [f"{skipped:,} skipped"] if skipped else []
    if len(set(remarks)) == 1 and (len(remarks) == 1 or "guessed" in remarks[0]):
        parts.append(remarks[0])
    elif remarks:
        parts.append(f"{plural(len(remarks), 'file')} with parts left out or guessed")
    return ", ".join(parts)
