"""Images: upright, no larger than the model can use, and otherwise untouched."""

import hashlib
import io
import math
import warnings

from PIL import ExifTags, Image, ImageGrab, ImageOps

from kimi_tui.core.attachments import Attachment, Upload
from kimi_tui.core.errors import UsageError
from kimi_tui.core.text import repair

LONG_SIDE, SHORT_SIDE = 4096, 2160
MAX_PIXELS = 64_000_000
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP")
_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1")
_PIXELS_PER_TOKEN = 28 * 28


def _upload(data: bytes, name: str, media_type: str, pixels: int) -> Upload:
    digest = hashlib.sha256(data).hexdigest()
    tokens = math.ceil(pixels / _PIXELS_PER_TOKEN)
    return Upload(Attachment("image", repair(name), digest, len(data), tokens, media_type), data)


def image_upload(data: bytes, name: str, *, as_is: bool = False) -> Upload | None:
    """None if the bytes are no image that the service takes."""
    if data[4:12] in _HEIC_BRANDS:  # Pillow cannot read these; the service can
        return _upload(data, name, "image/heic", LONG_SIDE * SHORT_SIDE)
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
    kind = "JPEG" if image.format == "MPO" else str(image.format)
    try:
        turned = image.getexif().get(ExifTags.Base.Orientation, 1) != 1
        if as_is or not (turned or max(image.size) > LONG_SIDE or min(image.size) > SHORT_SIDE):
            image.load()
            return _upload(data, name, f"image/{kind.lower()}", image.width * image.height)
        return _encoded(ImageOps.exif_transpose(image), name, "JPEG" if kind == "JPEG" else "PNG")
    except (OSError, ValueError, SyntaxError) as error:
        raise UsageError(f"{name} is a damaged image ({error}). Save it again.") from None


def _encoded(image: Image.Image, name: str, kind: str) -> Upload:
    image = image.convert("RGBA" if kind == "PNG" and image.has_transparency_data else "RGB")
    wide = image.width >= image.height
    image.thumbnail((LONG_SIDE, SHORT_SIDE) if wide else (SHORT_SIDE, LONG_SIDE))
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=90)
    return _upload(buffer.getvalue(), name, f"image/{kind.lower()}", image.width * image.height)


def clipboard_image() -> Upload | list[str]:
    """The image on the clipboard, or the paths of files that were copied."""
    try:
        content = ImageGrab.grabclipboard()
    except (OSError, NotImplementedError) as error:
        raise UsageError(f"The clipboard cannot be read here ({error}). Use /attach.") from None
    if content is None:
        raise UsageError("There is no image on the clipboard. Copy one, or use /attach.")
    return content if isinstance(content, list) else _encoded(content, "clipboard.png", "PNG")
