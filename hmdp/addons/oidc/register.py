"""Join the add-on to an application."""

from functools import partial

from hmdp.addons.oidc import admin, clients, grants
from hmdp.addons.oidc.login_notice import destination
from hmdp.admin.service_keys import KeyKind, KeyKinds
from hmdp.core.background import PeriodicTask
from hmdp.core.db.poll import TICK
from hmdp.core.services import Services
from hmdp.me.delete_account import Erasers
from hmdp.me.export import Exporters
from hmdp.ops.doctor import DatabaseNotes
from hmdp.web import add_routes
from hmdp.web.redirects import ExternalRedirect, ExternalRedirects
from hmdp.web.templating import PagePart, PageParts, admin_menu_item


def register(services: Services) -> None:
    services[Erasers].append(grants.erase)
    services[Exporters].append(partial(grants.export, services))
    services[KeyKinds].append(
        KeyKind("oidcClients", "OpenID Connect clients", clients.listing, clients.revoke)
    )
    services[DatabaseNotes].append(partial(clients.doctors_notes, services))
    add_routes(services, admin.pages)  # which say what is missing
    services[PageParts].append(admin_menu_item("hmdp_oidc_admin_pages.page", "oidc.title", "grid"))
    if clients.needs(services):
        return
    from hmdp.addons.oidc import backchannel, browser_session, views, watching

    add_routes(services, views.blueprint, views.pages, admin.blueprint)
    authorize = ExternalRedirect("hmdp_oidc_pages.authorize", browser_session.wants_a_new_login)
    services[ExternalRedirects].extend([authorize, ExternalRedirect("hmdp_oidc_pages.logout")])
    notice = PagePart("login_notices", "hmdp/oidc/login_notice.html", destination)
    services[PageParts].append(notice)
    services.tasks += [
        PeriodicTask("Watching the clients' sessions", watching.Watcher(services.db), TICK),
        PeriodicTask("Back-channel logout", backchannel.Notifier(), TICK),
    ]
