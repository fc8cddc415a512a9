"""An image from a tool. One that the service refuses would fail every later request."""

import hashlib
import io
import math
import zlib

from PIL import Image

from kimi_tui.core.attachments import Attachment, Upload

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")
_PNG = b"\x89PNG\r\n\x1a\n"
_USEFUL_PIXELS = 4096 * 2160
_MAX_PIXELS = 64_000_000
_PIXELS_PER_TOKEN = 28 * 28


def tool_image(data: bytes, stem: str) -> Upload:
    """Raises ValueError with the reason why the model cannot have it."""
    if data.startswith(_PNG):
        data = _without_damaged_extras(data)
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
        kind = "jpeg" if image.format == "MPO" else str(image.format).lower()
        pixels = image.width * image.height
        if pixels > _MAX_PIXELS:
            raise Image.DecompressionBombError
        image.load()
    except Image.DecompressionBombError:
        raise ValueError("it is past the limit of 64 megapixels") from None
    except (OSError, SyntaxError):
        raise ValueError("it is damaged, or not PNG, JPEG, GIF, WebP or BMP") from None
    if pixels > _USEFUL_PIXELS:
        # By area, so that the screenshot of a long page stays readable.
        scale = math.sqrt(_USEFUL_PIXELS / pixels)
        kind = "jpeg" if kind == "jpeg" else "png"
        image = image.convert("RGB" if kind == "jpeg" else "RGBA")
        image.thumbnail((max(1, image.width * scale), max(1, image.height * scale)))
        buffer = io.BytesIO()
        image.save(buffer, kind, quality=90)
        data = buffer.getvalue()
    digest = hashlib.sha256(data).hexdigest()
    tokens = math.ceil(image.width * image.height / _PIXELS_PER_TOKEN)
    attachment = Attachment("image", f"{stem}.{kind}", digest, len(data), tokens, f"image/{kind}")
    return Upload(attachment, data)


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
