"""Join the add-on to an application."""

from functools import partial

from hmdp.addons.dormancy import views
from hmdp.addons.dormancy.rules import is_dormant, stop_if_dormant
from hmdp.core.services import Services
from hmdp.login.rules.session import LoginGuards
from hmdp.sessions.store import AdoptionGuards
from hmdp.web.blueprints import add_routes
from hmdp.web.templating import PageParts


def register(services: Services) -> None:
    add_routes(services, views.blueprint)
    if services.settings.dormant_after:
        services[LoginGuards].append(partial(stop_if_dormant, services))
        services[AdoptionGuards].append(partial(is_dormant, services))
        services[PageParts].extend(views.PARTS)
