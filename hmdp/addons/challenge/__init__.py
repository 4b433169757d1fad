"""Ask for a proof of work before a code is sent. See docs/abuse.md."""

from hmdp.addons.challenge.guard import ChallengeGuard
from hmdp.addons.challenge.routes import blueprint
from hmdp.flows.services import Services
from hmdp.web import add_routes


def register(services: Services) -> None:
    add_routes(services, blueprint)
    if services.settings.challenge != "off":
        services.addons.send_guards.append(ChallengeGuard(services))
