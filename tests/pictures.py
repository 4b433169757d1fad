"""Pictures to upload, and a look at what came of them."""

import random
from io import BytesIO
from urllib.parse import urlsplit

from PIL import ExifTags, Image

CAMERA = "a camera's name"


def photo(size=(800, 600), kind="JPEG", *, turned=False, noise=False):
    """Its top half is red, once it is shown as its metadata says."""
    image = Image.new("RGB", size, "blue")
    if noise:  # which does not compress
        grain = Image.frombytes("RGB", size, random.Random(0).randbytes(size[0] * size[1] * 3))
        image = Image.blend(image, grain, 0.3)
    image.paste("red", (0, 0, size[0] // 2, size[1]) if turned else (0, 0, size[0], size[1] // 2))
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: 6 if turned else 1, ExifTags.Base.Model: CAMERA})
    return saved(image, kind, exif=exif, comment=CAMERA, quality=98)


def saved(image, kind, **options):
    image.save(file := BytesIO(), kind, **options)
    return file.getvalue()


def upload(site, token, content, **more):
    return site.call("PUT", "/user/picture", token, data={"file": (BytesIO(content), "a")}, **more)


def shown(site, token):
    """Fetch the user's picture, as anybody may."""
    return site.get(urlsplit(site.data("/user/me", token)["icon"]).path).data


def is_upright(jpeg):
    image = Image.open(BytesIO(jpeg))
    points = [(x, y) for y in (0.1, 0.9) for x in (0.1, 0.9)]
    reds = [image.getpixel((x * image.width, y * image.height))[0] > 200 for x, y in points]
    return reds == [True, True, False, False]
