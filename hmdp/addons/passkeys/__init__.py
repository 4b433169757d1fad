"""Passkeys, as a login, a second step and a proof. See docs/factors.md."""

from functools import partial

from hmdp.addons.passkeys import pages
from hmdp.addons.passkeys import views as routes
from hmdp.addons.passkeys.factor import PASSKEY, Passkeys, doctors_notes
from hmdp.addons.passkeys.models import erase_offer
from hmdp.core.services import Services
from hmdp.routes import add_routes


def register(services: Services) -> None:
    """Also without the extra, so that passkeys which exist can be listed and removed."""
    add_routes(services, routes.blueprint, pages.blueprint)
    addons, passkeys = services.addons, Passkeys(services)
    addons.factors[PASSKEY] = passkeys
    addons.exporters.append(passkeys.describe)
    addons.erasers.append(erase_offer)
    addons.database_notes.append(partial(doctors_notes, services))
    addons.page_parts += pages.PARTS
