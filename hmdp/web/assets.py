"""Our scripts, styles and icon."""

from os import PathLike
from pathlib import PurePath

from flask import Response, send_from_directory

from hmdp.core.files import STATIC
from hmdp.core.services import current_services
from hmdp.web.accent import accent_styles
from hmdp.web.host import OurBlueprint
from hmdp.web.open_routes import public

blueprint = OurBlueprint("hmdp_assets", __name__)
# Flask would ask the machine, and the Windows registry often says that .js is text/plain.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_MODULES = ", ".join(f'"{each.name}"' for each in (STATIC / "hmdp").iterdir())


@blueprint.get('/<any("hmdp.css", "hmdp.js", "challenge.js", "docs.js", "icon.svg"):name>')
@public
def file(name: str) -> Response:
    return send_asset(STATIC, name)


@blueprint.get(f"/hmdp/<any({_MODULES}):name>")
@public
def module(name: str) -> Response:
    """In a folder, so that they hide none of an application's own files."""
    return send_asset(STATIC / "hmdp", name)


@blueprint.get("/accent.css")
@public
def accent() -> Response:
    """ACCENT_COLOR. The Content-Security-Policy allows no style inside a page."""
    colour = current_services().settings.accent_color
    return Response(colour and accent_styles(colour), mimetype="text/css")


def send_asset(folder: str | PathLike[str], filename: str) -> Response:
    return send_from_directory(folder, filename, mimetype=_TYPES.get(PurePath(filename).suffix))
