"""Preparing one image for the model, whether the user attached it or a tool returned it."""

import hashlib
import io
import math
import warnings

from PIL import ExifTags, Image, ImageOps

from kimi_tui.core.attachments import Attachment, Upload
from kimi_tui.core.errors import UsageError
from kimi_tui.core.language import phrase
from kimi_tui.core.metadata import without_metadata
from kimi_tui.core.text import repair

LONG_SIDE, SHORT_SIDE = 4096, 2160
MAX_PIXELS = 64_000_000
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP")
_PIXELS_PER_TOKEN = 28 * 28


def upload_of(data: bytes, name: str, media_type: str, pixels: int, remark: str = "") -> Upload:
    """Make an upload of an image, with its metadata removed.

    Every image for the model goes through this function.
    """
    try:
        data = without_metadata(data)
    except ValueError as error:
        raise UsageError(
            phrase("{name} is a damaged image ({reason}). Save it again.", name=name, reason=error)
        ) from None
    digest = hashlib.sha256(data).hexdigest()
    tokens = math.ceil(pixels / _PIXELS_PER_TOKEN)
    attachment = Attachment(
        "image", repair(name), digest, len(data), tokens, media_type, remark=remark
    )
    return Upload(attachment, data)


def open_image(data: bytes, name: str) -> Image.Image | None:
    too_large = UsageError(
        phrase("{name} is past the limit of 64 megapixels. Scale it down.", name=name)
    )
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
    """Whether the image is 16-bit grey, which a plain conversion clips to white."""
    return image.mode.startswith("I")


def is_turned(image: Image.Image) -> bool:
    """Whether the image relies on its metadata, which is not sent, to say which way is up."""
    with warnings.catch_warnings(action="ignore"):  # Pillow warns of damaged metadata
        return image.getexif().get(ExifTags.Base.Orientation, 1) in range(2, 9)


def encoded(
    image: Image.Image,
    name: str,
    kind: str,
    remark: str = "",
    within: tuple[float, float] | None = None,
) -> Upload:
    """Scale the image down to fit `within` or the size limit, and encode it in format `kind`."""
    image = image.convert("RGBA" if kind == "PNG" and image.has_transparency_data else "RGB")
    wide = image.width >= image.height
    image.thumbnail(within or ((LONG_SIDE, SHORT_SIDE) if wide else (SHORT_SIDE, LONG_SIDE)))
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=90)
    pixels = image.width * image.height
    return upload_of(buffer.getvalue(), name, f"image/{kind.lower()}", pixels, remark)


def tool_image(data: bytes, stem: str) -> Upload:
    """Make an upload of an image that a tool returned.

    Raises ValueError with the reason if the image cannot be sent to the model.
    """
    try:
        # Pillow refuses a PNG with a damaged optional chunk, so also try without those chunks.
        image = open_image(data, stem) or open_image(without_metadata(data), stem)
        if image is None:
            raise OSError
        image.load()
        turned = is_turned(image)
        data = without_metadata(data)
    except UsageError:
        raise ValueError("it is past the limit of 64 megapixels") from None
    except (OSError, SyntaxError, ValueError):
        raise ValueError("it is damaged, or not PNG, JPEG, GIF, WebP or BMP") from None
    kind, pixels = kind_of(image).lower(), image.width * image.height
    if pixels <= LONG_SIDE * SHORT_SIDE and not turned:
        return upload_of(data, f"{stem}.{kind}", f"image/{kind}", pixels)
    ImageOps.exif_transpose(image, in_place=True)
    # Scale by area, not by side, so that the screenshot of a long page stays readable.
    scale = math.sqrt(LONG_SIDE * SHORT_SIDE / pixels)
    kind = "jpeg" if kind == "jpeg" else "png"
    size = max(1, image.width * scale), max(1, image.height * scale)
    return encoded(image, f"{stem}.{kind}", kind.upper(), within=size)


def kind_of(image: Image.Image) -> str:
    return "JPEG" if image.format == "MPO" else str(image.format)
