"""Our scripts, styles and icon."""

from os import PathLike
from pathlib import PurePath

from flask import Response, send_from_directory

# Flask would ask the machine, and the Windows registry often says that .js is text/plain.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def send_asset(folder: str | PathLike[str], filename: str) -> Response:
    return send_from_directory(folder, filename, mimetype=_TYPES.get(PurePath(filename).suffix))
