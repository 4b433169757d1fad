"""What admins and service keys do: search, moderation, roles, support, import and export."""

from functools import partial
from typing import Any

from hmdp.accounts import account_state
from hmdp.admin import pages, schemas, views
from hmdp.admin.access import AdminGuards, read_privileges
from hmdp.admin.service_keys import SERVICE_KEYS, KeyKinds, keys_made_by
from hmdp.admin.transfer.export_users import Omissions
from hmdp.core.services import Services
from hmdp.me.export import Exporters
from hmdp.sessions.types import Privileges
from hmdp.web import add_routes


def register(services: Services) -> None:
    services.add(AdminGuards(), KeyKinds([SERVICE_KEYS]))
    with_factors = partial(account_state.count_by_factors, services.db)
    services.add(Omissions({"second factors": lambda: sum(with_factors().values())}))
    services.add(Privileges(partial(read_privileges, services)))
    services[Exporters].append(partial(_export_keys, services))
    add_routes(services, views.admin_api, views.support_api, views.monitoring, pages.blueprint)


def _export_keys(services: Services, user_id: int) -> dict[str, Any]:
    return {"serviceKeys": schemas.SERVICE_KEYS.dump(keys_made_by(services.db, user_id))}
