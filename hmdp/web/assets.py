"""Our scripts, styles and icon, and the palette that is made from ACCENT_COLOR."""

import json
from functools import cache
from os import PathLike
from pathlib import PurePath

from flask import Response, send_from_directory

from hmdp.core import addons
from hmdp.core.files import STATIC
from hmdp.core.services import current_services
from hmdp.web.access import public
from hmdp.web.blueprints import OurBlueprint

blueprint = OurBlueprint("hmdp_assets", __name__)
client_blueprint = OurBlueprint("hmdp_client", __name__)
# Flask would ask the machine, and the Windows registry often says that .js is text/plain.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_FOLDERS = (STATIC, *addons.FOLDER.glob("*/static"))  # served as if they were one
_FILES = {file.name: file for folder in _FOLDERS for file in folder.glob("*.*")}
_MODULES = {file.name: file for folder in _FOLDERS for file in folder.glob("hmdp/*.*")}
_MODULES["client.js"] = STATIC / "client/client.js"
Colour = bytes  # red, green and blue
_WHITE, _BLACK, _DARK_CARD = map(bytes.fromhex, ("ffffff", "000000", "1d1e23"))
_FOR_TEXT, _FOR_SHAPES = 4.5, 3  # the contrasts that WCAG asks for


@blueprint.get(f"/<any({json.dumps(sorted(_FILES))[1:-1]}):name>")
@public
def file(name: str) -> Response:
    return send_asset(_FILES[name].parent, name)


@blueprint.get(f"/hmdp/<any({json.dumps(sorted(_MODULES))[1:-1]}):name>")
@public
def module(name: str) -> Response:
    """Serve a script from its own folder, where it hides none of the application's files."""
    return send_asset(_MODULES[name].parent, name)


@client_blueprint.get("/client.js")
@public
def client() -> Response:
    """Serve the JavaScript client. A page on another origin can import a module only with CORS."""
    response = module("client.js")
    response.access_control_allow_origin = "*"
    return response


@blueprint.get("/accent.css")
@public
def accent() -> Response:
    """Serve ACCENT_COLOR as a file, since the Content-Security-Policy forbids inline styles."""
    colour = current_services().settings.accent_color
    return Response(colour and accent_styles(colour), mimetype="text/css")


def send_asset(folder: str | PathLike[str], filename: str) -> Response:
    return send_from_directory(folder, filename, mimetype=_TYPES.get(PurePath(filename).suffix))


@cache
def accent_styles(written: str) -> str:
    """Make a palette from one colour that stays readable, on light pages and on dark ones."""
    accent = bytes.fromhex(written.removeprefix("#"))
    light = _variables(accent, _WHITE, away=_BLACK)
    dark = _variables(_readable(accent, _DARK_CARD, _WHITE, _FOR_SHAPES), _DARK_CARD, away=_WHITE)
    return f"{light}\n@media (prefers-color-scheme: dark) {{ {dark} }}\n"


def _variables(accent: Colour, card: Colour, away: Colour) -> str:
    wash = _mix(card, accent, 0.1)
    colours = {
        "accent": accent,
        "on-accent": max(_WHITE, _BLACK, key=lambda text: _contrast(text, accent)),
        "accent-wash": wash,
        # A little more, because the page behind the cards is darker than a pale wash.
        "accent-text": _readable(accent, wash, away, _FOR_TEXT * 1.1),
    }
    return ":root { " + "".join(f"--{name}: #{c.hex()}; " for name, c in colours.items()) + "}"


def _readable(colour: Colour, background: Colour, away: Colour, contrast: float) -> Colour:
    shades = (_mix(colour, away, step / 20) for step in range(20))
    return next((shade for shade in shades if _contrast(shade, background) >= contrast), away)


def _mix(colour: Colour, other: Colour, share: float) -> Colour:
    return bytes(round(a + (b - a) * share) for a, b in zip(colour, other, strict=True))


def _contrast(one: Colour, other: Colour) -> float:
    darker, lighter = sorted(map(_luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


def _luminance(colour: Colour) -> float:
    shares = (value / 255 for value in colour)
    red, green, blue = (s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares)
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)
