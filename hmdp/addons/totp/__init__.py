"""An authenticator app as a second factor. See docs/factors.md."""

from functools import partial

from hmdp.addons.totp import commands
from hmdp.addons.totp import views as routes
from hmdp.addons.totp.factor import TOTP, Authenticator
from hmdp.addons.totp.rotation import doctors_notes
from hmdp.cli import COMMANDS
from hmdp.core.addon_points import PagePart
from hmdp.core.services import Services
from hmdp.routes import add_routes

COMMANDS.append(commands.totp)


def register(services: Services) -> None:
    add_routes(services, routes.blueprint)
    addons, authenticator = services.addons, Authenticator(services)
    addons.factors[TOTP] = authenticator
    addons.exporters.append(authenticator.describe)
    addons.page_parts.append(PagePart("factors", "hmdp/totp/section.html", routes.section))
    addons.page_parts.append(
        PagePart("after_recovery", "hmdp/totp/replace.html", routes.replacement)
    )
    addons.database_notes.append(partial(doctors_notes, services))
