"""Join the add-on to an application."""

from functools import partial

from hmdp.addons.passkeys import pages, views
from hmdp.addons.passkeys.factor import PASSKEY, Passkeys, doctors_notes
from hmdp.addons.passkeys.models import erase_offer
from hmdp.core.services import Services
from hmdp.login.rules.proofs import Factors
from hmdp.me.delete_account import Erasers
from hmdp.me.export import Exporters
from hmdp.ops.doctor import DatabaseNotes
from hmdp.web import add_routes
from hmdp.web.templating import PageParts


def register(services: Services) -> None:
    """Join even without the extra, so that existing passkeys can be listed and removed."""
    add_routes(services, views.blueprint, pages.blueprint)
    passkeys = Passkeys(services)
    services[Factors][PASSKEY] = passkeys
    services[Exporters].append(passkeys.describe)
    services[Erasers].append(erase_offer)
    services[DatabaseNotes].append(partial(doctors_notes, services))
    services[PageParts].extend(pages.PARTS)
