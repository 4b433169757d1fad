"""Ask for a proof of work before a code is sent. See docs/abuse.md."""

from hmdp.addons.challenge.guard import ChallengeGuard
from hmdp.addons.challenge.views import blueprint
from hmdp.core.services import Services
from hmdp.login.codes.rules import SendGuards
from hmdp.routes import add_routes


def register(services: Services) -> None:
    add_routes(services, blueprint)
    if services.settings.challenge != "off":
        services[SendGuards].append(ChallengeGuard(services))
