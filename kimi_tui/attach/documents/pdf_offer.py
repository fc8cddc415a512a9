"""The offer to send a PDF's pages with figures as images: its words, and how to know it again."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from kimi_tui.core.attachments import Upload

_OFFER = re.compile(r":figures, which adds about ([\d,]+) tokens\.\Z")


class Offer(NamedTuple):
    word: str  # to attach in place of the file
    tokens: int  # of the images that it adds


def offer_text(name: str, tokens: int) -> str:
    """It must end the note."""
    return (
        f"To send those pages as images too, attach {name}:figures, "
        f"which adds about {tokens:,} tokens."
    )


def offer_in(upload: Upload) -> Offer | None:
    match = _OFFER.search(upload.note)
    if not match or upload.attachment.kind != "text":
        return None
    return Offer(f"{upload.attachment.source}:figures", int(match[1].replace(",", "")))


def offers_in(uploads: Iterable[Upload]) -> dict[str, Offer]:
    """By the source that each would replace."""
    return {u.attachment.source: offer for u in uploads if (offer := offer_in(u))}
