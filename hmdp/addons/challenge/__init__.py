"""Ask for a proof of work before a code is sent. See docs/abuse.md."""

from hmdp.addons.challenge.guard import ChallengeGuard
from hmdp.addons.challenge.routes import blueprint
from hmdp.flows.services import Services


def register(services: Services) -> None:
    services.app.register_blueprint(blueprint, url_prefix=f"{services.settings.url_prefix}/user")
    if services.settings.challenge != "off":
        services.send_guards.append(ChallengeGuard(services))
