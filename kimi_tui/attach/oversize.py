"""Finds the largest parts of a folder or a glob that does not fit, so some can be left out."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping

from kimi_tui.attach.bundles import FILE, blocks_in
from kimi_tui.attach.sources import Source, is_document, root_of
from kimi_tui.core import formats
from kimi_tui.core.attachments import Upload
from kimi_tui.core.errors import UsageError
from kimi_tui.core.language import joined, phrase
from kimi_tui.core.text import one_line
from kimi_tui.core.threads import checkpoint
from kimi_tui.core.tokens import estimate_tokens

_LISTED = 6
_SAMPLE_BYTES = 2048
_TOKENS_A_DOCUMENT_BYTE = 0.05  # the fallback when no document has been read to measure a rate
_TAG_TOKENS = 16  # the cost of the tags around a file, including its name


class TooLarge(UsageError):
    """A folder or a glob is too large to attach.

    `word` is what to attach to try again. `tokens` maps each file's path in the folder to its
    estimated tokens.
    """

    def __init__(self, fault: str, word: str, tokens: Mapping[str, int]) -> None:
        self.word, self.tokens = word, tokens
        advice = phrase(
            "Its largest parts, in tokens: {parts}. Leave some out with --exclude PATTERN, "
            "or let the model look for itself with --read FOLDER. In the chat, /attach "
            "lets you untick parts, and /read opens a folder.",
            parts=_largest(tokens),
        )
        super().__init__(joined(" ", [fault, advice]))


def parts_of(tokens: Mapping[str, int], folder: str = "") -> list[tuple[str, int]]:
    """A folder's files and subfolders, the largest first. A folder's path ends with a slash."""
    sums: Counter[str] = Counter()
    for path, count in tokens.items():
        if path.startswith(folder):
            name, slash, _ = path.removeprefix(folder).partition("/")
            sums[folder + name + slash] += count
    return sums.most_common()


def top_parts(tokens: Mapping[str, int]) -> list[tuple[str, int]]:
    """The `parts_of` the top folder, descending while a folder holds only one subfolder."""
    parts = parts_of(tokens)
    while len(parts) == 1 and parts[0][0].endswith("/"):
        parts = parts_of(tokens, parts[0][0])
    return parts


def _largest(tokens: Mapping[str, int]) -> str:
    parts = top_parts(tokens)
    listed = [f"{one_line(path, 60)} {formats.tokens(count)}" for path, count in parts[:_LISTED]]
    if rest := parts[_LISTED:]:
        size = formats.tokens(sum(count for _, count in rest))
        listed.append(
            phrase("{number} more with {tokens}", number=format(len(rest), ","), tokens=size)
        )
    return joined(", ", listed)


def tokens_of_text(text: str) -> int:
    return estimate_tokens(text) + _TAG_TOKENS


def tokens_by_file(uploads: Iterable[Upload]) -> dict[str, int]:
    """The tokens of each file in the uploads of one folder or glob. Other uploads are ignored."""
    tokens: Counter[str] = Counter()
    for upload in uploads:
        attachment = upload.attachment
        if not (attachment.origin and (root := root_of(attachment.source))):
            continue
        sizes = [(attachment.name, attachment.tokens)]
        if attachment.kind == "folder":
            blocks = (block for block in blocks_in(attachment, upload.data) if block.tag == FILE)
            sizes = [(block.name, tokens_of_text(block.text)) for block in blocks]
        for name, count in sizes:
            tokens[(attachment.origin.path + name).removeprefix(root)] += count
    return dict(tokens)


def surveyed(source: Source, known: Mapping[str, int]) -> dict[str, int]:
    """Estimate each file's tokens. `known` has those of the files already read, by full path."""
    documents = [path for path in known if is_document(path) and os.path.isfile(path)]
    read_bytes = sum(map(os.path.getsize, documents))
    rate = sum(known[p] for p in documents) / read_bytes if read_bytes else _TOKENS_A_DOCUMENT_BYTE
    tokens = {}
    for path in source.paths:
        checkpoint()
        count = known[path] if path in known else _guess(path, rate)
        tokens[path.removeprefix(source.root).removeprefix("/")] = count
    return tokens


def _guess(path: str, document_rate: float) -> int:
    """Estimate a file's tokens from its size and first bytes. 0 if it is binary or unreadable."""
    try:
        with open(path, "rb", buffering=0) as file:
            size, sample = os.fstat(file.fileno()).st_size, file.read(_SAMPLE_BYTES)
    except OSError:
        return 0
    if is_document(path):
        return round(size * document_rate) + _TAG_TOKENS
    if b"\0" in sample:
        return 0
    per_byte = estimate_tokens(sample.decode(errors="replace")) / max(1, len(sample))
    return round(size * per_byte) + _TAG_TOKENS
