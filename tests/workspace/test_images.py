import io
import random
from pathlib import Path

import pytest
from PIL import Image

from tare.schema.errors import TareError
from tare.workspace.images import MAX_BYTES, is_image, store_image
from tests.tools.bench import MemoryBlobs


def encoded(picture, kind, **options):
    data = io.BytesIO()
    picture.save(data, kind, **options)
    return data.getvalue()


def test_an_image_is_known_by_its_suffix():
    assert is_image(Path("a.PNG"))
    assert not is_image(Path("a.svg"))


@pytest.mark.parametrize(
    ("kind", "stored"), [("PNG", "PNG"), ("JPEG", "JPEG"), ("GIF", "PNG"), ("BMP", "PNG")]
)
def test_an_image_is_scaled_and_stored_in_a_format_that_providers_take(kind, stored):
    blobs = MemoryBlobs()
    image = store_image(encoded(Image.new("L", (3136, 100)), kind), blobs)
    picture = Image.open(io.BytesIO(blobs[image.blob]))
    assert (image.width, image.height) == picture.size == (1568, 50)
    assert (picture.format, image.media_type) == (stored, f"image/{stored.lower()}")


def test_a_photo_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    image = store_image(encoded(Image.new("RGB", (40, 10)), "JPEG", exif=exif), MemoryBlobs())
    assert (image.width, image.height) == (10, 40)


def test_a_noisy_image_is_brought_under_the_size_limit():
    noise = Image.frombytes("RGB", (1200, 1200), random.Random(1).randbytes(3 * 1200 * 1200))
    blobs = MemoryBlobs()
    assert len(blobs[store_image(encoded(noise, "BMP"), blobs).blob]) < MAX_BYTES


def test_what_is_no_whole_image_is_refused():
    for data in (b"", b"text", encoded(Image.new("RGB", (99, 99)), "PNG")[:60]):
        with pytest.raises(TareError, match="no image"):
            store_image(data, MemoryBlobs())
