"""Phone-number login with SMS codes, and revocable sessions in Redis."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hmdp import signals, testing, users


_HOMES = {
    "Hmdp": "extension",
    "Refusal": "core.errors",
    "Refused": "core.errors",
    "User": "accounts.models",
    "admin_required": "admin.access",
    "create_app": "app",
    "include_object": "accounts.models",
    "log_in": "login.web.attempt",
    "public": "web.access",
}


__all__ = [*_HOMES, "signals", "testing", "users"]


def __getattr__(name: str) -> Any:
    # Imported on demand, so that `hmdp.client` does not bring Flask with it.
    if name not in __all__:
        raise AttributeError(f"module 'hmdp' has no attribute {name!r}")
    module = import_module(f"hmdp.{_HOMES.get(name, name)}")
    return getattr(module, name) if name in _HOMES else module
