"""Join the add-on to an application."""

from flask import Response

from hmdp.addons.challenge.guard import ChallengeGuard, Challenges, new_challenge
from hmdp.core.services import Services, current_services
from hmdp.login.codes.rules import SendGuards
from hmdp.ops.rehearsal import RehearsalSteps
from hmdp.web.access import public
from hmdp.web.blueprints import OurBlueprint, add_routes
from hmdp.web.envelope import ok
from hmdp.web.inputs import gives

blueprint = OurBlueprint("hmdp_challenge", __name__, url_prefix="/user")


@blueprint.get("/challenge")
@public
@gives({"type": "object", "description": "An ALTCHA proof-of-work challenge, version 2"})
def challenge() -> Response:
    """Work to do when a send answers `challenge_required`. Its solution works once."""
    return ok(new_challenge(current_services().secret_key))


def register(services: Services) -> None:
    add_routes(services, blueprint)
    services[RehearsalSteps].append(
        lambda store: Challenges(store, services.settings).admit("0", is_proved=True)
    )
    if services.settings.challenge != "off":
        services[SendGuards].append(ChallengeGuard(services))
