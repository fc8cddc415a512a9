"""Turns bytes into text, and text into an attachment."""

import hashlib
import re
from typing import Literal, NamedTuple

from msgspec.structs import replace

from kimi_tui.core.attachments import Attachment, Origin, Upload, breaks_wrapper, wrapped
from kimi_tui.core.errors import UsageError
from kimi_tui.core.language import joined, phrase, phrase_n
from kimi_tui.core.text import repair
from kimi_tui.core.tokens import estimate_tokens

MAX_FILE_BYTES = 50 << 20
MAX_TEXT_BYTES = 8 << 20

# Bell, backspace and escape are left out of this set, because logs contain them.
_NOT_IN_TEXT = re.compile("[\x00-\x06\x10-\x19]")


class Reading(NamedTuple):
    """The content of one file as the model gets it, and phrases about it for the user."""

    text: str | None = None
    images: tuple[Upload, ...] = ()
    remark: str = ""  # what was left out or guessed
    advice: str = ""  # what the user can do about the remark
    warning: str = ""  # shown only to the user: the file may hold a secret


def too_much_text(name: str) -> UsageError:
    return UsageError(
        phrase(
            "{name} is past the limit of {limit} MB for text. Send a part of it.",
            name=name,
            limit=MAX_TEXT_BYTES >> 20,
        )
    )


def _guess_encoding(data: bytes) -> str:
    import cchardet

    # Judge only by the non-ASCII words. ASCII fits every encoding, and in source code it would
    # outweigh the comments that reveal the real one.
    telling_words = b" ".join(word for word in data.split() if not word.isascii())
    return cchardet.detect(telling_words)["encoding"] or "UTF-8"


def decode(data: bytes, name: str) -> tuple[str, str]:
    """The text with Unix line ends, and a remark if the encoding was guessed or bytes were bad."""
    not_text = UsageError(
        phrase(
            "{name} is not text, a supported document or an image. If it is text, save it "
            "as UTF-8.",
            name=name,
        )
    )
    try:
        encoding, errors = _guess_encoding(data), "replace"
    except ImportError:  # the library has no wheel for Windows on arm64
        encoding, errors = "UTF-8-SIG", "strict"
    try:
        text = data.decode(encoding, errors)
    except (LookupError, UnicodeDecodeError):
        raise not_text from None
    remark: str = phrase("encoding guessed: {encoding}", encoding=encoding)
    if encoding.startswith(("UTF", "ASCII")):
        damaged = text.count("\ufffd") - data.count("\ufffd".encode())
        replaced = phrase_n("{count} bad byte replaced", "{count} bad bytes replaced", damaged)
        remark = replaced if damaged else ""
    start = text[:8192]
    # Text that decoded cleanly may use control characters as separators. If the decoding was
    # doubtful or there is a NUL, even a few of them suggest a binary file.
    allowed_share = 0.01 if remark or "\0" in start else 0.25
    if len(_NOT_IN_TEXT.findall(start)) > len(start) * allowed_share:
        raise not_text
    return text.replace("\r\n", "\n").replace("\0", "␀"), remark  # the service refuses a NUL


def read_text(data: bytes, name: str) -> Reading:
    if len(data) > MAX_TEXT_BYTES:
        raise too_much_text(name)
    text, remark = decode(data, name)
    return Reading(
        text, remark=remark, advice=phrase("If the text looks garbled, save the file as UTF-8.")
    )


def file_text(data: bytes, name: str) -> str:
    return read_text(data, name).text or ""


def text_upload(
    kind: Literal["text", "paste", "folder"], name: str, text: str, files: int = 0, note: str = ""
) -> Upload:
    if kind == "text" and breaks_wrapper("file", name, text):
        kind, text = "folder", wrapped("file", name, text)
    data = repair(text).encode()
    digest = hashlib.sha256(data).hexdigest()
    attachment = Attachment(kind, repair(name), digest, len(data), estimate_tokens(text), "", files)
    return Upload(attachment, data, repair(note))


def paste_upload(text: str) -> Upload:
    lines = text.count("\n") + 1
    name = phrase_n("pasted text, {count} line", "pasted text, {count} lines", lines)
    return text_upload("paste", name, text)


def note_on(reading: Reading, name: str) -> str:
    """What the user should know: a warning, and what was left out or guessed."""
    if not reading.remark:
        return repair(reading.warning)
    remark = phrase("{name}: {remark}.", name=name, remark=reading.remark)
    return repair(joined(" ", [reading.warning, remark, reading.advice]))


def uploads_of(reading: Reading, name: str, prefix: str | None = None) -> tuple[Upload, ...]:
    """The uploads for one file: its text, and then its images.

    `prefix` is the part of the file's path before `name`. Without it, the file is never read again
    to look for changes.
    """
    uploads = list(reading.images)
    if reading.text is not None:
        upload = text_upload("text", name, reading.text)
        remark = repair(reading.remark)
        uploads.insert(0, replace(upload, attachment=replace(upload.attachment, remark=remark)))
    uploads[0] = replace(uploads[0], note=note_on(reading, name))
    for part, upload in enumerate(uploads):
        origin = None if prefix is None else Origin(repair(prefix), part=part)
        attachment = replace(upload.attachment, name=repair(name), origin=origin)
        uploads[part] = replace(upload, attachment=attachment)
    return tuple(uploads)
