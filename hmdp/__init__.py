"""Phone-number login with SMS codes, and revocable sessions in Redis."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hmdp.app import create_app
    from hmdp.web.open_routes import public

__all__ = ["create_app", "public"]

_HOMES = {"create_app": "hmdp.app", "public": "hmdp.web.open_routes"}


def __getattr__(name: str) -> Any:
    # Imported on demand, so that `hmdp.client` does not bring Flask with it.
    if name not in _HOMES:
        raise AttributeError(f"module 'hmdp' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
