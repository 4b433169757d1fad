"""An OpenID Connect provider for the team's own applications. See docs/oidc.md."""

from functools import partial

from hmdp.addons.oidc import clients, commands, grants
from hmdp.cli import COMMANDS
from hmdp.core.addon_points import Chore, KeyKind, PagePart, WayOut
from hmdp.core.services import Services
from hmdp.routes import add_routes

COMMANDS.append(commands.oidc)


def register(services: Services) -> None:
    addons = services.addons
    addons.erasers.append(grants.erase)
    addons.exporters.append(partial(grants.export, services))
    addons.key_kinds.append(
        KeyKind("oidcClients", "OpenID Connect clients", clients.listing, clients.revoke)
    )
    addons.database_notes.append(partial(clients.doctors_notes, services))
    if clients.what_is_missing(services):
        return
    from hmdp.addons.oidc import admin, backchannel, browser_session, watching
    from hmdp.addons.oidc import views as routes

    add_routes(services, routes.blueprint, routes.pages, admin.blueprint, admin.pages)
    addons.ways_out.append(WayOut("hmdp_oidc_pages.authorize", browser_session.wants_a_new_login))
    addons.ways_out.append(WayOut("hmdp_oidc_pages.logout"))
    addons.page_parts.append(PagePart("admin_tabs", "hmdp/oidc/tab.html"))
    addons.chores.append(Chore("Watching the clients' sessions", watching.Watcher(), 1))
    addons.chores.append(Chore("Back-channel logout", backchannel.Notifier(), 1))
