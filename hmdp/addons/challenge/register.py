"""Join the add-on to an application."""

from collections.abc import Iterator
from functools import partial

from flask import Response

from hmdp.addons.challenge import CHALLENGE
from hmdp.addons.challenge.guard import ChallengeGuard, count_code, new_challenge
from hmdp.core.metrics import start_at_zero
from hmdp.core.services import Services, current_services
from hmdp.core.settings import Settings
from hmdp.login.codes.rules import SendGuards
from hmdp.ops.doctor import SettingsChecks
from hmdp.ops.doctor_redis import Check
from hmdp.ops.self_test import SelfTestSteps
from hmdp.web import OurBlueprint, add_routes, gives, ok, public
from hmdp.web.templating import PagePart, PageParts

blueprint = OurBlueprint("hmdp_challenge", __name__, url_prefix="/user", docs_order=15)


@blueprint.get("/challenge", operation_id="getChallenge")
@public
@gives({"type": "object", "description": "An ALTCHA proof-of-work challenge, version 2"})
def challenge() -> Response:
    """Work to do when a send answers `challenge_required`. Its solution works once."""
    return ok(new_challenge(current_services().secret_key))


def register(services: Services) -> None:
    settings = services.settings
    add_routes(services, blueprint)
    start_at_zero(services.metrics.refusals, ["challenge"])
    services[SelfTestSteps].append(lambda store: count_code(store, settings, "0", is_solved=True))
    if not settings.is_demo:
        services[SettingsChecks].append(partial(_doctors_checks, settings))
    if CHALLENGE(settings) != "off":
        services[SendGuards].append(ChallengeGuard(services))
    if CHALLENGE(settings) == "always":
        services[PageParts].append(PagePart("login_notices", "hmdp/challenge/needs_script.html"))


def _doctors_checks(settings: Settings) -> Iterator[Check]:
    is_on = CHALLENGE(settings) != "off"
    if is_on and not settings.public_url.startswith("https:"):
        yield Check("note", "Without https, browsers cannot solve the CHALLENGE.")
    if not (is_on and settings.site_reserve):
        advice = "Set CHALLENGE=auto and SITE_RESERVE, if your front end allows it."
        yield Check("note", f"A bot can spend the whole SMS budget. {advice}")
