"""A folder or a glob as one attachment, without ignored files, binaries and secrets."""

import os

from kimi_tui.attach.bundles import FILE, Block, bundle
from kimi_tui.attach.content import MAX_TEXT_BYTES, note_on, uploads_of
from kimi_tui.attach.exclusions import split_exclusions
from kimi_tui.attach.oversize import TooLarge, surveyed, tokens_of_text
from kimi_tui.attach.sources import MAX_FILES, Source, is_document, past_the_limit
from kimi_tui.attach.words import source_of
from kimi_tui.core.attachments import Upload
from kimi_tui.core.errors import UsageError
from kimi_tui.core.formats import plural
from kimi_tui.core.text import repair

MAX_IMAGES = 200
MAX_SURVEYED = 100_000  # files; of a larger folder, not even the sizes of the parts are given
_NAMED = 5


def folder_uploads(source: Source, label: str, word: str) -> tuple[Upload, ...]:
    """One bundle of all the text, and then each file that is or has images.

    If that is too much, the error has the `word` with which to attach a part of it.
    """
    if len(source.paths) > MAX_FILES:
        raise _too_large(source, label, word, [], [])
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
            raise _too_large(source, label, word, blocks, list(skipped))
        if len(pictured) > MAX_IMAGES:
            raise UsageError(f"{label} is past the limit of {MAX_IMAGES} images. Narrow it.")
    if not blocks and not pictured:
        advice = "Check the path and what you exclude." if source.excluded else "Check the path."
        why = next(iter(skipped.values()), advice)
        raise UsageError(f"{label} has no text files to attach. {why}")
    note = " ".join(filter(None, (_skipped_note(source, skipped), _first(list(remarks), " "))))
    if not blocks:
        first = pictured[0]
        return (Upload(first.attachment, first.data, f"{first.note} {note}".strip()), *pictured[1:])
    remark = _remark(len(skipped), list(remarks.values()))
    if source.excluded:
        remark = ", ".join(filter(None, (f"without {_patterns(word)}", remark)))
    return (bundle(label, blocks, source.prefix, repair(remark), note), *pictured)


def _patterns(word: str) -> str:
    return _first([pattern.lstrip("/") for pattern in split_exclusions(word)[1]], " ")


def _too_large(
    source: Source, label: str, word: str, read: list[Block], skipped: list[str]
) -> TooLarge:
    known = {source.prefix + block.name: tokens_of_text(block.text) for block in read}
    known |= {source.prefix + name: 0 for name in skipped}
    return TooLarge(past_the_limit(label), word, surveyed(source, known))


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
