"""Images, in a form that every provider accepts."""

import io
from pathlib import Path

from tare.schema.entries import Image
from tare.schema.errors import TareError
from tare.schema.ports import Blobs

MAX_SIDE = 1568
# Five million bytes once it is base64.
MAX_BYTES = 3_750_000

_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff"})
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")


def is_image(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def store_image(data: bytes, blobs: Blobs) -> Image:
    """Store an upright PNG or JPEG within the providers' limits. Slow: call it off the loop."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    try:
        with Pillow.open(io.BytesIO(data), formats=_FORMATS) as opened:
            photo = opened.format in ("JPEG", "MPO")
            picture = ImageOps.exif_transpose(opened)
            picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    except Pillow.DecompressionBombError:
        raise TareError("The image has too many pixels. Scale it down first.") from None
    except (OSError, ValueError, SyntaxError):
        raise TareError(f"This is no image, or a damaged one. Use {', '.join(_FORMATS)}.") from None
    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    encoded = io.BytesIO()
    if not photo:
        picture.save(encoded, "PNG")
    if photo := photo or encoded.tell() > MAX_BYTES:
        encoded = io.BytesIO()
        picture.convert("RGB").save(encoded, "JPEG", quality=85)
    return Image(
        blob=blobs.put(encoded.getvalue()),
        media_type="image/jpeg" if photo else "image/png",
        width=picture.width,
        height=picture.height,
    )
