"""Join the add-on to an application."""

from functools import partial

from hmdp.addons.totp import views
from hmdp.addons.totp.factor import TOTP, Authenticator
from hmdp.addons.totp.rotation import doctors_notes
from hmdp.core.services import Services
from hmdp.login.rules.proofs import Factors
from hmdp.me.export import Exporters
from hmdp.ops.doctor import DatabaseNotes
from hmdp.web import add_routes
from hmdp.web.templating import PagePart, PageParts


def register(services: Services) -> None:
    add_routes(services, views.blueprint)
    authenticator = Authenticator(services)
    services[Factors][TOTP] = authenticator
    services[Exporters].append(authenticator.describe)
    services[PageParts].append(PagePart("factors", "hmdp/totp/section.html", views.section))
    services[PageParts].append(
        PagePart("after_recovery", "hmdp/totp/replace.html", views.replacement)
    )
    services[DatabaseNotes].append(partial(doctors_notes, services))
