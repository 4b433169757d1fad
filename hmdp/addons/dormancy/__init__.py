"""A code alone does not open an account whose number may be recycled. See docs/recovery.md."""

from functools import partial

from hmdp.addons.dormancy import commands, views
from hmdp.addons.dormancy.rules import is_dormant, stop_if_dormant
from hmdp.admin.commands.users import users
from hmdp.core.services import Services
from hmdp.login.rules.session import LoginGuards
from hmdp.sessions.store import AdoptionGuards
from hmdp.web.blueprints import add_routes
from hmdp.web.templating import PageParts

users.add_command(commands.wake)


def register(services: Services) -> None:
    add_routes(services, views.blueprint)
    if services.settings.dormant_after:
        services[LoginGuards].append(partial(stop_if_dormant, services))
        services[AdoptionGuards].append(partial(is_dormant, services))
        services[PageParts].extend(views.PARTS)
