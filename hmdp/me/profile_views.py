"""Profiles."""

from typing import Any

from flask import Response

from hmdp.core.services import current_services
from hmdp.me import profile
from hmdp.web import schemas, shapes
from hmdp.web.envelope import ok
from hmdp.web.host import OurBlueprint
from hmdp.web.inputs import gives, takes
from hmdp.web.session_user import logged_in_user

blueprint = OurBlueprint("hmdp_profile", __name__, url_prefix="/user")


@blueprint.get("/me")
@gives(shapes.USER)
def me() -> Response:
    """The logged-in user, from the session alone."""
    return ok(profile.card(logged_in_user()))


@blueprint.patch("/me")
@gives(shapes.USER)
@takes(schemas.ProfileEdit())
def edit(**changes: Any) -> Response:
    """Edit your profile. Every device shows it at once."""
    return ok(profile.card(profile.edit(current_services(), logged_in_user().id, changes)))


@blueprint.get("/<id:user_id>")
@gives(shapes.USER)
def user(user_id: int) -> Response:
    """Any user. There is no `data` if the id is unknown."""
    return ok(profile.cached_card(current_services(), user_id))


@blueprint.get("/info/<id:user_id>")
@gives(shapes.UserInfo())
def info(user_id: int) -> Response:
    """A user's details. There is no `data` if they have given none, or profiles are private."""
    return ok(profile.cached_info(current_services(), user_id, viewer_id=logged_in_user().id))
