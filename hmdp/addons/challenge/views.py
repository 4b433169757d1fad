"""GET /user/challenge"""

from flask import Response

from hmdp.addons.challenge.work import new_challenge
from hmdp.core.services import current_services
from hmdp.web import refusals
from hmdp.web.access import public
from hmdp.web.envelope import ok
from hmdp.web.host import OurBlueprint
from hmdp.web.inputs import gives

blueprint = OurBlueprint("hmdp_challenge", __name__, url_prefix="/user")
refusals.answer_errors_of(blueprint)


@blueprint.get("/challenge")
@public
@gives({"type": "object", "description": "An ALTCHA proof-of-work challenge, version 2"})
def challenge() -> Response:
    """Work to do when a send answers `challenge_required`. Its solution works once."""
    return ok(new_challenge(current_services().secret_key))
