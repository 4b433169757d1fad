"""Join the add-on to an application."""

from functools import partial

from hmdp.addons.pictures import pictures, views
from hmdp.admin.transfer.export_users import Omissions
from hmdp.core.services import Services
from hmdp.me.delete_account import Erasers
from hmdp.me.export import Exporters
from hmdp.me.profile import IconListeners
from hmdp.web import add_routes
from hmdp.web.templating import PageParts


def register(services: Services) -> None:
    """Join even without the extra, so that existing pictures are served and can be removed."""
    add_routes(services, views.blueprint, views.files)
    services[IconListeners].append(pictures.erase)
    services[Erasers].append(pictures.erase)
    services[Exporters].append(partial(pictures.export, services))
    services[Omissions]["uploaded pictures"] = partial(pictures.count, services)
    services[PageParts].extend(views.PARTS)
