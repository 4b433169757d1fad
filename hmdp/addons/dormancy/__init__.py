"""A code alone does not open an account whose number may be recycled. See docs/recovery.md."""

from functools import partial

from hmdp.addons.dormancy import commands
from hmdp.addons.dormancy import views as routes
from hmdp.addons.dormancy.rules import is_dormant, stop_if_dormant
from hmdp.admin.commands.users import users
from hmdp.core.services import Services
from hmdp.routes import add_routes

users.add_command(commands.wake)


def register(services: Services) -> None:
    add_routes(services, routes.blueprint)
    if services.settings.dormant_after:
        services.addons.login_guards.append(partial(stop_if_dormant, services))
        services.addons.adoption_guards.append(partial(is_dormant, services))
        services.addons.page_parts += routes.PARTS
