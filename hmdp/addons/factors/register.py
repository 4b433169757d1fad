"""Join the add-on to an application."""

from functools import partial

from hmdp.abuse.limits import Limits
from hmdp.addons.factors import ADMIN_SECOND_FACTOR, admins, guesses, pages, views
from hmdp.addons.factors.changes import erase_all
from hmdp.addons.factors.recovery_codes import RECOVERY_CODE, RecoveryCodes
from hmdp.addons.factors.second_step import ask_for_a_factor
from hmdp.admin.access import AdminGuards
from hmdp.core.errors import AnotherStep
from hmdp.core.services import Services
from hmdp.login.rules.proofs import Factors
from hmdp.login.rules.session import LoginGuards
from hmdp.me.delete_account import Erasers
from hmdp.me.export import Exporters
from hmdp.ops.doctor import DatabaseNotes, SettingsChecks
from hmdp.web import add_routes
from hmdp.web.templating import PageParts


def register(services: Services) -> None:
    add_routes(services, views.blueprint, pages.blueprint)
    services.app.register_error_handler(AnotherStep, pages.lead_to_the_second_step)
    codes = RecoveryCodes(services)
    services[Factors][RECOVERY_CODE] = codes
    services[LoginGuards].append(partial(ask_for_a_factor, services))
    services[Limits].add_account_rule(guesses.GUESSES)
    services[SettingsChecks].append(partial(admins.doctors_checks, services))
    services[Erasers].append(partial(erase_all, services))
    services[Exporters].extend([codes.describe, partial(admins.describe_link, services)])
    services[PageParts].extend(pages.PARTS)
    services[DatabaseNotes].append(partial(admins.doctors_notes, services))
    if ADMIN_SECOND_FACTOR(services.settings):
        services[AdminGuards].append(admins.require_a_factor)
