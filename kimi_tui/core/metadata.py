"""Removing location, time, camera, comments and previews from an image without re-compressing it.

Each format keeps only the parts that draw the picture, so unknown kinds of metadata go too.
"""

import io
import re
import zlib
from collections.abc import Iterator

from kimi_tui.core.language import phrase

_PNG = b"\x89PNG\r\n\x1a\n"
_PNG_KEPT = b"IHDR PLTE IDAT IEND tRNS gAMA cHRM sRGB iCCP cICP sBIT bKGD acTL fcTL fdAT"
_WEBP_KEPT = (b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ANIM", b"ANMF", b"ICCP")
_WEBP_HAS_METADATA = 0x08 | 0x04
_JPEG_MARKER = re.compile(b"\xff[^\x00\xd0-\xd7\xff]")  # other FF pairs occur in compressed data
_JPEG_COLOURS = {0xE2: b"ICC_PROFILE\0", 0xEE: b"Adobe"}
# A HEIC's metadata items are overwritten in place, because the file locates everything by offset.
_HEIC_BLANKS = {
    b"Exif": (b"\0\0\0\0MM\0*\0\0\0\x08", b"\0"),
    b"mime": (b'<x:xmpmeta xmlns:x="adobe:ns:meta/"/>', b" "),
    b"uri ": (b"", b"\0"),
}


def without_metadata(data: bytes) -> bytes:
    """The image without its metadata. Data in an unknown format is returned unchanged.

    Raises ValueError if the image is too damaged to tell its parts apart.
    """
    try:
        if data.startswith(b"\xff\xd8"):
            return b"".join(_jpeg_parts(data))
        if data.startswith(_PNG):
            return b"".join(_png_parts(data))
        if data.startswith(b"GIF8"):
            return b"".join(_gif_parts(data))
        if data[8:12] == b"WEBP":
            body = b"".join(_webp_parts(data))
            return b"RIFF" + len(body).to_bytes(4, "little") + body
        return _heic(data) if data[4:8] == b"ftyp" else data
    except (IndexError, KeyError):
        raise ValueError(phrase("a part of it is missing")) from None


def _jpeg_parts(data: bytes) -> Iterator[bytes]:
    """The parts of a JPEG to keep, up to its end marker.

    Phones put further pictures and videos after that marker.
    """
    yield data[:2]
    at = 2
    while (marker := _JPEG_MARKER.search(data, at)) and marker[0] != b"\xff\xd9":
        yield data[at : marker.start()]
        kind, start = marker[0][1], marker.end() + 2
        at = marker.end() + int.from_bytes(data[marker.end() : start])
        is_extra = kind >= 0xE0  # an application's segment or a comment
        if kind == 0xE0 and data.startswith(b"JFIF\0", start) and at - start >= 14:
            yield b"\xff\xe0\0\x10" + data[start : start + 12] + b"\0\0"  # with no preview
        elif not is_extra or (
            kind in _JPEG_COLOURS and data.startswith(_JPEG_COLOURS[kind], start)
        ):
            yield data[marker.start() : at]
    yield data[at : marker.end() if marker else None]


def _png_parts(data: bytes) -> Iterator[bytes]:
    """The chunks of a PNG to keep.

    An optional chunk with a wrong checksum is dropped: viewers skip it, but Pillow refuses it.
    """
    yield _PNG
    at, kind = len(_PNG), b""
    while at < len(data) and kind != b"IEND":
        end = at + 12 + int.from_bytes(data[at : at + 4])  # length, type, content, checksum
        chunk, kind, at = data[at:end], data[at + 4 : at + 8], end
        is_damaged = kind[:1].islower() and zlib.crc32(chunk[4:-4]) != int.from_bytes(chunk[-4:])
        if kind in _PNG_KEPT.split() and not is_damaged:
            yield chunk


def _webp_parts(data: bytes) -> Iterator[bytes]:
    yield b"WEBP"
    at, end = 12, min(len(data), 8 + int.from_bytes(data[4:8], "little"))
    while at < end:
        size = int.from_bytes(data[at + 4 : at + 8], "little")
        chunk = data[at : at + 8 + size + size % 2]
        at += len(chunk)
        if chunk.startswith(b"VP8X"):
            yield chunk[:8] + bytes([chunk[8] & ~_WEBP_HAS_METADATA]) + chunk[9:]
        elif chunk.startswith(_WEBP_KEPT):
            yield chunk


def _gif_parts(data: bytes) -> Iterator[bytes]:
    def palette_size(flags: int) -> int:
        return 3 << (flags & 7) + 1 if flags & 0x80 else 0

    at = 13 + palette_size(data[10])
    yield data[:at]
    while data[at : at + 1] in (b",", b"!"):
        start, is_frame = at, data[at] == ord(",")
        at += 11 + palette_size(data[at + 9]) if is_frame else 2
        while at < len(data) and data[at]:
            at += 1 + data[at]
        at += 1
        # Keep only the extensions that give a frame's delay and transparency, and the looping.
        if is_frame or data.startswith((b"!\xf9", b"!\xff\x0bNETSCAPE2.0"), start):
            yield data[start:at]
    yield b";"


def _boxes(data: bytes, at: int, end: int) -> Iterator[tuple[bytes, int, int, int]]:
    """Each box's type, its start, the start of its content, and its end."""
    while at + 8 <= end:
        size, content = int.from_bytes(data[at : at + 4]), at + 8
        if size == 1:
            size, content = int.from_bytes(data[content : content + 8]), content + 8
        stop = min(at + size, end) if size else end
        if stop < content:
            raise ValueError(phrase("a part of it has a wrong length"))
        yield data[at + 4 : at + 8], at, content, stop
        at = stop


def _heic(data: bytes) -> bytes:
    clean = bytearray(data)
    meta: dict[bytes, tuple[int, int]] = {}
    for kind, at, content, end in _boxes(data, 0, len(data)):
        if kind == b"meta":
            meta = {box[0]: box[2:] for box in _boxes(data, content + 4, end)}
        elif kind not in (b"ftyp", b"mdat"):  # a video, or a maker's own notes
            clean[at + 4 : at + 8], clean[content:end] = b"free", bytes(end - content)
    kinds = dict(_heic_item_kinds(data, *meta[b"iinf"]))
    for item, is_in_meta, offset, length in _heic_extents(data[slice(*meta[b"iloc"])]):
        if kinds.get(item) in _HEIC_BLANKS:
            base, limit = meta[b"idat"] if is_in_meta else (0, len(data))
            start = base + offset
            size = max(0, min(length or limit, limit - start))
            blank, filler = _HEIC_BLANKS[kinds[item]]
            clean[start : start + size] = blank.ljust(size, filler)[:size]
    return bytes(clean)


def _heic_item_kinds(data: bytes, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    for _, _, at, _ in _boxes(data, start + (8 if data[start] else 6), end):
        after_id = at + (8 if data[at] > 2 else 6)
        yield int.from_bytes(data[at + 4 : after_id]), data[after_id + 2 : after_id + 6]


def _heic_extents(table: bytes) -> Iterator[tuple[int, bool, int, int]]:
    """For each piece of each item: its id, whether it lies in the meta box, where, and how long."""
    stream = io.BytesIO(table[6:])

    def number(size: int) -> int:
        if len(field := stream.read(size)) < size:
            raise IndexError
        return int.from_bytes(field)

    version = table[0]
    offset_size, length_size = divmod(table[4], 16)
    base_size, index_size = divmod(table[5], 16)
    id_size = 4 if version == 2 else 2
    for _ in range(number(id_size)):
        item, method = number(id_size), number(2) & 15 if version else 0
        number(2)  # which file it lies in
        base, count = number(base_size), number(2)
        for _ in range(count if offset_size or length_size else min(count, 1)):
            number(index_size if version else 0)
            yield item, method == 1, base + number(offset_size), number(length_size)
