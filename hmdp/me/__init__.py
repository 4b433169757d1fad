"""What users do to their own account: profile, password, phone, export and deletion."""

from hmdp.core.services import Services
from hmdp.me import (
    pages,  # noqa: F401 (it adds /me to the pages' blueprint)
    views,
)
from hmdp.me.credential_change import Resetters
from hmdp.me.delete_account import Erasers
from hmdp.me.export import Exporters
from hmdp.me.profile import IconListeners
from hmdp.web import add_routes


def register(services: Services) -> None:
    services.add(Erasers(), Resetters(), Exporters(), IconListeners())
    add_routes(services, views.profile_api, views.account_api)
