"""`/user/picture`, and our parts of the pages."""

from typing import IO, Any

from flask import Response, request, url_for

from hmdp.accounts.queries import Account
from hmdp.addons.pictures import pictures
from hmdp.core.errors import InvalidRequest, TooLarge
from hmdp.core.services import current_services
from hmdp.core.settings import DAY
from hmdp.me import profile
from hmdp.me.schemas import OwnUser
from hmdp.me.views import edited_user
from hmdp.web import OurBlueprint, gives, logged_in_user, public
from hmdp.web.inputs import LARGEST_BODY, takes_a_file
from hmdp.web.templating import PagePart

blueprint = OurBlueprint("hmdp_pictures", __name__, url_prefix="/user/picture", docs_order=21)
files = OurBlueprint("hmdp_picture_files", __name__, url_prefix="/user/picture")
_LARGEST = 10 * 1024 * 1024


@blueprint.put("", operation_id="setPicture")
@gives(OwnUser())
@takes_a_file
def upload() -> Response:
    """Make a JPEG, PNG, GIF or WebP of up to 10 MB your picture."""
    if (request.content_length or 0) > _LARGEST + LARGEST_BODY:
        raise TooLarge("picture_too_large", field="file")
    return edited_user(pictures.upload(current_services(), logged_in_user().id, _receive, _url_of))


@blueprint.delete("", operation_id="removePicture")
@gives(OwnUser())
def remove() -> Response:
    """Remove your picture."""
    return edited_user(profile.edit(current_services(), logged_in_user().id, {"icon": ""}))


@files.get("/<name>")
@public
def picture(name: str) -> Response:
    response = Response(pictures.jpeg_of(current_services(), name), mimetype="image/jpeg")
    response.cache_control.max_age = DAY
    return response


def _receive() -> IO[bytes]:
    request.max_content_length = _LARGEST + LARGEST_BODY  # for a body of unannounced size
    if (file := request.files.get("file")) is None:
        raise InvalidRequest("no_picture", field="file")
    if file.stream.seek(0, 2) > _LARGEST:
        raise TooLarge("picture_too_large", field="file")
    return file.stream


def _url_of(name: str) -> str:
    """Return a picture's address. With PUBLIC_URL it is absolute, so other origins can show it."""
    path = url_for("hmdp_picture_files.picture", name=name)
    site = current_services().settings.public_url
    return site + path.removeprefix(request.script_root) if site else path


def _if_uploaded(account: Account, **_: Any) -> dict[str, Any] | None:
    name = account.icon.rpartition("/user/picture/")[2]
    return {"name": name} if pictures.NAME_FORM.fullmatch(name) else None


PARTS = [
    PagePart(
        "picture", "hmdp/pictures/upload.html", lambda **_: {} if pictures.HAS_PILLOW else None
    ),
    PagePart("admin_picture", "hmdp/pictures/admin.html", _if_uploaded),
]
