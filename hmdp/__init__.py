"""Phone-number login with SMS codes, and revocable sessions in Redis."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hmdp import signals, testing, users
    from hmdp.accounts.models import User, include_object
    from hmdp.admin.access import admin_required, role_required
    from hmdp.app import create_app
    from hmdp.core.errors import Refusal, Refused
    from hmdp.core.services import get_redis
    from hmdp.extension import Hmdp
    from hmdp.login.web.attempt import log_in
    from hmdp.web.access import public
    from hmdp.web.languages import current_language

__all__ = [
    "Hmdp",
    "Refusal",
    "Refused",
    "User",
    "admin_required",
    "create_app",
    "current_language",
    "get_redis",
    "include_object",
    "log_in",
    "public",
    "role_required",
    "signals",
    "testing",
    "users",
]

_HOMES = {
    "Hmdp": "extension",
    "Refusal": "core.errors",
    "Refused": "core.errors",
    "User": "accounts.models",
    "admin_required": "admin.access",
    "create_app": "app",
    "current_language": "web.languages",
    "get_redis": "core.services",
    "include_object": "accounts.models",
    "log_in": "login.web.attempt",
    "public": "web.access",
    "role_required": "admin.access",
}


def __getattr__(name: str) -> Any:
    # Imported on demand, so that `hmdp.client` does not bring Flask with it.
    if name not in __all__:
        raise AttributeError(f"module 'hmdp' has no attribute {name!r}")
    module = import_module(f"hmdp.{_HOMES.get(name, name)}")
    return getattr(module, name) if name in _HOMES else module
