"""Join the add-on to an application."""

from functools import partial

from hmdp.accounts.events import Events
from hmdp.addons.webhooks import endpoints, events, views
from hmdp.addons.webhooks.delivery import Deliverer
from hmdp.core.background import PeriodicTask
from hmdp.core.db.poll import TICK
from hmdp.core.services import Services
from hmdp.me.delete_account import Erasers
from hmdp.me.export import Exporters
from hmdp.ops.doctor import DatabaseNotes
from hmdp.ops.metrics import Collectors
from hmdp.web import add_routes
from hmdp.web.templating import PageParts, admin_menu_item


def register(services: Services) -> None:
    services[Events].record = partial(events.record, services)
    services[Events].are_wanted = events.ANY_ENDPOINT
    services[Erasers].append(events.erase)
    services[Exporters].append(partial(events.export, services))
    services[DatabaseNotes].append(partial(endpoints.doctors_notes, services))
    services[Collectors].append(partial(endpoints.metrics, services))
    add_routes(services, views.blueprint, views.pages)
    services[PageParts].append(admin_menu_item("hmdp_webhook_pages.page", "webhooks.title", "send"))
    services.tasks += [
        PeriodicTask("Sending webhooks", Deliverer(), TICK),
        PeriodicTask("Pruning the webhooks' events", events.prune_old, every=5),
    ]
