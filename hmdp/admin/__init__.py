"""What admins and service keys do: search, moderation, support and import."""

from functools import partial
from typing import Any

from hmdp.admin import pages, schemas, views
from hmdp.admin.access import AdminGuards
from hmdp.admin.service_keys import SERVICE_KEYS, KeyKinds, keys_made_by
from hmdp.core.services import Services
from hmdp.me.export import Exporters
from hmdp.web import add_routes


def register(services: Services) -> None:
    services.add(AdminGuards(), KeyKinds([SERVICE_KEYS]))
    services[Exporters].append(partial(_export_keys, services))
    add_routes(services, views.admin_api, views.support_api, views.monitoring, pages.blueprint)


def _export_keys(services: Services, user_id: int) -> dict[str, Any]:
    return {"serviceKeys": schemas.SERVICE_KEYS.dump(keys_made_by(services.db, user_id))}
