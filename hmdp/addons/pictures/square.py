"""Turn an upload into a small, square JPEG. This is the only file that needs Pillow."""

from io import BytesIO
from threading import Lock
from typing import IO

from PIL import Image, ImageOps

from hmdp.core.errors import InvalidRequest, TooLarge

_SIDE, _MOST_PIXELS = 512, 50_000_000
_MOST_AS_WEBP = 16_000_000  # its decoder needs four times the memory
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF")  # some of Pillow's other decoders run outside programs
_one_at_a_time = Lock()  # the largest pictures take hundreds of megabytes


def square_jpeg(upload: IO[bytes]) -> bytes:
    """Return the picture's middle, upright and without any metadata."""
    try:
        picture = Image.open(upload, formats=_FORMATS)  # this reads only the header
        most = _MOST_AS_WEBP if picture.format == "WEBP" else _MOST_PIXELS
        if picture.width * picture.height > most:
            raise Image.DecompressionBombError
        with _one_at_a_time, picture:
            square = _upright_middle(picture)
    except Image.DecompressionBombError:
        raise TooLarge("picture_too_large", field="file") from None
    except Exception:  # a damaged file can make Pillow raise almost anything
        raise InvalidRequest("bad_picture", field="file") from None
    clean, jpeg = Image.new("RGB", square.size, "white"), BytesIO()
    clean.paste(square, mask=square)
    clean.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()


def _upright_middle(picture: Image.Image) -> Image.Image:
    side = min(_SIDE, *picture.size)
    picture.draft("RGB", (2 * side, 2 * side))  # a JPEG is then decoded at a fraction of its size
    rough = min(4 * _SIDE, *picture.size)  # a smooth scaling would first copy the whole picture
    square = ImageOps.fit(picture, (rough, rough), Image.Resampling.NEAREST)
    if square.mode == "I;16":  # converting would turn all but its darkest greys white
        square = square.point(lambda grey: grey / 256)
    square = square.convert("RGBA")
    return ImageOps.exif_transpose(square.resize((side, side), Image.Resampling.LANCZOS))
