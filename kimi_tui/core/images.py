"""Preparing one image for the model, whether the user attached it or a tool returned it."""

import hashlib
import io
import math
import warnings
import zlib

from PIL import Image

from kimi_tui.core.attachments import Attachment, Upload
from kimi_tui.core.errors import UsageError
from kimi_tui.core.text import repair

LONG_SIDE, SHORT_SIDE = 4096, 2160
MAX_PIXELS = 64_000_000
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP")
_PNG = b"\x89PNG\r\n\x1a\n"
_PIXELS_PER_TOKEN = 28 * 28


def upload_of(data: bytes, name: str, media_type: str, pixels: int, remark: str = "") -> Upload:
    digest = hashlib.sha256(data).hexdigest()
    tokens = math.ceil(pixels / _PIXELS_PER_TOKEN)
    attachment = Attachment(
        "image", repair(name), digest, len(data), tokens, media_type, remark=remark
    )
    return Upload(attachment, data)


def open_image(data: bytes, name: str) -> Image.Image | None:
    too_large = UsageError(f"{name} is past the limit of 64 megapixels. Scale it down.")
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError):
        return None
    if image.width * image.height > MAX_PIXELS:
        raise too_large
    return image


def is_deep(image: Image.Image) -> bool:
    """Whether it is 16-bit grey, which a plain conversion clips to white."""
    return image.mode.startswith("I")


def encoded(
    image: Image.Image,
    name: str,
    kind: str,
    remark: str = "",
    within: tuple[float, float] | None = None,
) -> Upload:
    image = image.convert("RGBA" if kind == "PNG" and image.has_transparency_data else "RGB")
    wide = image.width >= image.height
    image.thumbnail(within or ((LONG_SIDE, SHORT_SIDE) if wide else (SHORT_SIDE, LONG_SIDE)))
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=90)
    pixels = image.width * image.height
    return upload_of(buffer.getvalue(), name, f"image/{kind.lower()}", pixels, remark)


def tool_image(data: bytes, stem: str) -> Upload:
    """Raises ValueError with the reason why the model cannot have it."""
    if data.startswith(_PNG):
        data = _without_damaged_extras(data)
    try:
        if (image := open_image(data, stem)) is None:
            raise OSError
        image.load()
    except UsageError:
        raise ValueError("it is past the limit of 64 megapixels") from None
    except (OSError, SyntaxError):
        raise ValueError("it is damaged, or not PNG, JPEG, GIF, WebP or BMP") from None
    kind, pixels = kind_of(image).lower(), image.width * image.height
    if pixels <= LONG_SIDE * SHORT_SIDE:
        return upload_of(data, f"{stem}.{kind}", f"image/{kind}", pixels)
    # By area, so that the screenshot of a long page stays readable.
    scale = math.sqrt(LONG_SIDE * SHORT_SIDE / pixels)
    kind = "jpeg" if kind == "jpeg" else "png"
    size = max(1, image.width * scale), max(1, image.height * scale)
    return encoded(image, f"{stem}.{kind}", kind.upper(), within=size)


def kind_of(image: Image.Image) -> str:
    return "JPEG" if image.format == "MPO" else str(image.format)


def _without_damaged_extras(png: bytes) -> bytes:
    """Viewers skip an optional chunk with a wrong checksum, but Pillow refuses the whole image.

    The MCP reference server's own sample has one.
    """
    kept, at = [_PNG], len(_PNG)
    while at < len(png):
        end = at + 12 + int.from_bytes(png[at : at + 4])  # length, type, content, checksum
        chunk, at = png[at:end], end
        is_optional = chunk[4:5].islower()
        if not is_optional or zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]):
            kept.append(chunk)
    return b"".join(kept)
