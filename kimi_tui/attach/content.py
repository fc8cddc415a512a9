"""One file's bytes into an attachment. Its kind is known by content, never by name."""

import hashlib
import io
import logging
from typing import Literal

from kimi_tui.core.attachments import Attachment, Upload
from kimi_tui.core.errors import UsageError
from kimi_tui.core.figures import plural
from kimi_tui.core.text import repair
from kimi_tui.core.usage import estimate_tokens

MAX_FILE_BYTES = 50 << 20
MAX_TEXT_BYTES = 8 << 20

_ENCODINGS = [
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "gb18030",
    "cp932",
    "cp1252",
]


def decode_text(data: bytes, name: str) -> str:
    import chardet

    if len(data) > MAX_TEXT_BYTES:
        raise UsageError(
            f"{name} is past the limit of {MAX_TEXT_BYTES >> 20} MB for text. Send a part of it."
        )
    # chardet would call a log with colour codes binary, and a table that starts "BMI" a bitmap.
    sample = (data[:1].swapcase() + data[1:]).replace(b"\x1b", b" ")
    found = chardet.detect(sample, max_bytes=len(data) or 1, include_encodings=_ENCODINGS)
    try:
        return data.decode(found["encoding"] or "binary")
    except (LookupError, UnicodeDecodeError):
        raise UsageError(
            f"{name} is not text, a PDF or a supported image. If it is text, save it as UTF-8."
        ) from None


def text_upload(
    kind: Literal["text", "paste", "folder"], name: str, text: str, files: int = 0, note: str = ""
) -> Upload:
    data = repair(text).encode()
    digest = hashlib.sha256(data).hexdigest()
    attachment = Attachment(kind, repair(name), digest, len(data), estimate_tokens(text), "", files)
    return Upload(attachment, data, repair(note))


def paste_upload(text: str) -> Upload:
    lines = plural(text.count("\n") + 1, "line")
    return text_upload("paste", f"pasted text, {lines}", text)


def file_text(data: bytes, name: str) -> str:
    return decode_text(data, name).replace("\r\n", "\n")


def file_upload(data: bytes, name: str) -> Upload:
    from kimi_tui.attach.images import image_upload

    if data.startswith(b"%PDF-"):
        return _pdf_upload(data, name)
    return image_upload(data, name) or text_upload("text", name, file_text(data, name))


def _pdf_upload(data: bytes, name: str) -> Upload:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # or it writes over the screen
    locked = UsageError(f"{name} is locked with a password. Attach an unlocked copy.")
    try:
        pages = [page.extract_text() for page in pypdf.PdfReader(io.BytesIO(data)).pages]
    except (pypdf.errors.FileNotDecryptedError, pypdf.errors.DependencyError):
        raise locked from None
    except Exception as error:  # pypdf raises many kinds on a damaged file
        raise UsageError(f"{name} is a damaged PDF ({error}). Export it again.") from None
    blank = sum(not page.strip() for page in pages)
    if blank == len(pages):
        raise UsageError(f"{name} has no text; it is probably scanned. Attach its pages as images.")
    note = f"{name}: {blank} of {len(pages)} pages have no text and may be scans." if blank else ""
    return text_upload("text", name, "\n\n".join(pages), note=note)
