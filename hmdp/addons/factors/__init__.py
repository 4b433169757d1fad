"""What every second factor shares: the login's second step, recovery codes, and the admins' rule.

See docs/factors.md.
"""

from functools import partial

from hmdp.addons.factors import admins, commands, pages
from hmdp.addons.factors import views as routes
from hmdp.addons.factors.changes import erase_all
from hmdp.addons.factors.recovery_codes import RECOVERY_CODE, RecoveryCodes
from hmdp.addons.factors.second_step import ask_for_a_factor
from hmdp.admin.commands.users import users
from hmdp.core.errors import AnotherStep
from hmdp.core.services import Services
from hmdp.routes import add_routes

users.add_command(commands.enrol_link)
users.add_command(commands.reset)


def register(services: Services) -> None:
    add_routes(services, routes.blueprint, pages.blueprint)
    services.app.register_error_handler(AnotherStep, pages.lead_to_the_second_step)
    addons, codes = services.addons, RecoveryCodes(services)
    addons.factors[RECOVERY_CODE] = codes
    addons.login_guards.append(partial(ask_for_a_factor, services))
    addons.erasers.append(partial(erase_all, services))
    addons.exporters += [codes.describe, partial(admins.describe_link, services)]
    addons.page_parts += pages.PARTS
    addons.database_notes.append(partial(admins.doctors_notes, services))
    if services.settings.admin_second_factor:
        addons.admin_guards.append(partial(admins.require_a_factor, services))
