"""Bytes into text, and text into an attachment."""

import hashlib
from typing import Literal, NamedTuple

from msgspec.structs import replace

from kimi_tui.core.attachments import Attachment, Origin, Upload
from kimi_tui.core.errors import UsageError
from kimi_tui.core.figures import plural
from kimi_tui.core.lazy_regex import lazy_regex
from kimi_tui.core.text import repair
from kimi_tui.core.usage import estimate_tokens

MAX_FILE_BYTES = 50 << 20
MAX_TEXT_BYTES = 8 << 20

_ENCODINGS = """utf-16 utf-16-le utf-16-be utf-32 gb18030 big5hkscs cp932 euc_jis_2004 cp949 cp874
    cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 koi8-r""".split()  # noqa: SIM905
# A few words fit many encodings about equally well, so the commonest get a head start. It is too
# small to outweigh the evidence of a paragraph.
_HEAD_START = {"GB18030": 5, "CP932": 5, "Big5": 4, "CP949": 3, "Windows-1252": 2}
_HEAD_START |= {"Windows-1250": -1, "Windows-1254": -1}  # these share most letters with 1252
_SCANT_CONFIDENCE = 0.02
_NOT_IN_TEXT = lazy_regex("[\x00-\x06\x10-\x19]")  # logs do hold bells, backspaces and escapes


class Reading(NamedTuple):
    """What one file says to the model."""

    text: str | None = None
    images: tuple[Upload, ...] = ()
    remark: str = ""  # what was left out or guessed
    advice: str = ""  # what the user can do about that


def too_much_text(name: str) -> UsageError:
    return UsageError(
        f"{name} is past the limit of {MAX_TEXT_BYTES >> 20} MB for text. Send a part of it."
    )


def decode(data: bytes, name: str) -> tuple[str, str]:
    """The text with Unix line ends, and a remark if there is doubt about it."""
    text = data.decode("utf-8-sig", "replace")
    damaged = text.count("\ufffd") - data.count("\ufffd".encode())
    # Other encodings form few valid sequences by chance, so a text that has many is UTF-8.
    intact = len(text) - len(text.encode("ascii", "ignore")) - damaged if damaged else 0
    remark = f"{plural(damaged, 'bad byte')} replaced" if damaged else ""
    may_be_utf16 = text.count("\0") > len(text) / 20
    if may_be_utf16 or intact < 2 * damaged - 1:
        encoding = _guess_encoding(data)
        text = data.decode(encoding, "replace")
        remark = "" if encoding.lower().startswith("utf") else f"encoding guessed: {encoding}"
    start = text[:8192]
    # Flawless Unicode may have controls as separators. With a flaw, they are signs of a binary.
    allowed_share = 0.01 if remark or "\0" in start else 0.25
    if len(_NOT_IN_TEXT.findall(start)) > len(start) * allowed_share:
        raise UsageError(
            f"{name} is not text, a supported document or an image. "
            "If it is text, save it as UTF-8."
        )
    return text.replace("\r\n", "\n").replace("\0", "␀"), remark  # the service refuses a NUL


def _guess_encoding(data: bytes) -> str:
    import chardet

    guesses = chardet.detect_all(
        data, ignore_threshold=True, max_bytes=len(data), include_encodings=_ENCODINGS
    )
    scores = {
        encoding: guess["confidence"]
        + min(guess["confidence"], _SCANT_CONFIDENCE) * _HEAD_START.get(encoding, 0)
        for guess in guesses
        if (encoding := guess["encoding"])
    }
    if scores:
        return max(scores, key=scores.__getitem__)
    # chardet names none for a log with colour codes, or for a table that starts like a bitmap.
    return "Windows-1252" if "\ufffd" in data.decode("gb18030", "replace") else "GB18030"


def read_text(data: bytes, name: str) -> Reading:
    if len(data) > MAX_TEXT_BYTES:
        raise too_much_text(name)
    text, remark = decode(data, name)
    return Reading(text, remark=remark, advice="If it reads wrongly, save it as UTF-8.")


def file_text(data: bytes, name: str) -> str:
    return read_text(data, name).text or ""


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


def note_on(reading: Reading, name: str) -> str:
    """A sentence on what was left out or guessed, if anything was."""
    return repair(f"{name}: {reading.remark}. {reading.advice}".strip()) if reading.remark else ""


def uploads_of(reading: Reading, name: str, prefix: str | None = None) -> tuple[Upload, ...]:
    """A file's text and then its images. With a `prefix` to its path, it can be found again."""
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
